"""A user's file in; a schema and encoded rows out.

Start at `load_table` in `loading.py`, which reads a table for a study. `release_rows.py` reads for a release, and
`new_rows.py` for a prediction. All three take the same steps:

1. `sources.py` opens the file.
2. Its `Layout` is settled: by `guessing.py` from the rows or, for a release, by `header.py` from the header alone.
3. `delimited.py` or `workbooks.py` applies that to each row.
4. `matrix.py` and `labels.py` encode the cells by a schema. If there is none, `drafting.py` guesses one for a study.

Terms:

- A `Reading` holds the choices of how a file is read, such as its separator. Each that is left out is guessed.
- A `Layout` holds them all, with the headings and where the rows start.
- A `Table` has been read but not yet typed. Its columns are `Cells`.
- A *spelling* is a cell's exact text. Spellings that differ only in case, spacing or punctuation are one value.
- A *marker* is a value that stands for "missing", such as 999.
- A *draft* is a schema that was read off the private rows. Each item of a release's schema is either *declared* public
  by its owner (`declaration.py`), or *discovered* with noise.
- *Row by row* means that what becomes of a row depends on that row alone. A release must read so, or one person could
  change how the others are read. A study may guess from the whole table.
"""

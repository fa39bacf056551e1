"""A user's file in; a schema and encoded rows out.

Start at `load_table` in `loading.py`, which reads a table for a study. `sources.py` opens the file, `drafting.py`
guesses a schema, and `matrix.py` and `labels.py` encode the cells by it. `release_rows.py` reads for a release, and
`new_rows.py` for a prediction.

Terms:

- A `Reading` holds the choices of how a file is read, such as its separator. Each that is left out is guessed.
- A `Table` has been read but not yet typed. Its columns are `Cells`.
- A *spelling* is a cell's exact text. Spellings that differ only in case, spacing or punctuation are one value.
- A *marker* is a value that stands for "missing", such as 999.
- A *draft* is a schema that was read off the private rows. Each item of a release's schema is either *declared* public
  by its owner (`declaration.py`), or *discovered* with noise.
- *Row by row* means that what becomes of a row depends on that row alone. A release must read so, or one person could
  change how the others are read. A study may guess from the whole table.
"""

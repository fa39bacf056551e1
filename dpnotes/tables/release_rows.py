"""A table's rows as a release trains on them, under a schema (`ReleaseRows`) or before one is found (`UndeclaredRows`).

Given the schema and the options, what becomes of a row depends on that row alone, and the number of rows
on none. A row may cause only three refusals: bytes that are not in the encoding, ambiguous quoting, and
a repeated identifier. With no schema, the layout follows from the header and the options alone.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dpnotes.core.schema import Array, Dataset, Numeric
from dpnotes.messages import InputError, Notices, counted, quote, quoted, unknown_name
from dpnotes.tables.cells import MISSING, Cells
from dpnotes.tables.labels import match_labels
from dpnotes.tables.layout import HEADER_RULE, declared_names, last_numbered
from dpnotes.tables.loading import open_by_schema, with_named_columns
from dpnotes.tables.matrix import encode_rows
from dpnotes.tables.people import best_row_each, refuse_repeats, warn_of_unnamed_people
from dpnotes.tables.reading import Reading
from dpnotes.tables.row_checks import check_training_rows
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import Source, open_table, source_name
from dpnotes.tables.table import MIN_ROWS, Table


@dataclass(frozen=True, eq=False)
class ReleaseRows:
    """Every row of a table, or one for each person. Their number is published.

    Attributes:
        name: The file's stem.
        blank: Which rows add nothing to the model. Their places in `X` and `y` hold valid filler.
        fingerprint: A checksum of the other rows, to compare with a study's. It is never published.
    """

    name: str
    X: Array
    y: Array
    blank: Array
    schema_file: SchemaFile
    fingerprint: str

    @property
    def unit(self) -> str:
        return self.schema_file.schema.unit


def read_for_release(
    source: Source, reading: Reading, schema_file: SchemaFile | None, rng: np.random.Generator
) -> ReleaseRows:
    """`rng` chooses which row of each person is kept."""
    if not (schema_file and schema_file.schema.public):
        raise InputError(
            "A release needs a reviewed schema, and this one is a draft read off the private rows. "
            "Review the file that `dpnotes schema` writes, then set public = true in it. Or leave --schema out, and "
            "one is discovered privately."
        )
    notices = Notices()
    table, schema_file = open_by_schema(source, reading, schema_file, notices, row_by_row=True)
    check_length(table)
    X, y, blank = _encoded(table, np.arange(len(table)), schema_file, notices)
    refuse_repeats(table, np.flatnonzero(~blank), schema_file.stated_unit, has_schema=True)
    warn_of_unnamed_people(table, schema_file.stated_unit, notices)
    if table.reading.person:
        rows = choose_rows(table, blank, rng, notices)
        X, y, blank = X[rows], y[rows], blank[rows]
    else:
        rows = np.arange(len(table))
    return _checked(source_name(source), X, y, blank, np.argsort(rows), schema_file, notices)


def encode_for_release(name: str, table: Table, places: Array, schema_file: SchemaFile) -> ReleaseRows:
    """For a table that already has one row a person. `places` are the rows' positions in the file."""
    notices = Notices()
    X, y, blank = _encoded(replace(table, reading=schema_file.reading), places, schema_file, notices)
    return _checked(name, X, y, blank, np.arange(len(table)), schema_file, notices)


def check_length(table: Table) -> None:
    if len(table) < MIN_ROWS:
        raise InputError(f"Too few rows: the table has {len(table)}, and {MIN_ROWS} are needed.")


def _checked(
    name: str, X: Array, y: Array, blank: Array, order: Array, schema_file: SchemaFile, notices: Notices
) -> ReleaseRows:
    """`order` puts the rows as they are in the file, which is how a study holds them."""
    if blank.all():
        notices.add("WARNING: every row is blank, so the model is pure noise. Check the schema against the table.")
    used = order[~blank[order]]
    studied = Dataset(name, X[used], y[used], schema_file.schema)
    check_training_rows(studied.X, studied.y, schema_file, notices)
    notices.show()
    return ReleaseRows(name, X, y, blank, schema_file, studied.fingerprint)


def _encoded(table: Table, places: Array, schema_file: SchemaFile, notices: Notices) -> tuple[Array, Array, Array]:
    """Every row's features and label, and which rows are blank."""
    y, unlabelled = match_labels(table, schema_file, notices)
    reasons = {} if table.ragged is None else {"with too few or too many cells": table.ragged}
    reasons |= unlabelled
    labelled = np.flatnonzero(~np.any(list(reasons.values()), axis=0))
    X = np.empty((len(table), len(schema_file.schema.columns)))
    steps = [f"leaving out rows {reason}" for reason, rows in reasons.items() if rows.any()]
    X[labelled], refused = encode_rows(table.take(labelled), schema_file, notices, steps)
    for column, rows in refused:
        reason = f"with a missing or unknown value in closed column {quote(column.name)}"
        reasons[reason] = np.isin(np.arange(len(table)), labelled[rows])
    blank = np.zeros(len(table), dtype=bool)
    causes = []
    for reason, rows in reasons.items():
        if len(lost := places[rows & ~blank] + 1):
            causes.append(f"{len(lost):,} {reason} (data row {quoted(lost[:4].tolist(), 3)})")
        blank |= rows
    if causes:
        notices.add(
            f"Blank rows, which add nothing to the model: {blank.sum():,} of {len(table):,}. They are "
            f"{'; '.join(causes)}. The guarantee does not cover these notes, so do not publish them."
        )
    parts = (*schema_file.schema.columns, schema_file.schema.outcome)
    filler = [part.lower if isinstance(part, Numeric) else 0 for part in parts]
    X[blank], y[blank] = filler[:-1], filler[-1]
    return X, y, blank


def choose_rows(table: Table, blank: Array, rng: np.random.Generator, notices: Notices) -> Array:
    """One row of each person."""
    person = str(table.reading.person)
    people = table.columns[person].groups(table.reading.markers(person))
    rows = best_row_each(people, blank, rng)
    if len(rows) < MIN_ROWS:
        raise InputError(f"Too few people: {quote(person)} names {len(rows)}, and {MIN_ROWS} are needed.")
    if nameless := np.count_nonzero(people < 0):
        notices.add(f"Left out {counted(int(nameless), 'row')} with no {quote(person)}.")
    notices.add(f"Kept one row for each {quote(person)}, at random: {len(rows):,} of {len(table):,} rows.")
    if blank[rows].any():
        notices.add(f"People with no usable row, who count as blank: {blank[rows].sum():,} of {len(rows):,}.")
    return rows


# A header in which this share of the names are numbers is likelier a row of data.
NUMBERED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class UndeclaredRows:
    """Every row of a table, or one for each person, as it was written. Their number is published.

    Attributes:
        name: The file's stem.
        places: Each row's position in the file.
        blank: The rows that no schema could make usable: those that are ragged, or have no label.
        stated_unit: "row" or "person", where the owner has said what one row stands for.
        header_is_assumed: Whether a file's first row was taken for its header without the owner's word.
    """

    name: str
    table: Table
    places: Array
    blank: Array
    stated_unit: str | None
    header_is_assumed: bool

    @property
    def unit(self) -> str:
        return "person" if self.table.reading.person else self.stated_unit or "row"

    @property
    def features(self) -> list[str]:
        reading = self.table.reading
        return [name for name in self.table.columns if name not in (reading.label, reading.person, *reading.drop)]


def read_undeclared(
    source: Source, reading: Reading, rng: np.random.Generator, unit: str | None = None, columns: int | None = None
) -> UndeclaredRows:
    """`rng` chooses which row of each person is kept. `columns` is how many a file with no header has."""
    if unit not in (None, "row", "person"):
        raise unknown_name("--unit", unit, ("row", "person"))
    if unit == "row" and reading.person:
        raise InputError("--person contradicts --unit row. Leave one out.")
    notices = Notices()
    settled = replace(reading, encoding=reading.encoding or "utf-8")
    table = open_table(source, settled, _expected(reading, columns), notices, row_by_row=True)
    table = with_named_columns(table, reading, notices)
    if is_assumed := bool(table.reading.header and not reading.header):
        _check_header(table)
    check_length(table)
    label = str(table.reading.label)
    blank = table.columns[label].spelt_as([*MISSING, *table.reading.markers(label)])
    if table.ragged is not None:
        blank |= table.ragged
    refuse_repeats(table, np.flatnonzero(~blank), unit, has_schema=False)
    warn_of_unnamed_people(table, unit, notices)
    places = choose_rows(table, blank, rng, notices) if reading.person else np.arange(len(table))
    rows = UndeclaredRows(source_name(source), table.take(places), places, blank[places], unit, is_assumed)
    if not rows.features:
        raise InputError(
            f"No column is left besides the label {quote(label)}. Check --separator, --drop and --columns."
        )
    notices.show()
    return rows


def _expected(reading: Reading, columns: int | None) -> list[str]:
    """With no header, the last column. Counting a row's cells would let that row decide how the others are read."""
    if reading.header != "no":
        if columns is not None:
            raise InputError("--columns is for a file with --header no. A header says how many columns there are.")
        return []
    named = last_numbered(declared_names(reading, [str(reading.label)]))
    if columns is not None and not (isinstance(columns, int) and columns >= max(2, named)):
        raise InputError(f"--columns takes the number of columns, at least {max(2, named)}, not {quote(columns)}.")
    if not last_numbered([str(reading.label)]):
        raise InputError("With --header no, the columns are c1, c2, ... Give one of those to --label.")
    return [f"c{columns or named}"]


def _check_header(table: Table) -> None:
    """The header is published, so refuse one that looks like somebody's row."""
    names = list(table.columns)
    cells = Cells(pa.array(names, pa.string()))
    label = str(table.reading.label)
    is_number = ~np.isnan(np.fmin(cells.numbers("."), cells.numbers(",")))
    # A label such as c6 is the name of an empty cell, which in a file with no header is somebody's missing label.
    if is_number.mean() >= NUMBERED_SHARE or is_number[names.index(label)] or last_numbered([label]):
        raise InputError(
            f"The header would be published, and it looks like a row of data: {quoted(names, 6)}. If it does name the "
            f"columns, give --header yes. {HEADER_RULE}"
        )

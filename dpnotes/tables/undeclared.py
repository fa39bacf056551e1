"""A table for a release that has no schema. Its layout follows from the header and the options alone."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.cells import MISSING, Cells
from dpnotes.tables.layout import HEADER_RULE, declared_names, last_numbered
from dpnotes.tables.loading import with_named_columns
from dpnotes.tables.notices import Notices, quoted
from dpnotes.tables.people import refuse_repeats, warn_of_unnamed_people
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import check_length, choose_rows
from dpnotes.tables.sources import Source, open_table, source_name
from dpnotes.tables.table import Table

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

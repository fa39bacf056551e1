"""A table that has been read but not yet typed: how large it may be, and how its columns are named and found."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, quote, unknown_name
from dpnotes.tables.cells import Cells, spelling_key
from dpnotes.tables.reading import Reading

MIN_ROWS = 20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_BYTES = 2_000_000_000
MAX_CATEGORIES = 1_000
MAX_CLASSES = 1_000


def check_shape(rows: int, columns: int) -> None:
    limits = ((columns, MAX_COLUMNS, "columns"), (rows, MAX_ROWS, "rows"), (rows * columns, MAX_CELLS, "cells"))
    for count, limit, things in limits:
        if count > limit:
            raise InputError(f"The table is over the limit of {limit:,} {things}. Save a part of it.")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is over the limit of {MAX_BYTES:,} bytes unpacked. Save a part of it.")


@dataclass(frozen=True)
class Table:
    """Named columns, and the reading choices with the guesses made so far filled in.

    Attributes:
        ragged: Which rows had too few or too many cells, where the reader keeps such rows.
    """

    columns: dict[str, Cells]
    reading: Reading
    ragged: Array | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: Array) -> "Table":
        if len(rows) == len(self):
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return Table(columns, self.reading, None if self.ragged is None else self.ragged[rows])

    def only(self, names: Iterable[str]) -> "Table":
        return Table({name: self.columns[name] for name in names}, self.reading, self.ragged)

    def match(self, name: str) -> str | None:
        return matching_name(name, self.columns)

    def find(self, name: str, role: str) -> str:
        found = self.match(name)
        if found is None:
            raise InputError(f"{unknown_name(role, name, self.columns)}{self.header_hint}")
        return found

    @property
    def header_hint(self) -> str:
        if self.reading.header != "no":
            return ""
        return f" The file was read with no header (see --header), so its columns are c1..c{len(self.columns)}."


def name_key(name: str) -> str:
    return re.sub(r"[ _'-]", "", spelling_key(name))


def matching_name(name: str, columns: Collection[str]) -> str | None:
    """The column of that name or, failing that, the only one that differs in case, spacing or apostrophes."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def column_names(headings: Sequence[str], notices: Notices | None = None) -> list[str]:
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, start=1):
        name = heading = " ".join(heading.split()) or f"c{position}"
        while name in names:
            name = f"{name} ({position})"
        if notices and name != heading:
            notices.add(f"Several columns are named {quote(heading)}; column {position} is now {quote(name)}.")
        names[name] = None
    return list(names)


def named(headings: Sequence[str], columns: Iterable[Cells], notices: Notices) -> dict[str, Cells]:
    return dict(zip(column_names(headings, notices), columns, strict=True))

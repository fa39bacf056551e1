"""Finding a table's header by the names that are expected in it, with no look at the rows below.

With no schema, no names are expected, and the header is the first row that has two or more cells.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.layout import HEAD_ROWS, tell_of_extra_headers
from dpnotes.tables.limits import check_shape
from dpnotes.tables.notices import Notices, quoted
from dpnotes.tables.reading import Reading
from dpnotes.tables.table import Table, column_names, name_key

_NUMBERED = re.compile(r"c[0-9]{1,6}")  # the name of a column with no heading
HEADER_RULE = (
    "With no schema, the header is the first row with two or more cells. --header names another row, and with "
    "--header no the columns are c1, c2, ..."
)


def has_header(reading: Reading, expected: Sequence[str]) -> bool:
    return reading.header != "no" if reading.header else not (expected and all(map(_NUMBERED.fullmatch, expected)))


def find_header(rows: Iterable[Sequence[str]], reading: Reading, expected: Sequence[str]) -> int | None:
    """The position of the first row that holds most of the names. A later row cannot win by holding more."""
    if not expected:
        found = first_row_of_cells(rows, reading)
        return found[0] if found and holds_label(found[1], reading) else None
    keys = {name_key(name) for name in [name for name in expected if not _NUMBERED.fullmatch(name)] or expected}
    for position, row in enumerate(islice(rows, HEAD_ROWS)):
        allowed = reading.header_row in (None, position + 1)
        if allowed and 2 * len(keys.intersection(map(name_key, column_names(row)))) > len(keys):
            return position
    return None


def first_row_of_cells(rows: Iterable[Sequence[str]], reading: Reading) -> tuple[int, Sequence[str]] | None:
    """The row that `header` names, or else the first with two filled cells. Any later one could be somebody's."""
    for position, row in enumerate(islice(rows, HEAD_ROWS)):
        if reading.header_row == position + 1 or (not reading.header_row and sum(map(bool, map(str.strip, row))) > 1):
            return position, row
    return None


def holds_label(row: Sequence[str], reading: Reading) -> bool:
    """With no label named, any row does: the caller then lists the columns."""
    return reading.label is None or name_key(reading.label) in map(name_key, column_names(row))


def label_not_found(row: Sequence[str], reading: Reading) -> InputError:
    return InputError(f"{unknown_name('--label', reading.label, column_names(row))} {HEADER_RULE}")


def no_header_found(reading: Reading, expected: Sequence[str], advice: str) -> InputError:
    if not expected:
        return InputError(f"Found no header that names --label {quote(reading.label)}. {advice} {HEADER_RULE}")
    place = f"Row {reading.header_row} does not name" if reading.header_row else "No row near the top names"
    return InputError(f"{place} the schema's columns ({quoted(expected, 10)}). {advice}")


def without_extra_headers(table: Table, notices: Notices) -> Table:
    """Drop the rows of headings that `header` declares, whatever they hold."""
    if extra := table.reading.extra_header_rows:
        tell_of_extra_headers(table.reading, notices)
    return table.take(np.arange(extra, len(table)))


def declared_names(reading: Reading, expected: Sequence[str]) -> list[str]:
    """Every column that the schema or an option speaks of, used or not."""
    return [*expected, *reading.drop, *([reading.person] if reading.person else [])]


def last_numbered(names: Sequence[str]) -> int:
    """4 if the names include c4, and none after it."""
    return max((int(name[1:]) for name in names if _NUMBERED.fullmatch(name)), default=0)


def empty_headings(reading: Reading, expected: Sequence[str], notices: Notices) -> list[str]:
    """With no header, the schema alone says how many columns there are."""
    width = last_numbered(declared_names(reading, expected))
    if not width:
        raise InputError(f"With no header, the columns are c1, c2, ..., but the schema needs {quoted(expected, 10)}.")
    check_shape(0, width)
    if reading.header is None:
        notices.add(f"The schema's columns are c1..c{width}, so the file was read with no header. See --header.")
    return [""] * width

"""Where a table starts among the first rows of a file or sheet, and whether it has a header.

`find_layout` guesses from the rows. `find_header` goes by the names that are expected, with no look at the rows below.
With no schema, no names are expected, and the header is the first row that has two or more cells.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.messages import InputError, Notices, counted, quote, quoted, unknown_name
from dpnotes.tables.cells import MISSING_NUMBER, Cells, parse_numbers, spelling_key
from dpnotes.tables.reading import PLAIN, ROW_NAMES, TRAILING_SEPARATOR, Reading
from dpnotes.tables.table import Table, check_shape, column_names, name_key, named
from dpnotes.tables.times import parse_dates

HEAD_ROWS = 120
_MOST_EXTRA_HEADERS = 4
_NEVER_DATA = re.compile(r"""\{["']ImportId["'].*""")  # Qualtrics' last row of headings
Rows = Sequence[Sequence[str]]

_NUMBERED = re.compile(r"c[0-9]{1,6}")  # the name of a column with no heading
HEADER_RULE = (
    "With no schema, the header is the first row with two or more cells. --header names another row, and with "
    "--header no the columns are c1, c2, ..."
)


@dataclass(frozen=True)
class Layout:
    """The column headings (empty where there are none), and the position of the first row of data.

    Attributes:
        header, layout: The reading choices that a draft records, so that a release need not guess them.
    """

    headings: list[str]
    start: int
    header: str
    layout: str | None

    def table(self, columns: list[Cells], reading: Reading, notices: Notices) -> Table:
        """Name the columns, and leave out the empty rows and margins that spreadsheets add."""
        empty = np.arange(len(columns[0]))
        for cells in columns:
            empty = empty[_blank(cells.take(empty))]
        headings = list(self.headings)
        # Without a header, an empty last column still holds its place.
        while any(headings) and not headings[-1].strip() and _blank(columns[-1]).all():
            headings, columns = headings[:-1], columns[:-1]
        reading = replace(reading, header=self.header, layout=reading.layout or self.layout)
        table = Table(named(headings, columns, notices), reading)
        if len(empty):
            notices.add(f"Skipped {counted(len(empty), 'empty row')}.")
        return table.take(np.delete(np.arange(len(table)), empty))


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def header_position(rows: Rows, expected: Sequence[str]) -> int | None:
    """The row that holds the most of the expected column names, if one holds half of them."""
    keys = {name_key(name) for name in expected}
    scores = [(len(keys.intersection(map(name_key, row))), _filled(row)) for row in rows[:30]]
    for position, score in enumerate(scores):
        if keys and score == max(scores) and 2 * score[0] >= len(keys):
            return position
    return None


def find_layout(rows: Rows, reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    header, width = reading.header, usual_width(rows)
    if not width:
        raise InputError("The file is empty. Give a table with one row for each record.")
    check_shape(0, width)
    # Titles have few cells. A sheet pads them to the table's width, so count the filled ones.
    fits = [i for i, row in enumerate(rows) if len(row) == width and _filled(row) >= min(2, width)] or [0]
    if header == "no":
        position = None
    elif not reading.header_row:
        position = _guess_header(rows, fits, expected, certain=header == "yes")
    elif (position := reading.header_row - 1) >= len(rows):
        raise InputError(f"--header {header} is past the end of the file.")
    top = fits[0] if position is None else position
    if titles := sum(_filled(row) > 0 for row in rows[:top]):
        notices.add(f"Skipped {counted(titles, 'title row')} above the table.")
    if position is None:
        notices.add(f"The file has no header, so its columns are named c1..c{width}.")
        return Layout([""] * width, top, "no", PLAIN)
    below = [i for i in range(position + 1, len(rows)) if rows[i]]  # an empty line is no row
    extra = reading.extra_header_rows if reading.header_row else _guess_extra_headers([rows[i] for i in below], width)
    start = max([position, *below[:extra]]) + 1
    if extra:
        header = f"{position + 1}-{position + 1 + extra}"
        tell_of_extra_headers(replace(reading, header=header), notices)
    headings, layout = _fitted(list(rows[position]), rows[start:], reading.layout, notices)
    return Layout(headings, start, header or "yes", layout)


def tell_of_extra_headers(reading: Reading, notices: Notices) -> None:
    notices.add(
        f"Skipped {counted(reading.extra_header_rows, 'row')} below the header as more headings, such as questions "
        f'or units (header = "{reading.header}"). If that is data, set the header to {reading.header_row}.'
    )


def _guess_extra_headers(rows: Rows, width: int) -> int:
    """How many of the rows below a header describe its columns, as survey and statistics packages write them."""
    count, body = 0, [row for row in rows[_MOST_EXTRA_HEADERS:] if len(row) == width]
    for position, row in enumerate(rows[:_MOST_EXTRA_HEADERS]):
        marked = _filled(row) > 1 and all(_NEVER_DATA.fullmatch(text.strip()) for text in row if text.strip())
        if marked or (not any(map(_filled, rows[count:position])) and _describes(row, body)):
            count = position + 1
    return count


def _describes(row: Sequence[str], body: Rows) -> bool:
    """Whether no cell of the row is like those below it, and too many are unlike them to be slips."""
    above_numbers = above_categories = 0
    for top, *rest in zip(row, *body, strict=False):
        if _missing(top) and not top.strip().startswith("-"):  # a dash stands for no unit
            continue
        values = [text.strip() for text in rest if not _missing(text)]
        measured = _measured([top.strip(), *values[:30]])
        if measured[0] or spelling_key(top) in map(spelling_key, rest):
            return False
        if values and measured[1:].mean() > 0.8:
            above_numbers += 1
        elif values and 3 * len(set(values)) <= len(values):
            above_categories += 1
    lone_unit = above_numbers == _filled(row) == 1 < len(row)
    return lone_unit or above_numbers + above_categories >= (2 if above_numbers else 3)


def _guess_header(rows: Rows, fits: list[int], expected: Sequence[str], *, certain: bool) -> int | None:
    def reads_as_header(position: int) -> bool:
        body = [rows[i] for i in fits if i > position and len(rows[i]) == len(rows[position])]
        return _is_header(rows[position], body, expected)

    most = max(_filled(rows[i]) for i in fits)
    first = next((i for i in fits if 2 * _filled(rows[i]) > most), fits[0])
    position = header_position(rows, expected)
    if position is not None:
        # One name is weak evidence: a user may have given a class in place of the label's column.
        recurs = header_position(rows[position + 1 :], expected) is not None
        if len(expected) > 1 or (position <= first and not recurs) or reads_as_header(position):
            return position
    if certain or reads_as_header(first):
        return first
    # R writes no heading above its row names.
    return 0 if not expected and first == 1 and 2 < _filled(rows[0]) == len(rows[1]) - 1 else None


def _fitted(headings: list[str], body: Rows, stated: str | None, notices: Notices) -> tuple[list[str], str | None]:
    """Allow for a separator at the end of each row or of the header, and for R's unnamed row names."""
    width = usual_width(body)
    if width != len(headings) + 1:
        return headings[:width] if width and not _filled(headings[width:]) else headings, None
    layout = stated or _guess_extra_cell([row for row in body if len(row) == width], notices)
    return ["", *headings] if layout == ROW_NAMES else [*headings, ""], layout


def _guess_extra_cell(rows: Rows, notices: Notices) -> str:
    filled = _filled([row[-1] for row in rows])
    if 2 * filled > len(rows):
        return ROW_NAMES
    if not filled or len({row[0] for row in rows}) < len(rows):  # row names never repeat
        return TRAILING_SEPARATOR
    notices.add(
        "Rows have a cell more than the header, and the first was taken for the row's name. "
        f"If the extra one is the last, give --layout {TRAILING_SEPARATOR}."
    )
    return ROW_NAMES


def _is_header(first: Sequence[str], body: Rows, expected: Sequence[str]) -> bool:
    columns = [[text.strip() for text in column] for column in zip(first, *body[:30], strict=True)]
    columns = [[top, *(text for text in rest if not _missing(text))] for top, *rest in columns]
    columns = [column for column in columns if not _missing(column[0])]
    measured = [_measured(column) for column in columns]
    tops = [flags[0] for flags in measured if flags[1:].sum() > 0.8 * len(flags[1:])]
    if 2 * sum(tops) < len(tops):
        return True  # mostly words above the columns of numbers
    numbered = expected and all(re.fullmatch(r"c[0-9]+", name) for name in expected)
    if numbered or any(flags[0] for flags in measured):
        return False
    return not any(top in rest for top, *rest in columns)


def _measured(column: list[str]) -> np.ndarray:
    text = pa.array(column, pa.string())
    readings = (parse_numbers(text, "."), parse_numbers(text, ","))
    flags = ~np.isnan(readings).all(axis=0)
    return flags if flags.all() else flags | ~np.isnan(parse_dates(text, "day-first"))


def _missing(text: str) -> bool:
    return spelling_key(text) in MISSING_NUMBER


def _filled(row: Sequence[str]) -> int:
    return sum(bool(text.strip()) for text in row)


def _blank(cells: Cells) -> np.ndarray:
    return pc.equal(cells.text, "").to_numpy(zero_copy_only=False)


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
        if reading.header_row == position + 1 or (not reading.header_row and _filled(row) > 1):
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

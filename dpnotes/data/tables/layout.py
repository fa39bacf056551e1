"""Where a table starts among the first rows of a file or sheet, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.data.reading import Reading
from dpnotes.data.tables.cells import MISSING_NUMBER, Cells, spelling_key
from dpnotes.data.tables.dates import parse_dates
from dpnotes.data.tables.limits import check_shape
from dpnotes.data.tables.notices import Notices, counted
from dpnotes.data.tables.numbers import parse_numbers
from dpnotes.data.tables.table import Table, name_key, named
from dpnotes.messages import InputError

HEAD_ROWS = 120
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """The column headings (empty where there are none), and the position of the first row of data."""

    headings: list[str]
    start: int
    header: str

    def table(self, columns: list[Cells], reading: Reading, notices: Notices) -> Table:
        """Name the columns, and leave out the empty rows and margins that spreadsheets add."""
        empty = np.arange(len(columns[0]))
        for cells in columns:
            empty = empty[_blank(cells.take(empty))]
        headings = list(self.headings)
        # Without a header, an empty last column still holds its place.
        while any(headings) and not headings[-1].strip() and _blank(columns[-1]).all():
            headings, columns = headings[:-1], columns[:-1]
        table = Table(named(headings, columns, notices), replace(reading, header=self.header))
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


def find_layout(rows: Rows, header: str | None, expected: Sequence[str], notices: Notices) -> Layout:
    width = usual_width(rows)
    if not width:
        raise InputError("The file is empty. Give a table with one row for each record.")
    check_shape(0, width)
    # Titles have few cells. A sheet pads them to the table's width, so count the filled ones.
    fits = [i for i, row in enumerate(rows) if len(row) == width and _filled(row) >= min(2, width)] or [0]
    if header == "no":
        position = None
    elif header in (None, "yes"):
        position = _guess_header(rows, fits, expected, certain=header == "yes")
    elif (position := int(str(header)) - 1) >= len(rows):
        raise InputError(f"--header {header} is past the end of the file.")
    top = fits[0] if position is None else position
    if titles := sum(_filled(row) > 0 for row in rows[:top]):
        notices.add(f"Skipped {counted(titles, 'title row')} above the table.")
    if position is None:
        notices.add(f"The file has no header, so its columns are named c1..c{width}.")
        return Layout([""] * width, top, "no")
    body = rows[position + 1 :]
    return Layout(_fitted(list(rows[position]), body), position + 1, header or "yes")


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
    return first if certain or reads_as_header(first) else None


def _fitted(headings: list[str], body: Rows) -> list[str]:
    """Allow for a separator at the end of each row or of the header, and for R's unnamed row names."""
    width = usual_width(body)
    if width == len(headings) + 1:
        trailing = not any(row[-1].strip() for row in body if len(row) == width)
        return [*headings, ""] if trailing else ["", *headings]
    return headings[:width] if width and not _filled(headings[width:]) else headings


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

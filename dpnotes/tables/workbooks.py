"""Spreadsheets: which sheet holds the table, and its cells."""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook

from dpnotes.messages import InputError, Notices, counted, quote, quoted, unknown_name
from dpnotes.tables.cells import Cells, cell_text
from dpnotes.tables.layout import (
    HEAD_ROWS,
    Rows,
    declared_names,
    empty_headings,
    find_header,
    find_layout,
    first_row_of_cells,
    has_header,
    header_position,
    label_not_found,
    no_header_found,
    without_extra_headers,
)
from dpnotes.tables.reading import MARGIN, Reading
from dpnotes.tables.table import Table, check_cells, check_shape, column_names, named


def read_workbook(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = _sheet(book, reading.sheet or _guess_sheet(book, expected), notices)
    if len(book.sheet_names) > 1:
        reading = replace(reading, sheet=sheet.name)
    check_shape(sheet.height, sheet.width)
    margin = sheet.start[1] if sheet.start else 0
    rows = _rows(sheet)  # with the empty ones above the table, so that --header counts as the spreadsheet does
    if [] in rows:
        raise InputError(
            f"Row {rows.index([]) + 1} of sheet {quote(sheet.name)} has an impossible date or time. Correct it."
        )
    rows = [row[margin:] for row in rows] if margin else rows
    layout = find_layout(_head(rows), reading, expected, notices)
    if layout.header == "no" and margin:
        layout = replace(layout, layout=f"{MARGIN}{margin}")
    columns = [Cells.of_objects(column) for column in zip(*rows[layout.start :], strict=True)]
    if not columns:
        raise InputError(f"Sheet {quote(sheet.name)} has a header but no rows of data.")
    return layout.table(columns, reading, notices)


def read_sheet_rows(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    """Every row below the header, placed by the header and the schema and not by the cells that are filled."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = _sheet(book, reading.sheet or _sheet_with_header(book, reading, expected), notices)
    rows = _rows(sheet)
    if has_header(reading, expected):
        position = find_header(_head(rows), reading, expected)
        if position is None and not expected and (first := first_row_of_cells(_head(rows), reading)):
            raise label_not_found(first[1], reading)
        if position is None:
            raise no_header_found(reading, expected, "Check the sheet and the header.")
        margin, headings = _trimmed(_head(rows)[position], declared_names(reading, expected))
        if not expected:
            reading = replace(reading, header=reading.header or "yes")
    else:
        position = -1
        margin = int(reading.layout.removeprefix(MARGIN)) if reading.layout and MARGIN in reading.layout else 0
        headings, reading = empty_headings(reading, expected, notices), replace(reading, header="no")
        if sheet.start and (empty := sheet.start[1]) > margin:
            notices.add(
                f"The sheet starts with {counted(empty, 'empty column')}. If the table starts after that, "
                f'set layout = "{MARGIN}{empty}" under [reading] in the schema.'
            )
    check_shape(len(rows) - position - 1, len(headings))
    rows, places = rows[position + 1 :], range(margin, margin + len(headings))
    columns = (Cells.of_objects([row[place] if place < len(row) else "" for row in rows]) for place in places)
    return without_extra_headers(Table(named(headings, columns, notices), reading), notices)


def _sheet(book: CalamineWorkbook, name: str, notices: Notices) -> CalamineSheet:
    if name not in book.sheet_names:
        raise unknown_name("--sheet", name, book.sheet_names)
    if len(book.sheet_names) > 1:
        notices.add(f"Read sheet {quote(name)} of the workbook. --sheet names another.")
    sheet = book.get_sheet_by_name(name)
    check_cells(sheet.height * sheet.width)
    return sheet


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    """The rows from cell A1 on. One with a time that calamine cannot convert is empty."""
    if not (sheet.start and sheet.end):
        return []
    rows: list[list[Any]] = []
    unread, margin = sheet.iter_rows(), [""] * sheet.start[1]
    for _ in range(sheet.end[0] + 1)[:most]:
        try:
            rows.append([*margin, *next(unread)])
        except BaseException as error:  # a panic in calamine has no class that can be imported
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            rows.append([])
    return rows


def _sheet_with_header(book: CalamineWorkbook, reading: Reading, expected: Sequence[str]) -> str:
    names = book.sheet_names
    if len(names) > 1 and has_header(reading, expected):
        heads = {name: _head(_rows(book.get_sheet_by_name(name), HEAD_ROWS)) for name in names}
        names = [name for name in names if find_header(heads[name], reading, expected) is not None]
    if not names:
        raise no_header_found(reading, expected, f"The workbook's sheets are {quoted(book.sheet_names)}.")
    if len(names) > 1:
        raise _several_sheets(names)
    return names[0]


def _trimmed(row: Sequence[str], declared: Sequence[str]) -> tuple[int, list[str]]:
    """The left margin and the headings. An empty heading at either end stays if the schema names its column."""
    filled = [place for place, heading in enumerate(row) if heading.strip()] or [0]
    width = filled[-1] + 1
    # On a tie, the widest margin wins.
    margin = max(range(filled[0], -1, -1), key=lambda skip: len(set(declared) & set(column_names(row[skip:width]))))
    headings = list(row[margin:width])
    while f"c{len(headings) + 1}" in set(declared) - set(column_names(headings)):
        headings.append("")
    return margin, headings


def _several_sheets(names: Sequence[str]) -> InputError:
    return InputError(f"Several sheets could hold the table: {quoted(names)}. Choose one with --sheet.")


def _guess_sheet(book: CalamineWorkbook, expected: Sequence[str]) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sizes, matching = {}, []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name)
        sizes[name] = sheet.height * sheet.width
        if header_position(_head(_rows(sheet, HEAD_ROWS)), expected) is not None:
            matching.append(name)
    if len(matching) > 1:
        raise _several_sheets(matching)
    return matching[0] if matching else max(sizes, key=sizes.__getitem__)


def _head(rows: Iterable[Sequence[Any]]) -> Rows:
    return [[cell_text(value) for value in row] for row in islice(rows, HEAD_ROWS)]


def check_sheet_sizes(archive: zipfile.ZipFile) -> None:
    """One stray cell in a far corner would make the reader allocate the whole rectangle."""
    for part in archive.namelist():
        if part.startswith("xl/worksheets/"):
            check_cells(math.prod(_used_range(archive, part)))


def _used_range(archive: zipfile.ZipFile, part: str) -> tuple[int, int]:
    """The rows and columns that an xlsx sheet says it has, or zeros."""
    with archive.open(part) as stream:
        corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
    if not corner:
        return 0, 0
    return int(corner[2]), sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))

"""Spreadsheets: which sheet holds the table, and its cells."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook

from dpnotes.data.reading import Reading
from dpnotes.data.tables.cells import Cells, cell_text
from dpnotes.data.tables.layout import HEAD_ROWS, Rows, find_layout, header_position
from dpnotes.data.tables.limits import check_shape
from dpnotes.data.tables.notices import Notices, quoted
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError, unknown_name


def read_workbook(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    name = reading.sheet or _guess_sheet(book, expected)
    if name not in book.sheet_names:
        raise unknown_name("--sheet", name, book.sheet_names)
    if len(book.sheet_names) > 1:
        notices.add(f"Read sheet {name!r} of the workbook. --sheet names another.")
        reading = replace(reading, sheet=name)
    sheet = book.get_sheet_by_name(name)
    check_shape(sheet.height, sheet.width)
    # Empty rows above the table are put back, so that --header counts rows as the spreadsheet does.
    rows = [[""] * sheet.width] * (sheet.start or (0, 0))[0] + sheet.to_python()
    layout = find_layout(_head(rows), reading.header, expected, notices)
    columns = [Cells.of_objects(column) for column in zip(*rows[layout.start :], strict=True)]
    if not columns:
        raise InputError(f"Sheet {name!r} has a header but no rows of data.")
    return layout.table(columns, reading, notices)


def _guess_sheet(book: CalamineWorkbook, expected: Sequence[str]) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sizes, matching = {}, []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name)
        sizes[name] = sheet.height * sheet.width
        if header_position(_head(sheet.to_python(nrows=HEAD_ROWS)), expected) is not None:
            matching.append(name)
    if len(matching) > 1:
        raise InputError(f"Several sheets could hold the table: {quoted(matching)}. Choose one with --sheet.")
    return matching[0] if matching else max(sizes, key=sizes.__getitem__)


def _head(rows: Sequence[Sequence[Any]]) -> Rows:
    return [[cell_text(value) for value in row] for row in rows[:HEAD_ROWS]]

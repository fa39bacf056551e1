"""The one reader of spreadsheets: which sheet holds the table, and its cells by a `Layout`."""

from collections.abc import Callable
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dpnotes.messages import InputError, Notices, counted, quote, quoted, unknown_name
from dpnotes.tables.cells import Cells, cell_text
from dpnotes.tables.layout import HEAD_ROWS, Layout, Rows
from dpnotes.tables.table import Table, check_shape, named

MAX_SHEET_CELLS = 100_000_000  # calamine's own limit, which it checks before it allocates the rectangle


def chosen_sheet(
    book: CalamineWorkbook, name: str | None, may_hold_table: Callable[[Rows], bool], *, or_largest: bool
) -> CalamineSheet:
    """The sheet of that `name`, or else the only one whose first rows fit."""
    if name and name not in book.sheet_names:
        raise unknown_name("--sheet", name, book.sheet_names)
    if name or len(book.sheet_names) == 1:
        return _sheet(book, name or book.sheet_names[0])
    sizes, fitting = {}, []
    for each in book.sheet_names:
        sheet = _sheet(book, each)
        sizes[each] = sheet.height * sheet.width
        if may_hold_table(sheet_head(sheet)):
            fitting.append(each)
    if len(fitting) > 1:
        raise InputError(f"Several sheets could hold the table: {quoted(fitting)}. Choose one with --sheet.")
    if not (fitting or or_largest):
        raise InputError(
            f"No sheet's header names the label, or the schema's columns. The sheets are {quoted(book.sheet_names)}. "
            "Check the names, or choose one with --sheet."
        )
    return _sheet(book, fitting[0] if fitting else max(sizes, key=sizes.__getitem__))


def sheet_head(sheet: CalamineSheet) -> Rows:
    """The first rows from cell A1 on, so that --header counts as the spreadsheet does."""
    return [list(map(cell_text, row)) for row in _rows(sheet, HEAD_ROWS)]


def read_sheet(sheet: CalamineSheet, layout: Layout, notices: Notices, *, for_release: bool) -> Table:
    """Every row of a sheet that is not empty.

    Args:
        for_release: Empty a row that has an impossible time, so that it has no label. Otherwise it refuses the file.
    """
    rows = _rows(sheet)
    if [] in rows and not for_release:
        raise InputError(
            f"Row {rows.index([]) + 1} of sheet {quote(sheet.name)} has an impossible date or time. Correct it."
        )
    # One far stray cell makes a million empty rows, which would take minutes to convert.
    below = rows[layout.start :]
    rows = [row for row in below if not row or row.count("") < len(row)]
    if len(rows) < len(below):
        notices.add(f"Skipped {counted(len(below) - len(rows), 'empty row')}.")
    places = range(layout.margin, layout.margin + layout.width)
    check_shape(len(rows), layout.width)
    columns = (Cells.of_objects([row[place] if place < len(row) else "" for row in rows]) for place in places)
    return Table(named(layout.headings, columns, notices), layout.reading)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name)
    except CalamineError as error:
        if "limit exceeded" not in str(error):  # it has no class of its own
            raise
        raise InputError(
            f"Sheet {quote(name)} is over the limit of {MAX_SHEET_CELLS:,} cells, counted to its last row and column. "
            "Delete any stray cell far from the table (Ctrl+End shows how far the sheet goes), or save it as CSV."
        ) from None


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

"""Guessing a table's layout from its rows, for a draft, a study or a prediction. A release must use nothing here."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.messages import InputError, Notices, counted
from dpnotes.tables.cells import MISSING_NUMBER, Cells, parse_numbers, spelling_key
from dpnotes.tables.delimited import USUAL_SEPARATORS, first_records
from dpnotes.tables.layout import Layout, Rows, filled, first_data_row
from dpnotes.tables.reading import MARGIN, PLAIN, ROW_NAMES, TRAILING_SEPARATOR, Reading
from dpnotes.tables.table import Table, check_shape, name_key
from dpnotes.tables.times import parse_dates

_ENCODINGS = ["utf_8", "cp1252", "utf_16_le", "utf_16_be"]
_MOST_MESS = 3.0  # the library scores tables of symbols up to about this, and UTF-16 that is read as UTF-8 about 4
_MOST_EXTRA_HEADERS = 4
_NEVER_DATA = re.compile(r"""\{["']ImportId["'].*""")  # Qualtrics' last row of headings


def guess_encoding(data: bytes, notices: Notices) -> str:
    """For a file with no byte-order mark."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=_MOST_MESS, enable_fallback=False)
    # Not `best()`: it is tuned on prose, and takes a UTF-8 column of "€5" for Windows-1252.
    match = max(matches, key=lambda one: [name in one.could_be_from_charset for name in _ENCODINGS[:2]], default=None)
    if match is None:
        raise InputError(
            "The file is binary, or in an unusual encoding. Give a CSV, TSV, xlsx or Parquet file, "
            "or name the encoding, as in --encoding windows-1252."
        )
    if match.encoding == "cp1252":
        notices.add("The file is not UTF-8, so it was read as Windows-1252. --encoding names another.")
    return codecs.lookup(match.encoding).name


def guess_text_layout(head: list[str], reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    """`head` is the file's first lines. The `expected` names tell a header from titles."""
    separator = reading.separator or _guess_separator(head, expected)
    rows = _split(head, separator)
    if reading.separator and _usual_width(rows) == 1 < len(expected) + (reading.label is not None):
        raise InputError(f"The file's cells are not separated by {separator!r}. Correct the separator.")
    return _guess_layout(rows, replace(reading, separator=separator), expected, notices)


def guess_sheet_layout(head: Rows, margin: int, reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    """`head` is the sheet's first rows, from cell A1, and its first `margin` columns are empty throughout."""
    layout = _guess_layout([row[margin:] for row in head], reading, expected, notices)
    if layout.reading.header == "no" and margin:
        layout = replace(layout, reading=replace(layout.reading, layout=reading.layout or f"{MARGIN}{margin}"))
    return replace(layout, margin=margin)


def without_blanks(table: Table, headings: Sequence[str], notices: Notices) -> Table:
    """Leave out the empty rows, and the empty last columns with no heading, that spreadsheets add."""
    if not len(table):
        raise InputError("The table has a header but no rows of data. If it has rows, give --encoding or --separator.")
    empty, names = np.arange(len(table)), list(table.columns)
    for cells in table.columns.values():
        empty = empty[_blank(cells.take(empty))]
    if len(empty):
        notices.add(f"Skipped {counted(len(empty), 'empty row')}.")
    # Without a header, an empty last column still holds its place.
    while filled(headings) and not headings[len(names) - 1].strip() and _blank(table.columns[names[-1]]).all():
        names.pop()
    return table.only(names).take(np.delete(np.arange(len(table)), empty))


def header_position(rows: Rows, expected: Sequence[str]) -> int | None:
    """The row that holds the most of the expected column names, if one holds half of them."""
    keys = {name_key(name) for name in expected}
    scores = [(len(keys.intersection(map(name_key, row))), filled(row)) for row in rows[:30]]
    for position, score in enumerate(scores):
        if keys and score == max(scores) and 2 * score[0] >= len(keys):
            return position
    return None


def _split(head: list[str], separator: str) -> Rows:
    return [record.cells for record in first_records(head, separator)]


def _guess_separator(head: list[str], expected: Sequence[str]) -> str:
    if head and (stated := re.fullmatch(r'"?sep=([\t,;|])"?\s*', head[0])):
        return stated[1]

    def fit(separator: str) -> tuple[bool, int, bool]:
        rows = [row for row in _split(head, separator) if row]
        width = _usual_width(rows)
        if width < 2:
            return False, 0, False
        regular = [row for row in rows if len(row) == width]
        return header_position(regular, expected) is not None, len(regular), len(rows[-1]) == width

    # A tie goes against the comma, which may be a decimal mark.
    best = max(USUAL_SEPARATORS, key=fit)
    if any(fit(best)):
        return best
    # Spaces are also found inside the cells of a single column, so every row must agree.
    rows = _split(head, " ")
    return " " if len(rows) > 1 and len({len(row) for row in rows if row}) == 1 < len(rows[0]) else ","


def _usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _guess_layout(rows: Rows, reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    header, width = reading.header, _usual_width(rows)
    if not width:
        raise InputError("The file is empty. Give a table with one row for each record.")
    check_shape(0, width)
    # Titles have few cells. A sheet pads them to the table's width, so count the filled ones.
    fits = [i for i, row in enumerate(rows) if len(row) == width and filled(row) >= min(2, width)] or [0]
    if header == "no":
        position = None
    elif not reading.header_row:
        position = _guess_header(rows, fits, expected, certain=header == "yes")
    elif (position := reading.header_row - 1) >= len(rows) or not rows[position]:
        raise InputError(f"--header {header} is an empty line, or is past the end of the file.")
    top = fits[0] if position is None else position
    if titles := sum(filled(row) > 0 for row in rows[:top]):
        notices.add(f"Skipped {counted(titles, 'title row')} above the table.")
    if position is None:
        notices.add(f"The file has no header, so its columns are named c1..c{width}.")
        return Layout(replace(reading, header="no", layout=reading.layout or PLAIN), [""] * width, top)
    if not reading.header_row:
        extra = _guess_extra_headers([row for row in rows[position + 1 :] if row], width)
        reading = replace(reading, header=f"{position + 1}-{position + 1 + extra}" if extra else "yes")
    headings, start = list(rows[position]), first_data_row(rows, position, reading, notices)
    width = _usual_width(rows[start:])
    if width == len(headings) + 1:
        layout = reading.layout or _guess_extra_cell([row for row in rows[start:] if len(row) == width], notices)
        reading, headings = replace(reading, layout=layout), ["", *headings] if layout == ROW_NAMES else [*headings, ""]
    elif width and not filled(headings[width:]):  # a separator may end the header alone
        headings = headings[:width]
    return Layout(reading, headings, start)


def _guess_extra_headers(rows: Rows, width: int) -> int:
    """How many of the rows below a header describe its columns, as survey and statistics packages write them."""
    count, body = 0, [row for row in rows[_MOST_EXTRA_HEADERS:] if len(row) == width]
    for position, row in enumerate(rows[:_MOST_EXTRA_HEADERS]):
        marked = filled(row) > 1 and all(_NEVER_DATA.fullmatch(text.strip()) for text in row if text.strip())
        if marked or (not any(map(filled, rows[count:position])) and _describes(row, body)):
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
    lone_unit = above_numbers == filled(row) == 1 < len(row)
    return lone_unit or above_numbers + above_categories >= (2 if above_numbers else 3)


def _guess_header(rows: Rows, fits: list[int], expected: Sequence[str], *, certain: bool) -> int | None:
    def reads_as_header(position: int) -> bool:
        body = [rows[i] for i in fits if i > position and len(rows[i]) == len(rows[position])]
        return _is_header(rows[position], body, expected)

    most = max(filled(rows[i]) for i in fits)
    first = next((i for i in fits if 2 * filled(rows[i]) > most), fits[0])
    position = header_position(rows, expected)
    if position is not None:
        # One name is weak evidence: a user may have given a class in place of the label's column.
        recurs = header_position(rows[position + 1 :], expected) is not None
        if len(expected) > 1 or (position <= first and not recurs) or reads_as_header(position):
            return position
    if certain or reads_as_header(first):
        return first
    # R writes no heading above its row names.
    return 0 if not expected and first == 1 and 2 < filled(rows[0]) == len(rows[1]) - 1 else None


def _guess_extra_cell(rows: Rows, notices: Notices) -> str:
    """Whether rows with a cell more than the header start with R's unnamed row name, or end in a separator."""
    last_cells = filled([row[-1] for row in rows])
    if 2 * last_cells > len(rows):
        return ROW_NAMES
    if not last_cells or len({row[0] for row in rows}) < len(rows):  # row names never repeat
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


def _blank(cells: Cells) -> np.ndarray:
    return pc.equal(cells.text, "").to_numpy(zero_copy_only=False)

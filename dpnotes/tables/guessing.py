"""A text file whose encoding, separator and layout are guessed from its rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from dpnotes.messages import InputError, Notices, counted
from dpnotes.tables.delimited import (
    USUAL_SEPARATORS,
    Record,
    Shape,
    as_utf8,
    batches,
    cells_of_any_length,
    columns_of,
    guess_encoding,
    lines_of,
    marked_encoding,
    records,
)
from dpnotes.tables.layout import HEAD_ROWS, Layout, find_layout, header_position, usual_width
from dpnotes.tables.reading import Reading
from dpnotes.tables.table import Table, check_shape

_HEAD_CHARACTERS = 4 << 20
_CHANCE_SEPARATORS = 5  # so many may fall into a row's pattern in ordinary text


def read_delimited(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    encoding = marked_encoding(data) or reading.encoding or guess_encoding(data)
    if encoding == "cp1252" and not reading.encoding:
        notices.add("The file is not UTF-8, so it was read as Windows-1252. --encoding names another.")
    data = as_utf8(data, encoding)
    layout, separator, rows = open_delimited(lines_of(data), reading, expected, notices)
    check_shape(max(data.count(b"\n"), data.count(b"\r")) - layout.start, len(layout.headings))
    columns = columns_of(rows, len(layout.headings))
    if not len(columns[0]):
        raise InputError(
            f"Read as {encoding} and split at {separator!r}, the file has a header but no rows of data. "
            "If it has rows, give --encoding or --separator."
        )
    return layout.table(columns, replace(reading, separator=separator, encoding=encoding), notices)


def open_delimited(
    lines: Iterator[str], reading: Reading, expected: Sequence[str], notices: Notices, *, allow_ragged: bool = False
) -> tuple[Layout, str, Iterator[pa.Table]]:
    """The layout and separator that the first lines suggest, and the rows in batches that are read on demand."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break
    sample = [line[:_HEAD_CHARACTERS] for line in head]
    separator = reading.separator or _guess_separator(sample, expected)
    first = _first_records(sample, separator)
    rows = [record.cells for record in first]
    if reading.separator and usual_width(rows) == 1 < len(expected) + (reading.label is not None):
        raise InputError(f"The file's cells are not separated by {separator!r}. Correct the separator.")
    layout = find_layout(rows, reading, expected, notices)
    top = first[: layout.start]
    body = chain(head[sum(len(record.written) for record in top) :], lines)
    shape = Shape(separator, layout.headings, len(layout.headings))
    return layout, separator, _checked_batches(body, shape, top, notices, allow_ragged)


def _first_records(lines: list[str], separator: str) -> list[Record]:
    with cells_of_any_length():
        return list(islice(records(lines, separator), HEAD_ROWS))


def _guess_separator(lines: list[str], expected: Sequence[str]) -> str:
    if lines and (stated := re.fullmatch(r'"?sep=([\t,;|])"?\s*', lines[0])):
        return stated[1]

    def fit(separator: str) -> tuple[bool, int, bool]:
        rows = [record.cells for record in _first_records(lines, separator) if record.cells]
        width = usual_width(rows)
        if width < 2:
            return False, 0, False
        regular = [row for row in rows if len(row) == width]
        return header_position(regular, expected) is not None, len(regular), len(rows[-1]) == width

    # A tie goes against the comma, which may be a decimal mark.
    scores = {separator: fit(separator) for separator in USUAL_SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if any(scores[best]):
        return best
    # Spaces are also found inside the cells of a single column, so every row must agree.
    rows = [record.cells for record in _first_records(lines, " ")]
    return " " if len(rows) > 1 and len({len(row) for row in rows if row}) == 1 < len(rows[0]) else ","


def _checked_batches(
    lines: Iterator[str], shape: Shape, top: list[Record], notices: Notices, allow_ragged: bool
) -> Iterator[pa.Table]:
    """Skip loose text, and refuse a ragged row or a stray quote."""
    separator, width = shape.separator, len(shape.headings)
    remarks: list[str] = []
    doubtful: list[tuple[Record, int]] = []
    breaks_are_usual = False

    def settle(record: Record, row: int) -> list[str] | None:
        nonlocal breaks_are_usual
        if record.may_hold_rows(shape):
            if len(record.cells) != width or record.is_misquoted(separator):
                raise record.quoting_error(row)
            doubtful.append((record, row))
        elif record.has_line_break:
            breaks_are_usual = True
        if len(record.cells) == width or allow_ragged:
            return record.cells
        text = "".join(record.written).strip(separator + " \t\r\n\x1a")
        if text and not record.has_line_break and (len(record.cells) == 1 or text.startswith("#")):
            remarks.append(text)
        elif text:
            raise InputError(
                f"Data row {row} has {counted(len(record.cells), 'cell')}, not {width} (line {record.line}). "
                f"Check its quotes, or name the separator with --separator (read as {separator!r})."
            )
        return None

    yield from batches(lines, shape, top, settle, quick=True)
    if doubtful:
        record, row = max(doubtful, key=lambda found: found[0].lines_like_rows(shape))
        # In a narrow table, or a column of long texts, some lines look like rows by chance.
        if not breaks_are_usual and record.lines_like_rows(shape) * (width - 1) > _CHANCE_SEPARATORS:
            raise record.quoting_error(row)
        notices.add(
            f"In {counted(len(doubtful), 'row')}, a quoted cell runs over lines that may be other rows. "
            f"Check line {record.line} for a stray quote. A release refuses such a file."
        )
    if remarks:
        notices.add(f"Skipped {counted(len(remarks), 'line')} of loose text.", f"The first is {remarks[0][:40]!r}.")

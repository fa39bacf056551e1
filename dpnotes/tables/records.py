"""A text file read as the schema says, so that no record changes how another is read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, counted
from dpnotes.tables.cells import Cells
from dpnotes.tables.delimited import (
    USUAL_SEPARATORS,
    Record,
    Shape,
    as_utf8,
    batches,
    cells_of_any_length,
    columns_of,
    lines_of,
    marked_encoding,
    records,
)
from dpnotes.tables.layout import (
    declared_names,
    empty_headings,
    find_header,
    first_row_of_cells,
    has_header,
    holds_label,
    label_not_found,
    last_numbered,
    no_header_found,
    without_extra_headers,
)
from dpnotes.tables.reading import ROW_NAMES, TRAILING_SEPARATOR, Reading
from dpnotes.tables.table import Table, check_shape, column_names, name_key, named


def read_records(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    encoding, headed = reading.encoding or "utf-8", has_header(reading, expected)
    if headed or encoding == "utf-8":  # otherwise a first cell could spell a byte-order mark
        encoding = marked_encoding(data) or encoding
    data = as_utf8(data, encoding)
    if headed:
        separator, top = _header(data, reading, expected) if expected else _first_header(data, reading)
        shape = _shape(separator, top[-1].cells, reading, expected, notices)
    else:
        separator, top = reading.separator or ",", []
        headings = empty_headings(reading, expected, notices)
        shape = Shape(separator, headings, len(headings), open_ended=reading.layout is None)
    above = "".join(line for record in top for line in record.written).encode()
    check_shape(_fewest_rows(data, len(above)), len(shape.headings))
    # Python's and pandas' writers leave a carriage return unquoted in a file whose lines end in a line feed.
    lines = lines_of(data, len(above), "\n" if above.endswith(b"\n") else "")
    columns, ragged, lengths = _columns(lines, shape, top, reading.extra_header_rows)
    _check_layout(lengths, ragged, shape, reading, notices)
    reading = replace(reading, separator=separator, header=(reading.header or "yes") if headed else "no")
    return without_extra_headers(Table(named(shape.headings, columns, notices), reading, ragged), notices)


def _fewest_rows(data: bytes, start: int) -> int:
    """For a quick refusal. It never exceeds the number of rows, so it refuses no file that is within the limit."""
    if any(data.find(sign, start) >= 0 for sign in (b'"', b"\n\n", b"\n\r")):
        return 0
    return data.count(b"\n", start) - 1  # the first line may be empty


def _header(data: bytes, reading: Reading, expected: Sequence[str]) -> tuple[str, list[Record]]:
    """The separator, and the records down to the header."""
    found = []
    declared = set(map(name_key, declared_names(reading, expected)))
    for separator in reading.separator or f"{USUAL_SEPARATORS} ":
        with cells_of_any_length():
            position = find_header((record.cells for record in records(lines_of(data), separator)), reading, expected)
            if position is None:
                continue
            top = list(islice(records(lines_of(data), separator), position + 1))
        # A title's words are also separated by spaces.
        if reading.separator or separator != " " or declared.issuperset(map(name_key, filter(None, top[-1].cells))):
            found.append((top[-1].line + len(top[-1].written), separator, top))
    if not found:
        tried = f"{reading.separator!r}" if reading.separator else "a comma, semicolon, tab or pipe"
        start = next(lines_of(data), "").strip()[:60]
        advice = f"The file starts with {start!r}, and was split at {tried}. Check the separator, header and encoding."
        if reading.separator:
            advice += " To use a schema with another separator, copy it and edit its `separator` line under [reading]."
        raise no_header_found(reading, expected, advice if data.strip() else "The file is empty.")
    return min(found, key=lambda candidate: candidate[0])[1:]  # any later one is among the rows


def _first_header(data: bytes, reading: Reading) -> tuple[str, list[Record]]:
    """As `_header`, with no schema. Of the separators that split the same line, one that shows the label wins."""
    found = []
    for separator in reading.separator or USUAL_SEPARATORS:
        with cells_of_any_length():
            if first := first_row_of_cells((record.cells for record in records(lines_of(data), separator)), reading):
                top = list(islice(records(lines_of(data), separator), first[0] + 1))
                found.append(((top[-1].line, not holds_label(first[1], reading), -len(first[1])), separator, top))
    if not found:
        tried = f"{reading.separator!r}" if reading.separator else "a comma, semicolon, tab or pipe"
        advice = f"The file was split at {tried}. Check --separator and --encoding."
        raise no_header_found(reading, (), advice if data.strip() else "The file is empty.")
    _, separator, top = min(found, key=lambda candidate: candidate[0])
    if not holds_label(top[-1].cells, reading):
        raise label_not_found(top[-1].cells, reading)
    return separator, top


def _shape(separator: str, headings: list[str], reading: Reading, expected: Sequence[str], notices: Notices) -> Shape:
    declared = declared_names(reading, expected)
    # A draft from before `layout` tells of row names only by a column c1 that the header lacks.
    implied = reading.layout is None and "c1" in declared and "c1" not in map(name_key, column_names(headings))
    if implied:
        notices.add(f'A cell more than the header has is the row\'s name, c1. layout = "{ROW_NAMES}" states that.')
    if implied or (reading.layout == ROW_NAMES and headings[0].strip()):
        headings = ["", *headings]
    elif reading.layout == TRAILING_SEPARATOR:
        headings = [*headings, ""]
    named_width = max((place for place, heading in enumerate(headings, 1) if heading.strip()), default=0)
    least = max(named_width, min(last_numbered(expected), len(headings)))
    return Shape(separator, headings, least, may_lack_name=implied and "c1" in reading.drop)


def _columns(
    lines: Iterator[str], shape: Shape, top: list[Record], extra_headers: int
) -> tuple[list[Cells], Array, Counter[int]]:
    """The cells under each heading, which rows are ragged, and how many unusual rows have each length."""
    ragged: list[int] = []
    lengths: Counter[int] = Counter()

    def settle(record: Record, row: int) -> list[str]:
        if record.may_hold_rows(shape):
            raise record.quoting_error(row - extra_headers if row > extra_headers else None)
        cells = record.cells
        lengths[len(cells)] += 1
        if not shape.fits(cells):
            ragged.append(row - 1)
        return ["", *cells] if shape.may_lack_name and len(cells) == shape.least - 1 else cells

    columns = columns_of(batches(lines, shape, top, settle, quick=False), len(shape.headings))
    return columns, np.isin(np.arange(len(columns[0])), ragged), lengths


def _check_layout(lengths: Counter[int], ragged: Array, shape: Shape, reading: Reading, notices: Notices) -> None:
    """`lengths` counts the unusual rows by their number of cells."""
    width = len(shape.headings)
    if reading.layout is None and (longer := sum(rows for length, rows in lengths.items() if length > width)):
        fate = "were ignored" if shape.open_ended else "count as trailing if they are empty"
        advice = (
            'If the table has no more columns, set layout = "plain"'
            if shape.open_ended
            else f'Set layout = "{TRAILING_SEPARATOR}", or "{ROW_NAMES}" if rows start with an unnamed cell as R\'s do,'
        )
        notices.add(
            f"Extra cells in {counted(longer, 'row')} {fate}. {advice} under [reading] in the schema, or give --layout."
        )
    if 2 * ragged.sum() > len(ragged):
        raise InputError(
            f"Split at {shape.separator!r}, most rows have {counted(lengths.most_common(1)[0][0], 'cell')} and not "
            f"{shape.least}. Check --separator and --layout (R's files need row-names), or those keys in the schema."
        )

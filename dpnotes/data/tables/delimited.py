"""Text files: their encoding, their separator and their rows."""

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.csv

from dpnotes.data.reading import Reading
from dpnotes.data.tables.cells import Cells
from dpnotes.data.tables.layout import HEAD_ROWS, Rows, find_layout, header_position, usual_width
from dpnotes.data.tables.limits import check_shape
from dpnotes.data.tables.notices import Notices, counted
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError

HEAD_BYTES = 4 << 20
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_delimited(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices) -> Table:
    data, encoding = _as_utf8(data, reading.encoding, notices)
    lines = data[:HEAD_BYTES].splitlines(keepends=True)
    separator = reading.separator or _guess_separator(lines, expected)
    rows, ends = _first_rows(lines, separator)
    if reading.separator and usual_width(rows) == 1 < len(expected) + (reading.label is not None):
        raise InputError(f"The file's cells are not separated by {separator!r}. Correct the separator.")
    layout = find_layout(rows, reading.header, expected, notices)
    skipped = ends[layout.start - 1] if layout.start else 0
    offset = sum(map(len, lines[:skipped]))
    if separator != " " and f'{separator} "'.encode() in data:
        # Arrow takes a quote for text unless it comes straight after the separator.
        mark = re.escape(separator).encode()
        data, offset = (re.sub(mark + b' "(?![' + mark + b'"\r\n])', separator.encode() + b'"', data[offset:]), 0)
    columns = _parse(data, offset, separator, len(layout.headings), notices)
    return layout.table(columns, replace(reading, separator=separator, encoding=encoding), notices)


def _as_utf8(data: bytes, chosen: str | None, notices: Notices) -> tuple[bytes, str]:
    head = data[:4096]
    encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), chosen)
    if encoding is None:
        even, odd = (head[start::2].count(0) > len(head) / 4 for start in (0, 1))
        encoding = "utf-8" if even == odd else "utf-16-be" if even else "utf-16-le"
    sample = head.decode(encoding, errors="replace")
    if len(re.findall(r"[\x00\x02-\x08\x0e-\x19]", sample)) > 1 + len(sample) / 50:
        raise InputError("The file is binary, not a table. Give a CSV, TSV, xlsx or Parquet file.")
    try:
        if encoding != "utf-8":
            data = data.decode(encoding).encode()
        elif not data.isascii():
            for _ in codecs.iterdecode((data[i : i + HEAD_BYTES] for i in range(0, len(data), HEAD_BYTES)), encoding):
                pass  # only checks, in pieces to spare memory
    except UnicodeError:
        if chosen is None and encoding == "utf-8":
            notices.add("The file is not UTF-8, so it was read as Windows-1252. --encoding names another.")
            return _as_utf8(data.removeprefix(codecs.BOM_UTF8), "cp1252", notices)
        raise InputError(f"The file is not valid {encoding} text. Name its encoding with --encoding.") from None
    return data.removeprefix(codecs.BOM_UTF8), encoding


def _first_rows(lines: list[bytes], separator: str) -> tuple[Rows, list[int]]:
    """The first rows, and the line on which each ends."""
    decoded = (line.decode(errors="replace") for line in lines)
    reader = csv.reader(decoded, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    try:
        for _, row in zip(range(HEAD_ROWS), reader, strict=False):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a huge cell: the rows before it are enough to find the header
        if not rows:
            raise InputError("The first row is too long for a table's. Check its quotes and line ends.") from None
    return rows, ends


def _guess_separator(lines: list[bytes], expected: Sequence[str]) -> str:
    if lines and (stated := re.fullmatch(rb'"?sep=([\t,;|])"?\s*', lines[0])):
        return stated[1].decode()

    def fit(separator: str) -> tuple[bool, int, bool]:
        try:
            rows = [row for row in _first_rows(lines, separator)[0] if row]
        except InputError:
            rows = []
        width = usual_width(rows)
        if width < 2:
            return False, 0, False
        regular = [row for row in rows if len(row) == width]
        return header_position(regular, expected) is not None, len(regular), len(rows[-1]) == width

    # A tie goes against the comma, which may be a decimal mark.
    scores = {separator: fit(separator) for separator in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if any(scores[best]):
        return best
    # Spaces are also found inside the cells of a single column, so every row must agree.
    rows = _first_rows(lines, " ")[0]
    return " " if len(rows) > 1 and len({len(row) for row in rows if row}) == 1 < len(rows[0]) else ","


def _parse(data: bytes, offset: int, separator: str, width: int, notices: Notices) -> list[Cells]:
    remarks: list[str] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_odd_row(row: pyarrow.csv.InvalidRow) -> str:
        text = row.text.strip(separator + " \t\x1a")
        if text and "\n" not in text and (row.actual_columns == 1 or text.startswith("#")):
            remarks.append(text)
        elif text:
            ragged.append(row)
        return "error" if ragged else "skip"

    if not re.compile(rb"\S").search(data, offset):
        raise InputError("The file has a header but no rows of data.")
    check_shape(max(data.count(end, offset) for end in (b"\n", b"\r")), width)
    names = [str(position) for position in range(width)]
    try:
        # Not `open_csv`: left after an error, its read-ahead thread aborts Python at exit.
        pieces = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(offset)),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=HEAD_BYTES),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_odd_row),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        problem = "A row is longer than 4 MB"
        if ragged:
            problem = f"Data row {ragged[0].number} has {ragged[0].actual_columns} cells, not {width}"
        raise InputError(
            f"{problem}. Check its quotes, or name the separator with --separator (read as {separator!r})."
        ) from None
    rows = len(pieces[0])
    if not rows:
        raise InputError(f"No row has the header's {width} cells. Name the separator with --separator.")
    # Popping frees each column's pieces as they are joined.
    columns = [pieces.pop(0).combine_chunks() for _ in names]
    last = columns[-1][-1].as_py().strip()
    if re.search(r"[\r\n]", last) and not data[-100:].rstrip().endswith(b'"'):
        raise InputError(f"Data row {rows} opens a quote that is never closed. Close or remove it.")
    if remarks:
        notices.add(f"Skipped {counted(len(remarks), 'line')} of loose text.", f"The first is {remarks[0][:40]!r}.")
    return [Cells(column) for column in columns]

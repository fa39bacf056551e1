"""The one reader of delimited text: bytes into lines, and lines into batches of cells."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from dpnotes.messages import InputError
from dpnotes.tables.cells import Cells
from dpnotes.tables.table import MAX_BYTES, check_shape

_GUESSES = ["utf_8", "cp1252", "utf_16_le", "utf_16_be"]
_MOST_MESS = 3.0  # the library scores tables of symbols up to about this, and UTF-16 that is read as UTF-8 about 4
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

USUAL_SEPARATORS = "\t;|,"
BATCH_CELLS = 500_000
_LONE_RETURN = re.compile(r"\r(?!\n|\Z)")


def guess_encoding(data: bytes) -> str:
    """For a file with no byte-order mark. This looks at every row, so a release must not use it."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=_GUESSES, threshold=_MOST_MESS, enable_fallback=False)
    # Not `best()`: it is tuned on prose, and takes a UTF-8 column of "€5" for Windows-1252.
    match = max(matches, key=lambda one: [name in one.could_be_from_charset for name in _GUESSES[:2]], default=None)
    if match is None:
        raise InputError(
            "The file is binary, or in an unusual encoding. Give a CSV, TSV, xlsx or Parquet file, "
            "or name the encoding with --encoding."
        )
    return codecs.lookup(match.encoding).name


def marked_encoding(data: bytes) -> str | None:
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)


def as_utf8(data: bytes, encoding: str) -> bytes:
    try:
        if encoding != "utf-8":
            data = data.decode(encoding).encode()
        elif not data.isascii():
            data.decode()  # only checks
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, errors="replace")
        line = max(before.count("\n"), before.count("\r")) + 1
        raise InputError(
            f"Line {line} of the file is not valid {encoding} text. Correct that line, or name the file's "
            "encoding with --encoding or in the schema."
        ) from None
    return data.removeprefix(codecs.BOM_UTF8)


def lines_of(utf8: bytes, offset: int = 0, line_end: str = "") -> Iterator[str]:
    """Each line with its end, which is `line_end` or else any of the usual three."""
    stream = io.BytesIO(utf8)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8", newline=line_end)


def streamed_lines(stream: IO[bytes]) -> Iterator[str]:
    """For a file too large to look at whole. A byte that is not in its encoding is spelt out, as in `\\xe9`."""
    encoding = marked_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding in (None, "utf-8") else encoding, "backslashreplace", "")


@dataclass(frozen=True)
class Shape:
    """What a record must be like to be a row.

    Attributes:
        least: The fewest cells of a row. Empty headings at the end need none.
        open_ended: Nothing says how many columns there are, so any extra cells are trailing.
        may_lack_name: A record that is one cell short lacks only its row name.
    """

    separator: str
    headings: list[str]
    least: int
    open_ended: bool = False
    may_lack_name: bool = False

    def fits(self, cells: Sequence[str]) -> bool:
        extra = "".join(cells[len(self.headings) :])
        return len(cells) >= self.least - self.may_lack_name and (self.open_ended or not extra.strip())


@dataclass(slots=True)
class Record:
    """A record's cells, the lines that it was written on, and the number of the first."""

    cells: list[str]
    written: list[str]
    line: int

    @property
    def has_line_break(self) -> bool:
        return len(self.written) > 1 or "\r" in self.written[0].rstrip("\r\n")

    def is_misquoted(self, separator: str) -> bool:
        """Whether it runs over several lines, and its quotes do not pair up as a CSV writer's would."""
        try:
            next(_parsed((line.replace("\r", "") for line in self.written), separator, strict=True))
        except csv.Error:
            return len(self.written) > 1
        return False

    def may_hold_rows(self, shape: Shape) -> bool:
        """Whether it is misquoted, or two of its lines could each be a row."""
        return self.has_line_break and (self.lines_like_rows(shape) > 1 or self.is_misquoted(shape.separator))

    def lines_like_rows(self, shape: Shape) -> int:
        return sum(shape.fits(line.split(shape.separator)) for line in re.findall(r"[^\r\n]+", "".join(self.written)))

    def quoting_error(self, row: int | None = None) -> InputError:
        place = f"line {self.line}" if row is None else f"data row {row} (line {self.line})"
        return InputError(
            f"The quoting of {place} is ambiguous: one of its cells runs over lines that may be other rows. "
            "Close or remove a stray quote there, or take the line breaks out of the cell."
        )


# Given an unusual record and its row number, returns the row's cells, or None to skip it.
Settle = Callable[[Record, int], list[str] | None]


@contextmanager
def cells_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """An empty line gives a record with no cells. No line is read ahead."""
    written: list[str] = []

    def noting() -> Iterator[str]:
        for line in lines:
            written.append(line)
            yield _LONE_RETURN.sub(" ", line) if "\r" in line else line

    for cells in _parsed(noting(), separator):
        yield Record(cells, written.copy(), first_line)
        first_line += len(written)
        written.clear()


def batches(
    lines: Iterator[str], shape: Shape, top: Sequence[Record], settle: Settle, *, quick: bool
) -> Iterator[pa.Table]:
    """The rows of `lines`, cut or padded to the headings. An empty line is no row.

    Args:
        top: The titles and header that came before `lines`.
        settle: Gets each record that has a line break in it, or another number of cells than there are headings.
        quick: Let Arrow parse a batch that has no such record. A release keeps to one parser, so that
            no row can change how another is parsed.
    """
    with cells_of_any_length():
        for record in top:
            if record.may_hold_rows(shape):
                raise record.quoting_error()
    width, row, line = len(shape.headings), 0, 1 + sum(len(record.written) for record in top)
    names = [str(position) for position in range(width)]
    while block := list(islice(lines, BATCH_CELLS // width)):
        end = line + len(block)
        if quick and (table := _regular(block, shape.separator, names)):
            row, line = row + len(block), end
            yield table
            continue
        flat: list[str] = []
        with cells_of_any_length():
            for record in records(chain(block, lines), shape.separator, line):
                if record.cells:
                    row += 1
                    usual = len(record.cells) == width and not record.has_line_break
                    if cells := record.cells if usual else settle(record, row):
                        flat += cells if len(cells) == width else [*cells, *[""] * width][:width]
                if (line := record.line + len(record.written)) >= end:
                    break
        values = pa.array(flat, pa.string())
        yield pa.table([values[position::width] for position in range(width)], names)


def columns_of(tables: Iterable[pa.Table], width: int) -> list[Cells]:
    """The batches joined, if they are within the limits."""
    rows, kept = 0, [pa.table({str(position): pa.array([], pa.string()) for position in range(width)})]
    for table in tables:
        check_shape(rows := rows + len(table), width)
        kept.append(table)
    pieces = pa.concat_tables(kept).columns
    del kept  # so that popping frees each column's pieces as they are joined
    return [Cells.of_arrow(pieces.pop(0)) for _ in range(width)]


def _parsed(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _regular(lines: list[str], separator: str, names: list[str]) -> pa.Table | None:
    """The lines as a table, if each is exactly one row."""
    data = "".join(lines).encode()
    if separator != " " and b' "' in data:  # Arrow takes a quote for text unless it comes straight after the separator
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    # A quote that the last line leaves open takes in the line's end.
    return table if len(table) == len(lines) and not table[-1][-1].as_py().endswith(("\r", "\n")) else None

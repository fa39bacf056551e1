"""The one reader of delimited text: bytes into lines, lines into records, and records into rows by a `Layout`."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dpnotes.messages import InputError, Notices, counted
from dpnotes.tables.cells import Cells
from dpnotes.tables.layout import HEAD_ROWS, Layout
from dpnotes.tables.reading import ROW_NAMES, TRAILING_SEPARATOR
from dpnotes.tables.table import MAX_BYTES, MAX_ROWS, Table, check_shape, named

USUAL_SEPARATORS = "\t;|,"
BATCH_CELLS = 500_000
_HEAD_CHARACTERS = 4 << 20
_CHANCE_SEPARATORS = 5  # so many may fall into a row's pattern in ordinary text
_LONE_RETURN = re.compile(r"\r(?!\n|\Z)")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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
        likely = "windows-1252" if encoding == "utf-8" else "utf-8"
        raise InputError(
            f"Line {line} of the file is not valid {encoding} text. Correct that line, or name the file's encoding. "
            f'Most likely that is --encoding {likely} or, if a schema has an `encoding` line, encoding = "{likely}".'
        ) from None
    return data.removeprefix(codecs.BOM_UTF8)


def lines_of(utf8: bytes, offset: int = 0, line_end: str = "") -> IO[str]:
    """Each line with its end, which is `line_end` or else any of the usual three."""
    stream = io.BytesIO(utf8)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8", newline=line_end)


def streamed_lines(stream: IO[bytes]) -> IO[str]:
    """For a file too large to hold. A byte that is not in its encoding is spelt out, as in `\\xe9`."""
    encoding = marked_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding in (None, "utf-8") else encoding, "backslashreplace", "")


def head_of(lines: IO[str]) -> list[str]:
    """The first lines, in which the layout is looked for."""
    return [line[:_HEAD_CHARACTERS] for line in lines.readlines(_HEAD_CHARACTERS)]


@dataclass(slots=True)
class Record:
    """A record's cells, the lines that it was written on, and the number of the first."""

    cells: list[str]
    written: list[str]
    line: int

    @property
    def next_line(self) -> int:
        return self.line + len(self.written)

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

    def may_hold_rows(self, layout: Layout) -> bool:
        """Whether it is misquoted, or two of its lines could each be a row."""
        return self.has_line_break and (self.lines_like_rows(layout) > 1 or self.is_misquoted(layout.separator))

    def lines_like_rows(self, layout: Layout) -> int:
        return sum(layout.fits(line.split(layout.separator)) for line in re.findall(r"[^\r\n]+", "".join(self.written)))

    def quoting_error(self, row: int | None = None) -> InputError:
        place = f"line {self.line}" if row is None else f"data row {row} (line {self.line})"
        return InputError(
            f"The quoting of {place} is ambiguous: one of its cells runs over lines that may be other rows. "
            "Close or remove a stray quote there, or take the line breaks out of the cell."
        )


def first_records(lines: Iterable[str], separator: str, count: int = HEAD_ROWS) -> list[Record]:
    with _cells_of_any_length():
        return list(islice(_records(lines, separator), count))


def read_text(utf8: bytes, layout: Layout, notices: Notices, *, for_release: bool) -> Table:
    """Every row of a text file.

    Args:
        for_release: Mark a row that has too few or too many cells as `ragged`, for the caller to leave out, and refuse
            any doubtful quote. Otherwise such a row refuses the file, unless it is loose text, which is skipped.
    """
    top = [line for record in first_records(lines_of(utf8), layout.separator, layout.start) for line in record.written]
    below = (utf8, len("".join(top).encode()), layout.line_end)
    # Lines are counted much faster than they are parsed, so a table that is too large is refused at once.
    like_rows = (1 for line in lines_of(*below) if line.count(layout.separator) + 1 >= layout.fewest_cells)
    check_shape(sum(islice(like_rows, MAX_ROWS + 1)), layout.width)

    reader, rows = RowReader(layout, keep_ragged=for_release, quick=not for_release), 0
    pieces: list[list[pa.Array]] = [[] for _ in layout.headings]
    for batch in reader.batches(chain(top, lines_of(*below))):
        check_shape(rows := rows + len(batch), layout.width)
        for column, values in zip(pieces, batch.columns, strict=True):
            column += values.chunks
    reader.report(notices, refuse_doubtful=for_release)
    reader.check_layout(rows, notices)
    # Popping frees each column's pieces as they are joined.
    columns = [Cells.of_arrow(pa.chunked_array(pieces.pop(0), pa.string())) for _ in layout.headings]
    ragged = np.isin(np.arange(1, rows + 1), reader.ragged) if for_release else None
    return Table(named(layout.headings, columns, notices), layout.reading, ragged)


class RowReader:
    """Applies a layout to each record alone, and keeps note of the unusual ones.

    Attributes:
        keep_ragged: Cut or pad a row that has too few or too many cells, instead of refusing it.
        quick: Let Arrow parse each batch that has no unusual record. This is the one part that a release cannot
            share. One odd row would choose the parser for thousands of others, and the two do not always agree: after
            a NUL, Arrow can miss a closing quote.
        ragged: The numbers of the rows that were kept so, and that do not fit the layout.
        lengths: How many of the unusual rows have each number of cells.
        remarks: The lines of loose text that were skipped.
        doubtful: Each well-quoted record that has lines like rows, with its row's number.
        breaks_are_usual: Some other record has a line break in a cell.
    """

    def __init__(self, layout: Layout, *, keep_ragged: bool, quick: bool = True) -> None:
        self.layout, self.keep_ragged, self.quick = layout, keep_ragged, quick
        self.breaks_are_usual = False
        self.ragged: list[int] = []
        self.lengths: Counter[int] = Counter()
        self.remarks: list[str] = []
        self.doubtful: list[tuple[Record, int]] = []

    def batches(self, lines: Iterator[str]) -> Iterator[pa.Table]:
        """The rows of a whole file's `lines`, read on demand. An empty line is no row."""
        separator, width, row, line = self.layout.separator, self.layout.width, 0, 1
        for record in first_records(lines, separator, self.layout.start):
            if record.may_hold_rows(self.layout):
                raise record.quoting_error()
            line = record.next_line
        names = [str(position) for position in range(width)]
        while block := list(islice(lines, BATCH_CELLS // width)):
            end = line + len(block)
            if self.quick and (table := _plain_rows(block, separator, names)):
                row, line = row + len(table), end
                yield table
                continue
            flat: list[str] = []
            with _cells_of_any_length():
                for record in _records(chain(block, lines), separator, line):
                    if record.cells:
                        row += 1
                        usual = len(record.cells) == width and not record.has_line_break
                        flat += record.cells if usual else self._unusual(record, row)
                    if (line := record.next_line) >= end:
                        break
            values = pa.array(flat, pa.string())
            yield pa.table([values[position::width] for position in range(width)], names)

    def _unusual(self, record: Record, row: int) -> list[str]:
        """The cells of a record that has a line break or another width than the layout's; or none, to skip it."""
        layout, cells = self.layout, record.cells
        if record.may_hold_rows(layout):
            if len(cells) != layout.width or record.is_misquoted(layout.separator):
                raise record.quoting_error(row)
            self.doubtful.append((record, row))
        elif record.has_line_break:
            self.breaks_are_usual = True
        if self.keep_ragged or len(cells) == layout.width:
            self.lengths[len(cells)] += 1
            if not layout.fits(cells):
                self.ragged.append(row)
            if layout.may_lack_name and len(cells) == layout.fewest_cells:
                cells = ["", *cells]
            return (cells + [""] * layout.width)[: layout.width]
        text = "".join(record.written).strip(layout.separator + " \t\r\n\x1a")
        if text and not record.has_line_break and (len(cells) == 1 or text.startswith("#")):
            self.remarks.append(text)
        elif text:
            raise InputError(
                f"Data row {row} has {counted(len(cells), 'cell')}, not {layout.width} (line {record.line}). "
                f"Check its quotes, or name the separator with --separator (read as {layout.separator!r})."
            )
        return []

    def report(self, notices: Notices, *, refuse_doubtful: bool = False) -> None:
        """Once all is read, tell of loose text and doubtful quotes, or refuse the file for them. No row is changed."""
        layout = self.layout
        if self.doubtful:
            record, row = max(self.doubtful, key=lambda found: found[0].lines_like_rows(layout))
            # In a narrow table, or a column of long texts, some lines look like rows by chance.
            by_chance = (
                self.breaks_are_usual or record.lines_like_rows(layout) * (layout.width - 1) <= _CHANCE_SEPARATORS
            )
            if refuse_doubtful or not by_chance:
                raise record.quoting_error(row)
            notices.add(
                f"In {counted(len(self.doubtful), 'row')}, a quoted cell runs over lines that may be other rows. "
                f"Check line {record.line} for a stray quote. A release refuses such a file."
            )
        if self.remarks:
            first = f"The first is {self.remarks[0][:40]!r}."
            notices.add(f"Skipped {counted(len(self.remarks), 'line')} of loose text.", first)

    def check_layout(self, rows: int, notices: Notices) -> None:
        """Ragged rows that are many, or too long, show that the layout is wrong."""
        layout = self.layout
        if 2 * len(self.ragged) > rows:
            raise InputError(
                f"Split at {layout.separator!r}, most rows have {counted(self.lengths.most_common(1)[0][0], 'cell')} "
                f"and not {layout.fewest_cells}. Check --separator and --layout (R's files need row-names), "
                "or those keys in the schema."
            )
        longer = sum(count for length, count in self.lengths.items() if length > layout.width)
        if longer and layout.reading.layout is None:
            fate = (
                'were ignored. If the table has no more columns, set layout = "plain"'
                if layout.is_open_ended
                else f'count as trailing if they are empty. Set layout = "{TRAILING_SEPARATOR}", or "{ROW_NAMES}" '
                "if rows start with an unnamed cell as R's do,"
            )
            notices.add(
                f"Extra cells in {counted(longer, 'row')} {fate} under [reading] in the schema, or give --layout."
            )


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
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


def _parsed(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _plain_rows(lines: list[str], separator: str, names: list[str]) -> pa.Table | None:
    """The lines as Arrow parses them, several times faster than Python, if each is exactly one row."""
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

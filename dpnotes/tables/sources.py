"""Opening whatever holds a table. A file's format is told from its first bytes, not from its name."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from dpnotes.core.methods.inputs import as_pandas
from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, in_one_line, quote, quoted
from dpnotes.tables.cells import Cells, decoded
from dpnotes.tables.delimited import as_utf8, head_of, lines_of, marked_encoding, read_text
from dpnotes.tables.guessing import (
    guess_encoding,
    guess_sheet_layout,
    guess_text_layout,
    header_position,
    without_blanks,
)
from dpnotes.tables.header import may_hold_table, stated_encoding, stated_sheet_layout, stated_text_layout
from dpnotes.tables.layout import Rows
from dpnotes.tables.reading import Reading
from dpnotes.tables.table import Table, check_bytes, check_shape, matching_name, named
from dpnotes.tables.workbooks import chosen_sheet, read_sheet, sheet_head

Source: TypeAlias = str | Path | pd.DataFrame

ARRAYS_SUFFIX, ARRAYS_LABEL = ".npz", "y"
_GZIP, _ZIP, _OLD_EXCEL, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, CalamineError, pa.ArrowException)


def source_name(source: Source) -> str:
    return "table" if isinstance(source, pd.DataFrame) else Path(re.sub(r"(?i)\.(gz|zip)$", "", str(source))).stem


def open_table(
    source: Source, reading: Reading, expected: Sequence[str], notices: Notices, *, guess: bool = True
) -> Table:
    """Read `source`. The `expected` column names tell a header from titles, and one sheet from others.

    Args:
        guess: Guess the layout from the rows, and refuse a bad one. A release does neither: its layout follows from
            the header and `reading`, and it gets the bad rows too, to leave out for itself.
    """
    if isinstance(source, pd.DataFrame):
        check_shape(*source.shape)
        if source.empty:
            raise InputError("The DataFrame is empty. Give a table with one row for each record.")
        return frame_table(source, reading, notices)
    if not isinstance(source, str | Path):
        raise InputError(f"Give a file's path or a pandas DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        check_bytes(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(source)!r}: {error.strerror}. Give a table's path.") from None
    if path.suffix.lower() == ARRAYS_SUFFIX:
        return open_table(_read_arrays(data, path.name), reading, expected, notices)
    try:
        if data.startswith(_GZIP):
            data = _gunzipped(data)
        if data.startswith(_ZIP):
            data = _unzipped(data, reading.sheet)
        if data.startswith((_ZIP, _OLD_EXCEL)):
            return _open_workbook(data, reading, expected, notices, guess)
        if data.startswith(_PARQUET):
            return _read_parquet(data, reading, notices)
        return _open_text(data, reading, expected, notices, guess)
    except MemoryError:
        raise InputError(f"There is too little memory to read {path.name!r}. Save a part of it.") from None
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path.name!r} is damaged, locked or no table ({cause}). Save it again.") from None


def _open_text(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices, guess: bool) -> Table:
    if guess:
        encoding = marked_encoding(data) or reading.encoding or guess_encoding(data, notices)
        data, reading = as_utf8(data, encoding), replace(reading, encoding=encoding)
        layout = guess_text_layout(head_of(lines_of(data)), reading, expected, notices)
        return without_blanks(read_text(data, layout, notices, for_release=False), layout.headings, notices)
    data = as_utf8(data, stated_encoding(data, reading, expected))
    layout = stated_text_layout(head_of(lines_of(data)), reading, expected, notices)
    return read_text(data, layout, notices, for_release=True)


def _open_workbook(data: bytes, reading: Reading, expected: Sequence[str], notices: Notices, guess: bool) -> Table:
    def fits(head: Rows) -> bool:
        return header_position(head, expected) is not None if guess else may_hold_table(head, reading, expected)

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = chosen_sheet(book, reading.sheet, fits, or_largest=guess)
    if len(book.sheet_names) > 1:
        notices.add(f"Read sheet {quote(sheet.name)} of the workbook. --sheet names another.")
    if not guess:
        layout = stated_sheet_layout(sheet_head(sheet), reading, expected, notices)
        return read_sheet(sheet, layout, notices, for_release=True)
    reading = replace(reading, sheet=sheet.name) if len(book.sheet_names) > 1 else reading
    layout = guess_sheet_layout(sheet_head(sheet), sheet.start[1] if sheet.start else 0, reading, expected, notices)
    return without_blanks(read_sheet(sheet, layout, notices, for_release=False), layout.headings, notices)


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a column like any other: it may be the one that identifies people."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def frame_table(frame: pd.DataFrame, reading: Reading, notices: Notices) -> Table:
    frame = flattened(frame)
    columns = (_series_cells(series) for _, series in frame.items())
    return Table(named([str(name) for name in frame.columns], columns, notices), reading)


def _series_cells(series: pd.Series) -> Cells:
    if isinstance(series.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.PeriodDtype):
        series = series.astype(object)
    # Arrow spells some objects otherwise than Python does, so it gets only plain text among them.
    if series.dtype != object or pd.api.types.infer_dtype(series) == "string":
        with suppress(pa.ArrowException, TypeError, UnicodeError):
            kind = pa.string() if series.dtype == object else None
            return Cells.of_arrow(pa.array(series, kind, from_pandas=True))
    return Cells.of_objects(series.tolist())


def frame_of_arrays(X: Any, y: Any = None) -> pd.DataFrame:
    """A table whose label is `ARRAYS_LABEL`. An array's columns are x1, x2, ..., and a DataFrame keeps its own."""
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        X = _readable(X.toarray() if hasattr(X, "toarray") else X)
        if X.ndim != 2:
            raise InputError(f"X must be rows x columns, and its shape is {X.shape}. Reshape it to (len(X), -1).")
        X = pd.DataFrame(X, columns=[f"x{position + 1}" for position in range(X.shape[1])])
    if y is None:
        return X
    y = _readable(y)
    if y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"y needs one label for each of the {len(X):,} rows of X, and its shape is {y.shape}.")
    if matching_name(ARRAYS_LABEL, list(map(str, X.columns))):
        raise InputError(f"X has a column named {ARRAYS_LABEL!r}, which is the label's name. Rename that column.")
    return X.assign(**{ARRAYS_LABEL: pd.Series(y.ravel(), X.index)})


def _readable(values: Any) -> Array:
    """An array that Arrow can take. A list stays objects: one type for all would let a row change how others read."""
    if not isinstance(values, np.ndarray):
        return np.array(values, dtype=object)
    if values.dtype.kind == "S":
        return np.char.decode(values, errors="replace")
    return values.astype(np.float32 if values.dtype.char == "e" else values.dtype.newbyteorder("="), copy=False)


def _read_arrays(data: bytes, name: str) -> pd.DataFrame:
    try:
        check_bytes(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        if "X" not in arrays:
            raise InputError(f"{name!r} holds {quoted(arrays.files) or 'no array'}. Save it as np.savez(X=X, y=y).")
        return frame_of_arrays(arrays["X"], arrays.get(ARRAYS_LABEL))
    except InputError:
        raise
    except (*_DAMAGE, ValueError, MemoryError) as error:
        raise InputError(
            f"Cannot read {name!r} as arrays ({in_one_line(error)}). Save numbers or text, not objects, with np.savez."
        ) from None


def _read_parquet(data: bytes, reading: Reading, notices: Notices) -> Table:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    check_shape(about.num_rows, about.num_columns)
    check_bytes(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
    # Text that repeats is stored once, so only decoding shows its size. Count a hundredth at a time, and keep nothing.
    size, unbounded = 0, [field.name for field in file.schema_arrow if not pa.types.is_primitive(field.type)]
    for batch in file.iter_batches(about.num_rows // 100 + 1, columns=unbounded):
        check_bytes(size := size + sum(decoded(values).nbytes for values in batch.columns))
    table = file.read()
    return Table(named(table.column_names, map(Cells.of_arrow, table.columns), notices), reading)


def _unzipped(data: bytes, member: str | None) -> bytes:
    """The table that a zip holds. A workbook is a zip too, and stays as it is."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_bytes(sum(entry.file_size for entry in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]
    if "[Content_Types].xml" in names or "content.xml" in names:
        return data
    tables = [name for name in names if re.search(r"(?i)\.(csv|tsv|data|xlsx|parquet)$", name)] or names
    if member not in names and len(tables) != 1:
        raise InputError(f"The zip holds {quoted(tables) or 'no file'}. Choose one with --sheet.")
    with archive.open(member if member in names else tables[0]) as stream:
        return stream.read(sum(entry.file_size for entry in archive.infolist()))


def _gunzipped(data: bytes) -> bytes:
    # The size that gzip declares wraps round at 4 GB, so count before keeping anything.
    with gzip.open(io.BytesIO(data)) as stream:
        while stream.read(1 << 20):
            check_bytes(stream.tell())
    return gzip.decompress(data)

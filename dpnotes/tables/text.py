"""Bytes into text."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from dpnotes.messages import InputError

_GUESSES = ["utf_8", "cp1252", "utf_16_le", "utf_16_be"]
_MOST_MESS = 3.0  # the library scores tables of symbols up to about this, and UTF-16 that is read as UTF-8 about 4
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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

"""One column's cells: numbers as people write them, and the rules by which two spellings are the same value.

Each cell's number depends on that cell and the decimal mark alone.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.core.schema import Array

LARGEST = 1e300  # past this, the width of a range overflows
_PLAIN = r"^[+-]?(\d+{0}?\d*|{0}\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}({1}\d{{2,3}})*{1}\d{{3}}({0}\d*)?$"  # 2 digits too, as India groups them
_REWRITES = (
    (r"\x{2212}", "-"),
    (r"^([-+(]?)[$€£¥₹] ?| ?[$€£¥₹%]$", r"\1"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
)

SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
STATA_AND_SAS = {f".{letter}" for letter in f"{string.ascii_lowercase}_"}
MISSING = frozenset(
    {"", '""', "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n", *SPREADSHEET_ERRORS, *STATA_AND_SAS}
)
# Among categories these can be real answers.
MISSING_NUMBER = MISSING | {"-", "--", "none", "unknown", "missing", "nat"}
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---", "\0\u200b\ufeff")
_ZERO_FRACTION = re.compile(r"(-?\d+)\.0+")
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?e[+-][0-9]{1,3}")
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9:.]+(z|[+-][0-9:]+)?")
_DURATION = re.compile(r"(-?[0-9]+ days?,? \+?)?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?")
SAMPLE_SIZE = 2_000


def parse_numbers(text: pa.Array, decimal: str) -> Array:
    """Each cell's value, or NaN where it is not a finite number."""
    values, matched = _parse_plain(text, decimal)
    others = np.flatnonzero(~matched)
    if len(others):
        distinct = text.take(others).dictionary_encode()
        values[others] = _parse_decorated(distinct.dictionary, decimal)[distinct.indices.to_numpy()]
    values[np.abs(values) > LARGEST] = np.nan
    return values


def _parse_decorated(text: pa.Array, decimal: str) -> Array:
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits and no-break spaces
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    thousands = "[, '’]" if decimal == "." else "[. '’]"
    grouped = pc.match_substring_regex(text, _GROUPED.format(re.escape(decimal), thousands))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, thousands, ""), text)
    return _parse_plain(text, decimal)[0]


def _parse_plain(text: pa.Array, decimal: str) -> tuple[Array, Array]:
    matches = pc.match_substring_regex(text, _PLAIN.format(re.escape(decimal)))
    numbers = text.filter(matches)
    if decimal == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    matched = matches.to_numpy(zero_copy_only=False)
    values = np.full(len(text), np.nan)
    values[matched] = numbers.cast(pa.float64()).to_numpy()
    return values, matched


def spelling_key(text: str) -> str:
    """What is left of a value without its case, typography, stray spaces and final full stop."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    key = " ".join(text.casefold().split()).rstrip(". ")
    whole = _ZERO_FRACTION.fullmatch(key)
    return whole[1] if whole else key


def value_key(key: str) -> str:
    """One spelling key for a number, time or duration, whatever the type of the column that stored it.

    One row can change a DataFrame column's type, and 40000000011 is then written as 4.0000000011e+10.
    """
    with suppress(ValueError, OverflowError):
        if _EXPONENT.fullmatch(key):
            number = float(key)
            return str(int(number)) if number.is_integer() else np.format_float_positional(number)
        if _MOMENT.fullmatch(key):
            return pd.Timestamp(key.upper()).isoformat()
        if _DURATION.fullmatch(key):
            return str(pd.Timedelta(key))
    return key


def _spelt_among(keys: Sequence[str], words: Iterable[str]) -> set[str]:
    """The words' keys, and those of `keys` that are the same number or time as one of them."""
    wanted = set(map(spelling_key, words))
    values = {value_key(word) for word in wanted if word.lstrip("-")[:1].isdigit()}
    return wanted | {key for key in keys if value_key(key) in values} if values else wanted


def cell_text(value: Any) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, int) and abs(value) > LARGEST:
        value = Decimal(value)  # `str` refuses a very long integer
    return (value if isinstance(value, str) else str(value)).encode(errors="replace").decode()


class Cells:
    """A column as it was written, and the numbers that its format stored as such.

    Stored numbers are kept apart because the decimal mark does not apply to them.
    """

    def __init__(self, written: pa.Array, stored: Array | None = None) -> None:
        self.written = written
        self.stored = stored
        self._numbers: dict[str, Array] = {}

    @classmethod
    def of_arrow(cls, values: pa.Array | pa.ChunkedArray) -> "Cells":
        values = decoded(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return cls(values, values.to_numpy(zero_copy_only=False).astype(float, copy=False))
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return cls(values)
        if pa.types.is_boolean(values.type):
            return cls(pc.if_else(values, "True", "False"))
        if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
            return cls(values.cast(pa.string()))
        return cls.of_objects([_as_python(value) for value in values])

    @classmethod
    def of_objects(cls, values: Sequence[Any]) -> "Cells":
        values = [value.real if isinstance(value, complex) and not value.imag else value for value in values]
        stored = np.array([value if _is_number(value) else np.nan for value in values], dtype=float)
        written = pa.array([cell_text(value) for value in values], pa.string())
        return cls(written, None if np.isnan(stored).all() else stored)

    def __len__(self) -> int:
        return len(self.written)

    def take(self, rows: Array) -> "Cells":
        part = Cells(self.written.take(rows), None if self.stored is None else self.stored[rows])
        part._numbers = {decimal: values[rows] for decimal, values in self._numbers.items()}
        return part

    def sample(self) -> "Cells":
        """Evenly spaced cells that are not blank, from which a column's form is guessed."""
        for size in (SAMPLE_SIZE, len(self)):  # a mostly blank column needs a full search
            rows = np.linspace(0, len(self) - 1, min(size, len(self))).astype(int)
            rows = rows[~self.take(rows).spelt_as(MISSING_NUMBER)]
            if len(rows) >= SAMPLE_SIZE // 10 or size >= len(self):
                break
        return self.take(rows[:: max(1, len(rows) // SAMPLE_SIZE)])

    @property
    def text(self) -> pa.Array:
        """Not cached: a second copy of every column would double a large table's memory."""
        return pc.utf8_trim_whitespace(self.written.cast(pa.string()).fill_null(""))

    def text_at(self, row: int | np.integer) -> str:
        """One cell's text, to quote in a message."""
        return self.take(np.array([row])).text[0].as_py()

    def matching(self, pattern: str) -> list[str]:
        """The text of each cell in which the regular expression is found."""
        return self.text.filter(pc.match_substring_regex(self.text, pattern)).to_pylist()

    @cached_property
    def distinct(self) -> tuple[list[str], list[str], Array]:
        """Each distinct spelling, its key, and each row's position among them."""
        encoded = self.text.dictionary_encode()
        spellings = encoded.dictionary.to_pylist()
        return spellings, [spelling_key(text) for text in spellings], encoded.indices.to_numpy()

    def spelt_as(self, words: Iterable[str]) -> Array:
        _, keys, positions = self.distinct
        wanted = _spelt_among(keys, words)
        return np.array([key in wanted for key in keys], dtype=bool)[positions]

    def groups(self, markers: Iterable[str] = (), *, codes: bool = False) -> Array:
        """A number for each row, shared by rows that hold the same value; -1 where it is missing.

        Among `codes`, 250.0 and 250.00 are different values.
        """
        spellings, keys, positions = self.distinct
        missing = MISSING | _spelt_among(keys, markers)
        if codes:
            pairs = zip(spellings, keys, strict=True)
            keys = [text if _ZERO_FRACTION.fullmatch(text) and key not in missing else key for text, key in pairs]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))} | dict.fromkeys(missing, -1)
        return np.array([numbers[key] for key in keys], dtype=np.int32)[positions]

    def typical_rows(self, groups: Array, wanted: Array) -> Array:
        """For each wanted group, a row that has its most usual spelling."""
        spellings, _, positions = self.distinct
        _, rows, counts = np.unique(positions, return_index=True, return_counts=True)
        candidates = np.flatnonzero(np.isin(groups[rows], wanted))
        ranked = sorted(candidates, key=lambda position: (-counts[position], spellings[position]))
        best = {groups[rows[position]]: rows[position] for position in reversed(ranked)}
        return np.array([best[group] for group in wanted], dtype=int)

    def numbers(self, decimal: str) -> Array:
        """Each cell's finite value, or NaN. The result is shared: do not write to it."""
        if decimal not in self._numbers:
            if self.stored is None:
                values = parse_numbers(self.text, decimal)
            else:
                values = np.where(np.abs(self.stored) > LARGEST, np.nan, self.stored)
                typed = np.flatnonzero(np.isnan(self.stored))
                values[typed] = parse_numbers(self.take(typed).text, decimal)
            self._numbers[decimal] = values
        return self._numbers[decimal]

    def numbers_by_either_mark(self) -> Array:
        """For while the decimal mark is unknown. Where both marks read a cell, the smaller value."""
        return np.fmin(self.numbers("."), self.numbers(","))


def decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _as_python(value: pa.Scalar) -> Any:
    try:
        return value.as_py()
    except (OverflowError, ValueError):  # a time or duration past Python's range
        return None


def _is_number(value: Any) -> bool:
    if isinstance(value, Decimal):
        return not value.is_snan()
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= LARGEST
    return isinstance(value, float | np.integer | np.floating) and not isinstance(value, np.timedelta64)

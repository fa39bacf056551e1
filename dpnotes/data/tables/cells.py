"""One column's cells, and the rules by which two spellings are the same value."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.data.schema import Array
from dpnotes.data.tables.numbers import LARGEST, parse_numbers

SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING = frozenset({"", '""', "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n", *SPREADSHEET_ERRORS})
# Among categories these can be real answers.
MISSING_NUMBER = MISSING | {"-", "--", "none", "unknown", "missing", "nat"}
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---", "\0\u200b\ufeff")
_ZERO_FRACTION = re.compile(r"(-?\d+)\.0+")
SAMPLE_SIZE = 2_000


def spelling_key(text: str) -> str:
    """What is left of a value without its case, typography, stray spaces and final full stop."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    key = " ".join(text.casefold().split()).rstrip(". ")
    whole = _ZERO_FRACTION.fullmatch(key)
    return whole[1] if whole else key


def cell_text(value: Any) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).encode(errors="replace").decode()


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
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return cls(values, values.to_numpy(zero_copy_only=False).astype(float, copy=False))
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return cls(values)
        if pa.types.is_boolean(values.type):
            return cls(pc.if_else(values, "True", "False"))
        if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
            return cls(values.cast(pa.string()))
        return cls.of_objects(values.to_pylist())

    @classmethod
    def of_objects(cls, values: Sequence[Any]) -> "Cells":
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

    @cached_property
    def distinct(self) -> tuple[list[str], list[str], Array]:
        """Each distinct spelling, its key, and each row's position among them."""
        encoded = self.text.dictionary_encode()
        spellings = encoded.dictionary.to_pylist()
        return spellings, [spelling_key(text) for text in spellings], encoded.indices.to_numpy()

    def spelt_as(self, words: Iterable[str]) -> Array:
        _, keys, positions = self.distinct
        wanted = {spelling_key(word) for word in words}
        return np.array([key in wanted for key in keys], dtype=bool)[positions]

    def groups(self, markers: Iterable[str] = ()) -> Array:
        """A number for each row, shared by rows that hold the same value; -1 where it is missing."""
        _, keys, positions = self.distinct
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        numbers.update(dict.fromkeys([*MISSING, *map(spelling_key, markers)], -1))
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


def _is_number(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= LARGEST
    return isinstance(value, float | Decimal | np.integer | np.floating)

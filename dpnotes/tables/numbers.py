"""Numbers as people write them. Each cell's result depends on that cell and the decimal mark alone."""

import re

import numpy as np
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


def parse_numbers(text: pa.Array, decimal: str) -> Array:
    """Each cell's value, or NaN where it is not a finite number."""
    values, matched = _convert(text, _PLAIN.format(re.escape(decimal)), decimal)
    others = np.flatnonzero(~matched)
    if len(others):
        distinct = text.take(others).dictionary_encode()
        values[others] = _parse_decorated(distinct.dictionary, decimal)[distinct.indices.to_numpy()]
    values[np.abs(values) > LARGEST] = np.nan
    return values


def _parse_decorated(text: pa.Array, decimal: str) -> Array:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")  # full-width digits and no-break spaces
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    thousands = "[, '’]" if decimal == "." else "[. '’]"
    grouped = pc.match_substring_regex(text, _GROUPED.format(re.escape(decimal), thousands))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, thousands, ""), text)
    return _convert(text, _PLAIN.format(re.escape(decimal)), decimal)[0]


def _convert(text: pa.Array, pattern: str, decimal: str) -> tuple[Array, Array]:
    matches = pc.match_substring_regex(text, pattern)
    numbers = text if matches.false_count == 0 else text.filter(matches)
    if decimal == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    matched = matches.to_numpy(zero_copy_only=False)
    values = np.full(len(text), np.nan)
    values[matched] = numbers.cast(pa.float64()).to_numpy()
    return values, matched

"""Checks on the numbers that a user gives, and on a stored file. Each error quotes the bad value."""

import json
import math
import zlib
from numbers import Integral, Real
from typing import Any

from dpnotes.messages import InputError, quote

# Beyond these, accounting is too slow or overflows.
SMALLEST_EPSILON, LARGEST_EPSILON = 1e-3, 1e9


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quote(value)}.")
    return int(value)


def checked_epsilon(epsilon: object) -> float:
    value = _number(epsilon)
    if not value > 0:
        raise InputError(f"ε must be a number above 0, such as 0.1, 1 or 10 (inf for no privacy), not {epsilon!r}.")
    if not SMALLEST_EPSILON <= value <= LARGEST_EPSILON and value != math.inf:
        raise InputError(f"ε must be from {SMALLEST_EPSILON:g} to {LARGEST_EPSILON:g}, or inf, not {epsilon!r}.")
    return value


def checked_delta(delta: object) -> float:
    value = _number(delta)
    if not 0 <= value < 1:
        raise InputError(f"δ must be a number from 0 up to, but not including, 1, such as 1e-5, not {delta!r}.")
    return value


def positive_number(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def number_between(name: str, value: object, least: float, most: float, example: str) -> float:
    if not least <= _number(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, such as {example}, not {quote(value)}.")
    return _number(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


class UnknownVersionError(InputError):
    """A file that this dpnotes cannot read, though it may not be damaged."""


def check_version(what: str, version: int, newest: int) -> None:
    """Every stored format is numbered from 1, and every earlier version of it still opens."""
    if not 1 <= version <= newest:
        advice = " Upgrade dpnotes." if version > newest else ""
        raise UnknownVersionError(f"{what} has format version {version}, and this dpnotes reads 1 to {newest}.{advice}")


def json_check(content: dict[str, Any]) -> str:
    """Of a stored file's values, not of their layout. It shows a slip, a mix-up or a bad disk, and stops no forger."""
    return f"{zlib.crc32(json.dumps(content, sort_keys=True).encode()):08x}"

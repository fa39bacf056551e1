"""Dates as days since 1970-01-01 UTC, and durations and times of day as seconds.

Each cell's result depends on that cell and the date order alone.
"""

import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.core.schema import Array

EPOCH = date(1970, 1, 1)
_MOMENT = (
    r"^(?P<day>(?:\d{1,4}|[a-z]{3,9})[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4}"
    r"|\d{1,2}[a-z]{3}\d{2,4}|(?:19|20)\d{6})"  # 31jan2024, as SAS and Stata write it, and 20240131
    r"(?:[t:, ]+(?P<hours>[012]?\d):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y", "%d%b%y", "%Y%m%d")
_ORDERED = {"day-first": "%d %m", "month-first": "%m %d"}

_FORMS = (
    # 8:30 pm, 01:23:45, and as Python and pandas write them: 2 days, 1:23:45
    r"^(?:(?P<days>-?\d{1,9}) days?,? \+?|(?P<sign>-))?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$",
    r"^(?P<minutes>\d{1,9}):(?P<seconds>[0-5]\d\.\d+)$",  # a stopwatch's 1:23.4
    r"^p(?:(?P<days>\d{1,9})d)?t\B"  # ISO 8601's PT1H23M45S
    r"(?:(?P<hours>\d{1,9})h)?(?:(?P<minutes>\d{1,9})m)?(?:(?P<seconds>\d{1,9}(?:\.\d+)?)s)?$",
)


def parse_dates(text: pa.Array, order: str | None) -> Array:
    """Each cell's days, or NaN where it is no date, or where it needs an `order` and has none."""
    parts = pc.extract_regex(pc.ascii_lower(text), _MOMENT)

    distinct = _part(parts, "day").dictionary_encode()
    days = np.array([_days(day, order) for day in distinct.dictionary.to_pylist()])
    zone = _sign(parts) * (60 * _number(parts, "zone_hour") + _number(parts, "zone_minute"))
    seconds = 60 * (60 * _hours(parts) + _number(parts, "minutes") - zone) + _number(parts, "seconds")
    return days[distinct.indices.to_numpy()] + seconds / 86_400


def date_of(days: float) -> date:
    """The nearest date that the calendar holds."""
    return EPOCH + timedelta(min(max(days, (date.min - EPOCH).days), (date.max - EPOCH).days))


def _days(text: str, order: str | None) -> float:
    words = re.sub(r"[-/., ]+", " ", text)
    # With points, a short year is more often a version or a section number.
    years = ("%Y",) if "." in text else ("%Y", "%y")
    ordered = [f"{start} {year}" for name, start in _ORDERED.items() if order in (None, name) for year in years]
    for patterns in (_UNAMBIGUOUS, ordered):
        readings = set()
        for pattern in patterns:
            with suppress(ValueError):
                readings.add(datetime.strptime(words, pattern).date())
        if len(readings) == 1:
            return (readings.pop() - EPOCH).days
    return math.nan


def parse_durations(text: pa.Array) -> Array:
    """Each cell's seconds, or NaN. Two parts, as in 12:30, are hours and minutes."""
    text = pc.ascii_lower(text)
    return np.fmin.reduce([_seconds(pc.extract_regex(text, form)) for form in _FORMS])


def _seconds(parts: pa.StructArray) -> Array:
    """NaN for a cell that did not match."""
    days, minutes, seconds = (_number(parts, unit) for unit in ("days", "minutes", "seconds"))
    total = 86_400 * days + 3_600 * _hours(parts) + 60 * minutes + seconds
    return np.where(parts.is_valid(), _sign(parts) * total, np.nan)


def _part(parts: pa.StructArray, name: str) -> pa.Array:
    """What a pattern's group matched in each cell. It is empty where the cell, or the pattern, has no such part."""
    if parts.type.get_field_index(name) < 0:
        return pa.repeat("", len(parts))
    return pc.struct_field(parts, name).fill_null("")


def _number(parts: pa.StructArray, name: str) -> Array:
    return pc.utf8_lpad(_part(parts, name), 1, "0").cast(pa.float64()).to_numpy()


def _sign(parts: pa.StructArray) -> Array:
    return np.where(pc.equal(_part(parts, "sign"), "-"), -1, 1)


def _hours(parts: pa.StructArray) -> Array:
    """From 0 to 23, where a cell says am or pm."""
    hours, half = _number(parts, "hours"), _part(parts, "half")
    return np.select([pc.equal(half, "am"), pc.equal(half, "pm")], [hours % 12, hours % 12 + 12], hours)

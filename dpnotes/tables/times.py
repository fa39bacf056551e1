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
    r"(?:[t:, ]+(?P<hour>[012]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y", "%d%b%y", "%Y%m%d")
_ORDERED = {"day-first": "%d %m", "month-first": "%m %d"}

_SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_FORMS = (
    # 8:30 pm, 01:23:45, and as Python and pandas write them: 2 days, 1:23:45
    r"^(?:(?P<days>-?\d{1,9}) days?,? \+?|(?P<minus>-))?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$",
    r"^(?P<minutes>\d{1,9}):(?P<seconds>[0-5]\d\.\d+)$",  # a stopwatch's 1:23.4
    r"^p(?:(?P<days>\d{1,9})d)?t\B"  # ISO 8601's PT1H23M45S
    r"(?:(?P<hours>\d{1,9})h)?(?:(?P<minutes>\d{1,9})m)?(?:(?P<seconds>\d{1,9}(?:\.\d+)?)s)?$",
)


def parse_dates(text: pa.Array, order: str | None) -> Array:
    """Each cell's days, or NaN where it is no date, or where it needs an `order` and has none."""
    parts = pc.extract_regex(pc.ascii_lower(text), _MOMENT)

    def part(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> Array:
        return pc.utf8_lpad(part(name), 1, "0").cast(pa.float64()).to_numpy()

    def equals(name: str, value: str) -> Array:
        return pc.equal(part(name), value).to_numpy(zero_copy_only=False)

    distinct = part("day").dictionary_encode()
    days = np.array([_days(day, order) for day in distinct.dictionary.to_pylist()])
    hours = np.where(equals("half", ""), number("hour"), number("hour") % 12 + 12 * equals("half", "pm"))
    zone = np.where(equals("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    seconds = 60 * (60 * hours + number("minute") - zone) + number("second")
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


def _seconds(matches: pa.StructArray) -> Array:
    parts = {field.name: pc.struct_field(matches, field.name).fill_null("") for field in matches.type}

    def equals(name: str, value: str) -> Array:
        return pc.equal(parts[name], value).to_numpy(zero_copy_only=False)

    amounts = {
        unit: pc.utf8_lpad(parts[unit], 1, "0").cast(pa.float64()).to_numpy() for unit in _SECONDS_IN if unit in parts
    }
    sign = np.where(matches.is_valid().to_numpy(zero_copy_only=False), 1.0, np.nan)
    if "half" in parts:
        hours = amounts["hours"]
        amounts["hours"] = np.where(equals("half", ""), hours, hours % 12 + 12 * equals("half", "pm"))
        sign[equals("minus", "-")] = -1
    return sign * sum(_SECONDS_IN[unit] * amount for unit, amount in amounts.items())

"""Durations and times of day as seconds. Each cell's result depends on that cell alone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.core.schema import Array

_SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_FORMS = (
    # 8:30 pm, 01:23:45, and as Python and pandas write them: 2 days, 1:23:45
    r"^(?:(?P<days>-?\d{1,9}) days?,? \+?|(?P<minus>-))?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$",
    r"^(?P<minutes>\d{1,9}):(?P<seconds>[0-5]\d\.\d+)$",  # a stopwatch's 1:23.4
    r"^p(?:(?P<days>\d{1,9})d)?t\B"  # ISO 8601's PT1H23M45S
    r"(?:(?P<hours>\d{1,9})h)?(?:(?P<minutes>\d{1,9})m)?(?:(?P<seconds>\d{1,9}(?:\.\d+)?)s)?$",
)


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

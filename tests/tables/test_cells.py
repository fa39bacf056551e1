import math

import numpy as np
import pyarrow as pa
import pytest

from dpnotes.tables.cells import parse_numbers, spelling_key
from dpnotes.tables.times import parse_dates


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("+12", 12, 12),
        ("1.5e3", 1500, math.nan),
        ("1,234", 1234, 1.234),
        ("0,234", math.nan, 0.234),
        ("1.234,5", math.nan, 1234.5),
        ("12,34,567.5", 1234567.5, math.nan),
        ("1'234", 1234, 1234),
        ("−3", -3, -3),
        ("($1,200.50)", -1200.5, math.nan),
        ("7-", -7, -7),
        ("12,5 %", math.nan, 12.5),
        ("１２", 12, 12),
        ("1e999", math.nan, math.nan),
        ("inf", math.nan, math.nan),
        ("10-20", math.nan, math.nan),
    ],
)
def test_numbers(text, with_point, with_comma):
    values = [parse_numbers(pa.array([text]), decimal)[0] for decimal in ".,"]
    np.testing.assert_array_equal(values, [with_point, with_comma])


@pytest.mark.parametrize(
    ("text", "order", "days"),
    [
        ("1970-02-01", None, 31),
        ("1970-02-01T12:00:00Z", None, 31.5),
        ("1970-02-01 17:30:00.000+05:30", None, 31.5),
        ("1970/02/01 6:00 PM", None, 31.75),
        ("1 Feb 1970", None, 31),
        ("February 1, 1970", None, 31),
        ("01.02.1970", "day-first", 31),
        ("1/2/70", "month-first", 1),
        ("13/01/1970", None, 12),
        ("01/02/1970", None, math.nan),
        ("13/01/1970", "month-first", math.nan),
        ("1970-02-30", None, math.nan),
        ("1.2.10", "day-first", math.nan),
    ],
)
def test_dates_are_days_since_1970(text, order, days):
    np.testing.assert_array_equal(parse_dates(pa.array([text]), order), [days])


def test_spellings_that_are_one_value_and_those_that_are_not():
    assert spelling_key(" KO\u0308LN\u00a0 Süd.") == spelling_key("Köln süd")
    assert spelling_key("2.0") == spelling_key("2")
    assert len({spelling_key(text) for text in ("<=50K", ">50K", "A+", "A-", "10", "1", "01")}) == 7

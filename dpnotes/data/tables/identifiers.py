"""Telling identifiers from measurements and categories."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dpnotes.data.tables.cells import Cells
from dpnotes.data.tables.dates import parse_dates

FEW_VALUES = 20
_PEOPLE = (
    "account|client|customer|cust|employee|member|participant|patient|person|respondent|student|subject|user"
)
_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|ssn|mrn|email|phone|passport|iban)( (no|nr|number|address))?"
    rf"|id .*|({_PEOPLE}) ?(id|no|nr|num|number|code|key|ref|name)?|(full )?name|index|key|row|unnamed 0"
)


def is_identifier(name: str, cells: Cells, decimal: str) -> bool:
    """True for row numbers, and for many values that have an identifier's name or look like codes."""
    sample = cells.sample()
    if not len(sample):
        return False
    values = sample.numbers(decimal)
    numeric = np.isnan(values).mean() < 0.5
    if numeric and (values[~np.isnan(values)] % 1).any():
        return False
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if _NAME.fullmatch(words):
        return _distinct(cells) > min(FEW_VALUES, len(cells) / 2)
    if numeric:
        values = cells.numbers(decimal)
        return bool(np.ptp(values) < 1.05 * len(values)) and pd.Index(values).is_unique
    codes = pc.match_substring_regex(sample.text, r"^\S*([\d@]\S*\pL|\pL\S*[\d@]|\d-\d+-\d)\S*$")
    if codes.true_count < 0.9 * len(sample) or _distinct(cells) <= max(FEW_VALUES, len(cells) / 50):
        return False
    orders = ("day-first", "month-first")
    return all(np.isnan(parse_dates(sample.text, order)).mean() > 0.5 for order in orders)


def repeated_rows(cells: Cells) -> int:
    """How many rows hold a value that an earlier row holds."""
    groups = cells.groups()
    return int((groups >= 0).sum()) - _distinct(cells)


def _distinct(cells: Cells) -> int:
    groups = cells.groups()
    return len(pd.unique(groups[groups >= 0]))

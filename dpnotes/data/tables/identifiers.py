"""Telling identifiers from measurements and categories."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.data.reading import DATE_ORDERS
from dpnotes.data.tables.cells import MISSING, Cells
from dpnotes.data.tables.dates import parse_dates
from dpnotes.data.tables.limits import MAX_CATEGORIES

FEW_VALUES = 20
_PEOPLE = "(account|client|customer|cust|employee|member|participant|patient|person|respondent|student|subject|user)"
_PERSON_NAME = re.compile(rf"{_PEOPLE} ?(id|uuid|no|nr|number|key|ref|name)")
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|ssn|mrn|email|phone|passport|iban)( (no|nr|number|address))?"
    rf"|id .*|{_PEOPLE}( ?code)?|(full )?name|index|key|row|unnamed 0"
)
# Run-together names for whole numbers, such as PATID or empno, but not words such as "paid" or "acid".
_NUMBER_NAME = re.compile(r"(p|pat|emp|cust|hh|fam|usr|subj?|acct?|case|rec|household|family) ?(id|no|nr|num)|.*nummer")
_CODE = r"^\S*([\d@]\S*\pL|\pL\S*[\d@]|\d-\d+-\d)\S*$"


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
    if _PERSON_NAME.fullmatch(words):
        return True
    if _IDENTIFIER_NAME.fullmatch(words):  # with few values, such as a shop's, it is a category
        return len(_present(cells).unique()) > min(FEW_VALUES, len(cells) / 2)
    if numeric:
        values = cells.numbers(decimal)
        if _NUMBER_NAME.fullmatch(words) and np.nanmin(values) > 0 and len(np.unique(values)) > FEW_VALUES:
            return True
        return bool(np.ptp(values) < 1.05 * len(values)) and pd.Index(values).is_unique
    if pc.match_substring_regex(sample.text, _CODE).true_count < 0.9 * len(sample) or has_units(sample):
        return False
    if any(np.isnan(parse_dates(sample.text, order)).mean() < 0.5 for order in DATE_ORDERS):
        return False
    return len(_present(cells).unique()) > max(FEW_VALUES, min(len(cells) / 50, MAX_CATEGORIES))


def has_units(sample: Cells) -> bool:
    """True for many different values such as "70 kg"."""
    measures = pc.match_substring_regex(sample.text, r"^-?\d[\d.,]* ?[\pL°/]{1,6}$").true_count
    return 2 * measures > len(sample) and len(sample.text.unique()) > FEW_VALUES


def repeated_rows(cells: Cells) -> int:
    """How many rows hold a value that an earlier row holds."""
    present = _present(cells)
    return len(present) - len(present.unique())


def _present(cells: Cells) -> pa.Array:
    """Rougher than `Cells.groups`, but quick on a million different values."""
    text = pc.utf8_lower(cells.text)
    return text.filter(pc.invert(pc.is_in(text, pa.array(sorted(MISSING)))))

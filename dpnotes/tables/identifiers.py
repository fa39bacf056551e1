"""Telling identifiers, codes and lists of choices from the measurements and categories that they look like."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dpnotes.core.schema import Array
from dpnotes.tables.cells import MISSING, Cells
from dpnotes.tables.reading import DATE_ORDERS
from dpnotes.tables.table import MAX_CATEGORIES
from dpnotes.tables.times import parse_dates, parse_durations

FEW_VALUES, FEWEST_PEOPLE = 20, 10
LONGEST_IDENTIFIER = 500  # characters, which keeps the patterns quick
_PEOPLE = "(account|client|customer|cust|employee|member|participant|patient|person|respondent|student|subject|user)"
_PERSON_NAME = re.compile(rf"{_PEOPLE} ?(id|uuid|no|nr|number|key|ref|name)")
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|ssn|mrn|email|phone|passport|iban)( (no|nr|number|address))?"
    rf"|id .*|{_PEOPLE}( ?code)?|(full )?name|index|key|row|unnamed 0"
)
# Run-together names for whole numbers, such as PATID or empno, but not words such as "paid" or "acid".
_NUMBER_NAME = re.compile(r"(p|pat|emp|cust|hh|fam|usr|subj?|acct?|case|rec|household|family) ?(id|no|nr|num)|.*nummer")
_CODE_NAME = re.compile(
    r"((primary|principal|main|secondary) )?(diagnosis|diag|dx)( ?[0-9]+)?"
    r"|(icd|cpt|drg|naics|isco|fips|zip) ?[0-9]*( ?cm)?"
    r"|(diagnosis|diag|dx|icd ?[0-9]*|procedure|occupation|industry) ?code"
    r"|(zip|post|postal|pin|area|county|state) ?code"
)
# Many people share a thing, so its identifier is a category.
_THING_NAME = re.compile(
    r"(.* )?(article|branch|brand|campaign|category|country|department|hospital|item|plan|product|region|school|shop"
    r"|site|sku|store|type|ward) ?(id|code)"
)
_PERSON_CODE_NAME = re.compile(rf"({_PEOPLE}|agent|caller|doctor|id|sender|staff) ?code")
# An e-mail or network address; or a telephone number or the like: nine digits or more, in groups or after + or 0.
_CONTACT = re.compile(
    r".*\w@\w.*|(\d+\.){3}\d+|[\da-f:]*::[\da-f:]*|([\da-f]+:){5,}[\da-f]+"
    r"|(?=(\D*\d){9})([a-z]+[.: ]+)?([+(0][\d ()/-]+|\+?\(?\d+([ ./()-]+\d+){2,})( ?(x|ext\.? ?)\d+)?",
    re.IGNORECASE,
)
_PADDED = re.compile(r"0\d{3,}")
# P-0042, user_17, 555-0142, or a hash or token. Jan-2024 and FY2019 are periods.
_SERIAL = re.compile(
    r"(?!(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|fy|q[1-4])[a-z]*[_ -]?(19|20)\d\d$)"
    rf"([a-z#][\w./-]*\d{{3}}[a-z]?|({_PEOPLE}|id)[ _#-]*\d+|\d{{3}}-\d{{4}}"
    r"|(?=.*\d)(?=.*[a-f])[\da-f-]{8,}|(?=.{8})\d*([a-z]+\d+){2,}[a-z]*)",
    re.IGNORECASE,
)
_DIAGNOSIS = r"^[A-Z]\d\d\.\d\w*$"  # ICD-10
_CODE = r"^\S*([\d@]\S*\pL|\pL\S*[\d@]|\d-\d+-\d)\S*$"

LETTERS = "some have letters"
_LETTERED = r"^([A-Za-z]{1,3}-?\d[\w.]*|\d+[A-Z]\d*)$"  # V45.81, E849, 3074F
_LEADING_ZEROS = r"^0\d+(\.\d+)?$"
_LIST = r"^\d{1,2}(([,;|] ?| )\d{1,2})+$"
_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]+")
# Fewer cells with letters or lists than this count, or this share, are more likely slips among numbers.
_FEWEST, _LEAST_SHARE = 3, 0.01


def is_identifier(name: str, cells: Cells, decimal: str) -> bool:
    """True for row numbers, and for many values that have an identifier's name or look like codes."""
    sample = cells.sample()
    if not len(sample):
        return False
    values = sample.numbers(decimal)
    numeric = np.isnan(values).mean() < 0.5
    if numeric and (values[~np.isnan(values)] % 1).any():
        return False
    if has_code_name(name):
        return False
    words = _words(name)
    if _PERSON_NAME.fullmatch(words):
        return True
    if _IDENTIFIER_NAME.fullmatch(words):  # with few values, such as a shop's, it is a category
        return len(_present(cells).unique()) > min(FEW_VALUES, len(cells) / 2)
    if numeric:
        values = cells.numbers(decimal)
        if _NUMBER_NAME.fullmatch(words) and np.nanmin(values) > 0 and len(np.unique(values)) > FEW_VALUES:
            return True
        return bool(np.ptp(values) < 1.05 * len(values)) and pd.Index(values).is_unique
    if len(sample.matching(_CODE)) < 0.9 * len(sample) or has_units(sample):
        return False
    times = [parse_durations(sample.text), *(parse_dates(sample.text, order) for order in DATE_ORDERS)]
    if np.isnan(times).mean(axis=1).min() < 0.5 or 2 * len(sample.matching(_DIAGNOSIS)) > len(sample):
        return False
    return len(_present(cells).unique()) > max(FEW_VALUES, min(len(cells) / 50, MAX_CATEGORIES))


def has_identifier_name(name: str) -> bool:
    """True for a name such as `email` or `sender_id`, whose values may be one person's each."""
    words = _words(name)
    named = any(form.fullmatch(words) for form in (_PERSON_NAME, _PERSON_CODE_NAME, _IDENTIFIER_NAME, _NUMBER_NAME))
    named = named and not (is_thing(name) or has_code_name(name))
    return named or name.startswith("__index_level_")  # how Parquet stores a DataFrame's unnamed index


def is_thing(name: str) -> bool:
    """True for a name such as `product_id`."""
    return bool(_THING_NAME.fullmatch(_words(name)))


def shaped_as_identifiers(name: str | None, cells: Cells) -> Array:
    """Which cells look like one person's.

    For a label (None), a thing or a known kind of code, only addresses and telephone numbers do.
    """
    shapes = [_CONTACT]
    if name and not (is_thing(name) or _CODE_NAME.fullmatch(_words(name))):
        shapes += [_SERIAL] if has_code_name(name) else [_SERIAL, _PADDED]
    spellings, _, positions = cells.distinct
    fits = [len(text) <= LONGEST_IDENTIFIER and any(shape.fullmatch(text) for shape in shapes) for text in spellings]
    return np.array(fits, dtype=bool)[positions]


def holds_identifiers(name: str, cells: Cells) -> bool:
    """By their shape, however often each repeats. A few values such as A320 and B737 are likelier categories."""
    sample = cells.sample()
    if 2 * shaped_as_identifiers(name, sample).sum() <= len(sample):
        return False
    return len(_present(cells).unique()) >= FEWEST_PEOPLE or any(map(_CONTACT.fullmatch, sample.distinct[0]))


def has_code_name(name: str) -> bool:
    """True for the name of a code that many people share, such as a diagnosis or a postcode."""
    words = _words(name)
    return bool(_CODE_NAME.fullmatch(words) or (words.endswith("code") and not _PERSON_CODE_NAME.fullmatch(words)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def has_units(sample: Cells) -> bool:
    """True for many different values such as "70 kg"."""
    measures = len(sample.matching(r"^-?\d[\d.,]* ?[\pL°/]{1,6}$"))
    return 2 * measures > len(sample) and len(sample.text.unique()) > FEW_VALUES


def repeated_rows(cells: Cells) -> int:
    """How many rows hold a value that an earlier row holds."""
    present = _present(cells)
    return len(present) - len(present.unique())


def _present(cells: Cells) -> pa.Array:
    """Rougher than `Cells.groups`, but quick on a million different values."""
    text = pc.utf8_lower(cells.text)
    return text.filter(pc.invert(pc.is_in(text, pa.array(sorted(MISSING)))))


def sign_of_codes(name: str, sample: Cells) -> str | None:
    """Why the numbers in a column may be codes, if there is a reason."""
    if len(sample.matching(_LETTERED)) >= max(_FEWEST, _LEAST_SHARE * len(sample)):
        return LETTERS
    if has_leading_zeros(sample):
        values = np.unique(sample.numbers("."))
        values = values[~np.isnan(values)]
        # Measurements that were padded to one width, such as ages 007 to 090, fill their range.
        if len(values) <= FEW_VALUES or 2 * len(values) < np.ptp(values):
            return "some have leading zeros"
    return "its name says so" if has_code_name(name) else None


def has_leading_zeros(sample: Cells) -> bool:
    return bool(sample.matching(_LEADING_ZEROS))


def written_as_codes(cells: Cells) -> Array:
    """Which cells have letters or leading zeros, as V45.81 and 038.9 do."""
    return pc.match_substring_regex(cells.text, f"{_LETTERED}|{_LEADING_ZEROS}").to_numpy(zero_copy_only=False)


def lists_choices(sample: Cells, decimal: str | None) -> bool:
    """True for the answers to a question that allows several, such as 1,3. `decimal` is the user's own choice."""
    lists = sample.matching(_LIST)
    if len(lists) < max(_FEWEST, _LEAST_SHARE * len(sample)):
        return False
    choices = [tuple(map(int, re.findall("[0-9]+", cell))) for cell in lists]
    if any(len(set(chosen)) < len(chosen) for chosen in choices):  # 1,1 is a number
        return False
    if 10 * sum(not _DECIMAL_COMMA.fullmatch(cell) for cell in lists) > len(lists):
        return True
    if decimal == "," or any(re.search(",0|^0", cell) for cell in lists):
        return False
    # Unlike the digits after a comma, the later choices come from the same short list as the first.
    firsts = {chosen[0] for chosen in choices} | set(map(int, sample.matching(r"^\d{1,2}$")))
    later = {choice for chosen in choices for choice in chosen[1:]}
    is_halves = later == {5}
    return not is_halves and max(later) <= max(firsts) + 1 and len(firsts) <= FEW_VALUES

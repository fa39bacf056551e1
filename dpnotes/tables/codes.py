"""Telling codes and lists of choices from the numbers that they look like."""

import re

import numpy as np
import pyarrow.compute as pc

from dpnotes.core.schema import Array
from dpnotes.tables.cells import Cells
from dpnotes.tables.identifiers import FEW_VALUES, has_code_name

LETTERS = "some have letters"
_LETTERED = r"^([A-Za-z]{1,3}-?\d[\w.]*|\d+[A-Z]\d*)$"  # V45.81, E849, 3074F
_LEADING_ZEROS = r"^0\d+(\.\d+)?$"
_LIST = r"^\d{1,2}(([,;|] ?| )\d{1,2})+$"
_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]+")
# Fewer cells with letters or lists than this count, or this share, are more likely slips among numbers.
_FEWEST, _LEAST_SHARE = 3, 0.01


def sign_of_codes(name: str, sample: Cells) -> str | None:
    """Why the numbers in a column may be codes, if there is a reason."""
    if len(_matching(sample, _LETTERED)) >= max(_FEWEST, _LEAST_SHARE * len(sample)):
        return LETTERS
    if has_leading_zeros(sample):
        values = np.unique(sample.numbers("."))
        values = values[~np.isnan(values)]
        # Measurements that were padded to one width, such as ages 007 to 090, fill their range.
        if len(values) <= FEW_VALUES or 2 * len(values) < np.ptp(values):
            return "some have leading zeros"
    return "its name says so" if has_code_name(name) else None


def has_leading_zeros(sample: Cells) -> bool:
    return bool(_matching(sample, _LEADING_ZEROS))


def written_as_codes(cells: Cells) -> Array:
    """Which cells have letters or leading zeros, as V45.81 and 038.9 do."""
    return pc.match_substring_regex(cells.text, f"{_LETTERED}|{_LEADING_ZEROS}").to_numpy(zero_copy_only=False)


def lists_choices(sample: Cells, decimal: str | None) -> bool:
    """True for the answers to a question that allows several, such as 1,3. `decimal` is the user's own choice."""
    lists = _matching(sample, _LIST)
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
    firsts = {chosen[0] for chosen in choices} | set(map(int, _matching(sample, r"^\d{1,2}$")))
    later = {choice for chosen in choices for choice in chosen[1:]}
    is_halves = later == {5}
    return not is_halves and max(later) <= max(firsts) + 1 and len(firsts) <= FEW_VALUES


def _matching(sample: Cells, pattern: str) -> list[str]:
    return list(sample.text.filter(pc.match_substring_regex(sample.text, pattern)).to_pylist())

"""Categories and classes: exact spellings are counted and thresholded, and only those that pass are merged."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dpnotes.tables.cells import MISSING, Cells, spelling_key, value_key
from dpnotes.tables.classes import LONGEST_CLASS


def spelling_counts(cells: Cells, markers: Sequence[str]) -> Counter[str]:
    """How many cells have each spelling. A cell adds 1 to one spelling, or to none if it is missing or very long.

    One row can change the type of a DataFrame's column, and so how it writes every other row's number or time.
    Those are therefore counted under one spelling that no type changes.
    """
    spellings, keys, positions = cells.distinct
    missing = {*MISSING, *(value_key(spelling_key(marker)) for marker in markers)}
    counts: Counter[str] = Counter()
    for text, key, count in zip(spellings, keys, np.bincount(positions).tolist(), strict=True):
        if len(text) <= LONGEST_CLASS and (value := value_key(key)) not in missing:
            counts[text if value == key else _as_read_back(value)] += count
    return counts


def _as_read_back(value: str) -> str:
    """`value_key` joins a date to its time with a T, and knows the pair again only with a space."""
    return value.replace("T", " ")


def merged(found: Mapping[str, float], most: int, *, codes: bool = False) -> tuple[str, ...]:
    """The commonest spelling of each value, for up to `most` values. Among `codes`, 250.0 is not 250.00."""
    best: dict[str, str] = {}
    for text in sorted(found, key=lambda text: -found[text]):
        is_own_code = codes and re.fullmatch(r"-?\d+\.0+", text)
        best.setdefault(text if is_own_code else value_key(spelling_key(text)), text)
    return tuple(sorted(list(best.values())[:most], key=spelling_key))


def typed(classes: Sequence[str]) -> tuple[Any, ...]:
    """Whole numbers or booleans, if all the spellings that were found are such. The column's own type is not used."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in classes):
        return tuple(sorted(map(int, classes)))
    return (False, True) if set(classes) == {"False", "True"} else tuple(classes)

"""Warning of values that probably stand for "missing"."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array, Categorical, Schema
from dpnotes.messages import quote, shortened
from dpnotes.tables.cells import MISSING_NUMBER, cell_text, spelling_key
from dpnotes.tables.notices import Notices, counted

_WORDS = MISSING_NUMBER - {"none", "nat"} | {"-9", "-99", "-999", "-9999", "99", "999", "9999"}
# Surveys number their reasons for a gap: -1 to -9; 7, 8 and 9; 97, 98 and 99; 777, 888 and 999.
_NUMBER = re.compile(r"-[1-9]|[789]|-?(9+[4-9]|66+|77+|88+)(\.9+)?")
_LONGEST_SCALE = 5  # 7, 8 and 9 are not far from answers of 1 to 5, but stand apart from them


def warn_of_marked_words(X: Array, y: Array, schema: Schema, notices: Notices) -> None:
    lists = [
        (column.name, column.categories, X[:, at])
        for at, column in enumerate(schema.columns)
        if isinstance(column, Categorical)
    ]
    counts, example = {}, ""
    for name, values, codes in [*lists, (schema.label, schema.classes, y)]:
        marked = {code: text for code, text in enumerate(map(cell_text, values)) if spelling_key(text) in _WORDS}
        if marked and (count := int(np.isin(codes, list(marked)).sum())):
            counts[name], example = count, _advice(name, marked.values())
    notices.add_counts("Likely markers of missing values, kept as a category", counts, example)


def warn_of_marked_numbers(name: str, values: Array, notices: Notices) -> list[float]:
    """Returns the likely markers."""
    markers = _marked_extremes(np.sort(pd.unique(values[~np.isnan(values)])))
    if markers:
        notices.add(
            f"Column {quote(name)} has a likely marker of missing values, kept as a real "
            f"number, in {counted(int(np.isin(values, markers).sum()), 'row')}.",
            _advice(name, map(cell_text, markers)),
        )
    return markers


def _advice(name: str, markers: Iterable[str]) -> str:
    texts = [shortened(marker) for marker in markers]
    flags = " ".join(f"--missing {shlex.quote(f'{shortened(name)}={text}')}" for text in texts)
    return f"If {' or '.join(texts)} means missing, give {flags}."


def _marked_extremes(distinct: Array) -> list[float]:
    """Of sorted values, those such as 998 and 999 that lie far above the rest, or -1 and -9 that alone are negative."""

    def has_form(value: float) -> bool:
        return bool(_NUMBER.fullmatch(cell_text(value)))

    low = list(takewhile(lambda value: value < 0 and has_form(value), distinct))
    rest = distinct[len(low) :]
    high: list[float] = []
    for count in range(1, len(rest) - 1):
        least, below = rest[-count], rest[-count - 1]
        if not has_form(least):
            break
        after_scale = rest[-1] == 9 and below <= _LONGEST_SCALE and least - below > 1 and not (rest % 1).any()
        if after_scale or least - below > below - rest[0]:
            high = list(rest[-count:])
    rest = rest[: len(rest) - len(high)]
    if not (low and len(rest)):
        return high
    far = [value for value in low if rest[0] - value > np.ptp(rest) > 0]
    # An unbroken run such as -3, -2, -1 is as often a scale or a temperature, unless the rest dwarfs it.
    is_scale = low[0] == -len(low) and rest[-1] <= (2 if len(low) == 1 else 20 * len(low))
    return [*(low if rest[0] >= 0 and not is_scale else far), *high]

"""Warning of values that probably stand for "missing"."""

import re
import shlex

import numpy as np

from dpnotes.data.schema import Array, Categorical, Schema
from dpnotes.data.tables.cells import MISSING_NUMBER, cell_text, spelling_key
from dpnotes.data.tables.notices import Notices, counted

_WORDS = MISSING_NUMBER - {"none", "nat"}


def warn_of_markers(X: Array, schema: Schema, notices: Notices) -> None:
    words: dict[str, int] = {}
    example = ""
    for column, values in zip(schema.columns, X.T, strict=True):
        if isinstance(column, Categorical):
            for code, text in enumerate(column.categories):
                if spelling_key(text) in _WORDS:
                    words[column.name] = int(np.count_nonzero(values == code))
                    example = _advice(column.name, text)
            continue
        for text, count in _far_nines(np.ascontiguousarray(values)).items():
            notices.add(
                f"Column {column.name!r} has a likely marker of missing values, kept as a real "
                f"number, in {counted(count, 'row')}.",
                _advice(column.name, text),
            )
    notices.add_counts("Likely markers of missing values, kept as a category", words, example)


def _advice(name: str, marker: str) -> str:
    return f"If {marker} means missing, give --missing {shlex.quote(f'{name}={marker}')}."


def _far_nines(values: Array) -> dict[str, int]:
    """An extreme such as 999 that lies far from the rest, or a -1 or -99 that alone is negative."""
    values = values[~np.isnan(values)]
    found = {}
    for extreme in (values.min(), values.max()) if len(values) else ():
        text = cell_text(extreme)
        if re.fullmatch(r"-[19]|-?9+[89](\.9+)?", text) and len(rest := values[values != extreme]):
            far = np.abs(rest - extreme).min() > np.ptp(rest) > 0
            if far or (extreme < 0 <= rest.min() and rest.max() > 2):
                found[text] = len(values) - len(rest)
    return found

"""Warning of values that probably stand for "missing"."""

import re

import numpy as np

from dpnotes.data.schema import Array, Categorical, Schema
from dpnotes.data.tables.cells import MISSING_NUMBER, cell_text, spelling_key
from dpnotes.data.tables.notices import Notices, counted

_WORDS = MISSING_NUMBER - {"none", "nat"}


def warn_of_markers(X: Array, schema: Schema, notices: Notices) -> None:
    for column, values in zip(schema.columns, X.T, strict=True):
        if isinstance(column, Categorical):
            suspects = {
                text: code for code, text in enumerate(column.categories) if spelling_key(text) in _WORDS
            }
            found = {text: np.count_nonzero(values == code) for text, code in suspects.items()}
        else:
            found = _far_nines(np.ascontiguousarray(values))
        for text, count in found.items():
            if count:
                notices.add(
                    f"Column {column.name!r} has a likely marker of missing values, kept as a real "
                    f"value, in {counted(count, 'row')}.",
                    f"If {text} means missing, give --missing {f'{column.name}={text}'!r}.",
                )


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

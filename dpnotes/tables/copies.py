"""Warning of exact copies, as oversampling makes, unless the columns allow so few rows that chance explains them."""

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array
from dpnotes.tables.identifiers import FEW_VALUES
from dpnotes.tables.notices import Notices

# Real tables have a few copies (0.5% of Dry Bean's rows). A notice needs this share, or one row this many times.
_LEAST_SHARE, _LEAST_TIMES = 0.01, 10
# The estimates of chance are rough, so copies must exceed them by this factor, and then by this count.
_FACTOR, _MARGIN = 3, 4


def warn_of_copies(X: Array, y: Array, notices: Notices) -> None:
    labels = pd.util.hash_array(y + 0.0)
    rows = labels + sum(_hashed(X, position) for position in range(X.shape[1]))
    _, firsts, times = np.unique(rows, return_index=True, return_counts=True)
    copies = len(rows) - len(firsts)
    if copies <= _MARGIN or (copies < _LEAST_SHARE * len(rows) and times.max() < _LEAST_TIMES):
        return
    by_chance = max(_copies_if_independent(X, labels), _copies_from_near_copies(X[firsts], rows[firsts], times))
    if copies > _FACTOR * by_chance + _MARGIN:
        notices.add(
            f"{copies:,} rows are exact copies of another, more than chance explains in {len(rows):,} rows. Copies "
            "weaken the guarantee for a person: with k rows, their ε can be k times as large, and δ grows too. "
            f"One row appears {times.max():,} times.",
            "Copies also flatter a study's accuracy. If oversampling or a join made them, use the table from before.",
        )


def _hashed(X: Array, position: int) -> Array:
    """Summed over the columns, these tell rows apart."""
    values = np.nan_to_num(X[:, position], nan=np.inf) + 0.0  # one bit pattern for missing, and one for zero
    return pd.util.hash_array(pd.util.hash_array(values) + np.uint64(position))


def _copies_if_independent(X: Array, labels: Array) -> int:
    """The copies that are left once each column is shuffled."""
    rng = np.random.default_rng(0)
    rows = labels + sum(rng.permutation(_hashed(X, position)) for position in range(X.shape[1]))
    return len(rows) - len(pd.unique(rows))


def _copies_from_near_copies(X: Array, rows: Array, times: Array) -> float:
    """Related columns make copies likelier than shuffling shows, but then many rows also differ in one column alone.

    That column's odds of agreeing turn such pairs into an expected number of copies. And where it has few values,
    as a survey's answers have, both rows are common enough to repeat by chance. `X` holds each row once.
    """
    expected, common = 0.0, np.zeros(len(X), dtype=bool)
    for position in range(X.shape[1]):
        column = _hashed(X, position)
        if (values := len(pd.unique(column))) > 1:
            agrees = _pairs(column) / (len(X) * (len(X) - 1) / 2)
            expected = max(expected, _pairs(rows - column) * agrees / (1 - agrees))
        if values <= FEW_VALUES:
            common |= pd.Index(rows - column).duplicated(keep=False)
    return max(expected, float((times[common] - 1).sum()))


def _pairs(values: Array) -> float:
    counts = np.bincount(pd.factorize(values)[0])
    return float(counts @ (counts - 1) / 2)

"""What encoded rows show that would spoil a model or weaken its guarantee. These checks only ever add notices.

They look for exact copies, as oversampling makes, unless the columns allow so few rows that chance explains them; for
values that probably stand for "missing"; and for bounds far wider than a column's values, since noise grows with them.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import takewhile

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array, Categorical, Numeric, Schema
from dpnotes.messages import Notices, counted, quote, shortened
from dpnotes.tables.cells import MISSING_NUMBER, cell_text, spelling_key
from dpnotes.tables.identifiers import FEW_VALUES
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.table import MIN_ROWS
from dpnotes.tables.times import date_of

# Real tables have a few copies (0.5% of Dry Bean's rows). A notice needs this share, or one row this many times.
_LEAST_SHARE, _LEAST_TIMES = 0.01, 10
# The estimates of chance are rough, so copies must exceed them by this factor, and then by this count.
_FACTOR, _MARGIN = 3, 4

_WORDS = MISSING_NUMBER - {"none", "nat"} | {"-9", "-99", "-999", "-9999", "99", "999", "9999"}
# Surveys number their reasons for a gap: -1 to -9; 7, 8 and 9; 97, 98 and 99; 777, 888 and 999.
_NUMBER = re.compile(r"-[1-9]|[789]|-?(9+[4-9]|66+|77+|88+)(\.9+)?")
_LONGEST_SCALE = 5  # 7, 8 and 9 are not far from answers of 1 to 5, but stand apart from them

# Both are in widths of the middle 90% of the values. Adult's columns, skewed as they are, stay inside.
_FAR = 10
_TOO_WIDE = 50


def check_training_rows(X: Array, y: Array, schema_file: SchemaFile, notices: Notices) -> None:
    schema = schema_file.schema
    for column, values in zip((*schema.columns, schema.outcome), (*X.T, y), strict=True):
        if isinstance(column, Numeric):
            values, kind = np.ascontiguousarray(values), schema_file.kind(column.name)
            markers = warn_of_marked_numbers(column, values, notices) if kind == "number" else []
            if not (markers or schema_file.discovered):  # a marker would be the cause, and found bounds hold no stray
                warn_of_wide_bounds(column, values, notices, dated=kind == "date")
    warn_of_marked_words(X, y, schema, notices)
    if not schema_file.reading.person and len(y):
        warn_of_copies(X, y, notices)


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


def warn_of_marked_numbers(column: Numeric, values: Array, notices: Notices) -> list[float]:
    """Returns the likely markers."""
    values = values[~np.isnan(values)]
    if not (len(values) and any(map(_has_markers_form, (values.min(), values.max())))):  # quicker than sorting
        return []
    markers = _marked_extremes(np.unique(values))
    is_kept = np.clip(markers, column.lower, column.upper) == markers
    for own, fate in ((is_kept, "kept as a real number"), (~is_kept, "clipped to a bound")):
        if rows := int(np.isin(values, np.compress(own, markers)).sum()):
            notices.add(
                f"Column {quote(column.name)} has a likely marker of missing values, {fate}, "
                f"in {counted(rows, 'row')}.",
                _advice(column.name, map(cell_text, markers)),
            )
    return markers


def _advice(name: str, markers: Iterable[str]) -> str:
    texts = [shortened(marker) for marker in markers]
    flags = " ".join(f"--missing {shlex.quote(f'{shortened(name)}={text}')}" for text in texts)
    return f"If your codebook says that {' or '.join(texts)} means missing, give {flags}."


def _has_markers_form(value: float) -> bool:
    return bool(_NUMBER.fullmatch(cell_text(value)))


def _marked_extremes(distinct: Array) -> list[float]:
    """Of sorted values, those such as 998 and 999 that lie far above the rest, or -1 and -9 that alone are negative."""
    low = list(takewhile(lambda value: value < 0 and _has_markers_form(value), distinct))
    rest = distinct[len(low) :]
    high: list[float] = []
    for count in range(1, len(rest) - 1):
        least, below = rest[-count], rest[-count - 1]
        if not _has_markers_form(least):
            break
        after_scale = rest[-1] == 9 and below <= _LONGEST_SCALE and least - below > 1 and not (rest % 1).any()
        if after_scale or least - below > below - rest[0]:
            high = list(rest[-count:])
    rest = rest[: len(rest) - len(high)]
    if not (low and len(rest)):
        return high
    far = [value for value in low if rest[0] - value > np.ptp(rest) > 0]
    return [*(low if rest[0] >= 0 and not is_scale(low, rest[-1]) else far), *high]


def is_scale(negatives: Sequence[float], highest: float) -> bool:
    """An unbroken run such as -3, -2, -1 is as often a scale or a temperature as codes, unless the rest dwarfs it."""
    count = len(negatives)
    return min(negatives, default=0) == -count and highest <= (2 if count == 1 else 20 * count)


def warn_of_wide_bounds(column: Numeric, values: Array, notices: Notices, *, dated: bool) -> None:
    def written(value: float) -> date | str:
        return date_of(value) if dated else cell_text(float(value))

    values = values[~np.isnan(values)]
    if len(values) < MIN_ROWS:
        return
    low, high = _middle(values)
    if low == high:  # mostly one value, such as 0
        low, high = _middle(np.unique(values))
    width = high - low
    if width <= 0:
        return
    distance = np.abs(column.clip(values) - np.clip((low + high) / 2, column.lower, column.upper))
    far = distance > _FAR * width
    usual = f"from {written(values[~far].min())} to {written(values[~far].max())}"
    advice = "`lower` and `upper` in a schema (`dpnotes schema` drafts one for --schema); values outside are clipped."
    if far.any():
        notices.add(
            f"Column {quote(column.name)} has a far value in {counted(int(far.sum()), 'row')}, and bounds that reach "
            "it can drown the other values in noise.",
            f"The farthest is {written(values[distance.argmax()])}; the others run {usual}. "
            f"Correct it, or set {advice}",
        )
    elif column.width > _TOO_WIDE * width:
        notices.add(
            f"The bounds of {quote(column.name)} are far wider than its values, which noise can then drown.",
            f"The values run {usual}. Check their units, or set {advice}",
        )


def _middle(values: Array) -> tuple[float, float]:
    """The 5th and 95th percentiles, rounded inwards so that even a short column's extremes are outside."""
    return float(np.quantile(values, 0.05, method="higher")), float(np.quantile(values, 0.95, method="lower"))

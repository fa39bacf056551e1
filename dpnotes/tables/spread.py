"""Warning of bounds that are far wider than a column's values, since noise grows with their width."""

from datetime import date

import numpy as np

from dpnotes.core.schema import Array, Numeric
from dpnotes.messages import quote
from dpnotes.tables.cells import cell_text
from dpnotes.tables.dates import date_of
from dpnotes.tables.limits import MIN_ROWS
from dpnotes.tables.notices import Notices, counted

# Both are in widths of the middle 90% of the values. Adult's columns, skewed as they are, stay inside.
_FAR = 10
_TOO_WIDE = 50
_IF_DISCOVERED = "The bounds were discovered with noise. More rows or a larger ε may tighten them."


def warn_of_wide_bounds(
    column: Numeric, values: Array, notices: Notices, *, dated: bool, discovered: bool = False
) -> None:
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
    distance = np.abs(
        np.clip(values, column.lower, column.upper) - np.clip((low + high) / 2, column.lower, column.upper)
    )
    far = distance > _FAR * width
    usual = f"from {written(values[~far].min())} to {written(values[~far].max())}"
    advice = "`lower` and `upper` in a schema (`dpnotes schema` drafts one for --schema); values outside are clipped."
    if far.any():
        notices.add(
            f"Column {quote(column.name)} has a far value in {counted(int(far.sum()), 'row')}, and bounds that reach "
            "it can drown the other values in noise.",
            _IF_DISCOVERED
            if discovered
            else f"The farthest is {written(values[distance.argmax()])}; the others run {usual}. "
            f"Correct it, or set {advice}",
        )
    elif column.upper - column.lower > _TOO_WIDE * width:
        notices.add(
            f"The bounds of {quote(column.name)} are far wider than its values, which noise can then drown.",
            _IF_DISCOVERED if discovered else f"The values run {usual}. Check their units, or set {advice}",
        )


def _middle(values: Array) -> tuple[float, float]:
    """The 5th and 95th percentiles, rounded inwards so that even a short column's extremes are outside."""
    return float(np.quantile(values, 0.05, method="higher")), float(np.quantile(values, 0.95, method="lower"))

"""Where a curve turns: the midpoint of a logistic curve fitted in log ε."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from dpnotes.core.schema import Array
from dpnotes.studies.intervals import checked_keys, half_width, private_rows

# In decades of ε. The steepest rises from 10% to 90% within one step of the paper's grid.
WIDTHS = np.geomspace(0.07, 0.8, 10)
# A rise counts only if it is this many deviations high, of the residuals and of the values' own error.
LEAST_RISE = 4


def midpoint(epsilons: Array, values: Array, limit: float | None = None, error: float = 0.0) -> float:
    """The ε at the midpoint, or NaN when the curve is flat within its noise or turns outside the grid.

    The two plateaus enter linearly, so a grid over midpoint and width finds the least-squares fit with
    no starting guess. `limit` is the non-private value, which anchors the upper plateau. `error` is a value's
    standard error: a model that predicts one class leaves no residuals, beside which any blip would look real.
    """
    x = np.log10(epsilons)
    if len(np.unique(x)) < 4:
        return math.nan
    centres = np.arange(x.min() - 1, x.max() + 1, 0.02)
    shapes = expit((x - centres[:, None, None]) / WIDTHS[:, None]).reshape(-1, len(x))
    if limit is not None:
        shapes, values = np.column_stack([shapes, np.ones(len(shapes))]), np.append(values, limit)
    shapes, values = shapes - shapes.mean(axis=1, keepdims=True), values - values.mean()
    rises = shapes @ values / ((shapes**2).sum(axis=1) + 1e-12)
    residuals = ((values - rises[:, None] * shapes) ** 2).sum(axis=1)
    best = residuals.argmin()
    centre, scatter = centres[best // len(WIDTHS)], math.sqrt(residuals[best] / max(1, len(values) - 4))
    is_real = abs(rises[best]) * np.ptp(shapes[best]) > LEAST_RISE * max(scatter, error) + 1e-9
    return float(10**centre) if is_real and x.min() < centre < x.max() else math.nan


def midpoint_of(trials: pd.DataFrame, measure: str) -> float:
    means = trials.groupby("epsilon")[measure].mean().dropna()
    private = means[np.isfinite(means.index)]
    errors = trials.reindex(columns=[f"{measure}_se"]).squeeze(axis=1).fillna(0)
    error = errors.max() / math.sqrt(len(trials) / max(1, len(means)))
    return midpoint(private.index.to_numpy(), private.to_numpy(), means.get(math.inf), error)


def inflections(
    table: pd.DataFrame, measure: str = "acl", by: Sequence[str] = ("dataset", "classes", "method")
) -> pd.DataFrame:
    """The ε at which each curve is half way between its two plateaus: the midpoint of a logistic curve fitted in log ε.

    Args:
        table: One row a trial, such as `Results.table`, or a part of it.
        measure: One of its columns.
        by: The columns that tell one curve from another.

    Returns:
        Columns `by`, then `epsilon`, its 95% interval (`low` and `high`, the jackknife's over repeats) and `repeats`.
        `epsilon` is NaN for a curve that has under four budgets, is flat within its noise, or turns outside them.
    """
    by = checked_keys(table, measure, by)
    found = []
    for key, trials in table.dropna(subset=measure).groupby(by, sort=False):
        repeats = private_rows(trials)["repeat"].unique()
        point, factor = midpoint_of(trials, measure), math.nan
        if len(repeats) > 1 and not math.isnan(point):
            left_out = np.log([midpoint_of(trials[trials["repeat"] != one], measure) for one in repeats])
            # No narrower than the grid of midpoints that was searched.
            half = np.maximum(half_width((len(repeats) - 1) * left_out.std(ddof=1), len(repeats)), 0.023)
            factor = float(np.exp(half))
        found.append((*key, point, point / factor, point * factor, len(repeats)))
    return pd.DataFrame(found, columns=[*by, "epsilon", "low", "high", "repeats"])


def two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"

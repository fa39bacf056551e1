"""Means and 95% intervals, as figures and as text. The repeat is the unit."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from dpnotes.core.attacks.registry import ATTACKS, column_of
from dpnotes.core.schema import Array
from dpnotes.core.tasks import METRICS
from dpnotes.messages import unknown_name

TASK = ("dataset", "classes")
CURVE = (*TASK, "method", "epsilon")


def half_width(deviation: Array, repeats: Array | int) -> Array:
    """Student's, and NaN for a single repeat, which has no interval."""
    return stats.t.ppf(0.975, np.where(repeats > 1, repeats - 1, np.nan)) * deviation / np.sqrt(repeats)


def interval(values: Sequence[float] | Array) -> tuple[float, float, float]:
    """The mean, and its interval's ends. With no values, all three are NaN."""
    sample = pd.Series(values, dtype=float).dropna()
    half = float(half_width(sample.std(), len(sample)))
    return sample.mean(), sample.mean() - half, sample.mean() + half


def summarise(table: pd.DataFrame, measure: str, by: Sequence[str] = CURVE) -> pd.DataFrame:
    """A measure's mean and 95% interval over repeats. An interval stops where the measure's possible values do.

    Args:
        table: One row a trial, such as `Results.table`, or a part of it.
        measure: One of its columns.
        by: The columns to group by. Rows that they do not tell apart are averaged within each repeat first.

    Returns:
        Columns `by`, then `mean`, `low`, `high` and `repeats`.
    """
    by = checked_keys(table, measure, by)
    by_repeat = table.dropna(subset=measure).groupby([*by, "repeat"], sort=False)[measure].mean()
    summary = by_repeat.groupby(by, sort=False).agg(mean="mean", deviation="std", repeats="count").reset_index()
    half = half_width(summary.pop("deviation").to_numpy(), summary["repeats"].to_numpy())
    least, most = possible_range(measure)
    return summary.assign(
        low=(summary["mean"] - half).clip(lower=least), high=(summary["mean"] + half).clip(upper=most)
    )


def checked_keys(table: pd.DataFrame, measure: str, by: Sequence[str]) -> list[str]:
    keys = [key.strip() for key in by.split(",")] if isinstance(by, str) else list(by)
    for name in (measure, *keys, "repeat"):
        if name not in table:
            raise unknown_name("column", name, table.columns)
    return keys


def possible_range(measure: str) -> tuple[float, float]:
    """The values that a column of results can take, as far as its name tells."""
    if measure in METRICS:
        return METRICS[measure].span
    if measure in ("mae_gap", "mean_prediction_gap"):
        return 0, np.inf
    if measure == "tpr" or measure.endswith(("_accuracy", "_auc", "_gap", "_hits")):
        return 0, 1
    if measure in ("advantage", *map(column_of, ATTACKS)):
        return -1, 1
    return -np.inf, 1 if measure == "acl" else np.inf


def private_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[np.isfinite(table["epsilon"])]


def figure(mean: float, low: float, high: float, digits: int = 3) -> str:
    """A mean, with its interval if there is one."""
    if math.isnan(mean):
        return ""
    return f"{mean:z.{digits}f}" + ("" if math.isnan(low) else f" ({low:z.{digits}f} to {high:z.{digits}f})")


def budget_names(epsilons: Iterable[float], prefix: str = "ε = ") -> list[str]:
    return [f"{prefix}{each:g}" if math.isfinite(each) else "no privacy" for each in epsilons]


def with_interval(summary: pd.DataFrame, digits: int = 3) -> list[str]:
    return [figure(row.mean, row.low, row.high, digits) for row in summary.itertuples()]

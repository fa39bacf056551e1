"""Figures as text."""

import math
from collections.abc import Iterable

import pandas as pd


def figure(mean: float, low: float, high: float, digits: int = 3) -> str:
    """A mean, with its interval if there is one."""
    if math.isnan(mean):
        return ""
    return f"{mean:z.{digits}f}" + ("" if math.isnan(low) else f" ({low:z.{digits}f} to {high:z.{digits}f})")


def budget_names(epsilons: Iterable[float], prefix: str = "ε = ") -> list[str]:
    return [f"{prefix}{each:g}" if math.isfinite(each) else "no privacy" for each in epsilons]


def with_interval(summary: pd.DataFrame, digits: int = 3) -> list[str]:
    return [figure(row.mean, row.low, row.high, digits) for row in summary.itertuples()]

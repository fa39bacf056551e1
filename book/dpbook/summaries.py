"""Means and intervals laid out for reading, as several chapters need them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from scipy import stats

from dpbook.notebook import say
from dpbook.trials import readers_own
from dpnotes.core.privacy.guarantee import DECLARED
from dpnotes.studies.inflection import two_digits
from dpnotes.studies.intervals import TASK, budget_names, interval, private_rows, summarise, with_interval
from dpnotes.studies.report.study_charts import furthest_from_zero

NONE_IN_RANGE = "none in range"

NOT_RUN = "The methods for this part were not run, with these parameters."


def means_table(trials: pd.DataFrame, measure: str, rows: list[str], columns: str, digits: int = 3) -> pd.DataFrame:
    """A measure's mean and 95% interval, in a cell for each value of `rows` and of `columns`."""
    keys = [*rows, columns]
    summary = summarise(trials, measure, keys).sort_values(keys if columns == "epsilon" else rows, kind="stable")
    if "epsilon" in keys:
        summary["epsilon"] = budget_names(summary["epsilon"])
    summary["cell"] = with_interval(summary, digits)
    cells = summary.pivot_table(index=rows, columns=columns, values="cell", aggfunc="first", sort=False)
    return cells.rename_axis(index={"epsilon": "budget"})


def inflection_table(points: pd.DataFrame, rows: list[str]) -> pd.DataFrame:
    """The ε of each point from `inflections`, and its 95% interval, in a column for each method."""
    words = [in_words(point.epsilon, point.low, point.high) for point in points.itertuples()]
    return points.assign(words=words).pivot(index=rows, columns="method", values="words").fillna("not run")


def largest_advantage(trials: pd.DataFrame, attack: str, among: str) -> str:
    """A sentence on the attack's mean advantage that is furthest from zero. It is empty if there are no trials."""
    summary = summarise(trials, attack)
    if summary.empty:
        return ""
    top = furthest_from_zero(summary)
    where = f"`{top['method']}`, {top['classes']} classes, {budget_names([top['epsilon']])[0]}"
    return f"{among}, the advantage furthest from zero is {top['mean']:z.3f} ({where})."


def over_tasks(values: pd.Series) -> tuple[float, float, float]:
    """The mean over tasks, and its interval, from values indexed by data set, classes and repeat.

    Each task's repeats give its error, and Welch's rule combines them. If some task has only one repeat,
    the spread between tasks stands in, which holds that error and more.
    """
    tasks = values.dropna().groupby(list(TASK)).agg(["mean", "var", "count"])
    if tasks.empty or tasks["count"].min() < 2:
        return interval(tasks["mean"].to_numpy())
    errors = tasks["var"] / tasks["count"] + 1e-30
    freedom = errors.sum() ** 2 / (errors**2 / (tasks["count"] - 1)).sum()
    mean, half = tasks["mean"].mean(), stats.t.ppf(0.975, freedom) * np.sqrt(errors.sum()) / len(tasks)
    return mean, mean - half, mean + half


def in_words(point: float, low: float, high: float) -> str:
    if math.isnan(point):
        return NONE_IN_RANGE
    return two_digits(point) if math.isnan(low) else f"{two_digits(point)} ({two_digits(low)} to {two_digits(high)})"


def show_readers_own(trials: pd.DataFrame, measure: str, figure: Callable[[pd.DataFrame], Any] | None = None) -> None:
    """A section for the methods that a reader gave as `module:name`. With none, it shows nothing."""
    own = readers_own(trials)
    if own.empty:
        return
    say(
        f"## Your own methods: {DECLARED}",
        "dpnotes gave each its ε, and has not checked that it keeps to it. So they are set apart here, and nothing that"
        " this page says of the sound methods covers them. An [audit](audits.ipynb) can test such a claim.",
    )
    with_budgets = own[own["method"].isin(private_rows(own)["method"])]
    if figure and len(with_budgets) and (shown := figure(with_budgets)) is not None:
        display(shown)
    say(f"The mean of `{measure}`, with its 95% interval:")
    display(means_table(own, measure, ["dataset", "classes", "method"], "epsilon"))

"""The figures of the chapter on δ and accounting."""

from typing import Any

import numpy as np
import pandas as pd

from dpnotes.analysis.ceiling import highest_advantage
from dpnotes.analysis.intervals import private_rows, summarise, twin_rows
from dpnotes.book.plans import PLANS
from dpnotes.book.shown import Shown
from dpnotes.data.schema import unit_cube
from dpnotes.methods.base import Task
from dpnotes.methods.s2 import S2Network
from dpnotes.report.charts import curves, finish
from dpnotes.report.study_charts import ADVANTAGE, bands, nearest_epsilon

FOLDERS = [plan.folder for plan in PLANS if plan.folder.startswith("delta-")]


def answer(table: pd.DataFrame) -> str:
    epsilon = nearest_epsilon(table)
    means = table[table["epsilon"] == epsilon].groupby(["method", "delta"])["accuracy"].mean()
    return (
        f"At ε = {epsilon:g} and δ = 10⁻⁵, the same network scores {means['pld', 1e-5]:.2f} when its privacy cost is"
        f" added up tightly, and {means['plain', 1e-5]:.2f} when it is added up most cautiously. The promise is"
        f" the same. Shrinking δ, the chance that the promise fails, to 10⁻¹⁰⁰ takes a nearly tight count from"
        f" {means['rdp', 1e-5]:.2f} to {means['rdp', 1e-100]:.2f}. The paper's code is cautious both ways, which here"
        f" leaves {means['plain', 1e-100]:.2f}; guessing scores {table['majority_accuracy'].mean():.2f}."
    )


def _placed(rows: pd.DataFrame) -> pd.DataFrame:
    """δ spans a hundred decades, so charts show its number of zeros."""
    budget = rows["epsilon"].map("ε = {:g}".format)
    return rows.assign(zeros=-np.log10(rows["delta"]).round(), budget=budget, accountant=rows["method"])


def chart(shown: Shown, measure: str) -> Any:
    summary = summarise(_placed(private_rows(shown.table)), measure, ["accountant", "budget", "zeros"])
    placing: dict[str, Any] = {"colour": "accountant", "panel": "budget", "x": ("zeros", "n, where δ = 10⁻ⁿ")}
    if measure == "accuracy":
        levels = {
            "no privacy": twin_rows(shown.table)["accuracy"].mean(),
            "majority guess": shown.table["majority_accuracy"].mean(),
        }
        drawn = curves(
            summary, "Accuracy", levels=pd.DataFrame({"label": levels.keys(), "mean": levels.values()}), **placing
        )
        best = summary.loc[summary.groupby(["budget", "zeros"])["mean"].idxmax(), "accountant"].unique()
        title, note = f"At every δ, the most accurate model is priced by {' or '.join(best)}", ""
    else:
        allowed = [
            (method, epsilon, guarantee.delta, highest_advantage(guarantee))
            for record in shown.records
            for (_, method, epsilon), guarantee in record.guarantees.items()
            if guarantee.delta
        ]
        ceilings = _placed(pd.DataFrame(allowed, columns=["method", "epsilon", "delta", "mean"]))
        drawn = curves(summary, ADVANTAGE, ceilings=ceilings, **placing)
        by_zeros = summary[summary["accountant"] == "rdp"].groupby("zeros")["mean"].mean()
        first, last = by_zeros.iloc[[0, -1]]
        title = f"Under rdp, the attack's mean advantage goes from {first:.3f} to {last:.3f} as δ shrinks"
        note = " Dotted, where it fits on the chart: the most that the guarantee allows."
    return finish(drawn, title, f"{measure} against δ, one line an accountant. {title}.", bands(summary) + note)


def multipliers(shown: Shown) -> pd.DataFrame:
    epsilon, rows = nearest_epsilon(shown.table), shown.records[0].manifest.settings.train_size
    runs = shown.table[shown.table["epsilon"] == epsilon].drop_duplicates(["method", "delta"])
    schema = unit_cube(50, int(runs["classes"].iloc[0]), "public")
    noise = [
        S2Network(accountant=run.method).run(Task(schema, rows, epsilon, run.delta)).noise_multiplier
        for run in runs.itertuples()
    ]
    wide = runs.assign(noise=[f"{each:,.1f}" for each in noise]).pivot(index="delta", columns="method", values="noise")
    return wide.rename(index="{:.0e}".format).reset_index(names=f"δ, at ε = {epsilon:g}")

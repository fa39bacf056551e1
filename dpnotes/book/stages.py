"""The figures of the chapter on stage and model."""

import pandas as pd

from dpnotes.analysis.intervals import private_rows, twin_rows
from dpnotes.report.study_charts import nearest_epsilon

STAGES = ["s1-synth", "s2-lr", "s3-lr"]
MODELS = {"S2": ["s2-lr", "s2-nn"], "S3": ["s3-lr", "s3-nb", "s3-rf"]}


def answer(table: pd.DataFrame) -> str:
    """How far trust, stage and model each move accuracy, with the other two held fixed.

    Each spread is taken within a data set and then averaged, so that gains on one cannot cancel losses on another.
    """
    epsilon = nearest_epsilon(table)
    means = table[table["epsilon"] == epsilon].groupby(["dataset", "method"])["accuracy"].mean().unstack()
    needed = sorted({"s1-lr", *STAGES, *MODELS["S2"], *MODELS["S3"]})
    if not set(needed) <= set(means):
        return f"At ε = {epsilon:g}, `{means.mean().idxmax()}` does best. A full answer needs {', '.join(needed)}."

    def spreads(methods: list[str]) -> pd.Series:
        return 100 * (means[methods].max(axis=1) - means[methods].min(axis=1))

    trust, stage = spreads(["s1-lr", "s1-synth"]), spreads(STAGES).mean()
    models = {name: spreads(methods).mean() for name, methods in MODELS.items()}
    sizes = {"Trust": trust.mean(), "The stage": stage, "The model": max(models.values())}
    return (
        f"**{max(sizes, key=sizes.__getitem__)} matters most.** At ε = {epsilon:g}, averaged over"
        f" {', '.join(means.index)}, having a trusted curator or not moves the accuracy of input noise by"
        f" {trust.mean():.1f} points (most on {trust.idxmax()}: {trust.max():.0f}). Given a curator, the best stage and"
        f" the worst are {stage:.1f} points apart, for logistic regression. The best model and the worst are"
        f" {models['S2']:.1f} points apart at S2, and {models['S3']:.1f} at S3."
    )


def against_library(table: pd.DataFrame) -> pd.DataFrame:
    best = twin_rows(table).groupby(["dataset", "method"])["accuracy"].mean().groupby("dataset").max()
    rows = []
    for (dataset, epsilon), trials in private_rows(table).groupby(["dataset", "epsilon"]):
        ours, theirs = (
            trials[trials["family"] == family].groupby("method")["accuracy"].mean() for family in ("sound", "library")
        )
        if len(ours) and len(theirs):
            rows.append(
                {
                    "data": dataset,
                    "ε": f"{epsilon:g}",
                    "our best": f"{ours.max():.3f} {ours.idxmax()}",
                    "s2-lr": ours.get("s2-lr"),
                    "diffprivlib's": f"{theirs.max():.3f} {theirs.idxmax().removeprefix('diffprivlib-')}",
                    "we give up": best[dataset] - ours.max(),
                    "it gives up": best[dataset] - theirs.max(),
                }
            )
    return pd.DataFrame(rows)

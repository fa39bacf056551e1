"""The figures of the chapter on stage and model."""

import pandas as pd

from dpnotes.analysis.intervals import private_rows, twin_rows
from dpnotes.report.study_charts import nearest_epsilon


def answer(table: pd.DataFrame) -> str:
    """The spread of accuracy over stages with the model fixed, against that over models with the stage fixed."""
    epsilon = nearest_epsilon(table)
    means = (
        table[table["epsilon"] == epsilon].groupby(["dataset", "method"])["accuracy"].mean().groupby("method").mean()
    )
    needed = ["s1-lr", "s2-lr", "s3-lr", "s1-synth", "s2-nn", "s3-nb"]
    if not set(needed) <= set(means.index):
        return f"At ε = {epsilon:g}, `{means.idxmax()}` does best. A full answer needs {', '.join(needed)}."
    by_stage = means[["s1-lr", "s2-lr", "s3-lr"]]
    by_model = max(abs(means["s2-lr"] - means["s2-nn"]), abs(means["s3-lr"] - means["s3-nb"]))
    return (
        f"The {'stage' if by_stage.max() - by_stage.min() > by_model else 'model'} matters more. At ε = {epsilon:g},"
        f" averaged over {', '.join(table['dataset'].unique())}, logistic regression scores {means['s1-lr']:.3f} at S1,"
        f" {means['s2-lr']:.3f} at S2 and {means['s3-lr']:.3f} at S3. Swapping it for a network at S2, or Naive Bayes"
        f" at S3, changes that average by at most {by_model:.3f}. With a trusted curator, input noise scores"
        f" {means['s1-synth']:.3f}: the gap from there to S1 is the price of trusting nobody."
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

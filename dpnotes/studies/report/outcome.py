"""How one model finds one class: precision and recall by threshold, and calibration. From `Record.probability_bins`."""

from typing import Any

import altair as alt
import pandas as pd

from dpnotes.studies.intervals import summarise
from dpnotes.studies.probabilities import THRESHOLDS
from dpnotes.studies.report.charts import GREY, finish, rounded, series
from dpnotes.studies.report.study_charts import bands
from dpnotes.studies.report.templates import PHONE_SIZE

FEWEST_IN_BIN = 20  # rows, over all repeats: a rate among fewer is mostly chance
_PERCENT = alt.Axis(format=".0%", tickCount=5)


def by_threshold(bins: pd.DataFrame) -> pd.DataFrame:
    """In each repeat, for the rows at or above each threshold. Precision is NaN where there are none."""
    totals, parts = bins.groupby("repeat")[["rows", "actual"]].sum(), []
    for threshold in THRESHOLDS[1:]:
        above = bins[bins["threshold"] >= threshold].groupby("repeat").sum().reindex(totals.index, fill_value=0)
        rates = {
            "flagged": above["rows"] / totals["rows"],
            "precision": above["actual"] / above["rows"],
            "recall": above["actual"] / totals["actual"],
        }
        parts.append(pd.DataFrame(rates).assign(threshold=threshold))
    return pd.concat(parts).reset_index()


def threshold_table(bins: pd.DataFrame) -> pd.DataFrame:
    means = by_threshold(bins).groupby("threshold").mean()
    means = means[means["flagged"] > 0]
    columns = {"flagged": "Cases flagged", "precision": "Flags that are right", "recall": "True cases found"}
    shown = {title: means[name].map("{:.1%}".format) for name, title in columns.items()}
    return pd.DataFrame({"Threshold": means.index.map("{:g}".format), **shown})


def threshold_chart(bins: pd.DataFrame) -> Any:
    rates, share = by_threshold(bins), bins["actual"].sum() / bins["rows"].sum()
    names = {"precision": "Precision: flags that are right", "recall": "Recall: true cases found"}
    summary = pd.concat(summarise(rates, name, ["threshold"]).assign(measure=title) for name, title in names.items())
    means = rates.groupby("threshold").mean().dropna()
    finding = "The model gives every case a probability below 1%"
    if len(means):
        top = means.loc[(2 / (1 / means["precision"] + 1 / means["recall"])).idxmax()]  # the highest F1
        finding = (
            f"At a threshold of {top.name:g}, the model finds {top['recall']:.0%} of the true cases, and"
            f" {top['precision']:.0%} of its flags are right"
        )
    told_apart = series(summary, "measure", columns=1)
    base = alt.Chart(rounded(summary)).encode(x=alt.X("threshold:Q", title="Threshold"), color=told_apart["color"])
    y = alt.Y("mean:Q", title=None, axis=_PERCENT, scale=alt.Scale(domain=[0, 1]))
    chart = alt.layer(
        base.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q"),
        alt.Chart(pd.DataFrame({"mean": [share]})).mark_rule(color=GREY, strokeDash=[4, 4]).encode(y=y),
        base.mark_line().encode(y=y),
        base.mark_point(filled=True, opacity=1).encode(y=y, shape=told_apart["shape"]),
    ).properties(**PHONE_SIZE)
    note = f"{bands(summary)} Dashed: the precision of flagging at random."
    return finish(chart, finding, f"Precision and recall against the threshold. {finding}.", note)


def calibration(bins: pd.DataFrame) -> pd.DataFrame:
    """For each bin with enough rows: the mean `predicted` probability, and the observed rate as in `summarise`."""
    pooled = bins.groupby("threshold").sum()
    pooled = pooled[pooled["rows"] >= min(FEWEST_IN_BIN, pooled["rows"].max())]
    observed = summarise(bins.assign(rate=bins["actual"] / bins["rows"]), "rate", ["threshold"]).set_index("threshold")
    points = pooled[["rows"]].assign(predicted=pooled["expected"] / pooled["rows"]).join(observed)
    return points.assign(low=points["low"].clip(0), high=points["high"].clip(upper=1))


def calibration_table(bins: pd.DataFrame) -> pd.DataFrame:
    points = calibration(bins)
    shown = points[["predicted", "mean"]].map("{:.1%}".format).set_axis(["The model says", "It happens"], axis=1)
    return shown.assign(**{"Test cases, all repeats": points["rows"].map("{:,}".format)})


def calibration_chart(bins: pd.DataFrame) -> Any:
    points = calibration(bins)
    error = ((points["predicted"] - points["mean"]).abs() * points["rows"]).sum() / points["rows"].sum()
    finding = f"The model's probabilities differ from what happens by {100 * error:.1f} percentage points on average"
    worst = points.loc[(points["predicted"] - points["mean"]).abs().idxmax()]
    finding += f". At worst, what it puts at {worst['predicted']:.0%} happens {worst['mean']:.0%} of the time"
    top = min(1, 1.1 * max(0.01, points[["predicted", "mean"]].max().max()))
    scale = alt.Scale(domain=[0, top], nice=False)
    x = alt.X("predicted:Q", title="The probability that the model gives", axis=_PERCENT, scale=scale)
    y = alt.Y("mean:Q", title="How often it happens", axis=_PERCENT, scale=scale)
    base, diagonal = alt.Chart(rounded(points)), pd.DataFrame({"predicted": [0, top], "mean": [0, top]})
    chart = alt.layer(
        alt.Chart(diagonal).mark_line(color=GREY, strokeDash=[4, 4]).encode(x=x, y=y),
        base.mark_rule(color="#0072B2", opacity=0.5, clip=True).encode(
            x=x, y=alt.Y("low:Q", title="How often it happens"), y2="high:Q"
        ),
        base.mark_point(color="#0072B2", filled=True, opacity=1).encode(x=x, y=y),
    ).properties(**PHONE_SIZE)
    note = f"On the dashed line, probabilities are exactly right. {bands(points).replace('Bands', 'Bars')}"
    return finish(chart, finding, f"Calibration: the observed rate against the predicted probability. {finding}.", note)

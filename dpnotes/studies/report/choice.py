"""The tables and charts that explain one method at one ε: beside the alternatives, and in how it finds one class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import altair as alt
import pandas as pd

from dpnotes.core.attacks.ceiling import advantage_ceiling, best_guess_rate
from dpnotes.core.attacks.registry import column_of
from dpnotes.studies.advice import SMALLEST_SHOWN_LOSS, Option, Recommendation, loss_in_words
from dpnotes.studies.intervals import private_rows, summarise
from dpnotes.studies.report.charts import GREY, curves, finish, rounded, series
from dpnotes.studies.report.study_charts import ADVANTAGE, CEILING, bands, useful_range
from dpnotes.studies.scores import THRESHOLDS

# With its axis, a chart of this size fits a phone unshrunk. A wider screen enlarges it.
PHONE_SIZE = {"width": 280, "height": 200}

FEWEST_IN_BIN = 20  # rows, over all repeats: a rate among fewer is mostly chance
BLUE, ORANGE = "#0072B2", "#E69F00"
_PERCENT = alt.Axis(format=".0%", tickCount=5)


@dataclass(frozen=True, eq=False)
class Choice:
    """The option that a page is about.

    Attributes:
        answer: The default advice, which fixes the metric and the one baseline of every loss.
    """

    option: Option
    answer: Recommendation

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summarise(self.answer.trials, self.answer.metric, ["method", "epsilon"])

    def cost_table(self) -> pd.DataFrame:
        answer, measure = self.answer, self.answer.measure
        scores = {f"The best model without privacy: {answer.baseline}": answer.best_non_private[1]}
        if answer.yardstick is not None and answer.yardstick != answer.best_non_private[1]:
            scores["Gradient boosting, without privacy"] = answer.yardstick
        scores[f"{self.option.method} at ε = {self.option.epsilon:g}"] = self.option.utility
        scores[f"No model: always guessing {measure.guess}"] = answer.majority
        rows = [(name, measure.shown(score), self._loss_cell(score)) for name, score in scores.items()]
        rows[0] = (*rows[0][:2], "the baseline")
        return pd.DataFrame(rows, range(2 - len(rows), 2), ["Model", measure.heading, "Loss"])

    def _loss_cell(self, score: float) -> str:
        loss = self.answer.measure.loss(score, self.answer.best_non_private[1])
        return f"{loss:,.1%}" if loss >= SMALLEST_SHOWN_LOSS else "no measurable loss"

    def budget_table(self) -> pd.DataFrame:
        """The best sound method at each ε, which is the index."""
        by_merit = sorted(self.answer.options, key=lambda each: (each.epsilon, each is self.option, each.merit))
        best = {each.epsilon: each for each in by_merit}
        shown = self.answer.measure.shown
        rows = [
            (f"{each.epsilon:g}", each.method, shown(each.utility), self._loss_cell(each.utility),
             best_guess_rate(each.allowed_advantage))
            for each in best.values()
        ]  # fmt: skip
        titles = ["ε", "Method", self.answer.measure.heading, "Loss", "Attacker right, at most"]
        return pd.DataFrame(rows, list(best), titles)

    def passed_over(self) -> Iterator[str]:
        """Why each point that scores better than the recommended one was not recommended."""
        option, measure, largest = self.option, self.answer.measure, self.answer.limits.largest_epsilon
        points = private_rows(self._summary).assign(merit=lambda rows: measure.sign * rows["mean"])
        better = points[points["merit"] > option.merit + 1e-9].sort_values("merit", ascending=False)
        is_sound = better["method"].isin([each.method for each in self.answer.options])
        is_larger, is_too_large = better["epsilon"] > option.epsilon, better["epsilon"] > largest
        reasons = {
            "a larger ε protects people less, and the rule takes the smallest that is good enough":
                is_sound & is_larger & ~is_too_large,
            f"an ε above {largest:g} promises almost nothing": is_sound & is_too_large,
            "it has too few repeats, or varies too much between them, to rely on": is_sound & ~is_larger,
            "dpnotes does not vouch for its guarantee, and so will not release it": ~is_sound,
        }  # fmt: skip
        for reason, applies in reasons.items():
            for top in better[applies].head(1).itertuples():
                yield f"{top.method} at ε = {top.epsilon:g} scores {measure.shown(top.mean)}, but {reason}."

    def _marked(self, chart: Any, height: float) -> Any:
        point = rounded(pd.DataFrame({"epsilon": [self.option.epsilon], "mean": [height]}))
        ring = alt.Chart(point).mark_point(size=260, color="black", strokeWidth=1.5, opacity=1)
        return alt.layer(*chart.layer, ring.encode(x="epsilon:Q", y="mean:Q"), data=chart.data, **PHONE_SIZE)

    def utility_chart(self) -> Any:
        option, answer, measure = self.option, self.answer, self.answer.measure
        best, title = answer.best_non_private[1], measure.heading
        levels = pd.DataFrame({"mean": [best, answer.majority], "label": ["best without privacy", "guessing"]})
        within = useful_range(self._summary, [best, answer.majority, option.utility])
        title += " (lower is better)" if measure.lower_is_better else " (higher is better)"
        summary = private_rows(self._summary)
        summary.loc[summary["method"] != option.method, ["low", "high"]] = math.nan  # more bands would hide the lines
        chart = curves(summary, title, levels=levels, y_range=within, legend_columns=3)
        score = f"{measure.title} {measure.shown(option.utility)}"
        finding = f"At ε = {option.epsilon:g}, {option.method} has {score}: {loss_in_words(option.loss)}"
        description = f"{title} against ε on a log scale, one line a method. {finding}."
        note = f"The ring marks it. Each line is a method. {bands(summary[summary['method'] == option.method])}"
        return finish(self._marked(chart, option.utility), finding, description, note)

    def attack_charts(self) -> list[Any]:
        option, trials = self.option, self.answer.trials
        if option.attack is None or option.attack_advantage is None:
            return []
        own = private_rows(trials[trials["method"] == option.method])
        summary = summarise(own, column_of(option.attack), ["method", "epsilon"])
        allowed = summary.assign(mean=[advantage_ceiling(each, option.delta) for each in summary["epsilon"]])
        within = [min(-0.05, summary["mean"].min()), 1.02]
        chart = curves(summary, ADVANTAGE, ceilings=allowed, y_range=within)
        finding = (
            f"At ε = {option.epsilon:g}, the strongest attack that was tried on {option.method} has an advantage of"
            f" {option.attack_advantage:z.3f}"
        )
        description = f"Advantage of {option.attack} against ε on a log scale. {finding}."
        note = f"Solid: that attack, {option.attack}. Dotted: {CEILING}. {bands(summary)}"
        return [finish(self._marked(chart, option.attack_advantage), finding, description, note)]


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
    told_apart = series(summary, "measure", [BLUE, ORANGE], columns=1)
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
    errors = (points["predicted"] - points["mean"]).abs()
    error = (errors * points["rows"]).sum() / points["rows"].sum()
    finding = f"The model's probabilities differ from what happens by {100 * error:.1f} percentage points on average"
    worst = points.loc[errors.idxmax()]
    finding += f". At worst, what it puts at {worst['predicted']:.0%} happens {worst['mean']:.0%} of the time"
    top = min(1, 1.1 * max(0.01, points[["predicted", "mean"]].max().max()))
    scale = alt.Scale(domain=[0, top], nice=False)
    x = alt.X("predicted:Q", title="The probability that the model gives", axis=_PERCENT, scale=scale)
    y = alt.Y("mean:Q", title="How often it happens", axis=_PERCENT, scale=scale)
    base, diagonal = alt.Chart(rounded(points)), pd.DataFrame({"predicted": [0, top], "mean": [0, top]})
    chart = alt.layer(
        alt.Chart(diagonal).mark_line(color=GREY, strokeDash=[4, 4]).encode(x=x, y=y),
        base.mark_rule(color=BLUE, opacity=0.5, clip=True).encode(
            x=x, y=alt.Y("low:Q", title="How often it happens"), y2="high:Q"
        ),
        base.mark_point(color=BLUE, filled=True, opacity=1).encode(x=x, y=y),
    ).properties(**PHONE_SIZE)
    note = f"On the dashed line, probabilities are exactly right. {bands(points).replace('Bands', 'Bars')}"
    return finish(chart, finding, f"Calibration: the observed rate against the predicted probability. {finding}.", note)

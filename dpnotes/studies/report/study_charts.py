"""The standard charts of a study. Each title is worked out from the results, so stays true of any study."""

import math
from typing import Any

import altair as alt
import pandas as pd

from dpnotes.core.attacks.ceiling import with_ceilings
from dpnotes.core.attacks.registry import column_of
from dpnotes.core.tasks import REGRESSION
from dpnotes.studies.comparisons import METRICS, attacks_run, guess_scores, non_private_scores, strongest_attack
from dpnotes.studies.intervals import non_private_rows, private_rows, summarise
from dpnotes.studies.record import Record
from dpnotes.studies.report.charts import GREY, MEASURE_TITLES, curves, finish, in_panels, log_axis, rounded, series

ADVANTAGE = "Advantage (0 is guessing)"
CEILING = "the most that ε and δ alone allow an attacker who knows every other row"
TRIANGLES = " Triangles mark inflection points, half way along a curve's rise or fall."


def bands(summary: pd.DataFrame) -> str:
    """A caption for the intervals that `summary` really has."""
    if summary["low"].isna().all():
        return "Each point is one repeat, so has no interval."
    if summary["low"].isna().any():
        return "Bands are 95% intervals over repeats. A line with none is one repeat."
    return "Bands are 95% intervals over repeats."


def measure_title(measure: str) -> str:
    title = METRICS[measure].title if measure in METRICS else measure.replace("_", " ")
    return MEASURE_TITLES.get(measure, title[:1].upper() + title[1:])


def nearest_epsilon(table: pd.DataFrame, wanted: float = 1.0) -> float:
    """The budget in the table that is nearest to `wanted`, by ratio."""
    return float(min(private_rows(table)["epsilon"].unique(), key=lambda each: max(each / wanted, wanted / each)))


def _keys(colour: str, panel: str | None) -> list[str]:
    return [colour, panel] if panel else [colour]


def useful_range(summary: pd.DataFrame, marks: list[float]) -> list[float]:
    """An axis that holds `marks`, and other points if they are near. One far worse than guessing would squash it."""
    low, high = min(marks), max(marks)
    span = (high - low) or 0.1
    near = summary["mean"].clip(low - 0.3 * span, high + 0.3 * span)
    return [min(low, near.min()) - 0.12 * span, max(high, near.max()) + 0.12 * span]


def overview_charts(record: Record) -> list[Any]:
    """Utility, the paper's accuracy loss, and the strongest attack of each kind."""
    if private_rows(record.table).empty:
        return []
    table = with_ceilings(record.table, record.guarantees)
    panel = "classes" if table["classes"].nunique() > 1 else None
    if record.manifest.task == REGRESSION:
        charts = [utility_chart(table, name) for name in ("r2", "mae") if table[name].notna().any()]
    else:
        charts = [utility_chart(table, panel=panel)]
        if table["majority_accuracy"].mean() > 0.7:
            charts.append(utility_chart(table, "balanced_accuracy", panel=panel))
        with_baselines = table[table["method"].isin(private_rows(table.dropna(subset="acl"))["method"])]
        if not with_baselines.empty:
            charts.append(loss_chart(with_baselines, panel=panel))
    for attributes in (False, True):
        if attack := strongest_attack(private_rows(table), attacks_run(record.manifest, attributes=attributes)):
            charts.append(attack_chart(table, attack, panel=panel))
    return charts


def utility_chart(table: pd.DataFrame, measure: str = "accuracy", *, panel: str | None = None) -> Any:
    """Each method's utility against ε, between guessing and the best non-private model."""
    metric, panels = METRICS[measure], [panel] if panel else []
    summary = summarise(table, measure, ["method", *panels, "epsilon"])
    levels = []
    for part, trials in table.groupby(panel) if panel else [(None, table)]:
        best = metric.sign * (metric.sign * non_private_scores(trials, measure)).max()
        guess = trials["majority_accuracy"] if measure == "accuracy" else guess_scores(trials, measure)
        scores = {
            "best non-private model": best,
            "majority guess" if measure == "accuracy" else "guessing": guess.mean(),
        }
        levels += [dict.fromkeys(panels, part) | {"mean": mean, "label": label} for label, mean in scores.items()]
    epsilon, name = nearest_epsilon(table), measure_title(measure)
    at_epsilon = summary[summary["epsilon"] == epsilon].groupby("method")["mean"].mean()
    winner = (metric.sign * at_epsilon).idxmax()
    finding = (
        f"At ε = {epsilon:g}, {winner} does best{' on average' if panel else ''}, with {metric.title}"
        f" {metric.shown(at_epsilon[winner])}"
    )
    marks = pd.DataFrame(levels)
    within = None if math.isfinite(sum(metric.span)) else useful_range(summary, marks["mean"].dropna().tolist())
    chart = curves(summary, name, panel=panel, levels=marks, y_range=within)
    return finish(chart, finding, f"{name} against ε on a log scale, one line a method. {finding}.", bands(summary))


def loss_chart(
    table: pd.DataFrame,
    *,
    colour: str = "method",
    panel: str | None = None,
    inflections: pd.DataFrame | None = None,
    title: str = "",
) -> Any:
    """The paper's accuracy loss against ε, with what a majority guess would lose."""
    keys = _keys(colour, panel)
    summary = summarise(table, "acl", [*keys, "epsilon"])
    guess = (
        table.assign(mean=1 - table["majority_accuracy"] / table["baseline_accuracy"])
        .groupby(keys)["mean"]
        .mean()
        .reset_index()
    )
    panels = summary[[panel]].drop_duplicates() if panel else pd.DataFrame(index=[0])
    levels = pd.concat([guess, panels.assign(mean=0.0, label="")])
    epsilon = nearest_epsilon(table)
    losses = summary[summary["epsilon"] == epsilon]["mean"]
    title = title or f"At ε = {epsilon:g}, accuracy loss runs from {losses.min():z.2f} to {losses.max():z.2f}"
    ticks = TRIANGLES if inflections is not None else ""
    chart = curves(summary, MEASURE_TITLES["acl"], colour=colour, panel=panel, levels=levels, inflections=inflections)
    return finish(
        chart,
        title,
        f"Accuracy loss against ε on a log scale. {title}.",
        f"{bands(summary)} Dashed levels: the loss of a majority guess.{ticks}",
    )


def attack_chart(
    table: pd.DataFrame,
    attack: str,
    *,
    colour: str = "method",
    panel: str | None = None,
    inflections: pd.DataFrame | None = None,
) -> Any:
    """An attack's advantage against ε, under the most that each guarantee allows, from `with_ceilings`."""
    keys = _keys(colour, panel)
    summary = summarise(table, column_of(attack), [*keys, "epsilon"])
    top = furthest_from_zero(private_rows(summary))
    where = ", ".join(f"{top[key]} classes" if key == "classes" else str(top[key]) for key in keys)
    finding = f"The largest gap that {attack} finds is {top['mean']:z.3f} ({where}, ε = {top['epsilon']:g})"
    # Where lines differ only in their classes, they share one ceiling.
    apart = [key for key in keys if key != colour or colour in ("method", "stage")]
    allowed = private_rows(table).groupby([*apart, "epsilon"])["ceiling"].max().reset_index(name="mean")
    chart = curves(summary, ADVANTAGE, colour=colour, panel=panel, ceilings=allowed, inflections=inflections)
    note = f"{bands(summary)} {ceiling_note(table)}{TRIANGLES if inflections is not None else ''}"
    return finish(chart, finding, f"Advantage of {attack} against ε on a log scale. {finding}.", note)


def furthest_from_zero(summary: pd.DataFrame) -> pd.Series:
    """A negative advantage is a leak too: the attacker need only turn the guess round."""
    return summary.loc[summary["mean"].abs().idxmax()]


def ceiling_note(table: pd.DataFrame) -> str:
    """A table may also have `noise_ceiling`, the tighter figure from each method's particular noise."""
    epsilon = nearest_epsilon(table)

    def span(column: str) -> str:
        ends = table[table["epsilon"] == epsilon][column].agg(["min", "max"]).dropna()
        return " to ".join(dict.fromkeys(f"{math.ceil(1000 * end) / 1000:g}" for end in ends))

    note = f"Dotted, until it leaves the chart: {CEILING} ({span('ceiling')} at ε = {epsilon:g}"
    if "noise_ceiling" in table and span("noise_ceiling") != span("ceiling"):
        note += f"; these methods' particular noise tightens that to {span('noise_ceiling')}"
    if table["ceiling_is_claimed"].any():
        return f"{note}). Where a method has no guarantee, it is drawn for the stated ε."
    return f"{note})."


def roc_chart(roc: pd.DataFrame, ceiling: pd.DataFrame, *, panel: str | None = None) -> Any:
    """Log-log ROC curves, one an attack, between chance and `ceiling`, which has `fpr`, `mean` and the panel."""
    summary = summarise(roc, "tpr", [*_keys("attack", panel), "fpr"])
    top = summary[summary["fpr"] == summary["fpr"][summary["fpr"] >= 0.01].min()].nlargest(1, "mean").iloc[0]
    finding = f"At {top['fpr']:.0%} false positives, {top['attack']} finds up to {top['mean']:.1%} of members"
    floor = summary["fpr"].min() / 2
    data = pd.concat([summary.assign(**{end: summary[end].clip(floor, 1) for end in ("mean", "low", "high")}), ceiling])
    x = log_axis(alt.X, "fpr", "False-positive rate", summary["fpr"])
    y = log_axis(alt.Y, "mean", "True-positive rate", pd.Series([floor, 1]))
    told_apart = series(summary, "attack")
    attacks = alt.Chart().transform_filter("isValid(datum.attack)").encode(x=x)
    layers = [
        attacks.mark_line(color=GREY, strokeDash=[4, 4]).encode(y=alt.Y("fpr:Q", title="True-positive rate")),
        alt.Chart()
        .transform_filter("!isValid(datum.attack)")
        .mark_line(color=GREY, strokeDash=[1, 3])
        .encode(x=x, y=y),
        attacks.mark_area(opacity=0.12).encode(
            y=alt.Y("low:Q", title="True-positive rate"), y2="high:Q", color=told_apart["color"]
        ),
        attacks.mark_line().encode(y=y, color=told_apart["color"]),
        attacks.mark_point(filled=True, opacity=1).encode(y=y, **told_apart),
    ]
    chart = in_panels(alt.layer(*layers, data=rounded(data)), panel, summary[panel].unique().tolist() if panel else [])
    return finish(
        chart,
        finding,
        f"ROC curves on log-log axes. {finding}.",
        f"{bands(summary)} Dashed: chance. Dotted: {CEILING}.",
    )


def group_chart(groups: pd.DataFrame, measure: str) -> Any:
    """A metric, or membership advantage, within each group of one column, a panel a method."""
    summary = summarise(groups, measure, ["method", "group", "epsilon"])
    epsilon, column = nearest_epsilon(groups), groups["column"].iloc[0]
    by_group = summary[summary["epsilon"] == epsilon].groupby("group")["mean"].mean()
    finding = (
        f"By {column}, at ε = {epsilon:g}, mean {measure} runs from {by_group.min():z.3f} ({by_group.idxmin()}) to"
        f" {by_group.max():z.3f} ({by_group.idxmax()})"
    )
    if measure in METRICS:
        chart = curves(
            summary,
            measure_title(measure),
            colour="group",
            panel="method",
            levels=non_private_rows(summary).drop(columns=["low", "high"]),
        )
        note = "Dashed levels: the same group without privacy."
    else:
        shown = private_rows(groups).groupby(["method", "epsilon"])["ceiling"].max().reset_index(name="mean")
        chart = curves(summary, ADVANTAGE, colour="group", panel="method", ceilings=shown)
        note = f"The attack is a threshold on the loss, chosen for each group. Dotted: {CEILING}."
    return finish(
        chart, finding, f"{measure.capitalize()} against ε for each group. {finding}.", f"{bands(summary)} {note}"
    )

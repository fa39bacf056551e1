"""The standard charts of a study. Each title is worked out from the results, so stays true of any study."""

import math
from typing import Any

import altair as alt
import pandas as pd

from dpnotes.analysis.intervals import private_rows, summarise, twin_rows
from dpnotes.attacks.table import column_of
from dpnotes.report.charts import GREY, MEASURE_TITLES, curves, finish, in_panels, log_axis, rounded, series

ADVANTAGE = "Advantage (0 is guessing)"
TRIANGLES = " Triangles mark inflection points, half way along a curve's rise or fall."


def bands(summary: pd.DataFrame) -> str:
    """A caption for the intervals that `summary` really has."""
    if summary["low"].isna().all():
        return "Each point is one repeat, so has no interval."
    return "Bands are 95% intervals over repeats." + " A line with none is one repeat." * bool(
        summary["low"].isna().any()
    )


def measure_title(measure: str) -> str:
    return MEASURE_TITLES.get(measure, measure.replace("_", " ").capitalize())


def nearest_epsilon(table: pd.DataFrame, wanted: float = 1.0) -> float:
    """The budget in the table that is nearest to `wanted`, by ratio."""
    return float(min(private_rows(table)["epsilon"].unique(), key=lambda each: max(each / wanted, wanted / each)))


def _keys(colour: str, panel: str | None) -> list[str]:
    return [colour, panel] if panel else [colour]


def utility_chart(table: pd.DataFrame, measure: str = "accuracy", *, panel: str | None = None) -> Any:
    """Each method's utility against ε, between the majority guess and the best non-private model."""
    panels = [panel] if panel else []
    summary = summarise(table, measure, ["method", *panels, "epsilon"])
    summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1)
    everywhere = panels or (lambda _: 0)
    levels = [twin_rows(summary).groupby(everywhere)["mean"].max().reset_index().assign(label="best non-private model")]
    if measure == "accuracy":
        levels.append(
            table.groupby(everywhere)["majority_accuracy"]
            .mean()
            .reset_index(name="mean")
            .assign(label="majority guess")
        )
    epsilon, name = nearest_epsilon(table), measure_title(measure)
    at_epsilon = summary[summary["epsilon"] == epsilon].groupby("method")["mean"].mean()
    finding = (
        f"At ε = {epsilon:g}, {at_epsilon.idxmax()} does best{' on average' if panel else ''}, with {name.lower()}"
        f" {at_epsilon.max():.3f}"
    )
    chart = curves(summary, name, panel=panel, levels=pd.concat(levels))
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
    ceilings: pd.DataFrame,
    *,
    colour: str = "method",
    panel: str | None = None,
    inflections: pd.DataFrame | None = None,
) -> Any:
    """An attack's advantage against ε, under the most that each guarantee allows."""
    keys = _keys(colour, panel)
    summary = summarise(table, column_of(attack), [*keys, "epsilon"])
    top = furthest_from_zero(private_rows(summary))
    where = ", ".join(f"{top[key]} classes" if key == "classes" else str(top[key]) for key in keys)
    finding = f"The largest gap that {attack} finds is {top['mean']:z.3f} ({where}, ε = {top['epsilon']:g})"
    # Where lines differ only in their classes, they share one ceiling.
    apart = [key for key in keys if key != colour or colour in ("method", "stage")]
    places = private_rows(table)[[*dict.fromkeys(["classes", "method", *apart, "epsilon"])]].drop_duplicates()
    shown = ceilings.merge(places)
    allowed = shown.groupby([*apart, "epsilon"])["advantage"].max().reset_index(name="mean")
    chart = curves(summary, ADVANTAGE, colour=colour, panel=panel, ceilings=allowed, inflections=inflections)
    note = f"{bands(summary)} {ceiling_note(shown)}{TRIANGLES if inflections is not None else ''}"
    return finish(chart, finding, f"Advantage of {attack} against ε on a log scale. {finding}.", note)


def furthest_from_zero(summary: pd.DataFrame) -> pd.Series:
    """A negative advantage is a leak too: the attacker need only turn the guess round."""
    return summary.loc[summary["mean"].abs().idxmax()]


def ceiling_note(ceilings: pd.DataFrame) -> str:
    epsilon = nearest_epsilon(ceilings)
    ends = ceilings[ceilings["epsilon"] == epsilon]["advantage"].agg(["min", "max"])
    span = " to ".join(dict.fromkeys(f"{math.ceil(1000 * end) / 1000:g}" for end in ends))
    note = (
        f"Dotted, until it leaves the chart: the most that a method's guarantee allows any attack, on average"
        f" ({span} at ε = {epsilon:g})."
    )
    return note + " Where a method has no guarantee, it is drawn for the stated ε." * bool(ceilings["nominal"].any())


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
        attacks.mark_point(filled=True, opacity=1).encode(y=y, tooltip=["attack:N", "fpr:Q", "mean:Q"], **told_apart),
    ]
    chart = in_panels(alt.layer(*layers, data=rounded(data)), panel, summary[panel].unique().tolist() if panel else [])
    return finish(
        chart,
        finding,
        f"ROC curves on log-log axes. {finding}.",
        f"{bands(summary)} Dashed: chance. Dotted: the most that the guarantee allows.",
    )


def group_chart(groups: pd.DataFrame, measure: str, ceilings: pd.DataFrame) -> Any:
    """Accuracy or membership advantage within each group of one column, a panel a method."""
    summary = summarise(groups, measure, ["method", "group", "epsilon"])
    epsilon, column = nearest_epsilon(groups), groups["column"].iloc[0]
    by_group = summary[summary["epsilon"] == epsilon].groupby("group")["mean"].mean()
    finding = (
        f"By {column}, at ε = {epsilon:g}, mean {measure} runs from {by_group.min():.3f} ({by_group.idxmin()}) to"
        f" {by_group.max():.3f} ({by_group.idxmax()})"
    )
    if measure == "accuracy":
        chart = curves(
            summary, "Accuracy", colour="group", panel="method", levels=twin_rows(summary).drop(columns=["low", "high"])
        )
        note = "Dashed levels: the same group without privacy."
    else:
        shown = ceilings.groupby(["method", "epsilon"])["advantage"].max().reset_index(name="mean")
        chart = curves(summary, ADVANTAGE, colour="group", panel="method", ceilings=shown)
        note = (
            "The attack is a threshold on the loss, chosen for each group. Dotted: the most that the guarantee allows."
        )
    return finish(
        chart, finding, f"{measure.capitalize()} against ε for each group. {finding}.", f"{bands(summary)} {note}"
    )

"""The standard charts of a study. Each title is worked out from the results, so stays true of any study."""

import math
from typing import Any

import pandas as pd

from dpnotes.core.attacks.ceiling import with_ceilings
from dpnotes.core.attacks.registry import column_of
from dpnotes.core.tasks import METRICS, REGRESSION
from dpnotes.studies.comparisons import attacks_run, guess_scores, non_private_scores, strongest_attack
from dpnotes.studies.intervals import private_rows, summarise
from dpnotes.studies.record import Record
from dpnotes.studies.report.charts import curves, finish

ADVANTAGE = "Advantage (0 is guessing)"
CEILING = "the most that ε and δ alone allow an attacker who knows every other row"


def bands(summary: pd.DataFrame) -> str:
    """A caption for the intervals that `summary` really has."""
    if summary["low"].isna().all():
        return "Each point is one repeat, so has no interval."
    if summary["low"].isna().any():
        return "Bands are 95% intervals over repeats. A line with none is one repeat."
    return "Bands are 95% intervals over repeats."


def nearest_epsilon(table: pd.DataFrame) -> float:
    """The budget in the table that is nearest to 1, by ratio."""
    return float(min(private_rows(table)["epsilon"].unique(), key=lambda each: max(each, 1 / each)))


def curve_keys(colour: str, panel: str | None) -> list[str]:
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
    epsilon, name = nearest_epsilon(table), metric.heading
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
    table: pd.DataFrame, *, colour: str = "method", panel: str | None = None, title: str = "", **options: Any
) -> Any:
    """The paper's accuracy loss against ε, with what a majority guess would lose. `options` go to `curves`."""
    keys = curve_keys(colour, panel)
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
    chart = curves(summary, "Accuracy loss (ACL)", colour=colour, panel=panel, levels=levels, **options)
    return finish(
        chart,
        title,
        f"Accuracy loss against ε on a log scale. {title}.",
        f"{bands(summary)} Dashed levels: the loss of a majority guess.",
    )


def attack_chart(
    table: pd.DataFrame, attack: str, *, colour: str = "method", panel: str | None = None, **options: Any
) -> Any:
    """An attack's advantage against ε, under the most that each guarantee allows, from `with_ceilings`."""
    keys = curve_keys(colour, panel)
    summary = summarise(table, column_of(attack), [*keys, "epsilon"])
    top = furthest_from_zero(private_rows(summary))
    where = ", ".join(f"{top[key]} classes" if key == "classes" else str(top[key]) for key in keys)
    finding = (
        f"The advantage of {attack} that is furthest from zero is {top['mean']:z.3f} ({where}, ε = {top['epsilon']:g})"
    )
    # Where lines differ only in their classes, they share one ceiling.
    apart = [key for key in keys if key != colour or colour in ("method", "stage")]
    allowed = private_rows(table).groupby([*apart, "epsilon"])["ceiling"].max().reset_index(name="mean")
    chart = curves(summary, ADVANTAGE, colour=colour, panel=panel, ceilings=allowed, **options)
    note = f"{bands(summary)} {ceiling_note(table)}"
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

    note = f"Dotted, until it leaves the chart: {CEILING} (at ε = {epsilon:g}, {span('ceiling')}"
    if "noise_ceiling" in table and span("noise_ceiling") != span("ceiling"):
        note += f"; or, allowing for each method's kind of noise, {span('noise_ceiling')}"
    if table["ceiling_is_claimed"].any():
        return f"{note}). Where a method has no verified guarantee, it is drawn for the stated ε."
    return f"{note})."

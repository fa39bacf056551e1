"""Axes, layers and whole charts that the chapters have in common. Some are those of a study's own report."""

import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from dpbook.tooltips import NUMBER, OTHER_TITLES
from dpbook.trials import non_private_rows
from dpnotes.core.tasks import METRICS
from dpnotes.studies.intervals import private_rows, summarise
from dpnotes.studies.report import charts, study_charts
from dpnotes.studies.report.charts import EPSILON_TITLE, GREY, SHAPES, curves, finish, in_panels, log_axis, rounded
from dpnotes.studies.report.study_charts import (
    ADVANTAGE,
    CEILING,
    bands,
    ceiling_note,
    curve_keys,
    nearest_epsilon,
    utility_chart,
)

__all__ = [
    "ADVANTAGE", "GREY", "TRIANGLES", "attack_chart", "band", "bands", "ceiling_note", "colour_of", "finish",
    "group_chart", "in_panels", "level", "log_x", "log_y", "loss_chart", "roc_chart", "row_labels", "series",
    "utility_chart",
]  # fmt: skip

TRIANGLES = " Triangles mark inflection points, half way along a curve's rise or fall."
_STAGE_COLOURS = {"S1": "#E69F00", "S2": "#0072B2", "S3": "#009E73"}
_SERIES_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#888888")
# From cool to warm as classes are added. A scale from light to dark would fade at one end, in either theme.
_CLASS_COLOURS = {
    2: "#56B4E9", 5: "#0072B2", 10: "#009E73", 20: "#999933", 50: "#E69F00", 100: "#D55E00", 200: "#CC79A7",
}  # fmt: skip


def colour_of(name: str) -> str:
    """A method's colour, or a stage's."""
    return _STAGE_COLOURS.get(name) or charts.colour_of(name)


def series(
    data: pd.DataFrame, field: str, colours: Sequence[str] = (), shapes: Sequence[str] = SHAPES, columns: int = 0
) -> dict[str, Any]:
    """Colour and shape encodings that tell a field's values apart, with one legend.

    Methods, stages and numbers of classes keep their own colours. Other values take `colours`, in order of appearance.
    """
    values = data[field].dropna().drop_duplicates()
    if field in ("method", "stage"):
        colours = colours or [colour_of(name) for name in values]
    elif field == "classes":
        values, columns = values.sort_values(), columns or 7
        colours = [_CLASS_COLOURS.get(count) or colour_of(str(count)) for count in values]
    encodings = charts.series(values.to_frame(), field, list(colours or _SERIES_COLOURS), columns)
    encodings["shape"]["scale"]["range"] = list(shapes)
    for channel in encodings.values():
        channel["legend"]["title"] = "Classes" if field == "classes" else None
    return encodings


def log_x(data: pd.DataFrame, field: str = "epsilon", title: str = EPSILON_TITLE) -> alt.X:
    return log_axis(alt.X, field, title, data[field])


def log_y(data: pd.DataFrame, field: str, title: str) -> alt.Y:
    return log_axis(alt.Y, field, title, data[field])


def band(line: alt.Chart) -> alt.Chart:
    """A shaded band from the columns `low` to `high`, to lay under a line chart."""
    low = line.encoding.y.copy()  # with the line's own scale and title
    low.shorthand = "low:Q"
    return (
        alt.Chart(line.data, transform=line.transform)
        .mark_area(opacity=0.15, clip=True)
        .encode(x=line.encoding.x, y=low, y2="high:Q", color=line.encoding.color)
    )


def level(line: alt.Chart, value: float, label: str = "") -> Any:
    """A dashed reference line across a line chart."""
    once = alt.Chart(line.data).transform_aggregate(rows="count()").encode(y=alt.datum(value))
    text = once.mark_text(text=label, color=GREY, align="left", x=12, dy=9)
    return once.mark_rule(color=GREY, strokeDash=[4, 4]) + text


def row_labels(field: str, title: str, *, grid: bool = False) -> alt.Y:
    """A row for each value, in the data's order. Its name stands above it, where a phone has room for a long one."""
    above = {"labelAlign": "left", "labelBaseline": "bottom", "labelOffset": -7, "labelPadding": 0, "labelLimit": 0}
    axis = alt.Axis(title=None, ticks=False, domain=False, grid=grid, labelFontSize=12, **above)  # type: ignore[arg-type]
    return alt.Y(f"{field}:N", title=title, sort=None, axis=axis)


def loss_chart(table: pd.DataFrame, *, inflections: pd.DataFrame | None = None, **options: Any) -> Any:
    """A study's own chart of accuracy loss, with its `options`, and with `inflections` marked."""
    return _with_inflections(study_charts.loss_chart(table, encodings=series, **options), inflections)


def attack_chart(table: pd.DataFrame, attack: str, *, inflections: pd.DataFrame | None = None, **options: Any) -> Any:
    """A study's own chart of an attack's advantage, with its `options`, and with `inflections` marked."""
    return _with_inflections(study_charts.attack_chart(table, attack, encodings=series, **options), inflections)


def _with_inflections(chart: Any, points: pd.DataFrame | None) -> Any:
    """Add a triangle at each point's `epsilon`, on the x axis of a finished chart from `curves`.

    Its layers share one table, so that it can be split into panels. The points become rows of a new `kind` in that.
    """
    if points is None:
        return chart
    layered, data = chart, chart.data
    if isinstance(chart, alt.FacetChart):
        layered, panel = chart.spec, chart.facet.shorthand.removesuffix(":N")
        points = points[points[panel].isin(data[panel])]
    # A curve's `low` and `high` are heights, and a point's are values of ε.
    ends = {"low": "epsilon_low", "high": "epsilon_high"}
    rows = rounded(points.assign(kind="inflection").filter(data.columns).rename(columns=ends))
    chart.data = pd.concat([data, rows], ignore_index=True)
    *below, lines, dots = layered.layer
    names = [each for each in dots.encoding.tooltip if each.shorthand.endswith(":N")]
    figures = {"epsilon": "Inflection point (ε)"} | {end: OTHER_TITLES[end] for end in ends.values() if end in rows}
    tooltip = [*names, *(alt.Tooltip(f"{field}:Q", title=title, format=NUMBER) for field, title in figures.items())]
    triangles = (
        alt.Chart()
        .transform_filter("datum.kind == 'inflection' && isValid(datum.epsilon)")
        .mark_point(shape="triangle-up", filled=True, y="height", size=70, opacity=0.9)
        .encode(x=lines.encoding.x, color=lines.encoding.color, tooltip=tooltip)
    )
    layered.layer = [*below, triangles, lines, dots]
    chart.title.subtitle = textwrap.wrap(" ".join(chart.title.subtitle) + TRIANGLES, 100)
    return chart


def roc_chart(roc: pd.DataFrame, ceiling: pd.DataFrame, *, panel: str | None = None) -> Any:
    """Log-log ROC curves, one an attack, between chance and `ceiling`, which has `fpr`, `mean` and the panel."""
    summary = summarise(roc, "tpr", [*curve_keys("attack", panel), "fpr"])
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
        f"By {column}, at ε = {epsilon:g} and averaged over the methods, {measure} runs from {by_group.min():z.3f}"
        f" ({by_group.idxmin()}) to {by_group.max():z.3f} ({by_group.idxmax()})"
    )
    if measure in METRICS:
        chart = curves(
            summary,
            METRICS[measure].heading,
            colour="group",
            panel="method",
            levels=non_private_rows(summary).drop(columns=["low", "high"]),
            encodings=series,
        )
        note = "Dashed levels: the same group without privacy."
    else:
        shown = private_rows(groups).groupby(["method", "epsilon"])["ceiling"].max().reset_index(name="mean")
        chart = curves(summary, ADVANTAGE, colour="group", panel="method", ceilings=shown, encodings=series)
        note = f"The attack is a threshold on the loss, chosen for each group. Dotted: {CEILING}."
    return finish(
        chart, finding, f"{measure.capitalize()} against ε for each group. {finding}.", f"{bands(summary)} {note}"
    )

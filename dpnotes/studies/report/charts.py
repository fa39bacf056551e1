"""Altair charts of a measure against ε, and the look that all charts share."""

import math
import textwrap
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from dpnotes.core.methods.registry import METHODS
from dpnotes.studies.intervals import private_rows

_SPARE_COLOURS = ("#777777", "#EE6677", "#66AA00", "#BBAA33")

SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left")
_DASHED = [name for name, method in METHODS.items() if method.group == "paper"]
GREY = "#808080"
WIDTH, HEIGHT = 600, 280
EPSILON_TITLE = "ε (smaller is more private)"


def colour_of(name: str) -> str:
    """A method's own colour, or else a spare one that follows from its name."""
    own = name in METHODS and METHODS[name].colour
    return own or _SPARE_COLOURS[zlib.crc32(name.encode()) % len(_SPARE_COLOURS)]


def finish(chart: Any, title: str, description: str, subtitle: str = "") -> Any:
    """Add the title, which states the finding, and the alternative text."""
    heading = alt.Title(textwrap.wrap(title, 78), subtitle=textwrap.wrap(subtitle, 100), anchor="start")
    return chart.properties(title=heading, description=description)


def log_axis(channel: Any, field: str, title: str, values: pd.Series) -> Any:
    """A logarithmic axis with a tick at each power of ten, or at the values if they are few and round."""
    low, high = values.min(), values.max()
    ticks = sorted(set(values.dropna()))
    if len(ticks) > 7 or any(each != float(f"{each:.2g}") for each in ticks):
        ticks = [10.0**power for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)]
        if sum(low <= tick <= high for tick in ticks) < 2:  # too few to read a scale from, so take in those around
            low, high = ticks[0], ticks[-1]
    axis = alt.Axis(values=ticks, format="~g", labelOverlap=True)
    return channel(
        f"{field}:Q", title=title, axis=axis, scale=alt.Scale(type="log", nice=False, padding=8, domain=[low, high])
    )


def series(data: pd.DataFrame, field: str, colours: Sequence[str] = (), columns: int = 0) -> dict[str, Any]:
    """Colour and shape encodings that tell a field's values apart, with one legend.

    The values take `colours` in order of appearance. Without those, they are methods, and each keeps its own.
    """
    names = data[field].dropna().unique().tolist()
    columns = columns or (4 if max(map(len, map(str, names)), default=0) < 20 else 2)
    legend = alt.Legend(orient="bottom", columns=columns, title=None, symbolOpacity=1, labelLimit=280)
    colours = colours or list(map(colour_of, names))
    return {
        "color": alt.Color(f"{field}:N", legend=legend).scale(domain=names, range=colours),
        "shape": alt.Shape(f"{field}:N", legend=legend).scale(domain=names, range=SHAPES),
    }


def rounded(data: pd.DataFrame) -> pd.DataFrame:
    """Four digits are all that a chart can show, and they keep a page small."""
    floats = data.select_dtypes("float").columns
    return data.assign(**{name: data[name].map(lambda value: float(f"{value:.4g}")) for name in floats})


def curves(
    summary: pd.DataFrame,
    y_title: str,
    *,
    colour: str = "method",
    panel: str | None = None,
    levels: pd.DataFrame | None = None,
    ceilings: pd.DataFrame | None = None,
    y_range: list[float] | None = None,
    legend_columns: int = 0,
    encodings: Callable[..., Any] = series,
) -> Any:
    """Lines with 95% bands, from `summarise`, against ε on a logarithmic axis.

    Args:
        panel: A column that splits the chart into panels, which wrap to fit the page.
        levels: Horizontal reference lines: a `mean`, and a `label` or the `colour` column. By default, 0.
        ceilings: Dotted lines, with the summary's columns, and grey without `colour`. They may leave the chart.
        encodings: In place of `series`, where the `colour` column holds something other than methods.
    """
    summary = private_rows(summary)
    if levels is None:
        levels = pd.DataFrame({"mean": [0.0], "label": [""]})
    parts = {"curve": summary, "level": levels, "ceiling": ceilings}
    data = pd.concat(
        _in_each_panel(part, summary, panel).assign(kind=kind) for kind, part in parts.items() if part is not None
    )
    kept = ["kind", panel, colour, "epsilon", "mean", "low", "high", "repeats", "label"]
    data = data.reindex(columns=[name for name in dict.fromkeys(kept) if name]).reset_index(drop=True)

    scaled = data[data["kind"].isin(["curve", "level"])]
    least_top = -math.inf
    if ceilings is not None:  # leave room for them, or noise would fill an attack's chart
        least_top = max(0.1, ceilings[ceilings["epsilon"] == ceilings["epsilon"].min()]["mean"].median())
    y_range = y_range or _range_of(scaled, least_top)
    along = log_axis(alt.X, "epsilon", EPSILON_TITLE, summary["epsilon"])
    up = alt.Y("mean:Q", title=y_title, scale=alt.Scale(domain=y_range, nice=False, zero=False))
    told_apart = encodings(summary, colour, columns=legend_columns)
    tint = told_apart["color"]

    def layer(kind: str, condition: str = "true") -> Any:
        return alt.Chart().transform_filter(f"datum.kind == '{kind}' && {condition}")

    line = layer("curve").encode(x=along, y=up, color=tint)
    dashes = alt.condition(alt.FieldOneOfPredicate(field="method", oneOf=_DASHED), alt.value([6, 3]), alt.value([1, 0]))
    ceiling = layer("ceiling").encode(
        y=up, color=tint if ceilings is not None and colour in ceilings else alt.value(GREY)
    )
    dotted: dict[str, Any] = {"strokeDash": [1, 3], "clip": True}
    is_low = "indexof('' + datum.label, 'guess') >= 0"
    layers = [
        layer("curve", "isValid(datum.low)")
        .mark_area(opacity=0.15, clip=True)
        .encode(x=along, y=alt.Y("low:Q", title=y_title), y2="high:Q", color=tint),
        layer("level", "isValid(datum.label)").mark_rule(color=GREY, strokeDash=[4, 4]).encode(y=up),
        # Curves rise to the right, which leaves the bottom right and the top left free for labels.
        layer("level", is_low)
        .mark_text(align="right", x="width", dx=-3, dy=9, color=GREY)
        .encode(y=up, text="label:N"),
        layer("level", f"isValid(datum.label) && !({is_low})")
        .mark_text(align="left", x=3, dy=-7, color=GREY)
        .encode(y=up, text="label:N"),
        layer("level", "!isValid(datum.label)").mark_rule(strokeDash=[4, 4], opacity=0.7).encode(y=up, color=tint),
        ceiling.mark_line(**dotted).encode(x=along)
        if summary["epsilon"].nunique() > 1
        else ceiling.mark_rule(**dotted),
        line.mark_line(clip=True).encode(strokeDash=dashes),
        line.mark_point(filled=True, opacity=1, size=36, clip=True).encode(
            shape=told_apart["shape"], tooltip=_tooltip(panel, colour, y_title)
        ),
    ]
    return in_panels(alt.layer(*layers, data=rounded(data)), panel, summary[panel].unique().tolist() if panel else [])


def _tooltip(panel: str | None, colour: str, y_title: str) -> list[alt.Tooltip]:
    """What a point on a curve says of itself, in a live chart."""
    figures = {
        "epsilon": EPSILON_TITLE,
        "mean": y_title,
        "low": f"{y_title}, lower end",
        "high": f"{y_title}, upper end",
        "repeats": "Repeats",
    }
    names = [alt.Tooltip(f"{field}:N", title=field.capitalize()) for field in (panel, colour) if field]
    return names + [alt.Tooltip(f"{field}:Q", title=title, format=",.4~r") for field, title in figures.items()]


def in_panels(chart: Any, panel: str | None, order: Sequence[Any], height: int = 170) -> Any:
    if panel is None:
        return chart.properties(width=WIDTH, height=HEIGHT)
    label = "datum.value + ' classes'" if panel == "classes" else "datum.value"
    header = alt.Header(labelFontSize=12, labelFontWeight="bold", labelExpr=label)
    facet = alt.Facet(f"{panel}:N", title=None, sort=list(order), header=header)
    return chart.properties(width=WIDTH // 2 - 25, height=height).facet(facet, columns=2).resolve_axis(x="independent")


def _in_each_panel(part: pd.DataFrame, summary: pd.DataFrame, panel: str | None) -> pd.DataFrame:
    if panel is None:
        return part
    return part.merge(summary[[panel]].drop_duplicates(), how="inner" if panel in part else "cross")


def _range_of(data: pd.DataFrame, least_top: float) -> list[float]:
    """Room for every mean, and for intervals unless a few repeats make them dwarf the curves."""
    low, high = data["mean"].min(), max(data["mean"].max(), least_top)
    span = (high - low) or 0.1
    bands = data[["mean", "low", "high"]]
    return [
        max(bands.min().min(), low - 0.25 * span) - 0.04 * span,
        min(max(bands.max().max(), high), high + 0.25 * span) + 0.08 * span,
    ]

"""Showing Altair charts with no network, in JupyterLab and in pages.

In a live chart, a click in the legend picks out a series, and each point names its values. That is added to the
finished Vega-Lite specification, so a chart written in plain Altair gets it too.
"""

from collections.abc import Iterator
from typing import Any

import altair as alt

from dpnotes.studies.report.drawing import DrawingError, draw

# JupyterLab 4 renders this type itself; it does not know Altair 6's own type.
VEGALITE_MIME = "application/vnd.vegalite.v5+json"
VEGALITE_VERSION = ".".join(alt.VEGALITE_VERSION.split(".")[:2])

PICKED = "picked"
BAND_ENDS = {"low": "lower end", "high": "upper end"}
OTHER_TITLES = {
    "epsilon": "ε",
    "kind": "Part of the chart",
    "inflection": "Inflection point (ε)",
    "guess": "Always guessing the commonest class",
    "ceiling": "The most that ε and δ allow",
    "noise_ceiling": "The most that the particular noise allows",
}


def to_svg(spec: dict[str, Any]) -> str:
    return draw(spec, VEGALITE_VERSION)


def spec_of(chart: Any) -> dict[str, Any]:
    with alt.data_transformers.disable_max_rows():
        return chart.to_dict()


def mime_bundle(spec: dict[str, Any], **_: object) -> dict[str, Any]:
    """The live chart, and a still picture for viewers that cannot show it."""
    try:
        still = {"image/svg+xml": to_svg(spec)}
    except DrawingError as error:
        still = {"text/plain": f"Open this chart in JupyterLab. It has no still picture, because {error}."}
    return {VEGALITE_MIME: interactive(spec), **still}


Spec = dict[str, Any]


def interactive(spec: Spec) -> Spec:
    """Add legend picking and tooltips to `spec`, in place. A mark that has a tooltip keeps it."""
    layers, titles = list(_layers(spec)), column_titles(spec)
    for layer in layers:
        has_points = layer["mark"]["type"] in ("point", "circle", "bar") or layer["mark"].get("point")
        if has_points and "tooltip" not in layer["encoding"]:
            layer["encoding"]["tooltip"] = _tooltip(layer["encoding"], spec.get("facet", {}), titles)
    _pick_by_legend(layers)
    return spec


def column_titles(spec: Spec) -> dict[str, str]:
    """A reader's name for each column of the chart's data: its axis's title, or else its own name as words."""
    columns = [column for rows in spec.get("datasets", {}).values() for row in rows[:1] for column in row]
    titles = {column: OTHER_TITLES.get(column, column.replace("_", " ").capitalize()) for column in columns}
    on_axes = [layer["encoding"][axis] for layer in _layers(spec) for axis in "xy" if axis in layer["encoding"]]
    named = {each["field"]: each["title"] for each in on_axes if "field" in each and each.get("title")}
    measured = [each["field"] for each in on_axes if each.get("type") == "quantitative" and each.get("field") in named]
    measure = "mean" if "mean" in named else next((field for field in measured[::-1] if field not in BAND_ENDS), None)
    if measure:
        named |= {end: f"{named[measure]}, {words}" for end, words in BAND_ENDS.items()}
    return titles | {column: title for column, title in named.items() if column in titles}


def _layers(spec: Spec) -> Iterator[Spec]:
    if "mark" in spec and "encoding" in spec:
        yield spec
    for part in [*spec.get("layer", []), *([spec["spec"]] if "spec" in spec else [])]:
        yield from _layers(part)


def _tooltip(encoding: Spec, facet: Spec, titles: dict[str, str]) -> list[Spec]:
    """Each field that places or colours the point, then its interval, if it stands for a measure."""
    channels = [facet, *(encoding.get(name, {}) for name in ("detail", "color", "shape", "x", "y"))]
    kinds = {channel["field"]: channel["type"] for channel in channels if channel.get("field") in titles}
    if "field" in encoding.get("x", {}) and "field" in encoding.get("y", {}):
        kinds |= {column: "quantitative" for column in (*BAND_ENDS, "repeats") if column in titles}
    return [
        {"field": field, "type": kind, "title": titles[field]} | ({"format": ",.4~r"} if kind == "quantitative" else {})
        for field, kind in kinds.items()
    ]


def _legend_field(layer: Spec) -> str | None:
    for name in ("color", "shape"):
        channel = layer["encoding"].get(name, {})
        if "field" in channel and channel.get("legend", {}) is not None and channel.get("scale", {}) is not None:
            return channel["field"]
    return None


def _pick_by_legend(layers: list[Spec]) -> None:
    in_legend = [layer for layer in layers if _legend_field(layer) and "opacity" not in layer["encoding"]]
    for layer in in_legend:
        usual = layer["mark"].get("opacity", 1)
        layer["encoding"]["opacity"] = {"condition": {"param": PICKED, "value": usual}, "value": usual / 10}
    if in_legend:
        select = {"type": "point", "fields": [_legend_field(in_legend[-1])]}
        in_legend[-1].setdefault("params", []).append({"name": PICKED, "select": select, "bind": "legend"})

"""Showing Altair charts with no network, in JupyterLab and in pages.

In a live chart, a click in the legend picks out a series. That is added to the finished Vega-Lite specification, so a
chart written in plain Altair gets it too.
"""

from collections.abc import Iterator
from typing import Any

import altair as alt

from dpnotes.studies.report.drawing import DrawingError, draw

# JupyterLab 4 renders this type itself; it does not know Altair 6's own type.
VEGALITE_MIME = "application/vnd.vegalite.v5+json"
VEGALITE_VERSION = ".".join(alt.VEGALITE_VERSION.split(".")[:2])

PICKED = "picked"

Spec = dict[str, Any]


def to_svg(spec: Spec) -> str:
    return draw(spec, VEGALITE_VERSION)


def spec_of(chart: Any) -> Spec:
    with alt.data_transformers.disable_max_rows():
        return chart.to_dict()


def mime_bundle(spec: Spec) -> dict[str, Any]:
    """The live chart, and a still picture for viewers that cannot show it."""
    try:
        still = {"image/svg+xml": to_svg(spec)}
    except DrawingError as error:
        still = {"text/plain": f"Open this chart in JupyterLab. It has no still picture, because {error}."}
    _pick_by_legend(spec)
    return {VEGALITE_MIME: spec, **still}


def layers_of(spec: Spec) -> Iterator[Spec]:
    if "mark" in spec and "encoding" in spec:
        yield spec
    for part in [*spec.get("layer", []), *([spec["spec"]] if "spec" in spec else [])]:
        yield from layers_of(part)


def _legend_field(layer: Spec) -> str | None:
    for name in ("color", "shape"):
        channel = layer["encoding"].get(name, {})
        if "field" in channel and channel.get("legend", {}) is not None and channel.get("scale", {}) is not None:
            return channel["field"]
    return None


def _pick_by_legend(spec: Spec) -> None:
    in_legend = [layer for layer in layers_of(spec) if _legend_field(layer) and "opacity" not in layer["encoding"]]
    for layer in in_legend:
        usual = layer["mark"].get("opacity", 1)
        layer["encoding"]["opacity"] = {"condition": {"param": PICKED, "value": usual}, "value": usual / 10}
    if in_legend:
        select = {"type": "point", "fields": [_legend_field(in_legend[-1])]}
        in_legend[-1].setdefault("params", []).append({"name": PICKED, "select": select, "bind": "legend"})

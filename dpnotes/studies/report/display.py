"""Showing Altair charts with no network, in JupyterLab and in pages."""

from typing import Any

import altair as alt

from dpnotes.studies.report.drawing import DrawingError, draw
from dpnotes.studies.report.interaction import interactive

# JupyterLab 4 renders this type itself; it does not know Altair 6's own type.
VEGALITE_MIME = "application/vnd.vegalite.v5+json"
VEGALITE_VERSION = ".".join(alt.VEGALITE_VERSION.split(".")[:2])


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

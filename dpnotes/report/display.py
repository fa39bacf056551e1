"""Showing Altair charts with no network, in JupyterLab and in pages."""

from typing import Any

import altair as alt
import vl_convert

# JupyterLab 4 renders this type itself; it does not know Altair 6's own type.
VEGALITE_MIME = "application/vnd.vegalite.v5+json"
VEGALITE_VERSION = ".".join(alt.VEGALITE_VERSION.split(".")[:2])


def to_svg(spec: dict[str, Any]) -> str:
    return vl_convert.vegalite_to_svg(spec, vl_version=VEGALITE_VERSION, allowed_base_urls=[])


def spec_of(chart: Any) -> dict[str, Any]:
    with alt.data_transformers.disable_max_rows():
        return chart.to_dict()


def mime_bundle(spec: dict[str, Any], **_: object) -> dict[str, Any]:
    return {VEGALITE_MIME: spec, "image/svg+xml": to_svg(spec)}


def enable() -> None:
    alt.renderers.register("dpnotes", mime_bundle)
    alt.renderers.enable("dpnotes")
    alt.data_transformers.disable_max_rows()

"""What the stand-alone pages share. A page extends `layout.html`, and may import the macros of `parts.html`."""

import base64
from typing import Any

import jinja2

from dpnotes.studies.report.display import spec_of, to_svg
from dpnotes.studies.report.drawing import DrawingError

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dpnotes.studies.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
# With its axis, a chart of this size fits a phone unshrunk. A wider screen enlarges it.
PHONE_SIZE = {"width": 280, "height": 200}


def picture(chart: Any) -> dict[str, str]:
    """A chart from `charts.finish`, for the macro `pictures`. Its titles become text, which wraps to any screen.

    As an image, an SVG can run nothing, whatever a column is called.
    """
    spec = spec_of(chart)
    title = spec.pop("title")
    words = {
        "finding": " ".join(title["text"]),
        "note": " ".join(title["subtitle"]),
        "description": spec["description"],
    }
    try:
        return words | {"svg": base64.b64encode(to_svg(spec).encode()).decode()}
    except DrawingError as error:
        return words | {"problem": str(error)}

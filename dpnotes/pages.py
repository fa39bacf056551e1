"""The one kit for stand-alone pages: a study's report, and a model's card. Each extends `layout.html`.

Users' text is escaped, and the layout's security policy lets a page run no script and fetch nothing.
"""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dpnotes", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render_page(template: str, **values: Any) -> str:
    """`template` is a path within the package."""
    return _TEMPLATES.get_template(template).render(values)

"""Sphinx glue: build from the repository's root, and draw charts offline."""

import base64
import hashlib
import html
import json
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import vl_convert
from docutils import nodes

from dpnotes.data.csv_text import csv_text
from dpnotes.report.display import VEGALITE_MIME, VEGALITE_VERSION, to_svg
from dpnotes.report.notebook import RESULTS

_PACKAGE = Path(__file__).parents[1]


class VegaLiteRenderer:
    """MyST-NB plugin: a chart becomes a figure with its spec, a static fallback and a link to its data."""

    mime_priority_overrides: ClassVar = [("html", VEGALITE_MIME, 1)]

    @staticmethod
    def handle_mime(renderer: Any, data: Any, inline: bool) -> list[nodes.raw] | None:
        if data.mime_type != VEGALITE_MIME:
            return None
        spec = json.loads(json.dumps(data.content))
        caption = _caption(spec.pop("title", {}))
        payload = json.dumps(spec, separators=(",", ":")).replace("<", "\\u003c")
        svg = base64.b64encode(to_svg(spec).encode()).decode()
        markup = (
            f'<figure class="dp-chart">{caption}<script type="application/json">{payload}</script>'
            f'<div class="dp-view"><img alt="{html.escape(spec.get("description", "Chart"))}" '
            f'src="data:image/svg+xml;base64,{svg}"></div>{_data_link(spec, renderer.renderer.sphinx_env)}</figure>'
        )
        return [nodes.raw(text=markup, format="html")]


def _caption(title: Any) -> str:
    """A title as HTML wraps on a phone, which one drawn by Vega does not."""

    def text(lines: str | list[str]) -> str:
        return html.escape(lines if isinstance(lines, str) else " ".join(lines))

    title = title if isinstance(title, dict) else {"text": title}
    return f"<figcaption><strong>{text(title.get('text', ''))}</strong>{text(title.get('subtitle', ''))}</figcaption>"


def _data_link(spec: dict[str, Any], env: Any) -> str:
    rows: list[Any] = max(spec.get("datasets", {}).values(), key=len, default=[])
    content = csv_text(pd.DataFrame(rows).dropna(axis=1, how="all")).encode()
    name = f"_static/data/{hashlib.sha256(content).hexdigest()[:12]}.csv"
    path = Path(env.app.outdir, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return f'<a class="dp-data" download href="{"../" * env.docname.count("/")}{name}">Data (CSV)</a>'


def _build_from_root(app: Any, config: Any) -> None:
    root = app.srcdir if (app.srcdir / "_config.yml").exists() else app.srcdir.parent
    app.srcdir = root
    config.external_toc_path = (root / "_toc.yml").as_posix()


def _rerun_when_code_or_results_change(app: Any, env: Any, *_: Any) -> list[str]:
    """File times cannot show a change of results folder, so compare contents."""
    digest = hashlib.sha256()
    for path in sorted([*_PACKAGE.rglob("*.py"), *RESULTS.rglob("*.json*"), *RESULTS.glob("*.csv")]):
        digest.update(path.read_bytes())
    is_stale = getattr(env, "dpnotes_inputs", None) != digest.hexdigest()
    env.dpnotes_inputs = digest.hexdigest()
    return list(env.found_docs) if is_stale else []


def _write_vega(app: Any) -> None:
    if app.builder.format == "html":
        target = Path(app.outdir, "_static", "vega-bundle.js")
        target.parent.mkdir(parents=True, exist_ok=True)
        bundle = vl_convert.javascript_bundle(vl_version=VEGALITE_VERSION)  # type: ignore[call-arg]
        # Unwrapped, the bundle's top-level `_` collides with Sphinx's doctools.js.
        target.write_text(f"(() => {{\n{bundle}\n}})();", encoding="utf-8")


def _load_vega_where_needed(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    if 'class="dp-chart"' in context.get("body", ""):
        app.add_js_file("vega-bundle.js", loading_method="defer")


def setup(app: Any) -> dict[str, bool]:
    app.keep_going = True  # as -W --keep-going: any warning makes the exit status 1
    app.connect("config-inited", _build_from_root, priority=100)
    app.connect("env-get-outdated", _rerun_when_code_or_results_change)
    app.connect("builder-inited", _write_vega)
    app.connect("html-page-context", _load_vega_where_needed)
    return {"parallel_read_safe": True}

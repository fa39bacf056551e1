"""Sphinx glue: build from the repository's root, and draw charts offline."""

import base64
import hashlib
import html
import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import vl_convert
from docutils import nodes

import dpnotes
from dpbook.notebook import RESULTS
from dpbook.tooltips import column_titles
from dpnotes.studies.report.display import VEGALITE_MIME, VEGALITE_VERSION, to_svg
from dpnotes.tables.csv_text import csv_text

_PACKAGES = (Path(dpnotes.__file__).parent, Path(__file__).parent)
_WORDS_IN_A_FILE_NAME = 12
# With the chapters, all that installing and building need. Files are named by kind, so that no stray table goes along.
_SOURCE = (
    "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "CITATION.cff", "Makefile", "pyproject.toml",
    "requirements.txt", "environment.yml", "_config.yml", "_toc.yml",
    "dpnotes/**/*.py", "dpnotes/**/*.html", "dpnotes/py.typed", "dpnotes/datasets/adult.*",
    "dpnotes/studies/shapes.csv", "book/pyproject.toml", "book/_toc.yml", "book/dpbook/*.py", "book/_static/*",
    "book/results/*.*", "book/results/*/study.json", "book/results/*/trials.jsonl",
)  # fmt: skip


class VegaLiteRenderer:
    """MyST-NB plugin: a chart becomes a figure with its spec, a static fallback and a link to its data."""

    mime_priority_overrides: ClassVar = [("html", VEGALITE_MIME, 1)]

    @staticmethod
    def handle_mime(renderer: Any, data: Any, inline: bool) -> list[nodes.raw] | None:
        if data.mime_type != VEGALITE_MIME:
            return None
        spec = json.loads(json.dumps(data.content))
        title, subtitle = _headings(spec.pop("title", {}))
        payload = json.dumps(spec, separators=(",", ":")).replace("<", "\\u003c")
        svg = base64.b64encode(to_svg(spec).encode()).decode()
        link = _data_link(spec, title, renderer.renderer.sphinx_env)
        # A title as HTML wraps on a phone, which one drawn by Vega does not.
        markup = (
            f'<figure class="dp-chart"><figcaption><strong>{html.escape(title)}</strong>{html.escape(subtitle)}'
            f'</figcaption><script type="application/json">{payload}</script>'
            f'<div class="dp-view"><img alt="{html.escape(spec.get("description", "Chart"))}" '
            f'src="data:image/svg+xml;base64,{svg}"></div>{link}</figure>'
        )
        return [nodes.raw(text=markup, format="html")]


def _headings(title: Any) -> list[str]:
    """A chart's title and subtitle, each on one line."""
    title = title if isinstance(title, dict) else {"text": title}
    parts = [title.get("text", ""), title.get("subtitle", "")]
    return [lines if isinstance(lines, str) else " ".join(lines) for lines in parts]


def file_name_words(title: str) -> list[str]:
    """A title's first words, with its symbols and minus signs spelt out."""
    spelt = re.sub(r"(?<!\w)[-−](?=\d)", "minus-", title.lower().replace("ε", "epsilon").replace("δ", "delta"))
    return re.findall(r"(?:minus-)?[a-z0-9]+(?:\.[0-9]+)?", spelt)[:_WORDS_IN_A_FILE_NAME]


def _data_link(spec: dict[str, Any], title: str, env: Any) -> str:
    """Write the chart's data, in a file named after its chapter, its place there and its title."""
    rows: list[Any] = max(spec.get("datasets", {}).values(), key=len, default=[])
    table = pd.DataFrame(rows).dropna(axis=1, how="all").rename(columns=column_titles(spec))
    place = [env.docname.rpartition("/")[2], "chart", str(env.new_serialno("chart") + 1)]
    name = f"_static/data/{'-'.join([*place, *file_name_words(title)])}.csv"
    path = Path(env.app.outdir, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_text(table).encode())
    return f'<a class="dp-data" download href="{"../" * env.docname.count("/")}{name}">Data (CSV)</a>'


def _build_from_root(app: Any, config: Any) -> None:
    root = app.srcdir if (app.srcdir / "_config.yml").exists() else app.srcdir.parent
    app.srcdir = root
    config.external_toc_path = (root / "_toc.yml").as_posix()


def _rerun_when_code_or_results_change(app: Any, env: Any, *_: Any) -> list[str]:
    """File times cannot show a change of results folder, so compare contents."""
    digest = hashlib.sha256()
    code = [path for package in _PACKAGES for pattern in ("*.py", "*.csv") for path in package.rglob(pattern)]
    for path in sorted([*code, *RESULTS.rglob("*.json*"), *RESULTS.glob("*.csv")]):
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


def _drop_thebe(app: Any, config: Any) -> None:
    """We do not use Thebe, whose start-up script declares `THEBE_JS_URL` twice: an error on every page."""
    for listener in list(app.events.listeners["env-before-read-docs"]):
        if listener.handler.__name__ == "init_thebe_core":
            app.disconnect(listener.id)


def _offer_executed_notebooks(app: Any, error: Exception | None) -> None:
    """A page's download link leads to its source, which has no outputs. Put the executed notebook there."""
    if error is None and app.builder.format == "html":
        executed = Path(app.env.mystnb_config.output_folder)
        for page in app.env.found_docs:
            if (executed / f"{page}.ipynb").is_file():
                shutil.copyfile(executed / f"{page}.ipynb", Path(app.outdir, "_sources", f"{page}.ipynb"))


def _offer_source(app: Any, error: Exception | None) -> None:
    """The page on installing links to this, so that a reader needs nothing but the built book."""
    if error is None and app.builder.format == "html":
        root = Path(app.srcdir)
        chapters = [f"{page}.*" for page in app.env.found_docs]
        with zipfile.ZipFile(Path(app.outdir, "_static", "dpnotes.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted({path for pattern in (*_SOURCE, *chapters) for path in root.glob(pattern)}):
                archive.write(path, Path("dpnotes", path.relative_to(root)))


def setup(app: Any) -> dict[str, bool]:
    app.keep_going = True  # as -W --keep-going: any warning makes the exit status 1
    app.connect("config-inited", _build_from_root, priority=100)
    app.connect("config-inited", _drop_thebe, priority=1)
    app.connect("build-finished", _offer_executed_notebooks)
    app.connect("build-finished", _offer_source)
    app.connect("env-get-outdated", _rerun_when_code_or_results_change)
    app.connect("builder-inited", _write_vega)
    app.connect("html-page-context", _load_vega_where_needed)
    return {"parallel_read_safe": True}

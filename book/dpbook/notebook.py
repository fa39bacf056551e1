"""What every chapter calls: a start, which sets how tables and charts show, and a way to show sentences."""

import ast
import os
import re
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display

from dpbook.tooltips import with_tooltips
from dpnotes.messages import unknown_name
from dpnotes.studies.report.charts import HEIGHT, WIDTH, rounded
from dpnotes.studies.report.display import mime_bundle

PROFILES = ("published", "quick", "full")


def _published_results() -> Path:
    """`book/results` in the checkout: at or above the current folder, or else beside this package."""
    for root in (Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2]):
        if (root / "book" / "results").is_dir():
            return root / "book" / "results"
    return Path("book", "results")


PUBLISHED = _published_results()
# `make book RESULTS=DIR` sets this, to render a reader's own run.
RESULTS = Path(os.environ.get("DPNOTES_RESULTS") or PUBLISHED)


def begin() -> None:
    """Draw charts offline, fit tables to the page, and check the notebook's parameters."""
    alt.renderers.register("dpnotes", lambda spec, **_: mime_bundle(with_tooltips(spec)))
    alt.renderers.enable("dpnotes")
    alt.data_transformers.register("dpnotes", _rounded_values)
    alt.data_transformers.enable("dpnotes")
    alt.theme.register("dpnotes", enable=True)(_theme)
    if shell := get_ipython():
        shell.display_formatter.formatters["text/html"].for_type(pd.DataFrame, table_html)
        _check_parameters(shell.user_ns["In"], shell.user_ns.get("profile", PROFILES[0]))


def _rounded_values(data: pd.DataFrame) -> Any:
    return alt.to_values(rounded(data))


def _theme() -> alt.theme.ThemeConfig:
    return {"config": {"view": {"continuousWidth": WIDTH, "continuousHeight": HEIGHT}}}


def _check_parameters(cells: list[str], profile: str) -> None:
    """Refuse a misspelt parameter, about which papermill would only warn."""
    for position, cell in enumerate(cells):
        if cell.startswith("# Parameters\n"):
            declared = _assigned(cells[position - 1])
            for name in _assigned(cell):
                if name not in declared:
                    raise unknown_name("parameter", name, declared)
    if profile not in PROFILES:
        raise unknown_name("profile", profile, PROFILES)


def _assigned(cell: str) -> list[str]:
    assignments = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    return [target.id for node in assignments for target in node.targets if isinstance(target, ast.Name)]


def say(*paragraphs: str) -> None:
    """Sentences that hold results. Unlike `{eval}`, these also show in JupyterLab and papermill's output."""
    display(Markdown("\n\n".join(filter(None, paragraphs))))


def table_html(frame: pd.DataFrame) -> str:
    """A DataFrame under one row of headings, to three decimals. An index shows only if it has a name."""
    frame = frame.rename_axis(columns=None).reset_index(drop=not any(frame.index.names))
    budgets = {name: "{:g}".format for name in ("epsilon", "ε") if name in frame and frame[name].dtype == float}
    with pd.option_context("display.max_colwidth", None):
        markup = frame.to_html(
            index=False, na_rep="", border=0, float_format="{:z.3f}".format, formatters=budgets, max_rows=60
        )
    markup = re.sub(r"<td>.*</td>", _unbroken_at_hyphens, markup)
    return f'<div class="dp-table">{markup}</div>'


def _unbroken_at_hyphens(cell: re.Match[str]) -> str:
    """A line must not break inside a name such as s3-nb, or after a minus sign."""
    return re.sub(r"[^\s<>]*-[^\s<>]+", r'<span style="white-space: nowrap">\g<0></span>', cell[0])

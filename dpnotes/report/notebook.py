"""What every chapter calls: a start, and ways to show sentences and tables."""

import ast
import html
import os
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown, display

from dpnotes.messages import unknown_name
from dpnotes.report.display import enable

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
    """Draw charts offline, and refuse a misspelt parameter, about which papermill would only warn."""
    enable()
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    for position, cell in enumerate(cells):
        if cell.startswith("# Parameters\n"):
            declared = _assigned(cells[position - 1])
            for name in _assigned(cell):
                if name not in declared:
                    raise unknown_name("parameter", name, declared)
    if shell and shell.user_ns.get("profile", PROFILES[0]) not in PROFILES:
        raise unknown_name("profile", shell.user_ns["profile"], PROFILES)


def _assigned(cell: str) -> list[str]:
    assignments = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    return [target.id for node in assignments for target in node.targets if isinstance(target, ast.Name)]


def say(*paragraphs: str) -> None:
    """Sentences that hold results. Unlike `{eval}`, these also show in JupyterLab and papermill's output."""
    display(Markdown("\n\n".join(filter(None, paragraphs))))


def table(frame: pd.DataFrame, *, folded_under: str = "", **options: Any) -> None:
    """A table that scrolls within itself on a narrow screen. With `folded_under`, that line opens it."""
    shown = {"index": False, "na_rep": "", "border": 0, "float_format": "{:.3f}".format} | options
    with pd.option_context("display.max_colwidth", None):
        markup = f'<div class="dp-table" tabindex="0">{frame.rename_axis(columns=None).to_html(**shown)}</div>'
    if folded_under:
        markup = f'<details class="dp-fold"><summary>{html.escape(folded_under)}</summary>{markup}</details>'
    display(HTML(markup))

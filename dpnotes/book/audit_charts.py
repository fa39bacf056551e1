"""Audits as a table, as charts and as phrases."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from dpnotes.book.audits import CONTROLS, FURTHER_DESIGNS
from dpnotes.experiment.audit import AuditResult
from dpnotes.methods.table import METHODS
from dpnotes.report.charts import GREY, WIDTH, colour_of, finish, rounded

MARKS = {
    "claimed": ("Claimed ε", "M0,-1.6L0,1.6"),
    "proved": ("Proved: ε is at least this", "circle"),
    "ceiling": ("The most that could be proved", "diamond"),
}
VIOLATED, NOT_CAUGHT, TOO_FEW = "violated", "not caught", "too few fits to tell"


def audit_table(results: Sequence[AuditResult]) -> pd.DataFrame:
    """A row for each audit. `group` is the method's, or "control"."""
    groups = {name: method.group for name, method in METHODS.items()}
    groups |= {control.name: "control" for control in CONTROLS}
    return pd.DataFrame(
        {
            "audit": f"{result.method} ({result.design})" if result.method in FURTHER_DESIGNS else result.method,
            "method": result.method,
            "group": groups.get(result.method, "own"),
            "design": result.design,
            "fits": result.runs,
            "claimed": result.claimed_epsilon,
            "proved": result.shown_bound,
            "ceiling": result.largest_provable_epsilon,
            "verdict": VIOLATED if result.violated else TOO_FEW if result.inconclusive else NOT_CAUGHT,
        }
        for result in results
    )


def with_bounds(audits: pd.DataFrame) -> str:
    """Each audit with its bound, for a sentence."""
    return "; ".join(f"`{row.audit}` (ε ≥ {row.proved:.2f})" for row in audits.itertuples())


def bounds_chart(audits: pd.DataFrame, title: str = "") -> Any:
    """For each audit, on one axis: the claim, what was proved, and the most that could have been."""
    data = rounded(audits).assign(
        colour=[colour_of(name) if name in METHODS else GREY for name in audits["method"]],
        note=[f"{row.proved:.2f}" + (f" {VIOLATED}" * (row.verdict == VIOLATED)) for row in audits.itertuples()],
    )
    base = alt.Chart(data).encode(y=alt.Y("audit:N", sort=list(data["audit"]), title=None).axis(labelLimit=220))
    colour, tips = alt.Color("colour:N", scale=None), ["audit:N", "fits:Q", *(f"{name}:Q" for name in MARKS)]
    labels, shapes = zip(*MARKS.values(), strict=True)
    scale = alt.Scale(domain=list(labels), range=list(shapes))
    legend = alt.Legend(orient="bottom", title=None, labelLimit=220, symbolStrokeColor=GREY, symbolOpacity=1)

    def points(field: str, **style: Any) -> Any:
        marked = base.transform_calculate(mark=repr(MARKS[field][0])).mark_point(opacity=1, **style)
        shape = alt.Shape("mark:N", scale=scale, legend=legend)
        return marked.encode(x=alt.X(f"{field}:Q", title="ε"), shape=shape, tooltip=tips)

    chart = alt.layer(
        base.mark_rule(color=GREY, opacity=0.35).encode(x=alt.X("proved:Q", title="ε"), x2="ceiling:Q"),
        base.mark_bar(height=5).encode(x=alt.X("proved:Q", title="ε"), color=colour),
        points("ceiling", color=GREY, size=60),
        points("proved", filled=True, size=80).encode(color=colour),
        points("claimed", color=GREY, size=130, strokeWidth=2.5),
        base.mark_text(x="width", dx=8, align="left", color=GREY).encode(text="note:N"),
    ).properties(width=WIDTH - 200, height=alt.Step(21))
    caught = audits[audits["verdict"] == VIOLATED]
    return finish(
        chart,
        title or f"{len(caught)} of {len(audits)} audits show a larger leak than was claimed",
        "For each audit, the claimed ε, the proved lower bound and the largest provable bound. "
        f"Violated: {', '.join(caught['audit']) or 'none'}.",
        "A dot is the lower end of a one-sided 95% interval. A dot past its tick refutes the claim.",
    )

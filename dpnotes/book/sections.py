"""Pieces of a page that several chapters share."""

from typing import Any

import pandas as pd
from IPython.display import display

from dpnotes.analysis.inflection import NONE_IN_RANGE, in_words, inflections, two_digits
from dpnotes.analysis.intervals import private_rows, summarise
from dpnotes.attacks.table import column_of
from dpnotes.book.shown import Shown
from dpnotes.report import notebook, study_charts
from dpnotes.report.tables import budget_names, with_interval

NOT_RUN = "None of these methods was run, with these parameters."
PAPER_FAMILIES, SOUND_FAMILIES = ("paper",), ("sound", "own")


def curves_by_method(shown: Shown, table: pd.DataFrame, attack: str | None = None, *, folded: bool = False) -> None:
    """One of the paper's figures, a panel a method and a line a class count, then its inflection points."""
    table = table if attack else table.dropna(subset="acl")
    if table.empty:
        return notebook.say(NOT_RUN)
    points = inflections(table, column_of(attack) if attack else "acl", by=("method", "classes"))
    placing: dict[str, Any] = {"colour": "classes", "panel": "method", "inflections": points}
    if attack:
        display(study_charts.attack_chart(table, attack, shown.ceilings, **placing))
    else:
        display(study_charts.loss_chart(table, title=_first_to_learn(points), **placing))
    inflection_table(points, ["classes"], folded=folded)


def _first_to_learn(points: pd.DataFrame) -> str:
    turns = points.dropna(subset="epsilon").groupby("method")["epsilon"]
    if turns.ngroups < 2:
        return ""
    first = turns.median().idxmin()
    return f"{first} learns at the smallest budgets, with inflection points at ε = {span(turns.get_group(first))}"


def span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(two_digits, (values.min(), values.max()))))


def inflection_table(points: pd.DataFrame, rows: list[str], *, folded: bool = False) -> None:
    heading = "The ε of each inflection point, with its 95% interval where the repeats give one"
    words = [in_words(row.epsilon, row.low, row.high) for row in points.itertuples()]
    table = points.assign(words=words).pivot(index=rows, columns="method", values="words").reset_index()
    if not folded:
        notebook.say(f"{heading}:")
    notebook.table(table, na_rep="not run", folded_under=heading * folded)
    if NONE_IN_RANGE in words and not folded:
        notebook.say(
            f'"{NONE_IN_RANGE.capitalize()}": no single step fits within these budgets. The curve need not be flat.'
        )


def means_table(table: pd.DataFrame, measure: str, rows: list[str], columns: str, digits: int = 3) -> None:
    """A measure's means and intervals, spread over two keys."""
    summary = summarise(table, measure, [*rows, columns]).sort_values(
        "epsilon" if "epsilon" in [*rows, columns] else rows, kind="stable"
    )
    if "epsilon" in summary:
        summary["epsilon"] = budget_names(summary["epsilon"])
    cells = summary.assign(cell=with_interval(summary, digits)).pivot_table(
        index=rows, columns=columns, values="cell", aggfunc="first", sort=False
    )
    notebook.table(cells.reset_index().rename(columns={"epsilon": "budget"}))


def peak(table: pd.DataFrame, measure: str) -> str:
    """The mean of a measure that is furthest from zero, and where it is, in words."""
    summary = summarise(table, measure)
    if summary.empty:
        return "nothing (not run)"
    top = study_charts.furthest_from_zero(summary)
    return f"{top['mean']:z.3f} (`{top['method']}`, {top['classes']} classes, {budget_names([top['epsilon']])[0]})"


def patterns(points: pd.DataFrame) -> str:
    """How often the synthetic data's two patterns recur among the sound methods' inflection points."""
    turns = points[~points["method"].str.startswith("paper-")].dropna(subset="epsilon").sort_values("classes")
    by_task = turns.pivot(index=["dataset", "classes"], columns="method", values="epsilon")
    gaps = pd.concat(
        by_task.reindex(columns=pair).diff(axis=1)[pair[1]] for pair in (["s3-nb", "s1-nb"], ["s2-nn", "s1-nn"])
    ).dropna()
    curves = [each for _, each in turns.groupby(["dataset", "method"])["epsilon"] if len(each) > 1]
    found = [f"later noise learns at a smaller ε than input noise in {(gaps > 0).sum()} of {len(gaps)} comparisons"]
    if curves:
        rising = sum(each.iloc[-1] > each.iloc[0] for each in curves)
        found.append(f"the most classes need a larger ε than the fewest in {rising} of {len(curves)}")
    return f"With the sound methods, on {', '.join(points['dataset'].unique())}, {', and '.join(found)}."


def leak_starts(table: pd.DataFrame) -> str:
    """With the most classes, the smallest budget from which each method's membership leak is clearly above zero."""
    most = private_rows(table[table["classes"] == table["classes"].max()])
    starts = []
    for method, curve in summarise(most, "salem_mi").groupby("method"):
        falling = curve.sort_values("epsilon", ascending=False)
        clear = falling[(falling["low"] > 0).cummin()]
        if len(clear):
            starts.append(f"from ε = {clear['epsilon'].min():g} for `{method}`")
    return f"With {most['classes'].max()} classes, its interval stays above zero {', '.join(starts)}." if starts else ""


def turn_range(table: pd.DataFrame, method: str) -> str:
    """How a method's inflection point runs from the fewest classes to the most, in words."""
    points = (
        inflections(table[table["method"] == method], by=("classes",)).dropna(subset="epsilon").sort_values("classes")
    )
    ends = (
        [f"ε = {two_digits(row.epsilon)} with {row.classes} classes" for row in points.iloc[[0, -1]].itertuples()]
        if len(points)
        else []
    )
    return " and ".join(dict.fromkeys(ends)) or "no ε that was run"

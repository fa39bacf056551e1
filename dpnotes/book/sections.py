"""Pieces of a page that several chapters share."""

import math

import pandas as pd
from IPython.display import display

from dpnotes.analysis import claims
from dpnotes.analysis.inflection import in_words, inflections, two_digits
from dpnotes.analysis.intervals import over_tasks, private_rows, summarise
from dpnotes.attacks.table import column_of
from dpnotes.book.shown import Shown
from dpnotes.report import notebook, study_charts
from dpnotes.report.tables import budget_names, figure, with_interval

NOT_RUN = "None of these methods was run, with these parameters."
PAPER_FAMILIES, SOUND_FAMILIES = ("paper",), ("sound", "own")


def curves_by_method(shown: Shown, table: pd.DataFrame, attack: str | None = None) -> None:
    """One of the paper's figures, a panel a method and a line a class count, then its inflection points."""
    table = table if attack else table.dropna(subset="acl")
    if table.empty:
        return notebook.say(NOT_RUN)
    points = inflections(table, column_of(attack) if attack else "acl", by=("method", "classes"))
    if attack:
        display(
            study_charts.attack_chart(
                table, attack, shown.ceilings, colour="classes", panel="method", inflections=points
            )
        )
    else:
        by_classes = points.pivot(index="classes", columns="method", values="epsilon").dropna(axis=1, how="all")
        turns = by_classes.dropna().median().dropna().sort_values()  # over the class counts that all of them have
        title = (
            f"Accuracy turns first for {turns.index[0]} (near ε = {two_digits(turns.iloc[0])}) and last for"
            f" {turns.index[-1]} (near {two_digits(turns.iloc[-1])})"
            if len(turns) > 1
            else ""
        )
        display(study_charts.loss_chart(table, colour="classes", panel="method", inflections=points, title=title))
    inflection_table(points, ["classes"])


def inflection_table(points: pd.DataFrame, rows: list[str]) -> None:
    notebook.say("The ε of each inflection point, with its 95% interval:")
    words = [in_words(row.epsilon, row.low, row.high) for row in points.itertuples()]
    notebook.table(points.assign(words=words).pivot(index=rows, columns="method", values="words").reset_index())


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
    """The highest mean of a measure under privacy, and where it is, in words."""
    summary = summarise(private_rows(table), measure)
    if summary.empty:
        return "nothing (not run)"
    top = summary.nlargest(1, "mean").iloc[0]
    return f"{top['mean']:.3f} (`{top['method']}`, {top['classes']} classes, ε = {top['epsilon']:g})"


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


def arms(table: pd.DataFrame) -> dict[str, claims.Arm]:
    return {"as published": claims.Arm(table, "paper-"), "with equal guarantees": claims.Arm(table)}


def verdicts(both: dict[str, claims.Arm]) -> pd.DataFrame:
    return pd.DataFrame(
        {"claim": claim.source, "in short": claim.gist}
        | {name: claims.verdict_of(claim.criterion(arm)) for name, arm in both.items()}
        for claim in claims.CLAIMS
    )


def evidence_table(evidence: dict[str, list[claims.Evidence]]) -> None:
    """Each test's quantity, the range that it needs, and what each arm measured."""
    first = next(iter(evidence.values()))
    columns = {name: [_measured(each) for each in tests] for name, tests in evidence.items()}
    notebook.table(
        pd.DataFrame(
            {"quantity": [each.quantity for each in first], "needs": [_needed(each) for each in first]} | columns
        )
    )
    notebook.say(" ".join(f"{name.capitalize()}: **{claims.verdict_of(tests)}**." for name, tests in evidence.items()))


def _measured(evidence: claims.Evidence) -> str:
    mean, low, high = over_tasks(evidence.values)
    if math.isnan(mean):
        return "nothing to measure"
    shown = "×" + in_words(10**mean, 10**low, 10**high) if evidence.is_ratio else figure(mean, low, high)
    tasks = evidence.values.dropna().groupby(["dataset", "classes"]).ngroups
    return f"{shown}, over {tasks}: {evidence.verdict}"


def _needed(evidence: claims.Evidence) -> str:
    ends = {"above": evidence.least, "below": evidence.most}
    return ", ".join(
        f"{side} ×{10**end:.2g}" if evidence.is_ratio else f"{side} {end:g}"
        for side, end in ends.items()
        if math.isfinite(end)
    )

"""The recommendations chapter's tables, sentences and charts."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from dpnotes.analysis.inflection import inflections
from dpnotes.analysis.intervals import TASK, on_every_data_set, private_rows, shared_repeats, with_every_method
from dpnotes.attacks.table import column_of
from dpnotes.book import sections
from dpnotes.book.shown import Shown, like_the_papers
from dpnotes.report import notebook, study_charts

PAPER_RUN, SOUND_RUN = "as published", "sound"


def _runs(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table = table.dropna(subset="acl")
    families = {PAPER_RUN: sections.PAPER_FAMILIES, SOUND_RUN: sections.SOUND_FAMILIES}
    runs = {name: table[table["family"].isin(kept)] for name, kept in families.items()}
    return {name: run for name, run in runs.items() if not run.empty}


def comparable_runs(shown: Shown) -> dict[str, pd.DataFrame]:
    """Both runs, on our counterparts of the paper's real data. Other data counts only when those are absent."""
    table = like_the_papers(shown.table)
    real = table[table["dataset"] != "synthetic"]
    return {name: on_every_data_set(run) for name, run in _runs(table if real.empty else real).items()}


def answer(runs: dict[str, pd.DataFrame]) -> str:
    """How often each method is best, over every task and budget."""
    winners = {}
    for name, table in runs.items():
        means = private_rows(table).groupby([*TASK, "epsilon", "method"])[["acl", "accuracy"]].mean()
        winners[name] = (
            means["accuracy"].unstack().idxmax(axis=1).value_counts(normalize=True),
            means["acl"].unstack().idxmin(axis=1).value_counts(normalize=True),
        )
    sentences = []
    if SOUND_RUN in winners:
        accurate, least_loss = winners[SOUND_RUN]
        shares = " and ".join(f"`{name}` in {share:.0%}" for name, share in accurate.iloc[:2].items())
        sentences.append(
            f"**Try {' and '.join(f'`{name}`' for name in accurate.index[:2])}.** Over every task and budget, the most"
            f" accurate sound method is {shares} of cases. The paper asks a different question: which method keeps most"
            f" of *its own* non-private accuracy. That is `{least_loss.index[0]}`, in {least_loss.iloc[0]:.0%}."
        )
    if PAPER_RUN in winners:
        least_loss = winners[PAPER_RUN][1]
        sentences.append(
            f"Among {runs[PAPER_RUN]['method'].nunique()} of the paper's methods it is `{least_loss.index[0]}`, in"
            f" {least_loss.iloc[0]:.0%}; never release one of those."
        )
    return " ".join(sentences)


def sources_in_words(runs: dict[str, pd.DataFrame]) -> str:
    return " ".join(
        f'Rows marked "{name}" average {", ".join(table["dataset"].unique())}, and choose among'
        f" {', '.join(f'`{method}`' for method in table['method'].unique())}."
        for name, table in runs.items()
    )


def side_by_side(limit: str, tables: dict[str, pd.DataFrame], number: Callable[[float], str]) -> None:
    """The paper's table with ours beneath each of its rows, a column a class count."""
    rows = pd.concat(table.assign(source=name, order=order) for order, (name, table) in enumerate(tables.items()))
    cells = [_cell(row, number) for row in rows.itertuples()]
    wide = rows.assign(cell=cells).pivot(index=["limit", "order", "source"], columns="classes", values="cell")
    wide = wide.rename(columns="{} classes".format).reset_index().drop(columns="order")
    labels = wide["limit"].map("{:g}".format).mask(wide["limit"].duplicated(), "")
    notebook.table(wide.assign(limit=labels).rename(columns={"limit": limit}), classes="dp-dense")


def _cell(row: Any, number: Callable[[float], str]) -> str:
    """A line may break before the interval, and not within the rest."""
    best = f"{number(row.value)}\u00a0{row.method.removeprefix('paper-')}"
    interval = "" if pd.isna(row.low) else f" ({number(row.low)}\u00a0to\u00a0{number(row.high).replace('inf', '∞')})"
    return (best + interval).replace("-", "‑")


def stage_charts(shown: Shown) -> Iterator[Any]:
    """Loss and both attacks, averaged over each stage's methods and the tasks on which all four ran."""
    parts = []
    for name, run in _runs(like_the_papers(shown.table)).items():
        table = with_every_method(run)
        every_task = shared_repeats(table.assign(dataset=table["dataset"] + table["classes"].astype(str), classes=0))
        parts.append(table.loc[every_task.index].assign(run=name))
        notebook.say(
            f"{name.capitalize()}: {table.groupby(list(TASK)).ngroups} tasks, from"
            f" {', '.join(table['dataset'].unique())}."
        )
    table = pd.concat(parts)
    by = ("run", "stage")
    yield study_charts.loss_chart(table, colour="stage", panel="run", inflections=inflections(table, by=by))
    for attack in ("salem-mi", "yeom-ai"):
        points = inflections(table, column_of(attack), by)
        yield study_charts.attack_chart(table, attack, shown.ceilings, colour="stage", panel="run", inflections=points)

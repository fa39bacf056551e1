"""The recommendations chapter's tables, sentences and charts."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dpnotes.analysis.inflection import inflections
from dpnotes.analysis.intervals import TASK, on_every_data_set, private_rows, shared_repeats, with_every_method
from dpnotes.attacks.table import column_of
from dpnotes.book import sections
from dpnotes.book.shown import Shown
from dpnotes.report import notebook, study_charts


def _runs(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table = table.dropna(subset="acl")
    families = {"as published": sections.PAPER_FAMILIES, "equal guarantees": sections.SOUND_FAMILIES}
    runs = {name: table[table["family"].isin(kept)] for name, kept in families.items()}
    return {name: run for name, run in runs.items() if not run.empty}


def comparable_runs(shown: Shown) -> dict[str, pd.DataFrame]:
    """Both runs, on our counterparts of the paper's real data. Other data counts only when those are absent."""
    like_the_papers = shown.table[~shown.table["dataset"].isin(["Adult", "synthetic"])]
    real = shown.table[shown.table["dataset"] != "synthetic"]
    table = next(each for each in (like_the_papers, real, shown.table) if not each.empty)
    return {name: on_every_data_set(run) for name, run in _runs(table).items()}


def winners_in_words(run: str, table: pd.DataFrame) -> str:
    """How often each method is best, over every task and budget."""
    means = private_rows(table).groupby([*TASK, "epsilon", "method"])[["acl", "accuracy"]].mean()
    by_loss, by_accuracy = means["acl"].unstack().idxmin(axis=1), means["accuracy"].unstack().idxmax(axis=1)
    first, second = (winners.value_counts(normalize=True) for winners in (by_loss, by_accuracy))
    return (
        f"In our run {'with ' * (run != 'as published')}{run}, of {table['method'].nunique()} methods,"
        f" `{first.index[0]}` has the least loss in {first.iloc[0]:.0%} of {len(by_loss)} pairs of task and budget, and"
        f" `{second.index[0]}` the highest accuracy in {second.iloc[0]:.0%}."
    )


def sources_in_words(run: str, table: pd.DataFrame) -> str:
    data, methods = (", ".join(table[part].unique()) for part in ("dataset", "method"))
    return f'Rows marked "{run}" average {data}, and choose among the methods that ran on all of them: {methods}.'


def side_by_side(limit: str, tables: dict[str, pd.DataFrame], number: str) -> None:
    """The paper's table with ours beneath each of its rows, a column a class count."""
    rows = pd.concat(table.assign(source=name, order=order) for order, (name, table) in enumerate(tables.items()))
    cells = [_cell(row, number) for row in rows.itertuples()]
    wide = rows.assign(cell=cells).pivot(index=["limit", "order", "source"], columns="classes", values="cell")
    wide = wide.rename(columns="{} classes".format).reset_index().drop(columns="order")
    labels = wide["limit"].map("{:g}".format).mask(wide["limit"].duplicated(), "")
    notebook.table(wide.assign(limit=labels).rename(columns={"limit": limit}))


def _cell(row: Any, number: str) -> str:
    """A line may break only before the interval."""
    value, low, high = (
        number.format(each).replace("1e+03", "1000").replace("inf", "∞") for each in (row.value, row.low, row.high)
    )
    parts = [f"{value} {row.method.removeprefix('paper-')}", *([] if pd.isna(row.low) else [f"({low} to {high})"])]
    return " ".join(part.replace("-", "‑").replace(" ", "\u00a0") for part in parts)


def stage_charts(shown: Shown) -> Iterator[Any]:
    """Loss and both attacks, averaged over each stage's methods and the tasks on which all four ran."""
    parts = []
    for name, run in _runs(shown.table).items():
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

"""The recommendations chapter's tables, sentences and charts."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dpnotes.analysis.intervals import TASK, private_rows, shared_repeats
from dpnotes.book.profiles import Shown
from dpnotes.report import notebook, study_charts


def winners_in_words(run: str, table: pd.DataFrame) -> str:
    """How often each method is best, over every task and budget."""
    means = private_rows(table).groupby([*TASK, "epsilon", "method"])[["acl", "accuracy"]].mean()
    by_loss, by_accuracy = means["acl"].unstack().idxmin(axis=1), means["accuracy"].unstack().idxmax(axis=1)
    first, second = (winners.value_counts(normalize=True) for winners in (by_loss, by_accuracy))
    return (
        f"In our run {'with ' * (run != 'as published')}{run}, `{first.index[0]}` has the least loss in"
        f" {first.iloc[0]:.0%} of {len(by_loss)} pairs of task and budget, and `{second.index[0]}` the highest accuracy"
        f" in {second.iloc[0]:.0%}."
    )


def sources_in_words(run: str, table: pd.DataFrame) -> str:
    return f'Our rows marked "{run}" average {", ".join(table["dataset"].unique())}.'


def side_by_side(limit: str, tables: dict[str, pd.DataFrame], number: str) -> None:
    """The paper's table with ours beneath each of its rows, a column a class count."""
    rows = pd.concat(table.assign(source=name, order=order) for order, (name, table) in enumerate(tables.items()))
    cells = [
        f"{number.format(row.value)} {row.method.removeprefix('paper-')}".replace("-", "‑").replace(" ", "\u00a0")
        for row in rows.itertuples()
    ]
    wide = rows.assign(cell=cells).pivot(index=["limit", "order", "source"], columns="classes", values="cell")
    wide = wide.rename(columns="{} classes".format).reset_index().drop(columns="order")
    labels = wide["limit"].map("{:g}".format).mask(wide["limit"].duplicated(), "")
    notebook.table(wide.assign(limit=labels).rename(columns={"limit": limit}))


def stage_charts(shown: Shown, runs: dict[str, pd.DataFrame]) -> Iterator[Any]:
    """Loss and both attacks, averaged over each stage's methods and all tasks."""
    parts = []
    for name, table in runs.items():
        every_task = shared_repeats(table.assign(dataset=table["dataset"] + table["classes"].astype(str), classes=0))
        parts.append(table.loc[every_task.index].assign(run=name))
    table = pd.concat(parts)
    yield study_charts.loss_chart(table, colour="stage", panel="run")
    for attack in ("salem-mi", "yeom-ai"):
        yield study_charts.attack_chart(table, attack, shown.ceilings, colour="stage", panel="run")

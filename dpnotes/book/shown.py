"""The trials that a page shows, and the note that says what they lack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dpnotes.analysis.ceiling import ceilings
from dpnotes.book.plans import Plan
from dpnotes.experiment.record import Record
from dpnotes.messages import InputError

TITLES = {
    "synthetic": "synthetic", "cifar100": "CIFAR", "ta-feng": "Ta-Feng", "jester": "Jester", "adult": "Adult",
    "purchase": "Purchase", "netflix": "Netflix", "Dry_Bean_Dataset": "Dry Bean", "bank-additional": "Bank",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Shown:
    """The trials that a page shows.

    Attributes:
        note: Which profile they come from, and what is missing from it.
    """

    records: list[Record]
    table: pd.DataFrame
    note: str

    def of(self, *families: str) -> pd.DataFrame:
        return self.table[self.table["family"].isin(families)]

    @cached_property
    def ceilings(self) -> pd.DataFrame:
        return pd.concat(ceilings(record.guarantees) for record in self.records)

    def detail(self, name: str) -> pd.DataFrame:
        """The records' `roc`, `groups` or `gaps`, for the trials that are shown."""
        place = ["dataset", "classes", "method", "epsilon", "repeat"]
        rows = pd.concat(getattr(record, name) for record in self.records).replace({"dataset": TITLES})
        return rows.merge(self.table[place])


def like_the_papers(table: pd.DataFrame) -> pd.DataFrame:
    """Without Adult, which the paper did not use, unless that is the only real data."""
    is_adult = table["dataset"] == "Adult"
    return table[~is_adult] if (~is_adult & (table["dataset"] != "synthetic")).any() else table


def whole_curves(records: dict[str, Record], plans: list[Plan], note: str) -> Shown:
    """What `plans` ask of `records`, by folder. Part of a curve, from a sweep that was stopped, is left out."""
    tables, short = [], []
    for plan in plans:
        table = records[plan.folder].table
        epsilons = [*plan.epsilons, float("inf")]
        asked = (
            table["classes"].isin(plan.classes)
            & table["method"].isin(plan.method_names)
            & table["epsilon"].isin(epsilons)
        )
        table = table[asked & (table["repeat"] < plan.repeats)]
        table = table[table.groupby(["classes", "method", "repeat"])["epsilon"].transform("count") == len(epsilons)]
        tables.append(table.assign(folder=plan.folder))
        for method in plan.method_names:
            if (table["method"] == method).sum() < len(epsilons) * len(plan.classes) * plan.repeats:
                short.append(f"`{method}`")
    if all(table.empty for table in tables):
        raise InputError("No results match these parameters. Loosen them, or set profile to quick or full.")
    if short:
        names = ", ".join(dict.fromkeys(short))
        note += f" *Some planned repeats have not yet been run, so figures for {names} may move.*"
    table = pd.concat(tables, ignore_index=True).replace({"dataset": TITLES})
    is_constant = np.isinf(table["epsilon"]) & (table["balanced_accuracy"] * table["test_classes"] < 1.02)
    curve = [table[part] for part in ("folder", "classes", "method", "repeat")]
    collapsed = is_constant.groupby(curve).transform("any") & (table["family"] == "paper")
    if collapsed.any():
        where = ", ".join(table[collapsed]["dataset"].unique())
        note += (
            f" *On {where}, one of the paper's models learnt nothing even without privacy; those runs have no accuracy"
            " loss.*"
        )
    return Shown(list(records.values()), table.assign(acl=table["acl"].mask(collapsed)), note)

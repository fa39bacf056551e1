"""Stored studies as the plain tables that chapters work on."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from dpbook.plans import Plan
from dpnotes.core.attacks.ceiling import highest_advantage, highest_tpr, with_ceilings
from dpnotes.core.methods.registry import find_method
from dpnotes.core.privacy.guarantee import DECLARED, Guarantee
from dpnotes.messages import InputError
from dpnotes.plugins import is_import_name
from dpnotes.studies.intervals import TASK
from dpnotes.studies.record import Record

# Each table's one name in the book: by its name in a plan, and then by its file's, which is what a study stores.
TITLES = {
    "synthetic": "synthetic", "cifar100": "CIFAR", "ta-feng": "Ta-Feng", "jester": "Jester", "adult": "Adult",
    "purchase": "Purchase", "netflix": "Netflix", "dry-bean": "Dry Bean", "bank": "Bank", "mlc-churn": "Churn",
    "lending-club": "Loans", "diamond-cut": "Diamond cut", "diamond-price": "Diamond price", "ames": "House price",
    "cps1988": "Wages", "cifar100-dinov2": "CIFAR (encoder)", "banking77": "Banking77",
    "Dry_Bean_Dataset": "Dry Bean", "bank-additional": "Bank", "mlc_churn": "Churn", "lending_club": "Loans",
}  # fmt: skip
# A model that always gives one answer has a balanced accuracy of 1 / classes. Within this factor, it learnt nothing.
NEARLY_CONSTANT = 1.02
# A reader's own method carries this after its name, in every chart, table and sentence.
UNVERIFIED = f" ({DECLARED})"


def like_the_papers(trials: pd.DataFrame) -> pd.DataFrame:
    """Without Adult, which the paper did not use, unless that is the only real data."""
    is_adult = trials["dataset"] == "Adult"
    return trials[~is_adult] if (~is_adult & (trials["dataset"] != "synthetic")).any() else trials


def by_family(trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials of the paper's methods, and those of the sound ones."""
    return trials[trials["family"] == "paper"], trials[trials["family"] == "sound"]


def readers_own(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials of a reader's own methods, whose guarantees nobody has checked."""
    return trials[trials["method"].str.endswith(UNVERIFIED)]


def planned_trials(records: dict[str, Record], plans: list[Plan], detail: str | None) -> tuple[pd.DataFrame, list[str]]:
    """What `plans` ask of `records`, which are by folder, and sentences on what is missing."""
    curves = [_whole_curves(records[plan.folder], plan) for plan in plans]
    if all(each.empty for each in curves):
        raise InputError("No results match these parameters. Loosen them, or set profile to quick or full.")
    pairs = list(zip(plans, curves, strict=True))
    if detail:
        details = [_details(records[plan.folder], trials, detail) for plan, trials in pairs]
        return _titled(details), []

    caveats = []
    unfinished = [
        f"`{method}`"
        for plan, trials in pairs
        for method in plan.method_names
        if (trials["method"] == method).sum() < _points_on_a_curve(plan, method) * len(plan.classes) * plan.repeats
    ]
    if unfinished:
        names = ", ".join(dict.fromkeys(unfinished))
        caveats.append(f"Some planned repeats have not yet been run, so figures for {names} may move.")
    trials = _titled(curves)
    if len(readers_own(trials)):
        caveats.append(f"A method marked “{DECLARED}” is your own, and nothing here checks that it keeps to its ε.")
    if "balanced_accuracy" not in trials:  # regression alone
        return trials, caveats
    is_constant = np.isinf(trials["epsilon"]) & (trials["balanced_accuracy"] * trials["test_classes"] < NEARLY_CONSTANT)
    curve = [trials[part] for part in ("folder", "classes", "method", "repeat")]
    learnt_nothing = is_constant.groupby(curve).transform("any") & (trials["family"] == "paper")
    if learnt_nothing.any():
        caveats.append(
            f"On {', '.join(trials[learnt_nothing]['dataset'].unique())}, one of the paper's models learnt nothing even"
            " without privacy; those runs have no accuracy loss."
        )
    return trials.assign(acl=trials["acl"].mask(learnt_nothing)), caveats


def _titled(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    marked = {name: name + UNVERIFIED for name in table["method"].unique() if is_import_name(name)}
    return table.replace({"dataset": TITLES, "method": marked})


def _points_on_a_curve(plan: Plan, method: str) -> int:
    """A reader's method that takes no ε runs only without privacy."""
    return 1 if is_import_name(method) and not find_method(method).takes_epsilon else len(plan.epsilons) + 1


def as_stated(guarantee: Guarantee) -> Guarantee:
    """For a method with no guarantee, the one that it claims, so that a chart can show what it should allow."""
    return replace(guarantee, epsilon=guarantee.stated_epsilon) if math.isinf(guarantee.epsilon) else guarantee


def from_budget_alone(guarantee: Guarantee) -> Guarantee:
    """`as_stated`, without the tighter privacy curve of the particular noise."""
    return replace(as_stated(guarantee), curve=())


def _whole_curves(record: Record, plan: Plan) -> pd.DataFrame:
    """Part of a curve, from a sweep that was stopped, is left out."""
    table, epsilons = record.table, [*plan.epsilons, np.inf]
    asked = (
        table["classes"].isin(plan.classes) & table["method"].isin(plan.method_names) & table["epsilon"].isin(epsilons)
    )
    table = table[asked & (table["repeat"] < plan.repeats)]
    lengths = {method: _points_on_a_curve(plan, method) for method in plan.method_names}
    table = table[
        table.groupby(["classes", "method", "repeat"])["epsilon"].transform("count") == table["method"].map(lengths)
    ]
    tighter = {place: highest_advantage(as_stated(guarantee)) for place, guarantee in record.guarantees.items()}
    return with_ceilings(table, record.guarantees).assign(
        noise_ceiling=[tighter.get(place) for place in table[["classes", "method", "epsilon"]].itertuples(index=False)],
        folder=plan.folder,
        train_size=record.manifest.settings.train_size,
    )


def _roc(record: Record) -> pd.DataFrame:
    """Each membership attack's true-positive rate at a range of false-positive rates."""
    return pd.DataFrame(
        place | {"attack": name, "fpr": fpr, "tpr": tpr}
        for place, measures in record.finished
        for name, figures in measures.items()
        for fpr, tpr in figures.get("roc", ())
    )


def _details(record: Record, trials: pd.DataFrame, detail: str) -> pd.DataFrame:
    figures = _roc(record) if detail == "roc" else getattr(record, detail)
    rows = figures.merge(trials[["classes", "method", "epsilon", "repeat", "ceiling"]])
    if detail == "roc":  # there the ceiling is on the true-positive rate
        for place, curves in rows.groupby(["classes", "method", "epsilon"]):
            rows.loc[curves.index, "ceiling"] = highest_tpr(from_budget_alone(record.guarantees[place]), curves["fpr"])
    return rows


def non_private_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[np.isinf(table["epsilon"])]


def shared_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """Only the repeats that every data set has, for each method and class count, so that a mean over data
    sets is over the same ones in each repeat."""
    last = table.groupby(["classes", "method", "dataset"])["repeat"].transform("max")
    return table[table["repeat"] <= last.groupby([table["classes"], table["method"]]).transform("min")]


def on_every_data_set(table: pd.DataFrame) -> pd.DataFrame:
    """For each class count, only the methods that ran on all its data sets, so that their means compare."""
    ran = table.groupby(["classes", "method"])["dataset"].transform("nunique")
    return shared_repeats(table[ran == table.groupby("classes")["dataset"].transform("nunique")])


def with_every_method(table: pd.DataFrame) -> pd.DataFrame:
    """Only the tasks and repeats on which all the table's methods ran, so that they can be compared."""
    ran = table.groupby([*TASK, "repeat"])["method"].transform("nunique")
    return table[ran == table["method"].nunique()]

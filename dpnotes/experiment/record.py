"""A study's current trials, as tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dpnotes.attacks.table import column_of
from dpnotes.experiment.manifest import Manifest
from dpnotes.experiment.store import MANIFEST, Store
from dpnotes.experiment.trial import GROUP, GUARANTEE, UTILITY
from dpnotes.messages import InputError
from dpnotes.privacy.guarantee import Guarantee

LEADING_COLUMNS = (
    *("dataset", "classes", "method", "stage", "epsilon", "delta", "repeat", "accuracy", "baseline_accuracy"),
    *("majority_accuracy", "acl", "salem_mi", "yeom_ai", "fit_seconds", "attack_seconds"),
)
Figures = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Record:
    """What a folder holds.

    Attributes:
        table: One row a trial, as in `results.csv`.
    """

    manifest: Manifest
    trials: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, folder: Path) -> "Record":
        return cls.of(Store(folder))

    @classmethod
    def of(cls, store: Store) -> "Record":
        if store.manifest is None:
            raise InputError(
                f"{store.folder} is not a study's folder: it has no {MANIFEST}. Run `dpnotes study` first."
            )
        return cls(store.manifest, store.trials)

    @cached_property
    def _stored(self) -> list[tuple[Figures, dict[str, Figures]]]:
        """Each finished trial's place in the grid, and its measures by name."""
        manifest, stored = self.manifest, []
        stamps = {
            method: {name: manifest.stamp(name, method) for name in manifest.measures()} for method in manifest.methods
        }
        for classes, method, epsilon, repeat in manifest.grid():
            held = self.trials.get(manifest.key(classes, method, epsilon, repeat), {})
            measures = {name: held[stamp] for name, stamp in stamps[method].items() if stamp in held}
            if UTILITY in measures:
                place = {"classes": classes, "method": method, "epsilon": epsilon, "repeat": repeat}
                stored.append(({"dataset": manifest.data["name"], **place}, measures))
        return stored

    @cached_property
    def table(self) -> pd.DataFrame:
        baselines = {
            (place["classes"], place["method"], place["repeat"]): measures[UTILITY]["accuracy"]
            for place, measures in self._stored
            if math.isinf(place["epsilon"])
        }
        table = pd.DataFrame(
            self._row(place, measures, baselines.get((place["classes"], place["method"], place["repeat"])))
            for place, measures in self._stored
        )
        table = table.reindex(columns=list(dict.fromkeys([*LEADING_COLUMNS, *table.columns])))
        return table.astype(dict.fromkeys(table.columns[table.isna().all()], float))

    def _row(self, place: Figures, measures: dict[str, Figures], baseline: float | None) -> Figures:
        entry = self.manifest.methods[place["method"]]
        row = place | measures[UTILITY] | {
            "stage": entry["stage"],
            "family": entry["group"],
            "delta": self.manifest.settings.delta if math.isfinite(place["epsilon"]) else 0.0,
            "baseline_accuracy": baseline,
            "acl": round(1 - measures[UTILITY]["accuracy"] / baseline, 6) if baseline else None,
            "attack_seconds": 0.0,
        }  # fmt: skip
        for attack in sorted(measures.keys() & self.manifest.attacks):
            row["attack_seconds"] = round(row["attack_seconds"] + measures[attack]["seconds"], 6)
            for name, value in measures[attack].items():
                if name != "seconds" and not isinstance(value, list | dict):
                    row[column_of(attack) + ("" if name == "advantage" else f"_{name}")] = value
        return row

    @cached_property
    def guarantees(self) -> dict[tuple[int, str, float], Guarantee]:
        """By classes, method and ε."""
        return {
            (place["classes"], place["method"], place["epsilon"]): Guarantee.from_json(measures[GUARANTEE])
            for place, measures in self._stored
            if GUARANTEE in measures
        }

    @cached_property
    def roc(self) -> pd.DataFrame:
        """Each membership attack's true-positive rate at a range of false-positive rates."""
        return pd.DataFrame(
            place | {"attack": name, "fpr": fpr, "tpr": tpr}
            for place, measures in self._stored
            for name, figures in measures.items()
            for fpr, tpr in figures.get("roc", ())
        )

    def _group_measures(self) -> Iterator[tuple[Figures, Figures]]:
        for place, measures in self._stored:
            for column in self.manifest.groups:
                if GROUP + column in measures:
                    yield place | {"column": column}, measures[GROUP + column]

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Accuracy and membership advantage within each group."""
        return pd.DataFrame(place | group for place, figures in self._group_measures() for group in figures["groups"])

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Fairness gaps between each column's groups."""
        gaps = pd.DataFrame(place | figures for place, figures in self._group_measures())
        return gaps.drop(columns="groups", errors="ignore")

"""A study's current trials, as tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from dpnotes.core.attacks.registry import column_of
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.schema import Figures
from dpnotes.core.tasks import CLASSIFICATION, METRICS, REGRESSION, headline
from dpnotes.messages import InputError
from dpnotes.studies.manifest import Manifest
from dpnotes.studies.scores import GROUP, GUARANTEE, PROBABILITIES, UTILITY
from dpnotes.studies.store import MANIFEST, Store
from dpnotes.studies.yardstick import YARDSTICK

_PLACE = ("dataset", "classes", "method", "stage", "epsilon", "delta", "repeat")
_TIMES = ("fit_seconds", "attack_seconds")
LEADING_COLUMNS = {
    CLASSIFICATION: (
        *_PLACE,
        "accuracy",
        "baseline_accuracy",
        "majority_accuracy",
        "acl",
        "salem_mi",
        "yeom_ai",
        *_TIMES,
    ),
    REGRESSION: (*_PLACE, "r2", "rmse", "mae", "baseline_r2", "acl", "yeom_mi", *_TIMES),
}
# What a trial stores about its split or its running, and not about how well it predicts.
_NOT_SCORES = ("guess_", "majority_accuracy", "test_classes", "fit_seconds")


@dataclass(frozen=True, eq=False)
class Record:
    """What a folder holds.

    Attributes:
        table: One row a trial, as in `results.csv`.
    """

    manifest: Manifest
    trials: dict[str, dict[str, Figures]]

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
    def finished(self) -> list[tuple[Figures, dict[str, Figures]]]:
        """Each finished trial's place in the grid, and its measures by name."""
        manifest, stored = self.manifest, []
        for classes, method, epsilon, repeat in manifest.grid():
            measures = self._held(manifest.key(classes, method, epsilon, repeat), method, manifest.measures())
            if UTILITY in measures:
                place = {"classes": classes, "method": method, "epsilon": epsilon, "repeat": repeat}
                stored.append(({"dataset": manifest.data["name"], **place}, measures))
        return stored

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.table_for(None)

    def table_for(self, positive: int | None) -> pd.DataFrame:
        """The table, with precision, recall and the like for the class at this position, if one is given.

        The yardstick is no method, so it has columns and no rows. Those, and the measures that older studies lack,
        come last, which leaves the other columns in their places.
        """
        task = self.manifest.task
        baselines = {
            (place["classes"], place["method"], place["repeat"]): measures[UTILITY][headline(task)]
            for place, measures in self.finished
            if math.isinf(place["epsilon"])
        }
        rows = [
            self._row(place, measures, baselines.get((place["classes"], place["method"], place["repeat"])))
            for place, measures in self.finished
        ]
        columns = dict.fromkeys([*LEADING_COLUMNS[task], *(name for row in rows for name in row)])
        for row, (place, measures) in zip(rows, self.finished, strict=True):
            row |= _scores(measures, positive)
            key = self.manifest.yardstick_key(place["classes"], place["repeat"])
            yardstick = _scores(self._held(key, YARDSTICK.name, [UTILITY, PROBABILITIES]), positive)
            row |= {f"yardstick_{name}": value for name, value in yardstick.items() if not name.startswith(_NOT_SCORES)}
        table = pd.DataFrame(rows)
        table = table.reindex(columns=list(columns | dict.fromkeys(table.columns)))
        # The copy joins the columns again, or pandas would warn whoever adds one to a wide table.
        return table.astype(dict.fromkeys(table.columns[table.isna().all()], float)).copy()

    def _held(self, key: str, method: str, measures: list[str]) -> dict[str, Figures]:
        """By name, those of a trial's `measures` that are stored under their current stamps."""
        held = self.trials.get(key, {})
        stamps = {name: self.manifest.stamp(name, method) for name in measures}
        return {name: held[stamp] for name, stamp in stamps.items() if stamp in held}

    def _row(self, place: Figures, measures: dict[str, Figures], baseline: float | None) -> Figures:
        entry, main = self.manifest.methods[place["method"]], headline(self.manifest.task)
        row = place | measures[UTILITY] | {
            "stage": entry["stage"],
            "family": entry["group"],
            "delta": self.manifest.settings.delta if math.isfinite(place["epsilon"]) else 0.0,
            f"baseline_{main}": baseline,
            "acl": round(1 - measures[UTILITY][main] / baseline, 6) if baseline and baseline > 0 else None,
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
            for place, measures in self.finished
            if GUARANTEE in measures
        }

    def probability_bins(self, classes: int, method: str, epsilon: float, positive: int) -> pd.DataFrame:
        """For each repeat and bin of predicted probability: its `rows`, those of the class, and those expected."""
        bins = [
            (place["repeat"], *each)
            for place, measures in self.finished
            if (place["classes"], place["method"], place["epsilon"]) == (classes, method, epsilon)
            for each in _of_class(measures, positive).get("bins", ())
        ]
        return pd.DataFrame(bins, columns=["repeat", "threshold", "rows", "actual", "expected"])

    def _group_measures(self) -> Iterator[tuple[Figures, Figures]]:
        for place, measures in self.finished:
            for column in self.manifest.groups:
                if GROUP + column in measures:
                    yield place | {"column": column}, measures[GROUP + column]

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Utility and membership advantage within each group."""
        return pd.DataFrame(place | group for place, figures in self._group_measures() for group in figures["groups"])

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Fairness gaps between each column's groups."""
        gaps = pd.DataFrame(place | figures for place, figures in self._group_measures())
        return gaps.drop(columns="groups", errors="ignore")


def _of_class(measures: dict[str, Figures], position: int) -> Figures:
    by_class = measures.get(PROBABILITIES, {}).get("by_class", ())
    return by_class[position] if position < len(by_class) else {}


def _scores(measures: dict[str, Figures], positive: int | None) -> Figures:
    scores = measures.get(UTILITY, {}) | measures.get(PROBABILITIES, {})
    if scores and positive is not None:
        own = _of_class(measures, positive)
        for name, metric in METRICS.items():
            if metric.guess_for_one_class is not None:
                guess = own.get(f"guess_{name}", metric.guess_for_one_class) if name in own else None
                scores |= {name: own.get(name), f"guess_{name}": guess}
    return {name: value for name, value in scores.items() if name != "by_class"}

"""A study's current trials, as tables."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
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
        places = [
            {
                "dataset": self.manifest.data["name"],
                "classes": classes,
                "method": method,
                "epsilon": epsilon,
                "repeat": repeat,
            }
            for classes, method, epsilon, repeat in self.manifest.grid()
        ]
        return [
            (place, measures)
            for place in places
            if UTILITY in (measures := self._held(place, *self.manifest.measures()))
        ]

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.table_for(None)

    def table_for(self, positive: int | None) -> pd.DataFrame:
        """The table, with precision, recall and the like for the class at this position, if one is given.

        The yardstick is no method, so it has columns and no rows. Those, and the measures that older studies lack,
        come last, which leaves the other columns in their places.
        """
        measured = [self._row(place, measures) for place, measures in self.finished]
        rows = [
            row | _scores(measures, positive) | self._yardstick(place, positive)
            for row, (place, measures) in zip(measured, self.finished, strict=True)
        ]
        columns = dict.fromkeys(chain(LEADING_COLUMNS[self.manifest.task], *measured, *rows))
        table = pd.DataFrame(rows, columns=list(columns))
        # The copy joins the columns again, or pandas would warn whoever adds one to a wide table.
        return table.astype(dict.fromkeys(table.columns[table.isna().all()], float)).copy()

    def _held(self, place: Figures, *measures: str) -> dict[str, Figures]:
        """By name, those of `measures` that are stored, under their current stamps, for the trial at `place`."""
        key = self.manifest.key(place["classes"], place["method"], place["epsilon"], place["repeat"])
        held = self.trials.get(key, {})
        stamps = {name: self.manifest.stamp(name, place["method"]) for name in measures}
        return {name: held[stamp] for name, stamp in stamps.items() if stamp in held}

    def _yardstick(self, place: Figures, positive: int | None) -> Figures:
        """Its scores on the same split."""
        scores = _scores(self._held(place | {"method": YARDSTICK.name}, UTILITY, PROBABILITIES), positive)
        return {f"yardstick_{name}": value for name, value in scores.items() if not name.startswith(_NOT_SCORES)}

    def _row(self, place: Figures, measures: dict[str, Figures]) -> Figures:
        entry, main = self.manifest.methods[place["method"]], headline(self.manifest.task)
        baseline = self._held(place | {"epsilon": math.inf}, UTILITY).get(UTILITY, {}).get(main)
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

    @cached_property
    def _by_column(self) -> list[tuple[Figures, Figures]]:
        return [
            (place | {"column": column}, measures[GROUP + column])
            for place, measures in self.finished
            for column in self.manifest.groups
            if GROUP + column in measures
        ]

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Utility and membership advantage within each group."""
        return pd.DataFrame(place | group for place, figures in self._by_column for group in figures["groups"])

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Fairness gaps between each column's groups."""
        return pd.DataFrame(place | figures for place, figures in self._by_column).drop(
            columns="groups", errors="ignore"
        )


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

"""One fit and its measures. Trials run on workers: they return values and write nothing."""

import json
import math
import os
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from dpnotes.core.attacks.attribute import MOST_COLUMNS
from dpnotes.core.attacks.membership import signals
from dpnotes.core.attacks.target import Attack, References, Target, log_proba_of
from dpnotes.core.methods.base import PrivateEstimator
from dpnotes.core.methods.inputs import SchemaMismatchWarning
from dpnotes.core.methods.registry import Method
from dpnotes.core.schema import Array, Dataset, Figures
from dpnotes.studies.description import Settings, seed_of
from dpnotes.studies.scores import GROUP, GUARANTEE, PROBABILITIES, SCORING, UTILITY, by_group, probability_figures

# Trials are the unit of parallel work, and one thread makes every sum come out the same.
ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}


def one_thread() -> threadpool_limits:
    """A context for a fit. The variables are for a cluster's workers, which we did not start."""
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    return threadpool_limits(1)


@dataclass(frozen=True, eq=False)
class Tables:
    """A study's data, by number of classes. It travels to each worker once."""

    by_classes: Mapping[int, Dataset]


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit, and the measures that the store still lacks for it.

    Attributes:
        key: Where the store keeps it.
        measures: Each measure's stamp in the store, by name.
    """

    key: str
    settings: Settings
    classes: int
    method: Method
    epsilon: float
    repeat: int
    measures: Mapping[str, str]
    attacks: Mapping[str, Attack]
    attack_rows: int
    references: int

    def __str__(self) -> str:
        task = f"{self.classes} classes" if self.classes else "regression"
        return f"{self.method.name} at ε = {self.epsilon:g}, {task}, repeat {self.repeat}"

    def seed(self, *purpose: object) -> int:
        fitted = self.method.name if math.isfinite(self.epsilon) else self.method.non_private
        return seed_of(self.settings.seed, self.repeat, self.classes, fitted, self.epsilon, *purpose)

    def split(self, data: Dataset) -> tuple[Array, Array]:
        """Training and test rows, the same for every method and budget in a repeat. With --person, each is a person."""
        settings = self.settings
        order = np.random.default_rng(seed_of(settings.seed, self.repeat, "split")).permutation(len(data.y))
        return order[: settings.train_size], order[settings.train_size :][: settings.test_size]

    @property
    def attacked(self) -> int:
        """How many members are attacked, and how many non-members."""
        return min(self.settings.train_size, self.settings.test_size)

    def inside(self, reference: int) -> Array:
        """The attacked rows that a reference model trains on. Models pair up, so each row is in half of them."""
        rng = np.random.default_rng(seed_of(self.settings.seed, self.repeat, "references", reference // 2))
        return rng.permutation(2 * self.attacked) % 2 == reference % 2

    def secrets(self, data: Dataset) -> tuple[int, ...]:
        """Like the split, the attacked columns are shared by a whole repeat, so that methods compare fairly."""
        if self.settings.secret is not None:
            return (data.schema.position(self.settings.secret),)
        rng = np.random.default_rng(seed_of(self.settings.seed, self.repeat, "secrets"))
        return tuple(rng.permutation(data.X.shape[1])[:MOST_COLUMNS].tolist())

    def fit(self, data: Dataset, rows: Array, *purpose: object) -> PrivateEstimator:
        estimator = self.method.make(self.epsilon, self.settings.delta, data.schema.coded(), self.seed(*purpose))
        if data.all_rows and self.method.uses_all_rows:
            estimator.all_rows = data.all_rows.of(rows)
        with warnings.catch_warnings(action="ignore", category=SchemaMismatchWarning):  # reading the table said so once
            return estimator.fit(data.X[rows], data.y[rows])


def run_reference(tables: Tables, trial: Trial, reference: int) -> Array:
    """Train one reference model, on as many rows as the target, and return its signals on the attacked rows."""
    data = tables.by_classes[trial.classes]
    train, test = trial.split(data)
    attacked = np.concatenate([train[: trial.attacked], test[: trial.attacked]])
    rows = np.concatenate([attacked[trial.inside(reference)], train[trial.attacked :]])
    with one_thread():
        model = trial.fit(data, rows, "reference", reference).model_
        return signals(model.log_proba(data.X[attacked]), data.y[attacked])


def run_trial(tables: Tables, trial: Trial, reference_signals: list[Array]) -> Figures:
    """Fit, then take each missing measure. Times are CPU seconds, which other work does not inflate."""
    data = tables.by_classes[trial.classes]
    train, test = trial.split(data)
    with one_thread():
        started = time.process_time()
        estimator = trial.fit(data, train, "fit")
        fit_seconds = time.process_time() - started

        model, members = estimator.model_, train[: trial.attacked]
        scoring = SCORING[data.schema.task]
        outputs = scoring.outputs(model, data.X[test])
        test_log_proba = outputs.reshape(len(test), -1)[:, : data.classes]  # no columns, for a number
        attacked = np.concatenate([members, test[: trial.attacked]])
        log_proba = np.concatenate(
            [log_proba_of(model, data.schema, data.X[members]), test_log_proba[: trial.attacked]]
        )
        pool = None
        if reference_signals:
            pool = References(
                np.array([trial.inside(at) for at in range(trial.references)]), np.array(reference_signals)
            )
        target = Target(
            model,
            data.schema,
            data.X[attacked],
            data.y[attacked],
            log_proba,
            trial.secrets(data),
            trial.attack_rows,
            pool,
        )

        def measure(name: str) -> Figures:
            if name == UTILITY:
                return scoring.utility(outputs, data.y[test], data.y[train]) | {"fit_seconds": fit_seconds}
            if name == PROBABILITIES:
                return probability_figures(outputs, data, train, test)
            if name == GUARANTEE:
                return estimator.guarantee_.to_json()
            if name.startswith(GROUP):
                position = data.schema.position(name.removeprefix(GROUP))
                return by_group(position, data.X[test], data.y[test], outputs, target)
            began = time.process_time()
            figures = trial.attacks[name].figures(name, target, np.random.default_rng(trial.seed(name)))
            return figures | {"seconds": time.process_time() - began}

        taken = {name: measure(name) for name in trial.measures}
    return {trial.measures[name]: values if name == GUARANTEE else _plain(values) for name, values in taken.items()}


def _plain(figures: Figures) -> Figures:
    """JSON's own types, to six digits, with None for anything that is not finite."""
    text = json.dumps(figures, default=lambda value: value.tolist())  # NumPy's arrays and numbers
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.6g}"), parse_constant=lambda _: None)

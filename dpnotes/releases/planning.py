"""A release from rows to a model: planned from public facts, so that a ledger can reserve it, and only then run."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dpnotes.checks import checked_delta
from dpnotes.core.methods.registry import ADDITIVE, METHODS, TREES, WITHOUT_DELTA, Method
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost, fits
from dpnotes.core.privacy.guarantee import CENTRAL, default_delta
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.privacy.release_shares import DiscoveryPlan, strength
from dpnotes.core.schema import Array
from dpnotes.core.tasks import CLASSIFICATION
from dpnotes.messages import InputError, OverspendError, notify, quote
from dpnotes.releases import measuring
from dpnotes.releases.fitting import Trained, TrainingBySchema, TrainingWithDiscovery
from dpnotes.releases.released import Release
from dpnotes.tables.labels import class_position, find_class
from dpnotes.tables.release_rows import ReleaseRows, UndeclaredRows

# From this strength on, trees do better on average. The chapter on discovery derives it.
STRENGTH_FOR_TREES = 100

# Held-out rows take so much more noise than they need, if they then add nothing to a ledger's entry.
NOISE_FOR_A_FREE_SIDE = 1.05


@dataclass(frozen=True)
class PlannedRelease:
    """A release that has drawn no noise yet.

    Attributes:
        held_out: A mask that was drawn without looking at the rows. It marks none if quality is not measured.
    """

    training: TrainingBySchema | TrainingWithDiscovery
    held_out: Array
    epsilon: float
    delta: float
    method_reason: str
    positive: Any

    @cached_property
    def _measuring(self) -> Mechanism:
        """The held-out rows' whole budget: by choice, noise that costs no more than a part of the training does."""
        plan = self.training.plan
        if plan.is_pure:
            return Mechanism(1, 1 / plan.pure_epsilon)
        whole = Mechanism(2, gaussian_multiplier(self.epsilon, self.delta))
        laplace = Mechanism(1, 1 / plan.pure_epsilon if plan.pure_epsilon else math.inf)
        free = min(Mechanism(2, plan.gaussian_multiplier or math.inf), laplace, key=lambda each: each.deviation(1))
        return free if free.deviation(1) <= NOISE_FOR_A_FREE_SIDE * whole.deviation(1) else whole

    @cached_property
    def cost(self) -> Cost:
        """All that `run` may spend. A row is either trained on or held out, so meets only one of the two."""
        cost = self.training.plan.beside(self._measuring) if self.held_out.any() else self.training.plan
        if not fits(cost, self.epsilon, self.delta):
            raise OverspendError("The release's plan does not fit its budget. This is a bug, and nothing was spent.")
        return cost

    @property
    def spent_delta(self) -> float:
        return 0.0 if self.cost.is_pure else self.delta

    def run(self, noise: Noise) -> tuple[Release, ReleaseRows]:
        """The release, and the private rows as they were encoded for it."""
        curve = self.cost.curve(self.epsilon)
        trained = self.training.run(noise)
        schema_file, model, measured, accountant = trained.rows.schema_file, trained.model, None, ""
        classes, position = schema_file.schema.classes, self._positive_position(trained)
        if count := int(self.held_out.sum()):
            budget = Budget(Cost.of(self._measuring), self.epsilon, self.delta, noise)
            usable = self.held_out & ~trained.rows.blank
            X, y = trained.rows.X[usable], trained.rows.y[usable]
            model, measured = measuring.measure(model, X, y, count, self._measuring, budget, position, classes=classes)
            budget.settle()
            kind = "Laplace" if self._measuring.norm == 1 else "Gaussian"
            accountant = (
                f". Quality was measured with {kind} noise, on the held-out rows alone. No row is on both sides, so "
                "each side has the whole budget, and the guarantee is the worse of the two"
            )
        guarantee = replace(
            trained.guarantee,
            epsilon=self.epsilon,
            stated_epsilon=self.epsilon,
            delta=self.spent_delta,
            curve=curve,
            trust=CENTRAL,  # even where the method could have been local, it ran here, on collected rows
            local_epsilon=None,
            accountant=trained.guarantee.accountant + accountant,
        )
        positive = None if position is None else classes[position]
        released = Release(
            self.training.method.name, guarantee, len(self.held_out), model, schema_file, shares=trained.shares,
            method_reason=self.method_reason, quality=measured, positive=positive,
        )  # fmt: skip
        return released, trained.rows

    def _positive_position(self, trained: Trained) -> int | None:
        """A class that discovery did not find must not cost a model whose budget is spent."""
        if self.positive is None:
            return None
        position = find_class(self.positive, trained.rows.schema_file.schema.classes)
        if position is None:
            notify(f"WARNING: --positive {quote(self.positive)} is not among the classes found, so was not used.")
        return position


def plan_release(
    rows: ReleaseRows | UndeclaredRows, method: Method | None, epsilon: float, delta: float | None, noise: Noise, *,
    measure: bool, positive: Any = None, ledger_delta: float = math.inf,
) -> PlannedRelease:  # fmt: skip
    """This reads only the rows' public shape, and refuses whatever can be refused before anything is spent."""
    count = len(rows.blank)
    _check_delta(delta, count)
    delta = default_delta(count) if delta is None else checked_delta(delta)
    if isinstance(rows, ReleaseRows):
        schema = rows.schema_file.schema
        task, columns = schema.task, len(schema.columns)
        if positive is not None:
            class_position(positive, schema.classes)
    else:
        task, columns = rows.table.reading.task or CLASSIFICATION, len(rows.features)
        if positive is not None and task != CLASSIFICATION:
            find_class(positive, ())  # refuses, as a regression has no classes to discover
    held_out = measuring.held_out(count, noise.rng) if measure else np.zeros(count, dtype=bool)
    method, reason = (method, "") if method else choose_method(count, columns, task, epsilon, delta)
    method.check_can_run(task, epsilon)
    training: TrainingBySchema | TrainingWithDiscovery
    if isinstance(rows, ReleaseRows):
        training = TrainingBySchema(rows, ~held_out, method, epsilon, delta)
    else:
        discovery = DiscoveryPlan(int((~held_out).sum()), columns, epsilon, delta, ledger_delta)
        discovery.check(task, count)
        training = TrainingWithDiscovery(rows, ~held_out, method, discovery)
    return PlannedRelease(training, held_out, epsilon, delta, reason, positive)


def _check_delta(delta: float | None, rows: int) -> None:
    if delta is not None and checked_delta(delta) * rows >= 1:
        raise InputError(
            f"δ = {delta:g} is at least 1 / rows, which would allow publishing a row outright. "
            f"Leave --delta out for {default_delta(rows):.3g}."
        )


def choose_method(rows: int, columns: int, task: str, epsilon: float, delta: float) -> tuple[Method, str]:
    """The method for a release that names none, and why. It follows from the table's public shape, so is free."""
    if delta == 0:
        return METHODS[WITHOUT_DELTA[task]], "dpnotes chose it because δ is 0, and boosting needs a δ."
    own = strength(rows, columns, epsilon, delta)
    name, verdict = (
        (TREES, f"From {STRENGTH_FOR_TREES} on, there is room to learn how columns interact")
        if own >= STRENGTH_FOR_TREES
        else (ADDITIVE, f"Below {STRENGTH_FOR_TREES}, noise would hide how columns interact, so each gets one curve")
    )
    return METHODS[name], (
        f"dpnotes chose it from the table's public shape alone: {rows:,} rows and {columns:,} columns at "
        f"ε = {epsilon:g} give a strength (rows over the noise on each column's count) of {math.floor(own):,}. "
        f"{verdict}."
    )

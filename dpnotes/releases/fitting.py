"""The fit behind a release: under a given schema, or after discovering one. Its plan is fixed before it reads a row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dpnotes.core.methods.base import BudgetedEstimator, Task
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.registry import Method
from dpnotes.core.privacy.accounting import gaussian_epsilon, gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost, fits
from dpnotes.core.privacy.guarantee import CENTRAL, Guarantee
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.privacy.release_shares import DiscoveryPlan
from dpnotes.core.schema import Array
from dpnotes.releases.discovery.search import discover
from dpnotes.tables.release_rows import ReleaseRows, UndeclaredRows, encode_for_release

# Of ε. At ε = 1, the count is then off by about 47 rows with Laplace noise, and 17 with Gaussian.
COUNT_SHARE = 0.03
# A Gaussian count takes this much of the room that is left, since calibration is exact only to 0.1%.
GAUSSIAN_MARGIN = 0.9

# Calibration is exact only to 0.1%, so a method is asked for a little more noise than its share needs.
MARGIN = 1.0015
PURPOSES = {
    "label": "finding the label's values, and counting usable rows",
    "kinds": "finding the columns' types",
    "formats": "finding the decimal mark and the order of dates",
    "values": "finding the columns' categories and bounds",
}


@dataclass(frozen=True)
class ReleaseFit:
    """A noisy count of the usable rows, then the method with the rest of ε and all of δ.

    The count is bought whatever the table holds. A row adds 1 to it and a blank nothing, so its sensitivity
    is 1. The count and the method draw on one budget, which prices them together.
    """

    estimator: BudgetedEstimator
    task: Task

    @property
    def _own_task(self) -> Task:
        return replace(self.task, epsilon=self.task.epsilon - COUNT_SHARE * self.task.epsilon)

    @cached_property
    def _count(self) -> Mechanism:
        """Gaussian noise if the method's is, because the two then compose at less than the sum of their ε."""
        own, epsilon, delta = self.estimator.plan(self._own_task), self.task.epsilon, self.task.delta
        if not own.pure_epsilon:
            room = gaussian_multiplier(epsilon, delta) ** -2 - gaussian_multiplier(self._own_task.epsilon, delta) ** -2
            if room > 0 and fits(own.plus(gaussian := Mechanism(2, (GAUSSIAN_MARGIN * room) ** -0.5)), epsilon, delta):
                return gaussian
        return Mechanism(1, 1 / (COUNT_SHARE * epsilon))

    @property
    def plan(self) -> Cost:
        """All that `run` may spend. It follows from public facts, so can be reserved first."""
        return self.estimator.plan(self._own_task).plus(self._count)

    def run(self, X: Array, y: Array, blank: Array, noise: Noise) -> tuple[ArrayModel, Guarantee]:
        budget = Budget(self.plan, self.task.epsilon, self.task.delta, noise)
        X, y = X[~blank], y[~blank]
        usable = budget.add("the number of usable rows", self._count, np.array([len(y)]), 1).item()
        model = self.estimator.learn(with_blanks(self._own_task, usable, self._count.deviation(1)), X, y, budget)
        budget.settle()
        assert isinstance(model, ArrayModel)
        return model, self._guarantee(noise)

    def _guarantee(self, noise: Noise) -> Guarantee:
        own = self.estimator.guarantee(self._own_task, noise)
        return replace(
            own,
            epsilon=self.task.epsilon,
            stated_epsilon=self.task.epsilon,
            trust=CENTRAL,  # even where the method could have been local, it ran here, on collected rows
            local_epsilon=None,
            accountant=f"{COUNT_SHARE:.0%} of ε went to a noisy count of the usable rows, and the rest to the model: "
            f"{own.accountant}",
            curve=self.plan.curve(self.task.epsilon),
        )


@dataclass(frozen=True)
class Trained:
    """A model, the private rows as they were encoded for it, and what its own training promises and spent."""

    rows: ReleaseRows
    model: ArrayModel
    guarantee: Guarantee
    shares: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class TrainingBySchema:
    """A `ReleaseFit` on the rows that the mask `training` marks."""

    rows: ReleaseRows
    training: Array
    method: Method
    epsilon: float
    delta: float

    @cached_property
    def _fit(self) -> ReleaseFit:
        task = Task(self.rows.schema_file.schema.coded(), int(self.training.sum()), self.epsilon, self.delta)
        return ReleaseFit(budgeted(self.method, task), task)

    @property
    def plan(self) -> Cost:
        return self._fit.plan

    def run(self, noise: Noise) -> Trained:
        rows, own = self.rows, slice(None) if self.training.all() else self.training  # a slice copies nothing
        model, guarantee = self._fit.run(rows.X[own], rows.y[own], rows.blank[own], noise)
        shares = (("counting the usable rows", COUNT_SHARE), ("the model", 1 - COUNT_SHARE))
        return Trained(rows, model, guarantee, shares)


def budgeted(method: Method, task: Task) -> BudgetedEstimator:
    """It needs no noise of its own, since it is handed a budget."""
    estimator = method.make(task.epsilon, task.delta, task.schema, None)
    assert isinstance(estimator, BudgetedEstimator)
    return estimator


def with_blanks(task: Task, noisy_usable: float, error: float) -> Task:
    """Most tables have few blanks, so a shortfall counts only as far as it stands out from the noise."""
    shortfall = task.rows - noisy_usable
    blanks = shortfall - error**2 / shortfall if shortfall > error else 0.0
    # Dividing by a count that is smaller than its own error would only magnify noise.
    return replace(task, blanks=min(blanks, max(0.0, task.rows - max(1.0, error))), blanks_error=error)


@dataclass(frozen=True)
class TrainingWithDiscovery:
    """A method that `is_one_gaussian` gets the μ² that discovery leaves, and the two compose exactly.

    Any other method may plan its noise from the schema, which is not known yet. It gets the ε that discovery leaves
    and a small δ, and is priced as the worst mechanism with those: pure at that ε, but for a failure of chance δ.

    Attributes:
        training: A mask of the rows that are not held out.
    """

    rows: UndeclaredRows
    training: Array
    method: Method
    discovery: DiscoveryPlan

    @cached_property
    def _own_budget(self) -> tuple[float, float]:
        """The method's ε and δ."""
        found = self.discovery
        if self.method.is_one_gaussian:
            return gaussian_epsilon(MARGIN * found.whole.part(1 - found.share).multiplier, found.delta), found.delta
        left = found.delta - 2 * found.failure_delta
        spent = gaussian_epsilon(found.whole.part(found.share).multiplier, left)
        return found.epsilon - spent, found.failure_delta

    @property
    def plan(self) -> Cost:
        found, (epsilon, delta) = self.discovery.cost, self._own_budget
        if self.method.is_one_gaussian:
            return replace(found, gaussian_multiplier=self.discovery.whole.multiplier)
        return replace(found, pure_epsilon=epsilon, failure_delta=found.failure_delta + delta)

    def run(self, noise: Noise) -> Trained:
        plan = self.discovery
        budget = Budget(plan.cost, plan.epsilon, plan.delta, noise)
        found = discover(self.rows, self.training, plan, budget)
        budget.settle()
        rows = encode_for_release(self.rows.name, self.rows.table, self.rows.places, found.schema_file)
        task = with_blanks(
            Task(rows.schema_file.schema.coded(), plan.rows, *self._own_budget), found.usable, found.error
        )
        estimator = budgeted(self.method, task)
        # Either way, the budget holds the method to what `plan` reserved for it.
        own_plan = Cost.of(plan.whole.part(1 - plan.share)) if self.method.is_one_gaussian else estimator.plan(task)
        budget = Budget(
            own_plan, *((plan.epsilon, plan.delta) if self.method.is_one_gaussian else self._own_budget), noise
        )
        used = self.training & ~rows.blank
        model = estimator.learn(task, rows.X[used], rows.y[used], budget)
        budget.settle()
        assert isinstance(model, ArrayModel)
        own = estimator.guarantee(task, noise)
        source = "discovered privately, inside this guarantee. By itself, it cost ε = {:g}, δ = {:g}".format(
            *plan.alone
        )
        guarantee = replace(own, accountant=self._pricing(own.accountant), schema_source=source)
        return Trained(rows, model, guarantee, self._shares())

    def _pricing(self, own: str) -> str:
        plan, (epsilon, delta) = self.discovery, self._own_budget
        thresholds = f"Its thresholds took δ = {plan.failure_delta:.3g}."
        if self.method.is_one_gaussian:
            return (
                f"Discovery added Gaussian noise. {thresholds} The model: {own}. The two compose exactly, and the "
                "shares below are of μ², the unit in which Gaussian noise adds up"
            )
        return (
            f"Discovery added Gaussian noise, at ε = {plan.epsilon - epsilon:.3g}. {thresholds} The model had "
            f"ε = {epsilon:.3g}, δ = {delta:.3g}, and the two are added up: {own}"
        )

    def _shares(self) -> tuple[tuple[str, float], ...]:
        plan = self.discovery
        share = plan.share if self.method.is_one_gaussian else 1 - self._own_budget[0] / plan.epsilon
        steps = ((PURPOSES[step], share * part / plan.share) for step, part in plan.shares.items())
        return (*steps, ("the model", 1 - share))

"""Discovery, then a method, under one plan that is fixed before either reads a row."""

from dataclasses import dataclass, replace
from functools import cached_property

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.registry import Method
from dpnotes.core.privacy.accounting import gaussian_epsilon
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array
from dpnotes.releases.choice import GAUSSIAN_METHODS
from dpnotes.releases.discovery.plan import DiscoveryPlan
from dpnotes.releases.discovery.search import discover
from dpnotes.releases.fitting import Trained, budgeted, with_blanks
from dpnotes.tables.release_rows import encode_for_release
from dpnotes.tables.undeclared import UndeclaredRows

# Calibration is exact only to 0.1%, so a method is asked for a little more noise than its share needs.
MARGIN = 1.0015
PURPOSES = {
    "label": "finding the label's values, and counting usable rows",
    "kinds": "finding the columns' types",
    "formats": "finding the decimal mark and the order of dates",
    "values": "finding the columns' categories and bounds",
}


@dataclass(frozen=True)
class TrainingWithDiscovery:
    """One of `GAUSSIAN_METHODS` gets the μ² that discovery leaves, and the two compose exactly.

    Any other method may plan its noise from the schema, which is not known yet. It gets the ε that discovery leaves
    and a small δ, and is priced as the worst mechanism with those: pure at that ε, but for a failure of chance δ.

    Attributes:
        training: A mask of the rows that are not held out.
    """

    rows: UndeclaredRows
    training: Array
    method: Method
    discovery: DiscoveryPlan

    @property
    def _is_gaussian(self) -> bool:
        return self.method.name in GAUSSIAN_METHODS

    @cached_property
    def _own_budget(self) -> tuple[float, float]:
        """The method's ε and δ."""
        found = self.discovery
        if self._is_gaussian:
            return gaussian_epsilon(MARGIN * found.whole.part(1 - found.share).multiplier, found.delta), found.delta
        left = found.delta - 2 * found.failure_delta
        spent = gaussian_epsilon(found.whole.part(found.share).multiplier, left)
        return found.epsilon - spent, found.failure_delta

    @property
    def plan(self) -> Cost:
        found, (epsilon, delta) = self.discovery.cost, self._own_budget
        if self._is_gaussian:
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
        own_plan = Cost.of(plan.whole.part(1 - plan.share)) if self._is_gaussian else estimator.plan(task)
        budget = Budget(own_plan, *((plan.epsilon, plan.delta) if self._is_gaussian else self._own_budget), noise)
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
        if self._is_gaussian:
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
        share = plan.share if self._is_gaussian else 1 - self._own_budget[0] / plan.epsilon
        steps = ((PURPOSES[step], share * part / plan.share) for step, part in plan.shares.items())
        return (*steps, ("the model", 1 - share))

"""A release's whole cost, fixed from the header, the options and the ledger, before any row is counted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dpnotes.checks import checked_delta
from dpnotes.core.methods.base import BudgetedEstimator, Task
from dpnotes.core.methods.registry import ADDITIVE, METHODS, TREES, WITHOUT_DELTA, Method
from dpnotes.core.privacy.accounting import gaussian_epsilon
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.release_shares import (
    COUNT_SHARES,
    RELEASE_DELTA,
    DiscoveryPlan,
    delta_for,
    gaussian_budget,
    strength,
)
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError
from dpnotes.releases import measuring
from dpnotes.releases.ledger import Ledger, gaussian_cost
from dpnotes.tables.declaration import Declaration

# Past about this many held-out rows, intervals are narrow enough that more rows serve training better.
ENOUGH_HELD_OUT, LEAST_HELD_OUT, MOST_HELD_OUT = 450, 0.10, 0.15
# A few large errors can hide in the noise, and only more rows make those count for less.
HELD_OUT_FOR_NUMBERS = 0.2

# Below about this strength, trees gained nothing on average. See the chapter on discovery.
STRENGTH_FOR_TREES = 100
# Of the Gaussian budget, discovery takes this beside a method whose noise cannot be Gaussian.
FIXED_DISCOVERY_SHARE = 0.11


@dataclass(frozen=True)
class ReleasePlan:
    """A release that has drawn no noise yet.

    The count takes Gaussian noise if `cost` has any. The model takes the pure part if there is one, and otherwise the
    μ² that the count and discovery leave.

    Attributes:
        method: None where the noisy count is to choose between the two boosted methods, whose cost is the same.
        cost: All that the release may spend.
        monotone: "up" or "down", by a column's name.
    """

    declared: Declaration
    method: Method | None
    epsilon: float
    delta: float
    cost: Cost
    measure: bool
    monotone: Mapping[str, str] = field(default_factory=dict)

    @property
    def gaussian(self) -> Mechanism:
        """The whole budget, were all of its noise Gaussian."""
        return gaussian_budget(self.epsilon, self.delta)

    @property
    def count(self) -> Mechanism:
        if self.cost.mu_squared:
            return self.gaussian.part(COUNT_SHARES[2])
        return Mechanism(1, 1 / self.epsilon).part(COUNT_SHARES[1])

    @property
    def spent_delta(self) -> float:
        return self.delta if self.cost.mu_squared else self.cost.failure_delta

    @property
    def shared_part(self) -> float:
        """Of what is left for the model, the part that measuring takes from training."""
        return measuring.shared_part(self.declared.task, 1 if self.cost.pure_epsilon else 2) if self.measure else 0.0

    def held_out_share(self, rows: float) -> float:
        if not self.measure:
            return 0.0
        if self.declared.task == REGRESSION:
            return HELD_OUT_FOR_NUMBERS
        return float(np.clip(ENOUGH_HELD_OUT / rows, LEAST_HELD_OUT, MOST_HELD_OUT))

    def discovery(self, rows: int) -> DiscoveryPlan:
        """For a table of about so many rows."""
        columns, gaps = self.declared.columns, self.declared.gaps
        return DiscoveryPlan(
            self.gaussian, self.cost.failure_delta, rows, len(columns),
            len(columns.keys() & gaps), FIXED_DISCOVERY_SHARE if self.cost.pure_epsilon else None,
        )  # fmt: skip

    def method_for(self, rows: int) -> tuple[Method, str]:
        """The method for a table of about so many rows, and why, if dpnotes chose it."""
        if self.method:
            return self.method, ""
        if not self.delta:
            reason = "dpnotes chose it because δ is 0, and boosting needs a δ."
            return METHODS[WITHOUT_DELTA[self.declared.task]], reason
        columns = len(self.declared.columns)
        shape = f"dpnotes chose it from the table's shape alone: about {rows:,} rows and {columns:,} columns."
        if strength(rows, columns, self.gaussian) >= STRENGTH_FOR_TREES:
            return METHODS[TREES], f"{shape} At this ε, trees did a little better than {ADDITIVE} on some such tables."
        return METHODS[ADDITIVE], f"{shape} At this ε, trees did no better on average, and are harder to read."

    def check_size(self, size: int, ledger: Ledger | None) -> None:
        """Refuse a table that is too large for δ, or too small to discover. Only its holder sees a refusal."""
        for delta, remedy in ((self.spent_delta, "Give"), (ledger.delta if ledger else 0, "It needs a ledger with")):
            if delta * size >= 1:
                raise InputError(
                    f"δ = {delta:g} is at least 1 / rows, which would allow publishing a row outright. "
                    f"{remedy} --delta {delta_for(size):g}."
                )
        if self.declared.gaps and size < (needed := self.discovery(size).rows_needed):
            raise InputError(
                f"The table is too small to discover its schema at ε = {self.epsilon:g}: that takes at least "
                f"{roughly(needed)} rows. Nothing was spent. Use more rows, a "
                "larger --epsilon, fewer columns (--drop), or a reviewed --schema."
            )


def plan_release(
    declared: Declaration, method: Method | None, epsilon: float, delta: float | None, ledger: Ledger | None = None,
    *, measure: bool,
) -> ReleasePlan:  # fmt: skip
    """This reads no row, and refuses whatever could not work on any table."""
    if delta is None:
        delta = ledger.default_delta(epsilon) if ledger else RELEASE_DELTA
    delta = checked_delta(delta)
    gaussian = gaussian_cost(epsilon, delta, ledger)
    plan = ReleasePlan(declared, method, epsilon, delta, Cost(pure_epsilon=epsilon), measure)
    likely, _ = plan.method_for(1)
    likely.check_can_run(declared.task, epsilon)
    if not gaussian.failure_delta:
        if declared.gaps or likely.needs_delta or likely.is_local:
            what = "Discovering a schema" if declared.gaps else f"A release with {likely.name}"
            raise InputError(
                f"{what} needs δ above 0, and {'--delta or the ledger' if ledger else '--delta'} allows none. Without "
                "a δ, use an S3 method, and a --schema that declares everything."
            )
        return plan

    def is_pure(*, prefers_gaussian: bool) -> bool:
        """Whether the method would draw Laplace noise or randomised responses. No method's choice reads the size."""
        task = Task(declared.schema_file().schema.coded(), 1, epsilon, delta, prefers_gaussian=prefers_gaussian)
        return not likely.needs_delta and budgeted(likely, task).plan(task).pure_epsilon > 0

    if not is_pure(prefers_gaussian=True):
        must_compose = declared.gaps or (ledger and ledger.releases and not ledger.is_summed)
        return plan if not must_compose and is_pure(prefers_gaussian=False) else replace(plan, cost=gaussian)
    cost = replace(plan.cost, failure_delta=gaussian.failure_delta)
    if declared.gaps:
        before = plan.gaussian.part(COUNT_SHARES[2] + FIXED_DISCOVERY_SHARE).multiplier
        left = epsilon - gaussian_epsilon(before, delta - cost.failure_delta)
        cost = replace(cost, pure_epsilon=left, gaussian_multiplier=before)
    return replace(plan, cost=cost)


def budgeted(method: Method, task: Task) -> BudgetedEstimator:
    """It needs no noise of its own, since training is handed some."""
    estimator = method.make(task.epsilon, task.delta, task.schema, None)
    assert isinstance(estimator, BudgetedEstimator)
    return estimator


def roughly(rows: float) -> str:
    return f"{float(f'{rows:.2g}'):,.0f}"


def shares_of(plan: ReleasePlan, amounts: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    """Each purpose's share, from what it spent before the model: of μ² if all the noise is Gaussian, or else of ε."""
    cost, spent, shared = plan.cost, sum(amounts.values()), plan.shared_part
    if cost.pure_epsilon and cost.mu_squared:
        before = 1 - cost.pure_epsilon / plan.epsilon
    else:
        before = spent / (cost.pure_epsilon or cost.mu_squared)
    shares = {purpose: before * amount / spent for purpose, amount in amounts.items()}
    shares |= {"measuring the label's spread": (1 - before) * shared, "the model": (1 - before) * (1 - shared)}
    return tuple((purpose, share) for purpose, share in shares.items() if share)

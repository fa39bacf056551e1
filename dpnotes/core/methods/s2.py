"""Stage 2: DP-SGD."""

import math
from dataclasses import replace
from typing import Any

from dpnotes.core.methods import dense
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.budgeted import BudgetedClassifier
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.training import Clipping
from dpnotes.core.privacy import dpsgd
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.schema import Array

SCALING_SHARE = 0.04
COUNT_SHARE = 0.05


class S2Network(BudgetedClassifier):
    """A network of 256 ReLU units, trained by DP-SGD on privately scaled inputs.

    `DpSgd` derives the gradients' sensitivity and `private_scaling` that of the scaling. One accountant
    prices both.

    Args:
        accountant: "pld", "rdp", "advanced" or "plain". "best" is PLD where it works, and otherwise RDP.
    """

    hidden = dense.NETWORK
    clipping_norm = 2.0
    audit_plan = ("large-crowd", 120)

    def __init__(
        self, *, epsilon: float = 1.0, delta: float | None = None, schema: Any = None, random_state: Any = None,
        accountant: str = "best",
    ) -> None:  # fmt: skip
        super().__init__(epsilon=epsilon, delta=delta, schema=schema, random_state=random_state)
        self.accountant = accountant

    def run(self, task: Task) -> dpsgd.DpSgd:
        scaling = gaussian_multiplier(task.epsilon, task.delta) / math.sqrt(SCALING_SHARE)
        return dpsgd.calibrated(
            replace(dense.sampling(task), scaling_multiplier=scaling), task.epsilon, task.delta, self.accountant
        )

    def clipping(self, run: dpsgd.DpSgd) -> Clipping | None:
        return Clipping(noise_multiplier=run.noise_multiplier, norm=self.clipping_norm)

    def plan(self, task: Task) -> Cost:
        return Cost.of(self.run(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return dense.fit_ordinary(task, X, y, budget.rng, self.hidden)
        run = self.run(task)
        return dense.fit_dense(task, X, y, budget, self.hidden, run, self.clipping(run))

    def pricing(self, task: Task) -> str:
        run = self.run(task)
        return (
            f"{run.steps} Poisson batches at rate {run.rate:.3g} with noise multiplier "
            f"{run.noise_multiplier:.4g}, priced by {dpsgd.ACCOUNTANTS[run.accountant]}"
        )

    def promise(self, task: Task) -> Guarantee:
        gap = "gradient noise is drawn in floating point, not by an exact sampler"
        return replace(super().promise(task), not_covered=(gap,))


class S2LogisticRegression(S2Network):
    """Logistic regression, trained as `S2Network` is."""

    hidden = dense.LOGISTIC
    clipping_norm = 1.0
    audit_plan = ("large-crowd", 240)


class S2AdaptiveNetwork(S2Network):
    """`S2Network` with the adaptive clipping of Andrew, Thakkar, McMahan and Ramaswamy (2021).

    The norm follows the median gradient norm by their geometric update, at rate 0.2. Each step also
    releases the sum of (1 if a row's gradient was within the norm, else 0) - 1/2, of sensitivity 1/2. With
    noise of multiplier z / √(1 - s) on gradients and z / √s on that count, the pair, scaled by its noise, is
    one Gaussian query of multiplier z on the same batch. So the accountant's z pays for both.
    """

    def clipping(self, run: dpsgd.DpSgd) -> Clipping | None:
        return Clipping(
            noise_multiplier=run.noise_multiplier / math.sqrt(1 - COUNT_SHARE),
            norm=self.clipping_norm,
            count_deviation=0.5 * run.noise_multiplier / math.sqrt(COUNT_SHARE),
        )

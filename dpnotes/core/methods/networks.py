"""The sound methods' network and logistic regression, and `s2-nn`, `s2-lr` and `s2-nn-adaptive`, which use DP-SGD.

One rule sets their size and schedule for every table, at every stage. It was chosen on Adult, Jester (20 classes) and
the synthetic data (10 and 100 classes).
"""

import inspect
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dpnotes.checks import number_between, whole_number
from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.models import ArrayModel, Model
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.methods.training import Clipping, Schedule, checked_clipping_norm, train_network
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.dpsgd import ACCOUNTANTS, DpSgd, calibrated
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# Under noise, one wide layer did better than two.
NETWORK: tuple[int, ...] = (256,)
LOGISTIC: tuple[int, ...] = ()
ROW_LENGTH = 2.0
LARGEST_BATCH = 4000

SCALING_SHARE = 0.04
COUNT_SHARE = 0.05


def sampling(task: Task, epochs: float | None = None, batch_size: int | None = None) -> DpSgd:
    """By default a few hundred large steps, and more where there are more classes or rows to learn from."""
    rate = min(0.1, LARGEST_BATCH / task.rows)
    if batch_size is not None:
        rate = min(1.0, whole_number("batch_size", batch_size, 1) / task.rows)
    if epochs is not None:
        return DpSgd(rate=rate, steps=max(1, round(number_between("epochs", epochs, 1e-3, 1e6, "10") / rate)))
    steps = 100 * (1 + math.log10(task.classes)) * math.sqrt(0.1 / rate)
    return DpSgd(rate=rate, steps=10 * round(steps / 10))


def _learning_rate(hidden: tuple[int, ...], noise_on_mean: float) -> float:
    if hidden:
        return 0.01
    return float(np.clip(0.004 / math.sqrt(noise_on_mean + 1e-12), 0.03, 0.3))


def fit_dense(
    task: Task, X: Array, y: Array, budget: Budget, hidden: tuple[int, ...], run: DpSgd, clipping: Clipping | None
) -> ArrayModel:
    """Scale, at the cost of `run.scaling_multiplier`, then train on `run`'s batches."""
    encoding = task.encoding
    inputs = encoding(X, np.float32)
    scaling = private_scaling(encoding, inputs, task.usable, Mechanism(2, run.scaling_multiplier or 0), budget)
    scaling = scaling.resized(ROW_LENGTH)
    batch_size = run.rate * task.usable
    learning_rate = _learning_rate(hidden, run.noise_multiplier / batch_size)
    schedule = Schedule(
        hidden=hidden, steps=run.steps, batch_size=batch_size, learning_rate=learning_rate, averaged=0.3
    )
    # Each row is sampled independently, so sampling only the rows that are not blank comes to the same.
    parameters = train_network(
        scaling(inputs), y, task.classes, schedule, budget.batches(run, len(y)), budget, clipping
    )
    if clipping is None and len(y):
        parameters[0][np.ptp(inputs, axis=0) == 0] = 0  # an input that never varied kept its random start
    return dense_model(encoding, scaling.folded_into(parameters))


def fit_ordinary(
    task: Task, X: Array, y: Array, rng: np.random.Generator, hidden: tuple[int, ...], batches: DpSgd | None = None
) -> ArrayModel:
    """Without privacy: for a non-private model, or for rows that are already private. More rows mean no more steps."""
    batches, rows = batches or sampling(task), max(1, len(y))
    run = DpSgd(rate=min(1, batches.rate * task.rows / rows), steps=batches.steps)
    return fit_dense(Task(task.schema, rows, math.inf, 0.0), X, y, Budget.unlimited(rng), hidden, run, None)


@dataclass(kw_only=True, repr=False, eq=False)
class S2Network(BudgetedClassifier):
    """A network with one hidden layer of ReLU units, trained by DP-SGD on privately scaled inputs.

    First `private_scaling` centres and scales the inputs, with Gaussian noise. Then each step takes each row
    independently, clips each row's whole gradient to `clipping_norm`, and adds Gaussian noise to their sum. A blank has
    no gradient, so that sum's L2 sensitivity is `clipping_norm`. The sum is divided by the expected batch size, never
    the drawn one, and goes to Adam. The noise multiplier is the least with which one accountant finds the scaling and
    all the steps together to be (ε, δ)-DP, so it follows the settings below.

    Args:
        accountant: "pld", "rdp", "advanced" or "plain". "best" is PLD where it works, and otherwise RDP.
        clipping_norm: The most that one row's gradient may weigh.
        epochs: How often a row is sampled, on average. By default the number of steps follows from `sampling`'s rule.
        batch_size: The expected size of a batch. By default a tenth of the rows, up to 4,000.
        width: The number of hidden units.
    """

    extra = "tensorflow"
    audit_plan = ("large-crowd", 120)

    accountant: str = "best"
    clipping_norm: float = 2.0
    epochs: float | None = None
    batch_size: int | None = None
    width: int = NETWORK[0]

    @property
    def hidden(self) -> tuple[int, ...]:
        return (whole_number("width", self.width, 1),)

    def identifying_params(self) -> dict[str, Any]:
        """What a study keys its trials by. Stored keys lack these four settings, so they count only if changed."""
        given, usual = self.get_params(), inspect.signature(type(self)).parameters
        optional = ("clipping_norm", "epochs", "batch_size", "width")
        return {name: value for name, value in given.items() if name not in optional or value != usual[name].default}

    def run(self, task: Task) -> DpSgd:
        scaling = gaussian_multiplier(task.epsilon, task.delta) / math.sqrt(SCALING_SHARE)
        return calibrated(
            replace(sampling(task, self.epochs, self.batch_size), scaling_multiplier=scaling),
            task.epsilon,
            task.delta,
            self.accountant,
        )

    def clipping(self, run: DpSgd) -> Clipping | None:
        return Clipping(noise_multiplier=run.noise_multiplier, norm=checked_clipping_norm(self.clipping_norm))

    def plan(self, task: Task) -> Cost:
        return Cost.of(self.run(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return fit_ordinary(task, X, y, budget.rng, self.hidden, sampling(task, self.epochs, self.batch_size))
        run = self.run(task)
        return fit_dense(task, X, y, budget, self.hidden, run, self.clipping(run))

    def pricing(self, task: Task) -> str:
        run = self.run(task)
        return (
            f"{run.steps} Poisson batches at rate {run.rate:.3g} with noise multiplier "
            f"{run.noise_multiplier:.4g}, priced by {ACCOUNTANTS[run.accountant]}"
        )

    def promise(self, task: Task) -> Guarantee:
        gap = "gradient noise is drawn in floating point, not by an exact sampler"
        return replace(super().promise(task), not_covered=(gap,))


@dataclass(kw_only=True, repr=False, eq=False)
class S2LogisticRegression(S2Network):
    """Multinomial logistic regression: `S2Network` with no hidden layer, and so with its queries and its guarantee."""

    hidden = LOGISTIC
    audit_plan = ("large-crowd", 240)

    clipping_norm: float = 1.0
    width: int = field(default=0, init=False)


class S2AdaptiveNetwork(S2Network):
    """`S2Network` with the adaptive clipping of Andrew, Thakkar, McMahan and Ramaswamy (2021).

    The norm follows the median gradient norm by their geometric update, at rate 0.2. Each step also
    releases the sum of (1 if a row's gradient was within the norm, else 0) - 1/2, of sensitivity 1/2. With
    noise of multiplier z / √(1 - s) on gradients and z / √s on that count, the pair, scaled by its noise, is
    one Gaussian query of multiplier z on the same batch. So the accountant's z pays for both.
    """

    def clipping(self, run: DpSgd) -> Clipping | None:
        return Clipping(
            noise_multiplier=run.noise_multiplier / math.sqrt(1 - COUNT_SHARE),
            norm=checked_clipping_norm(self.clipping_norm),
            count_deviation=0.5 * run.noise_multiplier / math.sqrt(COUNT_SHARE),
        )

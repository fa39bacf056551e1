"""The sound methods' network and logistic regression: one rule for every table, at every stage.

The rule was chosen on Adult, Jester (20 classes) and the synthetic data (10 and 100 classes).
"""

import math

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import ArrayModel, dense_model
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.methods.training import Clipping, Schedule, train_network
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.dpsgd import DpSgd
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# Under noise, one wide layer did better than two.
NETWORK: tuple[int, ...] = (256,)
LOGISTIC: tuple[int, ...] = ()
ROW_LENGTH = 2.0
LARGEST_BATCH = 4000


def sampling(task: Task) -> DpSgd:
    """A few hundred large steps, and more where there are more classes or rows to learn from."""
    rate = min(0.1, LARGEST_BATCH / task.rows)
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
    encoding = Encoding(task.schema)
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


def fit_ordinary(task: Task, X: Array, y: Array, rng: np.random.Generator, hidden: tuple[int, ...]) -> ArrayModel:
    """Without privacy: for a non-private model, or for rows that are already private. More rows mean no more steps."""
    steps, rows = sampling(task).steps, max(1, len(y))
    run = DpSgd(rate=min(1, sampling(task).rate * task.rows / rows), steps=steps)
    return fit_dense(Task(task.schema, rows, math.inf, 0.0), X, y, Budget.unlimited(rng), hidden, run, None)

"""Stage 1 by synthetic data: rows drawn from noisy marginals, then an ordinary learner."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.encoding import Encoding, category_codes
from dpnotes.core.methods.local_classifiers import draw_levels
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import noisy_class_counts
from dpnotes.core.methods.networks import LOGISTIC, fit_ordinary
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.methods.shrinkage import class_effects
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Categorical

SCALING_SHARE, COUNT_SHARE, MARGINAL_SHARE = 0.08, 0.04, 0.88
SYNTHETIC_ROWS = 30_000


class S1Synthetic(BudgetedClassifier):
    """Logistic regression on synthetic rows. Unlike the other S1 methods, it needs a curator.

    `synthesise` makes three kinds of query, whose shares add up to 1: `private_scaling`, the class counts (sensitivity
    1), and each column's table against the label (sensitivity 1 each). Drawing rows from those, and training, are
    post-processing.
    """

    extra = "tensorflow"
    audit_plan = ("crowd", 240)

    def plan(self, task: Task) -> Cost:
        return Cost.of(_mechanism(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if task.private:
            X, y = synthesise(task, X, y, budget)
        return fit_ordinary(task, X, y, budget.rng, LOGISTIC)


def _mechanism(task: Task) -> Mechanism:
    return task.mechanism(math.sqrt(len(task.schema.columns)), MARGINAL_SHARE)


def synthesise(task: Task, X: Array, y: Array, budget: Budget) -> tuple[Array, Array]:
    """Rows whose columns are independent given the label, from each column's noisy table against it.

    A row adds 1 to one cell of each of p tables and a blank to none, so each table has sensitivity 1, and takes
    1 / p of their share. Numbers are binned at a Gaussian's quantiles, placed by `private_scaling`.

    These tables share only the label, so sampling from them needs no fitting. `mbi`, the library for overlapping
    marginals, would spend seconds to a minute a fit on the same model, which rules out studies and audits.
    """
    encoding, mechanism, rng = Encoding(task.schema), _mechanism(task), budget.rng
    scaling = private_scaling(encoding, encoding(X), task.usable, mechanism.part(SCALING_SHARE), budget)
    counts = noisy_class_counts(task, y, mechanism.part(COUNT_SHARE), budget)
    multiplier = len(encoding.blocks) ** (1 / mechanism.norm) * mechanism.part(MARGINAL_SHARE).multiplier
    each_table = Mechanism(mechanism.norm, multiplier)
    error = each_table.deviation(1)
    bins = int(np.clip(math.sqrt(task.usable / task.classes / (1 + error)), 2, 32))

    labels = rng.choice(task.classes, SYNTHETIC_ROWS, p=counts / counts.sum())
    rows = np.empty((SYNTHETIC_ROWS, len(encoding.blocks)), order="F")

    def drawn_like(codes: Array, levels: int) -> Array:
        table = np.bincount(y * levels + codes, minlength=task.classes * levels).reshape(-1, levels)
        noisy = budget.add("a column's table", each_table, table, 1)
        return draw_levels(_rates(noisy, counts[:, None], error), labels, rng)

    for position, column, block in encoding:
        if isinstance(column, Categorical):
            rows[:, position] = drawn_like(category_codes(column, X[:, position]), column.levels)
            continue
        centre, scale = scaling.centre[block.start], scaling.scale[block.start]
        quantiles = ndtr((encoding.column(position, X[:, position])[:, 0] - centre) / scale)
        is_missing = np.isnan(X[:, position]) & (not column.closed)
        drawn = drawn_like(
            np.where(is_missing, bins, np.minimum(quantiles * bins, bins - 1)).astype(int), bins + (not column.closed)
        )
        scaled = centre + scale * ndtri((drawn + rng.random(SYNTHETIC_ROWS)) / bins)  # NaN for the missing bin
        rows[:, position] = column.lower + (scaled + 1) / 2 * (column.upper - column.lower)
    return rows, labels


def _rates(table: Array, sizes: Array, error: float) -> Array:
    """Each class's distribution over levels, shrunk towards the pooled one."""
    pooled = table.sum(axis=0) / sizes.sum()
    pooled_error = error * math.sqrt(len(sizes)) / sizes.sum()
    pooled = np.where(pooled > pooled_error, pooled, 0.1 * pooled_error + 1e-9)
    effects, _ = class_effects(table / sizes - pooled, (error / sizes) ** 2 + pooled / sizes, pooled)
    rates = np.maximum(pooled + effects, 0.01 * pooled)
    return rates / rates.sum(axis=1, keepdims=True)

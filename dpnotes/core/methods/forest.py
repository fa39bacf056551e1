"""Stage 3 for a random forest: splits from the schema alone, and noise on every leaf's class counts."""

import math

import numpy as np

from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.trees import ForestModel
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

MOST_TREES, MOST_DEPTH = 64, 10


class S3Forest(BudgetedClassifier):
    """A forest of random trees.

    No split looks at a row. Each row goes to one tree, drawn independently of every other row, and adds 1
    to one class count of one leaf. A blank adds nothing, so all the counts together have sensitivity 1.
    Every count gets noise, those of empty leaves included.
    """

    audit_plan = ("large-crowd", 600)

    def mechanism(self, task: Task) -> Mechanism:
        return task.mechanism(1)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        encoding, mechanism = task.encoding, self.mechanism(task)
        error = mechanism.deviation(1)
        # As many leaves as leave about a row of each class standing above the noise.
        leaves = task.usable / (task.classes * (1 + error))
        trees = int(np.clip(math.sqrt(leaves), 2, MOST_TREES))
        depth = int(np.clip(round(math.log2(max(leaves / trees, 1))), 1, MOST_DEPTH))
        splits = _random_splits(encoding, trees, depth, budget.rng)

        tree, counts = budget.rng.integers(trees, size=len(y)), np.zeros((trees, 2**depth, task.classes))
        for own in range(trees):
            alone = ForestModel(encoding, {name: array[own : own + 1] for name, array in splits.items()})
            np.add.at(counts[own], (alone.leaves(X[tree == own])[0], y[tree == own]), 1)
        counts = budget.add("leaf counts", mechanism, counts, 1)

        priors = np.maximum(counts.sum(axis=(0, 1)), 0.1 + 0.5 * error * math.sqrt(trees * 2**depth))
        priors /= priors.sum()
        smoothed = np.maximum(counts, 0) / priors + (0.5 + error) * task.classes
        # Random trees overlap in what they learn, so their evidence adds up less than independently.
        votes = np.log(smoothed) / math.sqrt(trees)
        return ForestModel(encoding, splits | {"votes": votes, "bias": np.log(priors)})


def _random_splits(encoding: Encoding, trees: int, depth: int, rng: np.random.Generator) -> dict[str, Array]:
    """A random column at each node, and a threshold near the middle of the range that is left of it."""
    columns = encoding.schema.columns
    column = rng.integers(len(columns), size=(trees, 2**depth - 1))
    threshold = np.empty(column.shape)
    for node in range(column.shape[1]):
        lower, upper, child = np.full(trees, -1.0), np.ones(trees), node
        while child:
            parent = (child - 1) // 2
            same, bound = column[:, parent] == column[:, node], threshold[:, parent]
            if child % 2:
                upper = np.where(same, np.minimum(upper, bound), upper)
            else:
                lower = np.where(same, np.maximum(lower, bound), lower)
            child = parent
        threshold[:, node] = lower + (upper - lower) * rng.beta(4, 4, trees)
    is_category = encoding.categorical[column]
    return {"column": column, "threshold": np.where(is_category, rng.random(column.shape), threshold)}

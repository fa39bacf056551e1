"""Stage 3 for a random forest: splits from the schema alone, and noise on every leaf's class counts."""

import math

import numpy as np

from dpnotes.data.schema import Array, Categorical
from dpnotes.methods.base import PrivateClassifier, Task
from dpnotes.methods.encoding import Encoding, category_codes
from dpnotes.methods.models import ArrayModel, Model
from dpnotes.privacy.guarantee import Guarantee
from dpnotes.privacy.mechanisms import Mechanism
from dpnotes.privacy.noise import Noise

MOST_TREES, MOST_DEPTH = 64, 10


class ForestModel(ArrayModel):
    """Complete binary trees, in which node i has children 2i + 1 and 2i + 2.

    Its arrays are `column` and `threshold` (trees x nodes), `votes` (trees x leaves x classes) and `bias`.
    A number, scaled to [-1, 1], goes right when above the threshold. A category goes right when the
    fractional part of (its code + 1) x threshold is over a half, which stands for a random subset.
    """

    kind = "forest"

    def leaves(self, X: Array) -> Array:
        """Trees x rows."""
        schema = self.encoding.schema
        is_category = np.array([isinstance(column, Categorical) for column in schema.columns])
        cells = np.column_stack(
            [
                category_codes(column, X[:, at]) + 1
                if isinstance(column, Categorical)
                else self.encoding.column(at, X[:, at])[:, 0]
                for at, column, _ in self.encoding
            ]
        )
        trees, nodes = self.arrays["column"].shape
        tree, node = np.arange(trees)[:, None], np.zeros((trees, len(X)), dtype=int)
        for _ in range(nodes.bit_length()):
            column, threshold = self.arrays["column"][tree, node], self.arrays["threshold"][tree, node]
            cell = cells[np.arange(len(X)), column]
            node = 2 * node + 1 + np.where(is_category[column], cell * threshold % 1 > 0.5, cell > threshold)
        return node - nodes

    def logits(self, X: Array) -> Array:
        return sum(
            (votes[leaves] for votes, leaves in zip(self.arrays["votes"], self.leaves(X), strict=True)),
            self.arrays["bias"],
        )


class S3Forest(PrivateClassifier):
    """A forest of random trees.

    No split looks at a row. Each row goes to one tree, drawn independently of every other row, and adds 1
    to one class count of one leaf. A blank adds nothing, so all the counts together have sensitivity 1.
    Every count gets noise, those of empty leaves included.
    """

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        encoding, mechanism = Encoding(task.schema), _mechanism(task)
        error = mechanism.deviation(1)
        # As many leaves as leave about a row of each class standing above the noise.
        leaves = task.rows / (task.classes * (1 + error))
        trees = int(np.clip(math.sqrt(leaves), 2, MOST_TREES))
        depth = int(np.clip(round(math.log2(max(leaves / trees, 1))), 1, MOST_DEPTH))
        splits = _random_splits(encoding, trees, depth, noise.rng)

        tree, counts = noise.rng.integers(trees, size=len(y)), np.zeros((trees, 2**depth, task.classes))
        for own in range(trees):
            alone = ForestModel(encoding, {name: array[own : own + 1] for name, array in splits.items()})
            np.add.at(counts[own], (alone.leaves(X[tree == own])[0], y[tree == own]), 1)
        counts = mechanism.add(counts, 1, noise)

        priors = np.maximum(counts.sum(axis=(0, 1)), 0.1 + 0.5 * error * math.sqrt(trees * 2**depth))
        priors /= priors.sum()
        smoothed = np.maximum(counts, 0) / priors + (0.5 + error) * task.classes
        # Random trees overlap in what they learn, so their evidence adds up less than independently.
        votes = np.log(smoothed) / math.sqrt(trees)
        return ForestModel(encoding, splits | {"votes": votes, "bias": np.log(priors)})

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee_by(_mechanism(task))


def _mechanism(task: Task) -> Mechanism:
    return Mechanism.best(task.epsilon, task.delta, 1)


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
    is_category = np.array([isinstance(each, Categorical) for each in columns])[column]
    return {"column": column, "threshold": np.where(is_category, rng.random(column.shape), threshold)}

"""Stage 3 for a random forest: splits from the schema alone, and noise on every leaf's class counts."""

import math

import numpy as np

from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.encoding import Encoding, category_codes
from dpnotes.core.methods.graph import Graph
from dpnotes.core.methods.models import ArrayModel, Model
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Categorical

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
        is_category = self.encoding.categorical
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

    def _output_arrays(self) -> tuple[list[str], str]:
        return ["votes"], "bias"

    def export(self, graph: Graph, X: str) -> str:
        columns, thresholds = self.arrays["column"], self.arrays["threshold"]
        trees, nodes = columns.shape
        cells = graph("Where", self.encoding.categorical, graph("Add", X, 1.0), self.encoding.export_scaled(graph, X))
        rows_by_trees = graph("Concat", graph("Shape", X, end=1), [trees], axis=0)
        node = graph("Expand", 0, rows_by_trees)
        for depth in range(nodes.bit_length()):
            level = slice(2**depth - 1, 2 ** (depth + 1) - 1)  # `node` counts from the level's first
            column, threshold = graph.look_up(columns[:, level], node), graph.look_up(thresholds[:, level], node)
            cell, is_category = graph("GatherElements", cells, column, axis=1), self.encoding.categorical
            fraction = graph("Mod", graph("Mul", cell, threshold), 1.0, fmod=1)
            margin = graph(
                "Where",
                graph("Gather", is_category, column),
                graph("Sub", fraction, 0.5),
                graph("Sub", cell, threshold),
            )
            node = graph("Add", graph("Mul", node, 2), graph.cast(graph("Greater", margin, 0.0), int))
        return graph.sum_of_rows(self.arrays["bias"], self.arrays["votes"], node)

    def audit_signals(self, canaries: Array, labels: Array) -> list[Array]:
        """The noisy count in the canary's leaf of each tree, give or take the smoothing."""
        votes, bias = self.arrays["votes"], self.arrays["bias"]
        counts = np.exp(votes * np.sqrt(len(votes)))
        counts = (counts - counts.min()) * np.exp(bias)
        own = counts[np.arange(len(votes))[:, None], self.leaves(canaries), labels]
        return [own.min(axis=0), own.max(axis=0), own.mean(axis=0), bias[labels]]


class S3Forest(BudgetedClassifier):
    """A forest of random trees.

    No split looks at a row. Each row goes to one tree, drawn independently of every other row, and adds 1
    to one class count of one leaf. A blank adds nothing, so all the counts together have sensitivity 1.
    Every count gets noise, those of empty leaves included.
    """

    audit_plan = ("large-crowd", 600)

    def plan(self, task: Task) -> Cost:
        return Cost.of(_mechanism(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        encoding, mechanism = Encoding(task.schema), _mechanism(task)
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
    is_category = encoding.categorical[column]
    return {"column": column, "threshold": np.where(is_category, rng.random(column.shape), threshold)}

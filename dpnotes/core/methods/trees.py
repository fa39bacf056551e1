"""Fitted trees: the boosted methods' curves and small trees, and the random forest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from dpnotes.core.methods.encoding import category_codes
from dpnotes.core.methods.graph import Graph
from dpnotes.core.methods.models import ArrayModel, Candidates, LossesOnDemand, Term, label_losses, pieces_of
from dpnotes.core.schema import Array, Categorical, Column

NUMBER_BINS = 32  # a power of two, for the binary search in an export
FOREST_LOGITS_AT_ONCE = 2**22


def bin_count(column: Column) -> int:
    """A category has a bin for each code. A number has `NUMBER_BINS`, and a last one for a missing value."""
    return column.levels if isinstance(column, Categorical) else NUMBER_BINS + 1


def bins_of(column: Column, edges: Array, values: Array) -> Array:
    """A number's bin is how many of `edges` it has reached. Every edge that is finite lies within its bounds."""
    if isinstance(column, Categorical):
        return category_codes(column, values)
    reached = np.searchsorted(edges, np.minimum(values, column.upper, dtype=float), side="right")
    return np.where(np.isnan(values), NUMBER_BINS, reached)


class TreeModel(ArrayModel):
    """Logits that are the sum of `bias`, one value of each column's curve, and one leaf of each tree.

    Its arrays are:

    - `edges` (columns x `NUMBER_BINS` - 1), in increasing order, and infinite where they are not used;
    - `curves` (every column's bins in turn x outputs), which is all of a column's one-column trees added up;
    - `tree_columns` (trees x depth) and `goes_right` (trees x depth x bins). All of a level's nodes ask the same
      question, and the answers, read as binary digits from the highest down, are the leaf's number;
    - `leaves` (trees x 2^depth x outputs), and `bias` (outputs).
    """

    kind = "trees"
    summed = ("curves", "leaves", "bias")

    @property
    def curves(self) -> list[Array]:
        """Bins x outputs, for each column."""
        ends = np.cumsum([bin_count(column) for column in self.schema.columns])
        return np.split(self.arrays["curves"], ends[:-1])

    def _bins(self, X: Array) -> list[Array]:
        return [bins_of(column, self.arrays["edges"][at], X[:, at]) for at, column, _ in self.encoding]

    @property
    def _trees(self) -> Iterator[tuple[list[int], Array, Array]]:
        return zip(self.arrays["tree_columns"].tolist(), self.arrays["goes_right"], self.arrays["leaves"], strict=True)

    def logits(self, X: Array) -> Array:
        bins = self._bins(X)
        logits = np.tile(self.arrays["bias"], (len(X), 1))
        for curve, own_bins in zip(self.curves, bins, strict=True):
            logits += curve[own_bins]
        for columns, goes_right, leaves in self._trees:
            logits += leaves[leaf_numbers([bins[at] for at in columns], goes_right)]
        return logits

    def cuts(self, position: int) -> Array:
        return self.arrays["edges"][position]

    def losses_on_demand(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> LossesOnDemand:
        """Changing a column changes only its curve's value, and the leaves of the trees that ask about it."""
        bins, curves = self._bins(X), self.curves

        def part(position: int, rows: Array | slice, values: Array) -> Array:
            own = bins_of(self.schema.columns[position], self.cuts(position), values)
            logits = curves[position].take(own, axis=0)
            for columns, goes_right, leaves in self._trees:
                if position in columns:
                    asked = [own if at == position else bins[at][rows] for at in columns]
                    logits += leaves.take(leaf_numbers(asked, goes_right), axis=0)
            return logits

        rest = lru_cache(1)(lambda position: log_proba - part(position, slice(None), X[:, position]))
        return lambda position, rows, choices: label_losses(
            (rest(position)[rows] + part(position, rows, candidates[position][choices])).T.copy(), y[rows]
        )

    def export(self, graph: Graph, X: str) -> str:
        bins = self._export_bins(graph, X)
        logits = graph.sum_of_rows(self.arrays["bias"], self.curves, bins)
        if not len(self.arrays["leaves"]):
            return logits
        leaf: str | int = 0
        for columns, goes_right in zip(
            self.arrays["tree_columns"].T, self.arrays["goes_right"].swapaxes(0, 1), strict=True
        ):
            answers = graph.look_up(goes_right.astype(bool), graph.columns(bins, columns))
            leaf = graph("Add", graph("Mul", leaf, 2), graph.cast(answers, int))
        return graph.sum_of_rows(logits, self.arrays["leaves"], str(leaf))

    def _export_bins(self, graph: Graph, X: str) -> str:
        """`bins_of` for every column at once, by a binary search of the edges."""
        edges, numbers = self.arrays["edges"], graph("Min", X, self.encoding.bounds[1])
        reached = graph("Expand", 0, graph("Shape", X))
        for step in 2 ** np.arange(edges.shape[1].bit_length())[::-1]:
            further = graph("Add", reached, step)
            edge = graph.look_up(edges, graph("Sub", further, 1))
            reached = graph("Where", graph("GreaterOrEqual", numbers, edge), further, reached)
        reached = graph("Where", graph("IsNaN", X), float(NUMBER_BINS), graph.cast(reached, float))
        return graph.cast(graph("Where", self.encoding.categorical, X, reached), int)

    def terms(self) -> list[Term] | None:
        if len(self.arrays["leaves"]):
            return None
        every = zip(self.schema.columns, self.arrays["edges"], self.curves, strict=True)
        return [_term(column, edges, curve) for column, edges, curve in every]


def _term(column: Column, edges: Array, curve: Array) -> Term:
    if isinstance(column, Categorical):
        return Term.of_category(curve)
    starts = np.unique([-np.inf, *edges[np.isfinite(edges)]])
    steps = curve[bins_of(column, edges, starts)]
    changes = np.append(True, np.diff(steps, axis=0).any(axis=1))  # bins that no tree told apart are one range
    return Term(curve[NUMBER_BINS:], starts[changes], steps[None, changes])


def leaf_numbers(bins: list[Array], goes_right: Array) -> Array:
    """Each row's leaf in one tree, from its bin in each level's column."""
    leaf = np.zeros(len(bins[0]), np.uint8)
    for own_bins, answers in zip(bins, goes_right, strict=True):
        leaf = 2 * leaf + answers.take(own_bins)
    return leaf


class ForestModel(ArrayModel):
    """Complete binary trees, in which node i has children 2i + 1 and 2i + 2.

    Its arrays are `column` and `threshold` (trees x nodes), `votes` (trees x leaves x classes) and `bias`.
    A number, scaled to [-1, 1], goes right when above the threshold. A category goes right when the
    fractional part of (its code + 1) x threshold is over a half, which stands for a random subset.
    """

    kind = "forest"

    def _cells(self, position: int, values: Array) -> Array:
        """One column's values, as the thresholds are set against them."""
        column = self.schema.columns[position]
        if isinstance(column, Categorical):
            return category_codes(column, values) + 1.0
        return self.encoding.column(position, values)[:, 0]

    def _goes_right(self, column: Array, threshold: Array, cell: Array) -> Array:
        product = cell * threshold  # not negative for a category, so its fractional part is quick to take
        return np.where(self.encoding.categorical[column], product - np.floor(product) > 0.5, cell > threshold)

    def leaves(self, X: Array) -> Array:
        """Trees x rows."""
        cells = np.column_stack([self._cells(at, values) for at, values in enumerate(X.T)])
        trees, nodes = self.arrays["column"].shape
        tree, node = np.arange(trees)[:, None], np.zeros((trees, len(X)), dtype=int)
        for _ in range(nodes.bit_length()):
            column, threshold = self.arrays["column"][tree, node], self.arrays["threshold"][tree, node]
            node = 2 * node + 1 + self._goes_right(column, threshold, cells[np.arange(len(X)), column])
        return node - nodes

    def column_losses(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> Iterator[Array]:
        """Changing a column changes only the answers of the nodes that ask about it, so the others are reused.

        Log-probabilities serve as the logits, since a loss ignores what a row's logits have in common.
        """
        tried = {at: self._cells(at, values) for at, values in candidates.items()}
        pieces = pieces_of(len(X), FOREST_LOGITS_AT_ONCE // (sum(map(len, tried.values())) * log_proba.shape[1]) or 1)
        by_piece = [self._varied_losses(X[rows], y[rows], log_proba[rows], tried) for rows in pieces]
        return (np.concatenate(losses) for losses in zip(*by_piece, strict=True))

    def _varied_losses(self, X: Array, y: Array, log_proba: Array, tried: Candidates) -> list[Array]:
        cells = np.array([self._cells(at, values) for at, values in enumerate(X.T)])
        logits = {at: np.tile(log_proba, (len(values), 1, 1)) for at, values in tried.items()}
        own_votes = {at: np.zeros_like(log_proba) for at in tried}  # of the trees that ask about each column
        trees = zip(self.arrays["column"], self.arrays["threshold"], self.arrays["votes"], strict=True)
        for column, threshold, votes in trees:
            nodes = column[:, None], threshold[:, None]
            answers = dict(enumerate(self._goes_right(*nodes, cells[column])))
            # The leaf at which each row would end from each node, and then the leaves themselves.
            ends = [*answers.values(), *np.arange(len(votes), dtype=np.uint16)]
            own = votes.take(_route(ends, range(len(column)), answers), axis=0)
            for position in tried.keys() & set(column):
                asking = np.flatnonzero(column == position)
                changed = dict(zip(asking, self._goes_right(*nodes, tried[position])[asking, :, None], strict=True))
                logits[position] += votes.take(_route(ends.copy(), _with_ancestors(asking), answers | changed), axis=0)
                own_votes[position] += own
        return [
            np.column_stack([label_losses((each - own_votes[at]).T.copy(), y) for each in logits[at]]) for at in tried
        ]

    def logits(self, X: Array) -> Array:
        return sum(
            (votes[leaves] for votes, leaves in zip(self.arrays["votes"], self.leaves(X), strict=True)),
            self.arrays["bias"],
        )

    def cuts(self, position: int) -> Array:
        thresholds = self.arrays["threshold"][self.arrays["column"] == position]
        return np.interp(thresholds, (-1, 1), self.encoding.bounds[:, position])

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


def _route(ends: list[Array], nodes: Sequence[int], goes_right: Mapping[int, Array]) -> Array:
    """Work out `ends` for `nodes`, from the deepest up, and return the root's."""
    for node in reversed(nodes):
        left, right = ends[2 * node + 1], ends[2 * node + 2]
        ends[node] = left + goes_right[node] * (right - left)  # many times quicker than `where`
    return ends[0]


def _with_ancestors(nodes: Array) -> list[int]:
    numbers = (nodes + 1).tolist()  # counted from 1, a node's parent is half its number
    return sorted({(number >> up) - 1 for number in numbers for up in range(number.bit_length())})

"""Which pairs of columns to keep, their noisy tables, and the weights by which drawn rows match those."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from dpnotes.core.methods.naive_bayes import class_indicator
from dpnotes.core.methods.synthesis.marginals import nonnegative
from dpnotes.core.methods.synthesis.synthesiser import Marginal, Weights, chances_of, draw_from
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

Pair = tuple[int, int]

# That is every pair of 63 columns. A wider table tries the columns that stand nearest to each other.
MOST_PAIRS = 2000
# These are tuned for accuracy, as `curated.py` says.
ROUNDS, CHOICE_SHARE = 3, 0.15
# The error that a measured cell is expected to keep, in deviations of its noise.
ERROR_IN_A_CELL = 0.4
# A table is mixed with this much of independence, since noise empties cells that are only rare.
SMOOTHING = 0.003
# The weights are fitted on so many synthetic rows, going over a column's parents so many times.
FITTED_ROWS, SWEEPS = 10_000, 5


def noisy_weights(
    marginals: Sequence[Marginal], groups: Array, rows: float, mechanism: Mechanism, budget: Budget
) -> dict[int, Weights]:
    """In each round, find the pairs that the synthetic rows get most wrong, measure them, and fit again.

    A row adds 1 to one cell of each pair's table, and a blank to none. So a table has sensitivity 1, and so has its L1
    distance from a table that follows from noisy answers. The m distances together have L1 sensitivity m, and L2
    sensitivity √m.

    Args:
        groups: Rows x columns: the true rows' groups.
    """
    shares = [each.group_shares for each in marginals]
    nearest_first = ((at, at + gap) for gap in range(1, len(shares)) for at in range(len(shares) - gap))
    tried = list(islice(nearest_first, MOST_PAIRS))
    independent = {(first, second): np.outer(shares[first], shares[second]) for first, second in tried}

    def tables_of(groups: Array) -> dict[Pair, Array]:
        return {pair: _table(groups[:, pair[0]], groups[:, pair[1]], independent[pair].shape) for pair in tried}

    true, expected, measured = tables_of(groups), independent, dict[Pair, Array]()
    choosing, measuring = mechanism.part(CHOICE_SHARE / ROUNDS), mechanism.part((1 - CHOICE_SHARE) / ROUNDS)
    for _ in range(ROUNDS):
        distances = np.array([np.abs(true[pair] - rows * expected[pair]).sum() for pair in tried])
        distances = budget.add("choosing pairs", choosing, distances, len(tried) ** (1 / choosing.norm))
        if measured:  # some of each distance is then only chance in the fitted rows
            chance = np.array([np.sqrt(2 / np.pi * expected[pair] / FITTED_ROWS).sum() for pair in tried]) * rows
            distances = np.sqrt(np.maximum(distances, chance) ** 2 - chance**2)
        chosen = _worth_measuring(tried, distances, np.array([true[pair].size for pair in tried]), measuring)
        for pair in chosen:
            noisy = budget.add("a pair's table", measuring.part(1 / len(chosen)), true[pair], 1)
            table = _with_margins_of(independent[pair], nonnegative(noisy, rows) / rows)
            measured[pair] = (measured.get(pair, table) + table) / 2
        weights, fitted = _fitted(marginals, measured, budget.rng)
        expected = {pair: table / FITTED_ROWS for pair, table in tables_of(fitted).items()}
    return weights


def _table(first: Array, second: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(np.ravel_multi_index((first, second), shape), minlength=np.prod(shape)).reshape(shape)


def _worth_measuring(pairs: list[Pair], distances: Array, cells: Array, mechanism: Mechanism) -> list[Pair]:
    """The pairs, with no cycle among them, that gain most. The more there are, the noisier each one's table."""
    last = max(second for _, second in pairs)

    def best_forest(size: float) -> tuple[float, list[Pair]]:
        gains = distances - ERROR_IN_A_CELL * cells * mechanism.part(1 / size).deviation(1)
        joined = DisjointSet(range(last + 1))
        forest = list(islice((at for at in np.argsort(-gains) if joined.merge(*pairs[at])), round(size)))  # Kruskal
        return gains[forest].sum(), [pairs[at] for at in forest]

    return max(map(best_forest, np.unique(np.geomspace(1, last, 12).round())))[1]


def _with_margins_of(independent: Array, table: Array) -> Array:
    """The table, scaled by rows and by columns in turn until it agrees with the two marginals."""
    table = table + SMOOTHING * independent
    for _ in range(30):
        table *= independent.sum(axis=0) / table.sum(axis=0)
        table *= (independent.sum(axis=1) / table.sum(axis=1))[:, None]
    return table


def _fitted(
    marginals: Sequence[Marginal], tables: dict[Pair, Array], rng: np.random.Generator
) -> tuple[dict[int, Weights], Array]:
    """Each column's weights, in the order of drawing, and rows of groups that were drawn by them.

    The next column is the one most tied to those before it. With one parent, its weights are just that pair's table.
    With several, which repeat each other, they are corrected by iterative proportional fitting. So a graph with cycles
    needs no inference, and what that costs is that a late column cannot change the earlier ones.
    """
    tables = tables | {(second, first): table.T for (first, second), table in tables.items()}
    ties = np.zeros((len(marginals), len(marginals)))
    for pair, table in tables.items():
        ties[pair] = np.abs(table - np.outer(table.sum(axis=1), table.sum(axis=0))).sum()
    pull = 1e-9 * ties.sum(axis=0)  # to start at the best tied
    groups, fitted = np.zeros((FITTED_ROWS, len(marginals)), np.uint8, order="F"), dict[int, Weights]()
    for _ in marginals:
        column = int(pull.argmax())
        pull += ties[column]
        pull[column] = -np.inf
        own, parents = marginals[column], [at for at in fitted if (at, column) in tables]
        wanted = {at: tables[at, column] / marginals[at].group_shares[:, None] for at in parents}
        weights = fitted[column] = {at: wanted[at] / own.group_shares for at in parents}
        for at in parents * SWEEPS if len(parents) > 1 else ():
            found = class_indicator(groups[:, at], len(wanted[at])) @ chances_of(own, weights, groups)
            # One made-up row in each group, which is as wanted, keeps an empty group's weights as they are.
            weights[at] *= wanted[at] * (found.sum(axis=1, keepdims=True) + 1) / (found + wanted[at])
        groups[:, column] = draw_from(chances_of(own, weights, groups), rng)
    return fitted, groups

"""Stage 2 for boosted trees: noise on each round's sums of gradients."""

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.boosting.bins import noisy_histogram
from dpnotes.core.methods.boosting.losses import loss_for
from dpnotes.core.methods.boosting.rounds import Booster
from dpnotes.core.methods.boosting.shapes import BinnedColumn
from dpnotes.core.methods.budgeted import BudgetedClassifier, BudgetedEstimator, BudgetedRegressor
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.trees import NUMBER_BINS, TreeModel, bin_count, bins_of
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import NO_NOISE, Mechanism
from dpnotes.core.schema import Array, Numeric
from dpnotes.messages import InputError

# Tuned for accuracy, as `boosting/rounds.py` describes.
# Shares of the budget: for bins, were every column a number, and for the first scores. The rounds get the rest.
BINS_SHARE, START_SHARE = 0.08, 0.03
# After a round for each column come ROUND_FACTOR x (rows / noise multiplier) ^ ROUND_POWER more,
# but at most MOST_ROUNDS.
ROUND_FACTOR, ROUND_POWER, MOST_ROUNDS = 5.5, 0.37, 400
# Added to the multiplier there, so that a small table gets few rounds even with no noise.
LEAST_MULTIPLIER = 0.2


class Boosting(BudgetedEstimator):
    """Gradient boosting on trees whose shapes are drawn at random.

    Every query is a Gaussian sum over the rows, so they compose exactly, and their shares add up to the budget:

    - two histograms of each number, which place its bins (`noisy_histogram`, sensitivity 1);
    - the class counts, or two histograms of the outcome, which give the first scores (sensitivity 1);
    - in each round, the leaves' gradients and curvatures (`Booster`, sensitivities 1 and 1/2).

    The number of rounds, and which column or shape comes next, follow from the task and from earlier noisy answers.

    Attributes:
        deep_share: The share of the later rounds whose tree has three columns. The others' have one.
    """

    audit_plan = ("small-crowd", 900)
    deep_share = 0.0

    def plan(self, task: Task) -> Cost:
        return Cost.of(_mechanism(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        whole, rng, count = _mechanism(task), budget.rng, len(task.schema.columns)
        loss = loss_for(task)(task, y, whole, whole.part(START_SHARE), budget)
        edges, columns = _binned(task, X, len(loss.start), whole.part(BINS_SHARE / count), budget)

        share_left = 1 - START_SHARE - BINS_SHARE * sum(column.is_number for column in columns) / count
        rows = task.usable * loss.row_worth
        later = min(int(ROUND_FACTOR * (rows / (whole.multiplier + LEAST_MULTIPLIER)) ** ROUND_POWER), MOST_ROUNDS)
        booster = Booster(columns, loss, rows, whole.part(share_left / (count + later)), budget)
        for position in rng.permutation(count):
            booster.add_one_column_tree(columns[position])
        for _ in range(later):
            if count > 1 and rng.random() < self.deep_share:
                booster.add_deep_tree()
            else:
                booster.add_one_column_tree(booster.promising_column())
        return _model(task, edges, booster)


class S2Additive(BudgetedClassifier, Boosting):
    """Only one-column trees, so the model is one curve for each column."""


class S2AdditiveRegressor(BudgetedRegressor, Boosting):
    """The same, for a number."""


class S2BoostedTrees(S2Additive):
    """Also trees of depth 3, which find interactions."""

    deep_share = 0.35


class S2BoostedTreesRegressor(S2AdditiveRegressor):
    """The same, for a number."""

    deep_share = S2BoostedTrees.deep_share


def _mechanism(task: Task) -> Mechanism:
    if task.private and task.delta == 0:
        raise InputError("Boosting adds Gaussian noise, which needs δ above 0. Raise δ, or choose an S1 or S3 method.")
    return Mechanism(2, gaussian_multiplier(task.epsilon, task.delta)) if task.private else NO_NOISE


def _binned(task: Task, X: Array, outputs: int, each: Mechanism, budget: Budget) -> tuple[Array, list[BinnedColumn]]:
    """Each column's edges, and the column in its bins. A number spends `each`."""
    edges, columns = np.full((len(task.schema.columns), NUMBER_BINS - 1), np.inf), []
    for position, column in enumerate(task.schema.columns):
        values, bins = X[:, position].astype(float), bin_count(column)
        shares = np.full(bins, 1 / bins)
        if isinstance(column, Numeric):
            histogram = noisy_histogram(column, values, task.usable, each, budget)
            ends = histogram.cut_into(NUMBER_BINS)
            # Rounding must not put an edge on the lower bound, or a value below it would get a bin of its own.
            edges[position] = np.maximum(ends[1:-1], np.nextafter(column.lower, np.inf))
            shares = np.diff(histogram.share_below(ends)) + 1e-9
        own_bins, is_number = bins_of(column, edges[position], values), isinstance(column, Numeric)
        spare = 1 if is_number else 0 if column.closed else 2
        columns.append(BinnedColumn(own_bins, shares, np.zeros((outputs, bins)), is_number, spare))
    return edges, columns


def _model(task: Task, edges: Array, booster: Booster) -> TreeModel:
    loss, trees, depth = booster.loss, booster.trees, booster.depth
    leaves = np.reshape([values.T for _, _, values in trees], (-1, 2**depth, len(loss.start)))
    arrays = {
        "edges": edges,
        "curves": loss.as_logits(np.concatenate([column.final_curve().T for column in booster.columns])),
        "tree_columns": np.array([positions for positions, _, _ in trees], np.int64).reshape(-1, depth),
        "goes_right": np.array([answers for _, answers, _ in trees], bool).reshape(-1, depth, booster.width),
        "leaves": loss.as_logits(leaves),
        "bias": loss.as_logits(loss.start),
    }
    return TreeModel(Encoding(task.schema), arrays)

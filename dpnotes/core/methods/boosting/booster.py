"""`s2-gbt` and `s2-gam`. A fit divides its budget among the bins, the first scores and the rounds."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from dpnotes.core.methods.base import BudgetedClassifier, BudgetedEstimator, BudgetedRegressor, Task
from dpnotes.core.methods.boosting.binning import BinnedColumn, noisy_bins
from dpnotes.core.methods.boosting.losses import loss_for
from dpnotes.core.methods.boosting.rounds import Booster
from dpnotes.core.methods.boosting.scorecard_curves import monotone, round_bins
from dpnotes.core.methods.boosting.sums import PersonSums, RowSums
from dpnotes.core.methods.mean_matching import with_mean_matched
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.trees import NUMBER_BINS, TreeModel, bin_count, bins_of
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Numeric
from dpnotes.messages import InputError

# The constants in this folder were tuned once, for all tables, at ε = 1. The book's chapter on boosted trees says on
# which. They act on noisy answers only, so cannot affect the guarantee.
# The budget's share for bins, were every column a number. The rounds get what they and the first scores leave.
# A scorecard gets more, since its steps need a closer look at where the values lie.
BINS_SHARE, SCORECARD_BINS_SHARE = 0.08, 0.15
# Where people have several rows, this share of the budget chooses the norm at which they are clipped. If that is
# below 1, the second share mends the level.
CLIPPING_SHARE, LEVEL_SHARE = 0.03, 0.05
# After a round for each column come ROUND_FACTOR x (rows / noise multiplier) ^ ROUND_POWER more,
# but at most MOST_ROUNDS.
ROUND_FACTOR, ROUND_POWER, MOST_ROUNDS = 5.5, 0.37, 400
# Added to the multiplier there, so that a small table gets few rounds even with no noise.
LEAST_MULTIPLIER = 0.2
# A scorecard's bins are merged after this share of the later rounds. The rest mend what the merging lost.
MERGED_AFTER = 0.75


class Boosting(BudgetedEstimator):
    """Gradient boosting on trees whose shapes are drawn at random.

    Every query is a Gaussian sum over the rows, so they compose exactly, and their shares add up to the budget:

    - two histograms of each number, which place its bins (`noisy_histogram`, sensitivity 1);
    - the class counts, or two histograms of the outcome, which give the first scores (sensitivity 1);
    - in each round, the leaves' gradients and curvatures (`RowSums`, sensitivities 1 and 1/2);
    - for a scorecard, three counts of each number (`round_bins`, sensitivity 1).

    Given `all_rows`, the rounds read those, and ask `PersonSums`. That also buys a histogram of people's norms, and
    a last step for the level. The other queries still read one row a person.

    The number of rounds, and which column or shape comes next, follow from the task and from earlier noisy answers.

    Attributes:
        deep_share: The share of the later rounds whose tree has three columns. The others' have one.
    """

    audit_plan = ("small-crowd", 900)
    deep_share = 0.0

    def mechanism(self, task: Task) -> Mechanism:
        if task.private and task.delta == 0:
            raise InputError(
                "Boosting adds Gaussian noise, which needs δ above 0. Raise δ, or choose an S1 or S3 method."
            )
        return replace(task, prefers_gaussian=True).mechanism(1)

    def pricing(self, task: Task) -> str:
        people = ". Its rounds read all of a person's rows, and clip their sums. Other steps read one row of each"
        return super().pricing(task) + (people if self.all_rows else "")

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        return self._boosted(task, X, y, self.mechanism(task), budget)[0]

    def _boosted(self, task: Task, X: Array, y: Array, whole: Mechanism, budget: Budget) -> tuple[TreeModel, float]:
        """The model, and the radius at which residuals were last clipped."""
        rng, count, loss = budget.rng, len(task.schema.columns), loss_for(task)(task, y, whole, budget)
        boosted_X, boosted_y = (self.all_rows.X, self.all_rows.y) if self.all_rows else (X, y)
        loss.begin(boosted_y)
        bins_share = SCORECARD_BINS_SHARE if task.is_scorecard else BINS_SHARE
        edges, columns = _binned(task, X, boosted_X, len(loss.start), whole.part(bins_share / count), budget)

        share_left = 1 - loss.start_share - bins_share * sum(column.is_number for column in columns) / count
        sums = RowSums(loss)
        if self.all_rows:
            sums = PersonSums(loss, self.all_rows.person, whole.part(CLIPPING_SHARE), budget)
            share_left -= CLIPPING_SHARE + LEVEL_SHARE * (sums.weight > 1)
        rows = task.usable * loss.row_worth * math.sqrt(sums.weight)  # so many would stand out as far from the noise
        later = min(int(ROUND_FACTOR * (rows / (whole.multiplier + LEAST_MULTIPLIER)) ** ROUND_POWER), MOST_ROUNDS)
        booster = Booster(columns, sums, rows, whole.part(share_left / (count + later)), budget)
        for position in rng.permutation(count):
            booster.add_one_column_tree(columns[position])
        for done in range(later):
            if task.is_scorecard and done == int(MERGED_AFTER * later):
                booster.merge_bins()
            if count > 1 and rng.random() < self.deep_share:
                booster.add_deep_tree()
            else:
                booster.add_one_column_tree(booster.promising_column())
        if isinstance(sums, PersonSums) and sums.weight > 1:
            loss.start = loss.start + sums.level_step(booster.total_curvatures, whole.part(LEVEL_SHARE), budget)
        return _model(task, edges, booster), loss.radius


class S2Additive(BudgetedClassifier, Boosting):
    """`Boosting` with only one-column trees, so the model is one curve for each column."""


class S2AdditiveRegressor(BudgetedRegressor, Boosting):
    """`S2Additive` for a number, with the `Huber` loss. Its last step is `with_mean_matched`."""

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        train = partial(self._boosted, task, X, y, budget=budget)
        return with_mean_matched(train, task, X, y, self.mechanism(task), budget)


class S2BoostedTrees(S2Additive):
    """`Boosting` that also grows trees of depth 3, which find interactions.

    A row still falls in exactly one leaf, so such a round has the same sensitivities as any other.
    """

    deep_share = 0.35


class S2BoostedTreesRegressor(S2AdditiveRegressor):
    """`S2BoostedTrees` for a number, with the `Huber` loss."""

    deep_share = S2BoostedTrees.deep_share


def _binned(
    task: Task, X: Array, boosted: Array, outputs: int, each: Mechanism, budget: Budget
) -> tuple[Array, list[BinnedColumn]]:
    """Each column's edges, found from `X`, and the `boosted` rows in their bins. A number spends `each`."""
    edges, columns = np.full((len(task.schema.columns), NUMBER_BINS - 1), np.inf), []
    for position, column in enumerate(task.schema.columns):
        bins, is_number = bin_count(column), isinstance(column, Numeric)
        shares = np.full(bins, 1 / bins)
        if isinstance(column, Numeric):
            place = round_bins if task.is_scorecard else noisy_bins
            inner, shares = place(column, X[:, position].astype(float), task.usable, each, budget)
            # Rounding must not put an edge on the lower bound, or a value below it would get a bin of its own.
            edges[position], shares = np.maximum(inner, np.nextafter(column.lower, np.inf)), shares + 1e-9
        own_bins = bins_of(column, edges[position], boosted[:, position].astype(float))
        spare = 1 if is_number else 0 if column.closed else 2
        columns.append(BinnedColumn(own_bins, shares, np.zeros((outputs, bins)), is_number, spare))
        if column.name in task.monotone:
            is_rising = task.monotone[column.name] == "up"
            columns[-1].constrained = partial(monotone, is_rising=is_rising, positive=task.positive)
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
    return TreeModel(task.encoding, arrays)

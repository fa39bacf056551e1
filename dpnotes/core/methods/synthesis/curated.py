"""`s1-gbt` and `s1-synth`: an ordinary learner on synthetic rows. Unlike the other S1 methods, they need a curator."""

import math
from dataclasses import replace

import numpy as np

from dpnotes.core.methods.base import BudgetedClassifier, BudgetedEstimator, BudgetedRegressor, Task
from dpnotes.core.methods.boosting.booster import S2BoostedTrees, S2BoostedTreesRegressor
from dpnotes.core.methods.models import ArrayModel, Model
from dpnotes.core.methods.naive_bayes import S3NaiveBayes
from dpnotes.core.methods.networks import LOGISTIC, fit_ordinary
from dpnotes.core.methods.synthesis.marginals import noisy_marginal
from dpnotes.core.methods.synthesis.pairs import FITTED_ROWS, noisy_weights
from dpnotes.core.methods.synthesis.synthesiser import Synthesiser, TreesAndRows
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.schema import Array, Categorical, Numeric

# The constants in this folder were tuned once, for all tables, at ε = 1. The book's chapter on trust says on which.
# They divide the budget or act on noisy answers, so cannot affect the guarantee.
# The labeller trains at this share of ε. Under Gaussian noise that is about half of μ², which is what adds up.
LABELLER_SHARE = 0.7
# Of the rest. A column's part of that grows with its cells, of which a number is taken to have NUMBER_CELLS. The
# label's part is LABEL_FACTOR times another's, since every prediction rests on it.
MARGINALS_SHARE, NUMBER_CELLS, LABEL_FACTOR = 0.45, 20, 4
# A number has as many groups as would leave each cell of a pair's table this many deviations of the noise, within
# these limits. A category may have twice as many.
DEVIATIONS_IN_A_CELL, FEWEST_GROUPS, MOST_GROUPS = 6.0, 3, 32
# The learner gets so many synthetic rows for each true one, up to a limit.
ROWS_FACTOR, MOST_ROWS = 10, 30_000


def synthesise(task: Task, X: Array, y: Array, labeller: BudgetedEstimator, budget: Budget) -> Synthesiser:
    """Spend the whole of `budget`, in three steps whose queries all compose in it.

    1. Train the labeller, whose own docstring derives its sensitivities.
    2. Measure each column and the label (`noisy_marginal`, sensitivity 1).
    3. Choose pairs of those, and measure them (`noisy_weights`, sensitivity 1 for each pair).
    """
    schema = task.schema
    own_task = replace(task, epsilon=LABELLER_SHARE * task.epsilon, prefers_gaussian=task.delta > 0)
    model = labeller.learn(own_task, X, y, budget)
    assert isinstance(model, ArrayModel)
    on_marginals, on_pairs = budget.left.part(MARGINALS_SHARE), budget.left.part(1 - MARGINALS_SHARE)

    label = Categorical(schema.label, schema.classes) if schema.classes else schema.target
    columns = [*schema.columns, replace(label, closed=True)]
    cells = task.usable / (DEVIATIONS_IN_A_CELL * on_pairs.part(1 / len(columns)).deviation(1))
    groups = np.clip(math.sqrt(cells), FEWEST_GROUPS, MOST_GROUPS)
    # Under Gaussian noise, parts in proportion to cells^(2/3) make the sum of all the cells' errors least.
    parts = np.array([NUMBER_CELLS if isinstance(each, Numeric) else each.levels for each in columns]) ** (2 / 3)
    parts[-1] *= LABEL_FACTOR
    marginals, grouped = [], np.empty((len(y), len(columns)), np.uint8, order="F")
    for at, (column, values) in enumerate(zip(columns, [*X.T, y], strict=True)):
        part = on_marginals.part(parts[at] / parts.sum())
        marginal, grouped[:, at] = noisy_marginal(column, values.astype(float), task.usable, groups, part, budget)
        marginals.append(marginal)
    weights = noisy_weights(marginals, grouped, task.usable, on_pairs, budget)
    return _calibrated(Synthesiser(marginals, weights, model, np.empty(0), np.empty(0)), budget.rng)


def _calibrated(synthesiser: Synthesiser, rng: np.random.Generator) -> Synthesiser:
    """Fit the labels to rows that are synthetic, on which the labeller's predictions are spread differently.

    Each class gets its measured share. A number gets the correlation at which it rises one for one with its prediction.
    """
    X, labeller = synthesiser.features(FITTED_ROWS, rng), synthesiser.labeller
    if labeller.schema.classes:
        wanted, chances = synthesiser.marginals[-1].shares[:-1] + 1e-6, np.exp(labeller.log_proba(X))
        factors = np.ones(len(wanted))
        for _ in range(20):
            factors = wanted / np.mean(chances / (chances @ factors)[:, None], axis=0).clip(1e-12)
        return replace(synthesiser, labeller=labeller.rescaled(1, np.log(factors)))
    predictions = labeller.numbers(X)
    synthesiser = replace(synthesiser, predictions=np.quantile(labeller.unclipped(X), np.linspace(0, 1, 1000)))
    low, high = 0.0, 1.0
    for _ in range(8):
        middle = (low + high) / 2
        synthesiser = replace(synthesiser, correlation=np.array(middle))
        variance, covariance = np.cov(predictions, synthesiser.labels(X, rng))[0]
        low, high = (middle, high) if covariance < variance else (low, middle)
    return synthesiser


def _row_count(task: Task) -> int:
    return min(ROWS_FACTOR * task.rows, MOST_ROWS)


class OnSyntheticRows(BudgetedEstimator):
    """`synthesise`, and then the boosted trees of `s2-gbt` on rows drawn from that, with no more noise.

    Drawing and training read only noisy answers, so the model carries the synthesiser too, at no further cost.
    """

    audit_plan = ("small-crowd", 600)

    def labeller(self, task: Task) -> BudgetedEstimator:
        return S2BoostedTrees() if task.classes else S2BoostedTreesRegressor()

    def plan(self, task: Task) -> Cost:
        return self.labeller(task).plan(replace(task, prefers_gaussian=task.delta > 0))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        trees = self.labeller(task)
        if not task.private:
            return trees.learn(task, X, y, budget)
        synthesiser, count = synthesise(task, X, y, trees, budget), _row_count(task)
        X, y = synthesiser.rows(count, budget.rng)
        model = trees.learn(Task(task.schema, count, math.inf, 0.0), X, y, Budget.unlimited(budget.rng))
        assert isinstance(model, ArrayModel)
        return TreesAndRows(model.encoding, model.arrays | synthesiser.arrays())


class S1BoostedTrees(BudgetedClassifier, OnSyntheticRows):
    """`OnSyntheticRows` for classes."""


class S1BoostedTreesRegressor(BudgetedRegressor, OnSyntheticRows):
    """`OnSyntheticRows` for a number."""


class S1Synthetic(S1BoostedTrees):
    """Logistic regression on rows from the same synthesiser.

    Boosted trees need δ, and spread their budget thinly over many classes. In those cases `s3-nb` is the labeller.
    """

    extra = "tensorflow"

    def labeller(self, task: Task) -> BudgetedEstimator:
        return S2BoostedTrees() if task.delta and task.classes == 2 else S3NaiveBayes()

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if task.private:
            X, y = synthesise(task, X, y, self.labeller(task), budget).rows(_row_count(task), budget.rng)
        return fit_ordinary(task, X, y, budget.rng, LOGISTIC)

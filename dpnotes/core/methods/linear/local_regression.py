"""`s1-lr` for a number: each row is randomised by itself, and least squares allows for the noise."""

import math
from dataclasses import replace

import numpy as np

from dpnotes.core.methods.base import BudgetedRegressor, Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.linear.least_squares import least_squares, linear_model, scaled_labels, solved
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.reports import cells_in_words, cost_of_reports, noisy_cells, plan_for, shape_of
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import LOCAL, Guarantee
from dpnotes.core.privacy.local import TYPICAL_VARIANCE, ReportPlan, local_epsilon, truth_rate
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Categorical

# These constants were tuned for R² on ames, diamonds and cps1988. They cannot affect the guarantee.
# Bisections find the label's median, and the distance from it that NEAR_SHARE of the labels are within.
MEDIAN_STEPS, DISTANCE_STEPS, NEAR_SHARE, LEAST_DISTANCE = 9, 4, 0.75, 2.0**-9
# Each step asks enough rows to know a share to within BEST_ERROR, but all steps together at most SEARCH_SHARE of them.
# If that leaves an error above WORST_ERROR, there is no search.
BEST_ERROR, WORST_ERROR, SEARCH_SHARE = 0.05, 0.2, 0.35
# Labels are clipped at WINDOW such distances, times (√rows x the label's ε) ^ WINDOW_POWER.
WINDOW, WINDOW_POWER = 0.9, 0.25

# Tuned for R² on ames, diamonds and cps1988: a guess at the mean square of the correlations between inputs, and the
# least eigenvalue of their matrix, in units of its error.
SQUARED_CORRELATION, RIDGE = 0.1, 1.5
LEAST_EIGENVALUE = 1e-3


class S1LinearRegression(BudgetedRegressor):
    """Least squares on noisy reports. The cells are reported as for classes, which `ReportPlan` derives.

    Each row spends the label's ε on one question, chosen without looking at it. A first few say, by randomised
    response, whether their label is below some point, which finds where in the bounds the labels lie. The rest
    clip theirs to that window, scale it to [-1, 1] and add Laplace noise. A blank reports 0, so the sensitivity is 1.
    """

    audit_plan = ("lone-row", 2400)

    def plan(self, task: Task) -> Cost:
        return cost_of_reports(task)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return least_squares(task.schema, X, y)
        plan, labels = plan_for(task), scaled_labels(task.schema.target, y)
        centre, radius, unasked = _window(task, labels, plan.label_epsilon, budget)
        windowed = np.append(np.clip((labels - centre) / radius, -1, 1), np.zeros(task.rows - len(y)))
        encoding, reported = task.encoding, np.full(task.rows, np.nan)
        reported[unasked] = budget.add("the label", Mechanism(1, 1 / plan.label_epsilon), windowed[unasked], 1, unasked)
        moments = Moments(encoding, plan, noisy_cells(task, X, budget), reported, task.usable / task.rows)
        weights, bias = corrected_fit(encoding, moments)
        return linear_model(encoding, radius * weights, centre + radius * bias)

    def pricing(self, task: Task) -> str:
        label = f"Laplace noise or randomised response on the label at ε = {plan_for(task).label_epsilon:.3g}"
        return f"{label}; {cells_in_words(task)}"

    def promise(self, task: Task) -> Guarantee:
        """Two labels lie up to twice as far apart as a label and a blank, whichever question they answer."""
        plan = plan_for(task)
        cells = local_epsilon(replace(plan, label_epsilon=0.0), *shape_of(task), task.delta)
        return replace(super().promise(task), trust=LOCAL, local_epsilon=2 * plan.label_epsilon + cells)


def _window(task: Task, labels: Array, epsilon: float, budget: Budget) -> tuple[float, float, Array]:
    """The centre and radius of a window that holds most labels, and the rows that were not asked about it."""
    truth = truth_rate(epsilon, 2) * task.usable / task.rows  # a blank answers at random
    asked, answer_variance = range(MEDIAN_STEPS + DISTANCE_STEPS), (0.5 / truth) ** 2
    group = min(math.ceil(answer_variance / BEST_ERROR**2), int(SEARCH_SHARE * task.rows / len(asked)))
    if group < answer_variance / WORST_ERROR**2:
        return 0.0, 1.0, np.ones(task.rows, dtype=bool)
    turns = budget.rng.permutation(task.rows) // group

    def quantile(values: Array, share: float, low: float, high: float, steps: range) -> float:
        for step in steps:
            middle, blanks = (low + high) / 2, task.rows - len(values)
            answers = budget.respond("the label", (values < middle).astype(int), 2, epsilon, blanks, turns == step)
            low, high = (middle, high) if 0.5 + (answers.mean() - 0.5) / truth < share else (low, middle)
        return (low + high) / 2

    median = quantile(labels, 0.5, -1, 1, asked[:MEDIAN_STEPS])
    distances = np.log(np.abs(labels - median) + LEAST_DISTANCE)
    distance = math.exp(quantile(distances, NEAR_SHARE, math.log(LEAST_DISTANCE), math.log(2), asked[MEDIAN_STEPS:]))
    reach = WINDOW * distance * (math.sqrt(task.usable) * epsilon) ** WINDOW_POWER
    low, high = max(-1, median - reach), min(1, median + reach)
    return (low + high) / 2, (high - low) / 2, turns >= len(asked)


class Moments:
    """Of the inputs and, last, the label, with the known shares of the noise and of blanks' reports taken out.

    Attributes:
        errors: The variance of each of `correlations`. It is huge for cells that were never reported together.
    """

    def __init__(self, encoding: Encoding, plan: ReportPlan, cells: Array, labels: Array, usable_share: float) -> None:
        values, blank = _unbiased(encoding, plan, cells, labels)
        seen, numeric = 1.0 * ~np.isnan(values), np.append(encoding.numeric, True)
        pairs = seen.T @ seen
        reports = np.maximum(pairs.diagonal(), 1)
        offsets = np.nansum(values - blank, axis=0) / reports / usable_share
        centred = np.nan_to_num(values - blank - offsets)
        products = centred.T @ centred / np.maximum(pairs, 1)
        covariances = (products - (1 - usable_share) * np.outer(offsets, offsets)) / usable_share

        spread = products.diagonal() / usable_share + 1 / reports  # of one report, noise included
        mean_errors = spread / usable_share / reports
        trust = TYPICAL_VARIANCE / (TYPICAL_VARIANCE + mean_errors)
        self.means = np.clip(blank + trust * offsets, np.where(numeric, -1, 0), 1)
        noise = np.append(np.full(encoding.width, plan.numeric.deviation(1) ** 2), 2 / plan.label_epsilon**2)
        # A variance that is too small would inflate a weight, so each is raised by about its own error.
        of_numbers = np.maximum(covariances.diagonal() - noise / usable_share, 0) + 2 * spread / np.sqrt(reports)
        of_levels = self.means * (1 - self.means) + np.sqrt(mean_errors)
        self.scales = np.sqrt(np.where(numeric, np.minimum(of_numbers, 1), np.minimum(of_levels, 0.25)))
        self.correlations = covariances / np.outer(self.scales, self.scales)
        self.errors = np.outer(spread / self.scales**2, spread / self.scales**2) / np.maximum(pairs, 1e-9)


def corrected_fit(encoding: Encoding, moments: Moments) -> tuple[Array, float]:
    """The weights and bias. Each correlation is trusted only as far as it stands out from its noise."""
    means, scales, errors = moments.means, moments.scales, moments.errors
    trust = SQUARED_CORRELATION / (SQUARED_CORRELATION + errors[:-1, :-1])
    between, uncertainty = trust * moments.correlations[:-1, :-1], SQUARED_CORRELATION * (1 - trust)
    for block in encoding.blocks:  # a category's levels exclude each other, which settles their correlations
        levels = np.where(encoding.numeric[block.start], 0, means[block] / scales[block])
        between[block, block], uncertainty[block, block] = -np.outer(levels, levels), 0
    np.fill_diagonal(between, 1)

    with_label = moments.correlations[-1, :-1]
    signal = _mean_square(with_label, errors[-1, :-1])
    label_trust = signal / (signal + errors[-1, :-1])
    floor = RIDGE * np.sqrt(label_trust @ uncertainty @ label_trust / (label_trust.sum() + 1e-9)) + LEAST_EIGENVALUE
    weights = solved(between, label_trust * with_label, floor) * scales[-1] / scales[:-1]
    return weights, means[-1] - means[:-1] @ weights


def _unbiased(encoding: Encoding, plan: ReportPlan, cells: Array, labels: Array) -> tuple[Array, Array]:
    """Rows x (inputs, then the label), which average the true values and are NaN if unreported; and a blank's means."""
    values, blank = np.full((len(cells), encoding.width + 1), np.nan), np.zeros(encoding.width + 1)
    for position, column, block in encoding:
        if isinstance(column, Categorical):
            seen, truth = ~np.isnan(cells[:, position]), truth_rate(plan.cell_epsilon, column.levels)
            blank[block] = 1 / column.levels
            values[seen, block] = (
                blank[block] + (encoding.column(position, cells[seen, position]) - blank[block]) / truth
            )
        else:
            values[:, block.start] = cells[:, position]
    values[:, -1] = labels
    return values, blank


def _mean_square(values: Array, errors: Array) -> float:
    """Of the true values behind noisy ones, less a standard error, so that pure noise mostly gives 0."""
    weights = (errors + SQUARED_CORRELATION) ** -2
    excess = weights @ (values**2 - errors) - np.sqrt(2) * np.linalg.norm(weights * errors)
    return max(0.0, float(excess / weights.sum()))

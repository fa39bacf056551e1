"""`s1-lr` for a number: each row is randomised by itself, and least squares allows for the noise."""

import math
from dataclasses import replace

import numpy as np

from dpnotes.core.methods.base import BudgetedRegressor, Task
from dpnotes.core.methods.linear_regression import least_squares, linear_model, scaled_labels, solved
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.reports import OnReports, Reports, noisy_cells, plan_for
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.local import TYPICAL_VARIANCE, ReportPlan, truth_rate
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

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


class S1LinearRegression(BudgetedRegressor, OnReports):
    """Least squares on noisy reports. The cells are reported as for classes, which `ReportPlan` derives.

    Each row spends the label's ε on one question, chosen without looking at it. A first few say, by randomised
    response, whether their label is below some point, which finds where in the bounds the labels lie. The rest
    clip theirs to that window, scale it to [-1, 1] and add Laplace noise. A blank reports 0, so the sensitivity is 1.
    """

    audit_plan = ("lone-row", 2400)
    label_noise = "Laplace noise or randomised response"

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return least_squares(task, X, y)
        plan, labels = plan_for(task), scaled_labels(task.schema.target, y)
        centre, radius, unasked = _window(task, labels, plan.label_epsilon, budget)
        windowed = np.append(np.clip((labels - centre) / radius, -1, 1), np.zeros(task.rows - len(y)))
        reported = np.full(task.rows, np.nan)
        reported[unasked] = budget.add("the label", Mechanism(1, 1 / plan.label_epsilon), windowed[unasked], 1, unasked)
        reports = Reports(task, noisy_cells(task, X, budget), reported)
        weights, bias = corrected_fit(reports, task.usable / task.rows)
        return linear_model(task.encoding, radius * weights, centre + radius * bias)

    def between_rows(self, task: Task, plan: ReportPlan) -> float:
        """Two labels lie up to twice as far apart as a label and a blank, whichever question they answer."""
        return 2 * plan.label_epsilon + super().between_rows(task, replace(plan, label_epsilon=0.0))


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


def _moments(reports: Reports, usable_share: float) -> tuple[Array, Array, Array, Array]:
    """The means, scales and correlations of the inputs and, last, the label; and each correlation's variance.

    The known shares of the noise and of blanks' reports are taken out. The variance is huge for cells that were never
    reported together.
    """
    unbiased = reports.blank_mean + (reports.inputs - reports.blank_mean) / reports.truth
    unbiased[(reports.seen == 0) | ~reports.is_reported] = np.nan
    values, blank = np.column_stack([unbiased, reports.labels]).copy("C"), np.append(reports.blank_mean, 0)
    seen, numeric = 1.0 * ~np.isnan(values), np.append(reports.encoding.numeric, True)
    pairs = seen.T @ seen
    counts = np.maximum(pairs.diagonal(), 1)
    offsets = np.nansum(values - blank, axis=0) / counts / usable_share
    centred = np.nan_to_num(values - blank - offsets)
    products = centred.T @ centred / np.maximum(pairs, 1)
    covariances = (products - (1 - usable_share) * np.outer(offsets, offsets)) / usable_share

    spread = products.diagonal() / usable_share + 1 / counts  # of one report, noise included
    mean_errors = spread / usable_share / counts
    trust = TYPICAL_VARIANCE / (TYPICAL_VARIANCE + mean_errors)
    means = np.clip(blank + trust * offsets, np.where(numeric, -1, 0), 1)
    noise = np.append(np.full(len(numeric) - 1, reports.noise_variance), 2 / reports.plan.label_epsilon**2)
    # A variance that is too small would inflate a weight, so each is raised by about its own error.
    of_numbers = np.maximum(covariances.diagonal() - noise / usable_share, 0) + 2 * spread / np.sqrt(counts)
    of_levels = means * (1 - means) + np.sqrt(mean_errors)
    scales = np.sqrt(np.where(numeric, np.minimum(of_numbers, 1), np.minimum(of_levels, 0.25)))
    errors = np.outer(spread / scales**2, spread / scales**2) / np.maximum(pairs, 1e-9)
    return means, scales, covariances / np.outer(scales, scales), errors


def corrected_fit(reports: Reports, usable_share: float) -> tuple[Array, float]:
    """The weights and bias. Each correlation is trusted only as far as it stands out from its noise."""
    encoding, (means, scales, correlations, errors) = reports.encoding, _moments(reports, usable_share)
    trust = SQUARED_CORRELATION / (SQUARED_CORRELATION + errors[:-1, :-1])
    between, uncertainty = trust * correlations[:-1, :-1], SQUARED_CORRELATION * (1 - trust)
    for block in encoding.blocks:  # a category's levels exclude each other, which settles their correlations
        levels = np.where(encoding.numeric[block.start], 0, means[block] / scales[block])
        between[block, block], uncertainty[block, block] = -np.outer(levels, levels), 0
    np.fill_diagonal(between, 1)

    with_label = correlations[-1, :-1]
    signal = _mean_square(with_label, errors[-1, :-1])
    label_trust = signal / (signal + errors[-1, :-1])
    floor = RIDGE * np.sqrt(label_trust @ uncertainty @ label_trust / (label_trust.sum() + 1e-9)) + LEAST_EIGENVALUE
    weights = solved(between, label_trust * with_label, floor) * scales[-1] / scales[:-1]
    return weights, means[-1] - means[:-1] @ weights


def _mean_square(values: Array, errors: Array) -> float:
    """Of the true values behind noisy ones, less a standard error, so that pure noise mostly gives 0."""
    weights = (errors + SQUARED_CORRELATION) ** -2
    excess = weights @ (values**2 - errors) - np.sqrt(2) * np.linalg.norm(weights * errors)
    return max(0.0, float(excess / weights.sum()))

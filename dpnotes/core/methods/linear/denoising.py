"""Least squares on noisy reports, allowing for the noise that is known to be there. None of it costs privacy."""

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.linear.least_squares import solved
from dpnotes.core.privacy.local import TYPICAL_VARIANCE, ReportPlan, truth_rate
from dpnotes.core.schema import Array, Categorical

# Tuned for R² on ames, diamonds and cps1988: a guess at the mean square of the correlations between inputs, and the
# least eigenvalue of their matrix, in units of its error.
SQUARED_CORRELATION, RIDGE = 0.1, 1.5
LEAST_EIGENVALUE = 1e-3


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

"""Noisy centres and scales, in two looks.

A regression suffers more from loose bounds than a classifier does, since its answer is in the label's own units.
"""

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.scaling import Scaling
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.local import TYPICAL_VARIANCE
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# The second look clips a number this many of the first look's scales from its centre.
WINDOW = 6.0
# As shares of a look's window. A scale is also kept above twice its own error, up to the second of these.
LEAST_SCALE, LARGEST_FLOOR = 1e-3, 0.5
# An input whose spread is under CLEAR errors may be nearly constant, with a few far values. A small scale would let
# noise in its weight throw those rows' predictions far off, so it gets at least SAFE_SCALE.
CLEAR, SAFE_SCALE = 4.0, 0.25
# Of the budget for inputs, where there are both numbers and inputs that are 0 or 1.
NUMBER_SHARE = 0.8


def located(values: Array, rows: float, mechanism: Mechanism, budget: Budget) -> tuple[Array, Array, Array]:
    """The centres and scales of p columns in [-1, 1], and which of the scales stand out from the noise.

    A look sums the values, and then their distances from the noisy mean, each over a window and clipped to
    [-1, 1]. A missing value adds 0. So the sensitivity is p in L1 and √p in L2.
    """
    quarter, sensitivity = mechanism.part(1 / 4), values.shape[1] ** (1 / mechanism.norm)
    error = quarter.deviation(sensitivity) / rows

    def noisy_mean(terms: Array) -> Array:
        return budget.add("scaling", quarter, np.nansum(np.clip(terms, -1, 1), axis=0), sensitivity) / rows

    centre, window = np.zeros(values.shape[1]), np.ones(values.shape[1])
    centre_variance = np.full(values.shape[1], TYPICAL_VARIANCE)
    for _ in range(2):
        trust = centre_variance / (centre_variance + (error * window) ** 2)
        centre = np.clip(centre + trust * window * noisy_mean((values - centre) / window), -1, 1)
        centre_variance = trust * (error * window) ** 2
        # A Gaussian's deviation is 1.25 times its mean absolute one.
        spread = 1.25 * noisy_mean(np.abs(values - centre) / window)
        scale = window * np.clip(spread, np.clip(2 * error, LEAST_SCALE, LARGEST_FLOOR), 1)
        window = np.minimum(WINDOW * scale, 1 + np.abs(centre))
    return centre, scale, spread > CLEAR * error


def standardised(
    encoding: Encoding, X: Array, rows: float, mechanism: Mechanism, budget: Budget
) -> tuple[Array, Scaling]:
    """Centred inputs, in which numbers are scaled too and a missing one is 0; and that scaling.

    Each of p columns sets at most one of the inputs that are 0 or 1, so their sums' sensitivity is p or √p.
    """
    inputs, numeric = encoding(X), encoding.numeric
    centre, scale = np.zeros(encoding.width), np.ones(encoding.width)
    number_share = 1 if numeric.all() else NUMBER_SHARE if numeric.any() else 0
    if numeric.any():
        numbers = np.where(np.isnan(X[:, ~encoding.categorical]), np.nan, inputs[:, numeric])
        centre[numeric], found, is_clear = located(numbers, rows, mechanism.part(number_share), budget)
        scale[numeric] = np.where(is_clear, found, np.maximum(found, SAFE_SCALE))
        inputs[:, numeric] = np.where(np.isnan(numbers), centre[numeric], numbers)
    if not numeric.all():
        part, sensitivity = mechanism.part(1 - number_share), len(encoding.blocks) ** (1 / mechanism.norm)
        counts = budget.add("scaling", part, inputs[:, ~numeric].sum(axis=0), sensitivity)
        centre[~numeric] = np.where(counts > 2 * part.deviation(sensitivity), np.minimum(counts / rows, 1), 0)
    scaling = Scaling(centre, scale, numeric, 0.0)
    return scaling(inputs), scaling


def unstandardised(encoding: Encoding, scaling: Scaling, weights: Array, bias: float) -> tuple[Array, float]:
    """Weights and a bias for the encoding's own inputs, where a missing number is 0 and has a flag."""
    weights = weights / scaling.scale
    bias -= float(scaling.centre @ weights)
    for block in encoding.blocks:
        if encoding.numeric[block.start]:
            weights[block][1:] += weights[block.start] * scaling.centre[block.start]
    return weights, bias

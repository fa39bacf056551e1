"""Linear regression: least squares, and `s3-lr` for a number, which adds noise to its sufficient statistics.

Labels are scaled to [-1, 1] by their bounds. The *Gram matrix* is XᵀX, and a *window* is the range to which values are
clipped.
"""

import math
from functools import partial

import numpy as np

from dpnotes.core.methods.base import BudgetedRegressor, Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.mean_matching import with_mean_matched
from dpnotes.core.methods.models import ArrayModel, Model
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.methods.scaling import Scaling
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.local import TYPICAL_VARIANCE
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Numeric

# In rows. It settles inputs that repeat each other, as a category's levels do, and hardly moves the others.
PLAIN_RIDGE = 0.1

# These constants were tuned for R² on ames, diamonds, cps1988, lending_club and a line through noisy points. Noise is
# sized to whatever radius results, so they cannot affect the guarantee. Below, s is rows over the noise's deviation.
# The label's centre and scale get LABEL_NEED / s of the budget, within LABEL_SHARES. Each later step takes its share
# of what is left by then, and Xᵀy the rest.
LABEL_NEED, LABEL_SHARES = 10.0, (0.05, 0.7)
INPUT_SHARE, SCREEN_SHARE, GRAM_SHARE = 0.15, 0.28, 0.45
# The noise on XᵀX grows as the number of inputs to this power, by norm. As many are fitted as keep s over that power,
# the room, above LEAST_ROOM.
NOISE_POWERS, LEAST_ROOM, MOST_INPUTS = {1: 2.5, 2: 1.5}, 8.0, 200
# Rows are clipped at ROW_RADIUS x room ^ RADIUS_POWER typical norms, and labels at LABEL_RADIUS x s ^ RADIUS_POWER
# scales.
ROW_RADIUS, LABEL_RADIUS, RADIUS_POWER = 0.5, 0.65, 0.2
# The least eigenvalue of XᵀX, in deviations of its noise times √inputs. The noise's own reach about 1.4.
RIDGE = 1.2
# A guess at the mean square of an input's correlation with the label.
SQUARED_CORRELATION = 0.05

# The second look clips a number this many of the first look's scales from its centre.
WINDOW = 6.0
# As shares of a look's window. A scale is also kept above twice its own error, up to the second of these.
LEAST_SCALE, LARGEST_FLOOR = 1e-3, 0.5
# An input whose spread is under CLEAR errors may be nearly constant, with a few far values. A small scale would let
# noise in its weight throw those rows' predictions far off, so it gets at least SAFE_SCALE.
CLEAR, SAFE_SCALE = 4.0, 0.25
# Of the budget for inputs, where there are both numbers and inputs that are 0 or 1.
NUMBER_SHARE = 0.8


def scaled_labels(target: Numeric, y: Array) -> Array:
    return (target.clip(y) - target.lower) / target.width * 2 - 1


def linear_model(encoding: Encoding, weights: Array, bias: float) -> ArrayModel:
    """The model that predicts in the label's own units, from one that predicts scaled labels."""
    target = encoding.schema.target
    half_width = target.width / 2
    return dense_model(encoding, [half_width * weights[:, None], np.array([target.lower + half_width * (bias + 1)])])


def solved(gram: Array, moments: Array, floor: float) -> Array:
    """The least-squares weights, with each of `gram`'s eigenvalues raised to at least `floor`.

    That is a ridge on just those directions that noise could have flattened, or turned upside down.
    """
    values, vectors = np.linalg.eigh(gram)
    return vectors @ (vectors.T @ moments / np.maximum(values, floor))


def least_squares(task: Task, X: Array, y: Array) -> ArrayModel:
    """Without privacy."""
    encoding, rows = task.encoding, max(1, len(y))
    inputs, labels = encoding(X), scaled_labels(task.schema.target, y)
    centre, mean = inputs.sum(axis=0) / rows, labels.sum() / rows
    inputs -= centre
    scale = np.where(encoding.numeric, np.sqrt(np.einsum("ij,ij->j", inputs, inputs) / rows) + 1e-9, 1)
    inputs /= scale
    weights = solved(inputs.T @ inputs, inputs.T @ (labels - mean), PLAIN_RIDGE) / scale
    return linear_model(encoding, weights, mean - centre @ weights)


class S3LinearRegression(BudgetedRegressor):
    """Least squares from a noisy XᵀX and Xᵀy, with a ridge that is sized to their noise.

    Every query is a sum, to which a blank adds nothing, so its sensitivity is the norm of what one row adds:

    - the centres and scales of the label and of the inputs: see `located` and `standardised`;
    - if there are more inputs than the budget can fit, Xᵀy for all of them: see `_screened`;
    - XᵀX: a row x is shrunk to a norm of at most R, and x xᵀ then has a norm of at most R², in L1 as in L2;
    - Xᵀy: its label is clipped to ±C and shrunk with it, so x y has a norm of at most R C;
    - the mean residual, which the clipping of labels has moved from 0: see `with_mean_matched`.

    How far a row is shrunk does not depend on its label, so this is weighted least squares, and aims at the same line.
    """

    audit_plan = ("crowd", 1500)

    def mechanism(self, task: Task) -> Mechanism:
        return task.mechanism(len(task.schema.columns) + 1, GRAM_SHARE)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return least_squares(task, X, y)
        return with_mean_matched(partial(_fitted, task, X, y, budget), task, X, y, self.mechanism(task), budget)


def _fitted(task: Task, X: Array, y: Array, budget: Budget, left: Mechanism) -> tuple[ArrayModel, float]:
    """The model, and the distance from their centre at which labels were clipped."""
    encoding, target, rows = task.encoding, task.schema.target, task.usable
    rows_per_deviation, power = rows / left.deviation(1), NOISE_POWERS[left.norm]
    count = min(int(np.clip((rows_per_deviation / LEAST_ROOM) ** (1 / power), 2, MOST_INPUTS)), encoding.width)
    room, label_radius = rows_per_deviation / count**power, max(1, LABEL_RADIUS * rows_per_deviation**RADIUS_POWER)

    part, left = _split(left, float(np.clip(LABEL_NEED / rows_per_deviation, *LABEL_SHARES)))
    labels = scaled_labels(target, y)
    [centre], [scale], _ = located(labels[:, None], rows, part, budget)
    labels = np.clip((labels - centre) / scale, -label_radius, label_radius)

    part, left = _split(left, INPUT_SHARE)
    inputs, scaling = standardised(encoding, X, rows, part, budget)
    if count < encoding.width:
        part, left = _split(left, SCREEN_SHARE)
        basis, variances = _screened(inputs * labels[:, None], scaling, count, rows, part, budget)
    else:
        basis, variances = np.eye(count), scaling.variances

    radius = ROW_RADIUS * room**RADIUS_POWER * (variances.sum() + 1) ** (1 / left.norm)
    fitted = scale * _noisy_fit(inputs @ basis, labels, radius, label_radius, left, budget)
    model = linear_model(encoding, *unstandardised(encoding, scaling, basis @ fitted[:-1], centre + fitted[-1]))
    return model, label_radius * scale * target.width / 2


def _split(mechanism: Mechanism, share: float) -> tuple[Mechanism, Mechanism]:
    return mechanism.part(share), mechanism.part(1 - share)


def _screened(
    products: Array, scaling: Scaling, count: int, rows: float, mechanism: Mechanism, budget: Budget
) -> tuple[Array, Array]:
    """Inputs x `count`, which picks the inputs that go most with the label and one blend of all; and their variances.

    `products` are the rows' terms of Xᵀy. Each is clipped to a radius, which is the sensitivity.
    """
    radius, prior = scaling.typical_norm(mechanism.norm), SQUARED_CORRELATION * scaling.variances
    covariances = budget.add("screening", mechanism, mechanism.clip(products, radius).sum(axis=0), radius) / rows
    covariances *= prior / (prior + (mechanism.deviation(radius) / rows) ** 2)
    best = np.argsort(-np.abs(covariances))[: count - 1]
    basis = np.zeros((len(covariances), count))
    basis[best, np.arange(count - 1)] = 1
    # The blend's variance is |c|² if the inputs are independent, and about |c|⁴ if they all follow the label.
    size = covariances @ covariances
    basis[:, -1] = covariances / math.sqrt(size + size**2 + 1e-300)
    return basis, np.append(scaling.variances[best], 1)


def _noisy_fit(
    inputs: Array, labels: Array, radius: float, label_radius: float, mechanism: Mechanism, budget: Budget
) -> Array:
    """The weights, and last the bias."""
    shrunk = mechanism.clip(np.column_stack([inputs, np.ones(len(labels))]), radius)
    gram_part, moment_part = _split(mechanism, GRAM_SHARE)
    gram = budget.add("XᵀX", gram_part, shrunk.T @ shrunk, radius**2)
    moments = budget.add("Xᵀy", moment_part, shrunk.T @ (shrunk[:, -1] * labels), radius * label_radius)
    # James and Stein's shrinkage: where noise explains all of Xᵀy, the model is a constant.
    noise = len(moments) * moment_part.deviation(radius * label_radius) ** 2
    moments *= 1 - noise / max(noise, float(moments @ moments))
    return solved((gram + gram.T) / 2, moments, RIDGE * gram_part.deviation(radius**2) * math.sqrt(len(gram)))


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

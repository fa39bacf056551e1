"""Centring and scaling, paid for from the budget.

Public bounds are loose, so inputs scaled by them alone sit in a small corner of their box, and noise
sized for the whole box drowns them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.shrinkage import towards_mean
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """Numbers are centred and given about unit variance. Inputs that are 0 or 1 are only centred."""

    centre: Array
    scale: Array
    numeric: Array
    centre_error: float

    def __call__(self, inputs: Array) -> Array:
        scaled = inputs - self.centre.astype(inputs.dtype)
        scaled /= self.scale.astype(inputs.dtype)
        return scaled

    @property
    def variances(self) -> Array:
        """Of the scaled inputs."""
        return np.where(self.numeric, 1, np.maximum(self.centre * (1 - self.centre), 1e-3))

    def typical_norm(self, norm: int) -> float:
        """Of a scaled row."""
        if norm == 2:
            return math.sqrt(self.variances.sum())
        return float(np.where(self.numeric, 1, 2 * self.variances).sum())

    def resized(self, length: float) -> "Scaling":
        """The same, but giving a typical row this Euclidean length."""
        return replace(self, scale=self.scale * self.typical_norm(2) / length)

    def folded_into(self, parameters: list[Array]) -> list[Array]:
        """A network that takes unscaled inputs, from one trained on scaled ones."""
        weights = parameters[0] / self.scale[:, None]
        return [weights, parameters[1] - self.centre @ weights, *parameters[2:]]


def private_scaling(encoding: Encoding, inputs: Array, rows: float, mechanism: Mechanism, budget: Budget) -> Scaling:
    """Means, then mean absolute deviations, each with half of `mechanism`'s budget.

    Both are sums, to which a blank adds nothing, divided by `rows`, which is public. A row adds a block
    of norm at most 1 for each of p columns to the first, and at most 1 for each of p numbers to the
    second, so their sensitivity is p in L1 and √p in L2.
    """
    half, numeric = mechanism.part(0.5), encoding.numeric

    def noisy_mean(values: Array, columns: int) -> tuple[Array, float]:
        sensitivity = columns ** (1 / mechanism.norm)
        total = budget.add("scaling", half, values.sum(axis=0, dtype=float), sensitivity)
        return total / rows, half.deviation(sensitivity) / rows

    centre, centre_error = noisy_mean(inputs, len(encoding.blocks))
    centre[numeric] = np.clip(towards_mean(centre[numeric], centre_error**2), -1, 1)
    centre[~numeric] = np.clip(towards_mean(centre[~numeric], centre_error**2), 0, 1)
    scale = np.ones(encoding.width)
    if numeric.any():
        spread, error = noisy_mean(np.minimum(np.abs(inputs[:, numeric] - centre[numeric]), 1), int(numeric.sum()))
        # A Gaussian's deviation is 1.25 times its mean absolute one.
        scale[numeric] = np.clip(1.25 * towards_mean(spread, error**2), np.clip(2 * error, 1e-3, 0.5), 1)
    return Scaling(centre, scale, numeric, centre_error)

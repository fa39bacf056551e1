"""The Laplace and Gaussian mechanisms, as one value that can be divided among queries."""

import math
from dataclasses import dataclass

import numpy as np

from dpnotes.core.privacy.noise import Array, Noise


@dataclass(frozen=True)
class Mechanism:
    """Noise for queries whose sensitivity is measured in the L1 norm (Laplace) or the L2 norm (Gaussian).

    Queries, which may depend on earlier answers, take shares of the budget that add up to at most 1.
    Laplace shares divide ε. Gaussian shares divide 1 / multiplier², under which Gaussian noise composes
    exactly: together the queries have the privacy curve of one with the whole budget.

    Attributes:
        norm: 1 or 2.
        multiplier: Scale over sensitivity for a query that takes the whole budget. 0 adds no noise.
    """

    norm: int
    multiplier: float

    def part(self, share: float) -> "Mechanism":
        """The mechanism whose `amount` is `share` of this one's."""
        return Mechanism(self.norm, self.multiplier / share ** (1 / self.norm))

    @property
    def amount(self) -> float:
        """What one query costs, in the unit that adds up: ε for Laplace noise, and 1 / multiplier² for Gaussian."""
        return 1 / self.multiplier**self.norm if self.multiplier else math.inf

    def deviation(self, sensitivity: float) -> float:
        """The standard deviation of the noise on each number."""
        if self.multiplier == 0:
            return 0.0
        return sensitivity * self.multiplier * (math.sqrt(2) if self.norm == 1 else 1)

    @property
    def clear_count(self) -> float:
        """The noise alone takes a count this high less than once in a thousand times."""
        return (4.5 if self.norm == 1 else 3.2) * self.deviation(1)

    def add(self, values: Array, sensitivity: float, noise: Noise) -> Array:
        """`values` plus independent noise, whose Laplace scale or Gaussian deviation is sensitivity x multiplier.

        `sensitivity` bounds how far all the values together differ between neighbours, in this mechanism's norm.
        """
        if self.multiplier == 0:
            return values.astype(float)
        sample = noise.laplace if self.norm == 1 else noise.gaussian
        return sample(values, sensitivity * self.multiplier)

    def clip(self, rows: Array, radius: float) -> Array:
        """Shrink each row into a ball, so that a sum of rows has sensitivity `radius`."""
        if math.isinf(radius):
            return rows
        return rows / np.maximum(1, np.linalg.norm(rows, ord=self.norm, axis=1, keepdims=True) / radius)


NO_NOISE = Mechanism(2, 0.0)

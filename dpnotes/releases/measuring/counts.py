"""Noisy counts of rows, and the population counts that could have given them."""

from dataclasses import dataclass

import numpy as np

from dpnotes.core.methods.shrinkage import towards_mean
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array

DRAWS = 2000
# Jeffreys' prior. It keeps a cell that happens to be empty from looking certain.
PRIOR_ROWS = 0.5
# A search for quantiles takes this many looks, each with bins that hold about this many noise deviations of rows.
LOOKS, DEVIATIONS_A_BIN = 3, 4
FEWEST_SEARCH_BINS, MOST_BINS = 8, 48


@dataclass(frozen=True, eq=False)
class NoisyRows:
    """Rows that are read only through noisy queries. `rows`, about how many there are, follows from a noisy count."""

    X: Array
    y: Array
    rows: int
    mechanism: Mechanism
    budget: Budget

    def deviation(self, share: float) -> float:
        """Of the noise on a count that takes `share` of the budget."""
        return self.mechanism.part(share).deviation(1)

    def histogram(self, groups: Array, bins: Array, shape: tuple[int, int], share: float) -> Array:
        """Noisy counts, groups x bins. A row adds 1 to one cell, so the sensitivity is 1."""
        counts = np.bincount(np.ravel_multi_index((groups, bins), shape), minlength=shape[0] * shape[1])
        return self.budget.add("quality", self.mechanism.part(share), counts.reshape(shape), 1)

    def sizes(self, groups: Array, count: int, share: float) -> Array:
        """The noisy number of rows in each of `count` groups."""
        return self.histogram(np.zeros(len(groups), int), groups.astype(int), (1, count), share)[0]

    def quantiles(
        self, values: Array, groups: Array, sizes: Array, span: tuple[float, float], share: float
    ) -> tuple[Array, Array]:
        """Points of the distribution of `values`: shares, and the values below which they lie.

        Each look is a histogram whose edges are the quantiles that the last one showed, so it closes in on values
        that fill only a corner of `span`. Groups of these noisy `sizes` each weigh the same, as far as noise allows.
        """
        deviation = self.deviation(share / LOOKS)
        bins = int(np.clip(self.rows / (DEVIATIONS_A_BIN * deviation + 1), FEWEST_SEARCH_BINS, MOST_BINS))
        shares, edges = np.array([0.0, 1.0]), np.array(span)
        weights = 1 / (np.maximum(sizes, 1) + 2 * bins * deviation)
        error = deviation * float(np.linalg.norm(weights))
        for _ in range(LOOKS):
            edges = np.interp(np.linspace(0, 1, bins + 1), shares, edges)
            counts = self.histogram(groups, np.digitize(values, edges[1:-1]), (len(sizes), bins), share / LOOKS)
            mass = towards_mean(weights @ counts, error**2)  # edges move only as far as noise cannot explain
            mass = np.where(mass > error, mass, 0) + 1e-9
            shares = np.append(0, mass.cumsum()) / mass.sum()
        return shares, edges

    def plausible(self, counts: Array, share: float) -> Array:
        """`DRAWS` versions of noisy counts, each with the noise drawn again and with the chance of sampling.

        Negative counts stay, since raising them to 0 would invent rows. The draws only describe answers that
        are private already, so they cost nothing.
        """
        simulation = Noise(self.budget.rng)
        drawn = self.mechanism.part(share).add(np.tile(counts, (DRAWS, *[1] * counts.ndim)), 1, simulation)
        size = np.maximum(drawn, 0) + PRIOR_ROWS
        return drawn + simulation.rng.gamma(size) - size


def share_of(part: Array, whole: Array) -> Array:
    """Draws of a share. One whose whole is lost in the noise says nothing, so 0 and 1 take turns."""
    either = (np.arange(len(whole)) % 2).reshape(-1, *[1] * (whole.ndim - 1))
    return np.where(whole > 0, part / np.maximum(whole, 1e-9), either)

"""Releasing keys that nobody listed beforehand, such as a column's spellings.

A row adds 1 to at most one key in each of p columns, and a blank to none. Only a key that `FEWEST` rows hold is a
candidate. Set a table against its neighbour, in which one row is blank:

- The counts of the candidates that both tables have differ by at most √p in L2 norm: a Gaussian query.
- At most p more are candidates only with that row. Each has a count of exactly `FEWEST`, so passes the threshold with
  a chance of δ / p. If none does, the output is that of the Gaussian query.

So the cost is the Gaussian query's, with δ added at every ε.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise

# With 2, what one row alone holds is never released, and a column of identifiers needs no noise drawn.
FEWEST = 2


def threshold(mechanism: Mechanism, delta: float, columns: int) -> float:
    """The noisy count that a key must pass."""
    return FEWEST - mechanism.deviation(math.sqrt(columns)) * float(special.ndtri(delta / columns))


def keys_above(least: float, counts: Mapping[str, int], deviation: float, noise: Noise) -> dict[str, float]:
    """In sorted order, since the order in which keys first appear would tell of the first rows."""
    keys = sorted(key for key, count in counts.items() if count >= FEWEST)
    noisy = noise.gaussian(np.array([counts[key] for key in keys], dtype=float), deviation)
    return {key: count for key, count in zip(keys, noisy.tolist(), strict=True) if count > least}

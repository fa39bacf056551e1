"""MAE, RMSE and R², for the label as clipped to its bounds, from noisy counts of values by size.

No method can bound a tail that it has not seen. But a clipped label and a prediction differ by at most the width of
the bounds, so counts up to that size give intervals that hold for any table. What clipping leaves out is published
beside them, as the share of labels outside the bounds.

The errors are counted on held-out rows. The label's own spread, which R² divides by, owes nothing to the model, so it
is counted on all the rows, where the same noise matters far less.
"""

from typing import NamedTuple

import numpy as np

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Array
from dpnotes.releases.measuring.counts import DRAWS, NoisyRows
from dpnotes.releases.quality import Interval, Quality

# These shares were tuned for width on ames, diamonds and cps1988. They cannot affect the guarantee.
MEDIAN_SHARE = 0.08  # of the held-out rows' budget; the errors get the rest
OUTSIDE_SHARE = 0.2  # of all the rows'; the spread gets the rest
SIZES = np.append(0, np.sqrt(2) ** np.arange(-24, 1))  # as shares of the largest that a value can be
# Sharing a value between two sizes keeps its square, but understates the value itself by up to 1.5%.
UNDERSTATEMENT = np.linspace(1, 1.015, DRAWS)
LEAST_VARIANCE = 1e-3  # in MSEs, so that R² is finite


class Sums(NamedTuple):
    """Draws of the number of values, of their sum, and of the sum of their squares."""

    rows: Array
    sizes: Array
    squares: Array


def measure_errors(model: ArrayModel, held: NoisyRows, everyone: NoisyRows) -> Quality:
    target = model.schema.target
    lower, upper = target.lower, target.upper
    labels = target.clip(held.y)
    shares, quantiles = held.quantiles(labels, np.zeros(len(labels), int), np.ones(1), (lower, upper), MEDIAN_SHARE)
    median = float(np.interp(0.5, shares, quantiles))
    [errors] = _sums(np.abs(labels - model.numbers(held.X)), [target.width], held, 1 - MEDIAN_SHARE)
    clipped = target.clip(everyone.y)
    above, below = _sums(clipped - median, [upper - median, median - lower], everyone, 1 - OUTSIDE_SHARE)
    _, outside = everyone.plausible(everyone.sizes(clipped != everyone.y, 2, OUTSIDE_SHARE), OUTSIDE_SHARE).T

    # Nothing below reads the rows.
    held_rows, rows = np.maximum(errors.rows, 1), np.maximum(above.rows + below.rows, 1)
    mse, mae = errors.squares / held_rows, errors.sizes / held_rows
    variance = (above.squares + below.squares) / rows - ((above.sizes - below.sizes) / rows) ** 2
    variance = np.maximum(variance, LEAST_VARIANCE * mse)
    medians_mae = (above.sizes + below.sizes) / rows
    # The median is noisy, so another constant may do better. None beats this, in which both sides weigh the same.
    fewer = np.maximum(np.minimum(above.rows, below.rows), 0)
    least_mae = sum(side.sizes * fewer / np.maximum(side.rows, 1) for side in (above, below)) / rows
    measures = {"r2": Interval.of(1 - mse / variance), "rmse": Interval.of(np.sqrt(mse)), "mae": Interval.of(mae)}
    guessing = {"r2": 0.0, "rmse": Interval.of(np.sqrt(variance)).value, "mae": Interval.of(medians_mae).value}
    return Quality(
        held.rows, measures, guessing, measures["r2"].low > 0 or Interval.of(least_mae - mae).low > 0,
        label_bounds=(lower, upper), outside=Interval.of_share(outside / rows),
    )  # fmt: skip


def _sums(values: Array, largest: list[float], rows: NoisyRows, share: float) -> list[Sums]:
    """Of the positive values and, if `largest` has a second number, of the negative ones. No value is larger.

    A row is shared between the two `SIZES` around its value, so that its square is kept. The two parts add up to 1,
    so the sensitivity is 1 in either norm.
    """
    side = (values < 0).astype(int)
    place = np.interp((values / np.take(largest, side)) ** 2, SIZES**2, np.arange(len(SIZES)))
    smaller = np.minimum(place.astype(int), len(SIZES) - 2)
    counts = np.zeros((len(largest), len(SIZES)))
    np.add.at(counts, (side, smaller), smaller + 1 - place)
    np.add.at(counts, (side, smaller + 1), place - smaller)
    mechanism = rows.mechanism.part(share)
    counts = rows.budget.add("quality", mechanism, counts, 1)

    found = []
    for own, unit in zip(counts, largest, strict=True):
        drawn, seen = rows.plausible(own, share), 1 + np.flatnonzero(own > mechanism.clear_count).max(initial=0)
        sizes, squares = (_total(drawn * (unit * SIZES) ** power, seen) for power in (1, 2))
        found.append(Sums(drawn.sum(axis=1), UNDERSTATEMENT * sizes, squares))
    return found


def _total(terms: Array, seen: int) -> Array:
    """Draws of a sum. Its terms past those that were clearly `seen` may be mostly noise, but cannot total below 0."""
    tail = terms[:, seen:].sum(axis=1)
    tail -= min(tail.mean(), 0)  # or unlucky noise would pass for proof that there is no tail
    return np.maximum(terms[:, :seen].sum(axis=1), 1e-300) + np.maximum(tail, 0)

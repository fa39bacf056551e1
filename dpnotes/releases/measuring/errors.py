"""MAE, RMSE and R², from noisy counts of errors by size.

One clipped sum would need its cap first, and a cap that misses a long tail flatters the model. Counts by size
show how far the errors reach, at no further cost.

R² is gain / (gain + MSE), where a row's gain is a constant's squared error less the model's. An outlier that
neither foresees then moves R² towards 0, and cannot make a useful model look harmful.
"""

from dataclasses import dataclass

import numpy as np

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Array
from dpnotes.releases.measuring.counts import DRAWS, HeldOut
from dpnotes.releases.quality import Interval, Quality

# These constants were tuned for coverage and width on ames, diamonds and cps1988. None can affect the guarantee.
MEDIAN_SHARE, MEAN_SHARE, ERROR_SHARE, GAIN_SHARE = 0.1, 0.2, 0.3, 0.4
STEP = np.sqrt(2)
SIZES = np.append(0, STEP ** np.arange(-28, 7))  # in widths of the label's bounds
# A count is clear when it stands this many deviations above Laplace (1) or Gaussian (2) noise.
CLEAR = {1: 4.8, 2: 3.5}
# Noise can hide a few dozen large values, as where most labels are 0. So a cap is at least this many deviations of
# the noise for each held-out row, in widths.
LEAST_CAP = 4.0
# Past the cap, each of TAIL_STEPS further sizes is taken to hold a fixed share of the values of the one before. Above
# 0.5, the largest add most to the sum of squares. The share is drawn evenly from 0 up to LONG_TAIL for errors, and
# up to SHORT_TAIL for means and gains, which grow only as the label does, and not as its square.
TAIL_STEPS, LONG_TAIL, SHORT_TAIL = 7, 0.66, 0.45
# A count past the cap that stands this many deviations above the noise, by its step, may be real, as where labels
# pile up at a limit. Every tenth draw of the errors takes it to be.
SUSPICIOUS = np.linspace(0, 2.1, TAIL_STEPS)
# Sharing an error between two sizes keeps its square, but understates the error itself by up to 1.5%.
UNDERSTATEMENT = 1.01
LEAST_VARIANCE = 1e-3  # in MSEs, so that R² is finite


@dataclass(frozen=True, eq=False)
class Sums:
    """Draws of the number of values, and of the sum of their sizes and of their squares; and the last size measured."""

    rows: Array
    sizes: Array
    squares: Array
    cap: float


def measure_errors(model: ArrayModel, held: HeldOut) -> Quality:
    target = model.encoding.schema.target
    width = target.upper - target.lower
    labels = np.clip((held.y - target.lower) / width, -SIZES[-1], SIZES[-1])
    predictions = (model.numbers(held.X) - target.lower) / width
    shares, quantiles, _ = held.quantiles(labels, np.zeros(len(labels), int), 1, (0, 1), MEDIAN_SHARE)
    median = np.interp(0.5, shares, quantiles)
    above, below = _sums_by_sign(labels - median, held, MEAN_SHARE)
    errors = _sums_of_errors(np.abs(labels - predictions), held)
    rows = np.maximum(errors.rows, 1)
    means = median + (above.sizes - below.sizes) / rows
    constant = np.median(means)
    gains = (labels - constant) ** 2 - (labels - predictions) ** 2
    won, lost = _sums_by_sign(np.sign(gains) * np.sqrt(np.abs(gains)), held, GAIN_SHARE)

    # Nothing below reads the rows. A row loses at most its squared error, and the true mean would beat `constant`.
    gain = (won.squares - np.minimum(lost.squares, errors.squares)) / rows - (means - constant) ** 2
    mse = errors.squares / rows
    variance = np.maximum(gain + mse, LEAST_VARIANCE * mse)
    measures = {"r2": 1 - mse / variance, "rmse": width * np.sqrt(mse), "mae": width * errors.sizes / rows}
    intervals = {name: Interval.of(draws) for name, draws in measures.items()}
    guesses = {"rmse": np.sqrt(variance), "mae": (above.sizes + below.sizes) / rows}
    guessing = {"r2": 0.0} | {name: width * Interval.of(draws).value for name, draws in guesses.items()}
    return Quality(held.rows, intervals, guessing, intervals["r2"].low > 0, errors_clipped_at=width * errors.cap)


def _noisy_counts(values: Array, signs: int, held: HeldOut, share: float) -> tuple[Array, list[int]]:
    """Signs x `SIZES`, positive values first; and how many of each sign's counts to use.

    A row is shared between the two `SIZES` around its value, so that its square is kept. The two parts add up to 1,
    so the sensitivity is 1 in either norm.
    """
    place, side = np.interp(values**2, SIZES**2, np.arange(len(SIZES))), (values < 0).astype(int)
    lower = np.minimum(place.astype(int), len(SIZES) - 2)
    counts = np.zeros((signs, len(SIZES)))
    np.add.at(counts, (side, lower), lower + 1 - place)
    np.add.at(counts, (side, lower + 1), place - lower)
    counts = held.budget.add("quality", held.mechanism.part(share), counts, 1)

    reaches = [_reach(each, CLEAR[held.mechanism.norm] * held.deviation(share)) for each in counts]
    unclear = max(reaches) or int(np.count_nonzero(SIZES <= 1))
    least = int(np.searchsorted(SIZES, min(1, LEAST_CAP * held.deviation(1) / max(held.rows, 1)))) + 1
    return counts, [max(reach or unclear, least) for reach in reaches]


def _sums_by_sign(values: Array, held: HeldOut, share: float) -> list[Sums]:
    counts, reaches = _noisy_counts(values, 2, held, share)
    decays = held.budget.rng.uniform(0, SHORT_TAIL, DRAWS)
    return [_sums(held.plausible(own[:reach], share), decays) for own, reach in zip(counts, reaches, strict=True)]


def _sums_of_errors(errors: Array, held: HeldOut) -> Sums:
    [counts], [reach] = _noisy_counts(errors, 1, held, ERROR_SHARE)
    beyond = np.append(counts[reach:], np.zeros(TAIL_STEPS))[:TAIL_STEPS]
    suspects = np.outer(np.arange(DRAWS) % 10 == 0, beyond * (beyond > SUSPICIOUS * held.deviation(ERROR_SHARE)))
    return _sums(held.plausible(counts[:reach], ERROR_SHARE), held.budget.rng.uniform(0, LONG_TAIL, DRAWS), suspects)


def _reach(counts: Array, clear: float) -> int:
    """How many of the counts to use, or 0 if none is clear: those up to two past the last that is.

    Few rows may leave no count clear by itself, so three together will also do.
    """
    alone = np.flatnonzero(counts > clear) + 3
    together = np.flatnonzero(np.convolve(counts, np.ones(3), "same") > np.sqrt(3) * clear) + 2
    return int(np.max([0, *alone, *together]))


def _sums(drawn: Array, decays: Array, suspects: Array | float = 0.0) -> Sums:
    sizes, steps = SIZES[: drawn.shape[1]], np.arange(1, TAIL_STEPS + 1)
    tail = (np.maximum(drawn[:, -1:], 0) + 1) * decays[:, None] ** steps + suspects
    counts, every_size = np.hstack([drawn, tail]), np.append(sizes, sizes[-1] * STEP**steps)
    total, squares = (np.maximum(counts @ every_size**power, 1e-30) for power in (1, 2))
    return Sums(counts.sum(axis=1), UNDERSTATEMENT * total, squares, float(sizes[-1]))

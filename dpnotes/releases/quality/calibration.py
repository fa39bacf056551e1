"""Platt's scaling, from noisy counts: an increasing map of the log-odds that makes probabilities truer."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from dpnotes.core.schema import Array

# A map is used if it improves the Brier score in this share of the draws. It was fitted to the same counts, so the
# bar is high.
CONFIDENCE = 0.975
LEAST_FACTOR, MOST_FACTOR = 0.001, 10.0


def helpful_map(drawn: Array, scores: Array, other_scores: Array, deviation: float) -> tuple[float, float] | None:
    """The factor and shift of the log-odds with the best Brier score, if they clearly help.

    Args:
        drawn: Draws x labels x cells of plausible counts, whose noise had this `deviation`.
        scores: Each cell's log-odds, as far as they are known.
        other_scores: Another guess at them, under which the map must help too.
    """
    negatives, positives = drawn.mean(axis=0)
    rows = np.maximum(negatives + positives, 0)

    def misfit(factor_and_shift: Array) -> Array:
        expected = rows * expit(factor_and_shift[0] * scores + factor_and_shift[1])
        return (positives - expected) / np.sqrt(rows + np.sqrt(deviation + 1))

    start = [max(LEAST_FACTOR, 1 / (1 + np.median(np.abs(scores)))), 0]  # few probabilities are stuck at 0 or 1 there
    factor, shift = least_squares(misfit, start, bounds=([LEAST_FACTOR, -np.inf], [MOST_FACTOR, np.inf])).x

    def helps(log_odds: Array) -> bool:
        before, after = expit(log_odds), expit(factor * log_odds + shift)
        gains = drawn[:, 0] @ (before**2 - after**2) + drawn[:, 1] @ ((1 - before) ** 2 - (1 - after) ** 2)
        return bool(np.mean(gains > 0) > CONFIDENCE)

    return (float(factor), float(shift)) if helps(scores) and helps(other_scores) else None

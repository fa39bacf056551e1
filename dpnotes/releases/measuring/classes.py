"""A classifier's quality, from noisy counts.

With two classes, one histogram of score by label gives AUC, precision, recall and a calibration map. A score is the
log-odds of the second class. Bins are placed on scores that are squashed into (-1, 1), which keeps the near-certain
answers of Naive Bayes within reach. The map is Platt's scaling: an increasing map of the log-odds.

With more, each class's counts of right and wrong answers give accuracy and recalls. The whole confusion matrix would
cost the same, but k² noisy cells would then go into the accuracy, and not 2k.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, ndtri

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Array
from dpnotes.releases.measuring.counts import DRAWS, LOOKS, MOST_BINS, HeldOut, share_of
from dpnotes.releases.quality import Interval, Quality, Threshold

# These constants were tuned for coverage and width on Adult, Bank, mlc_churn and lending_club. None of them can
# affect the guarantee.
SEARCH_SHARES = {1: 0.4, 2: 0.16}  # by norm: Laplace noise grows faster as a share shrinks
USUAL_SCORE = 3.0  # it is squashed to 0.5
# More bins lose less order but gather more noise. The smaller class gets this many rows a bin for each unit of the
# noise's variance, which keeps the noise near the error of sampling.
ROWS_PER_VARIANCE, FEWEST_BINS = 3.0, 4
SLICES, STEEPEST = 8, 2.4  # see `_sliced`
# Calibration needs to know where scores lie within bins, which takes this many rows for each deviation of a look.
ROWS_TO_CALIBRATE = 20

# A map is used if it improves the Brier score in this share of the draws. It was fitted to the same counts, so the
# bar is high.
CONFIDENCE = 0.975
LEAST_FACTOR, MOST_FACTOR = 0.001, 10.0


def measure_two_classes(
    model: ArrayModel, held: HeldOut, names: list[str], positive: int | None
) -> tuple[ArrayModel, Quality]:
    search_share = SEARCH_SHARES[held.mechanism.norm]
    share = 1 - search_share
    scores = _squashed(np.diff(model.log_proba(held.X), axis=1)[:, 0])
    shares, quantiles, sizes = held.quantiles(scores, held.y, 2, (-1, 1), search_share)
    deviation = held.deviation(share)
    bins = int(np.clip(sizes.min() / (ROWS_PER_VARIANCE * deviation**2 + 1), FEWEST_BINS, MOST_BINS))
    edges = np.interp(np.linspace(0, 1, bins + 1), shares, quantiles)
    counts = held.histogram(held.y, np.digitize(scores, edges[1:-1]), (2, bins), share)

    # Nothing below reads the rows.
    drawn = _sliced(held.plausible(counts, share), counts, deviation)
    calibration = None
    if counts.sum() > ROWS_TO_CALIBRATE * held.deviation(search_share / LOOKS):
        calibration = helpful_map(drawn, *_slice_scores(shares, quantiles, edges), deviation)
    factor, shift = calibration or (1.0, 0.0)
    cuts = factor * _unsquashed(edges[1:-1]) + shift
    positive = int(counts.sum(axis=1).argmin()) if positive is None else positive
    if positive == 0:
        drawn, cuts = drawn[:, ::-1, ::-1], -cuts[::-1]
    measures, guessing, thresholds = _figures(drawn, expit(cuts))
    beats_guessing = measures["roc_auc"].low > guessing["roc_auc"]
    quality = Quality(held.rows, measures, guessing, beats_guessing, names[positive], bool(calibration), thresholds)
    return model.rescaled(factor, np.array([0, shift])) if calibration else model, quality


def _squashed(scores: Array) -> Array:
    return scores / (USUAL_SCORE + np.abs(scores))


def _unsquashed(values: Array) -> Array:
    return USUAL_SCORE * values / np.maximum(1 - np.abs(values), 1e-9)


def _sliced(drawn: Array, counts: Array, deviation: float) -> Array:
    """Draws x labels x slices, in order of score.

    The order within a bin is unseen, and calling it a tie would understate a good model. So the odds are taken to
    rise through a bin at anything from none to `STEEPEST` times their rise between its neighbours.
    """
    log_odds = np.diff(np.log(np.maximum(counts, 0) + 0.5 + deviation / 4), axis=0)[0]
    slices = len(log_odds) * SLICES
    positions = ndtri((np.arange(slices) + 0.5) / slices).reshape(-1, SLICES)  # as if the scores were normal
    middles = positions.mean(axis=1)
    rises = np.linspace(0, STEEPEST, DRAWS)[:, None] * np.gradient(log_odds, middles)
    rates = expit(log_odds[:, None] + rises[..., None] * (positions - middles[:, None]))
    weights = np.stack([1 - rates, rates], axis=1)
    return (drawn[..., None] * weights / weights.sum(axis=3, keepdims=True)).reshape(DRAWS, 2, -1)


def _slice_scores(shares: Array, quantiles: Array, edges: Array) -> tuple[Array, Array]:
    """Two guesses at each slice's log-odds: as the search found them, and spread evenly between the edges."""
    slices, inner = (len(edges) - 1) * SLICES, edges[1:-1]
    middles = (np.arange(slices) + 0.5) / slices
    low, high = _unsquashed(inner[[0, -1]])
    # The search cannot see where its outer bins end, so they are taken to be no wider than all the others.
    found = np.clip(_unsquashed(np.interp(middles, shares, quantiles)), 2 * low - high, 2 * high - low)
    return found, _unsquashed(np.interp(middles, np.linspace(0, 1, len(edges)), [-1, *inner, 1]))


def _figures(drawn: Array, cuts: Array) -> tuple[dict[str, Interval], dict[str, float], tuple[Threshold, ...]]:
    """The measures, what guessing scores, and a `Threshold` at each of `cuts`, the probabilities between bins."""
    negatives, positives = drawn[:, 0], drawn[:, 1]
    false, true = (counts[:, ::-1].cumsum(axis=1)[:, ::-1] for counts in (negatives, positives))  # from a slice up
    false_midway, true_midway = false - negatives / 2, true - positives / 2
    pairs = np.maximum(true[:, 0], 0) * false[:, 0]
    # Clipping each precision to 1 would keep only the noise that lowers it.
    precisions = np.clip(true_midway / np.maximum(true_midway + false_midway, 1e-9), 0, 1.5)
    measures = {
        "roc_auc": share_of((negatives * true_midway).sum(axis=1), pairs),
        "pr_auc": share_of((positives * precisions).sum(axis=1), true[:, 0]),
    }
    precision, recall = share_of(true, true + false), share_of(true, true[:, :1])
    thresholds = tuple(
        Threshold(float(cut), Interval.of(precision[:, at]), Interval.of(recall[:, at]))
        for cut, at in zip(cuts, range(SLICES, true.shape[1], SLICES), strict=True)
        if 1e-9 < cut < 1 - 1e-9  # closer than that, a threshold is lost to rounding
    )
    guessing = {"roc_auc": 0.5, "pr_auc": Interval.of(precision[:, 0]).value}
    return {name: Interval.of(draws) for name, draws in measures.items()}, guessing, thresholds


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


def measure_many_classes(model: ArrayModel, held: HeldOut, names: list[str]) -> Quality:
    is_right = model.log_proba(held.X).argmax(axis=1) == held.y
    drawn = held.plausible(held.histogram(held.y, is_right.astype(int), (len(names), 2), 1), 1)
    right, sizes = drawn[:, :, 1], drawn.sum(axis=2)
    accuracy, recalls = share_of(right.sum(axis=1), sizes.sum(axis=1)), share_of(right, sizes)
    guessing = share_of(sizes[:, sizes.mean(axis=0).argmax()], sizes.sum(axis=1))
    return Quality(
        held.rows,
        {"accuracy": Interval.of(accuracy)},
        {"accuracy": max(Interval.of(guessing).value, 1 / len(names))},
        beats_guessing=Interval.of(accuracy - guessing).low > 0,
        recalls={name: Interval.of(recall) for name, recall in zip(names, recalls.T, strict=True)},
    )

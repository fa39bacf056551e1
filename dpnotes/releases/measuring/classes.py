"""A classifier's quality, from noisy counts.

With two classes, one histogram of score by label gives AUC, precision and recall. A score is the log-odds of the
positive class. Bins are placed on scores that are squashed into (-1, 1), which keeps the near-certain answers of
Naive Bayes within reach.

With more, each class's counts of right and wrong answers give accuracy and recalls. The whole confusion matrix would
cost the same, but k² noisy cells would then go into the accuracy, and not 2k.

A row whose class was not discovered has the label k. It counts as a wrong answer or, with two classes, as a negative.
"""

from dataclasses import astuple

import numpy as np
from scipy.special import expit, logit, ndtri

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Array
from dpnotes.releases.measuring.counts import DRAWS, MOST_BINS, NoisyRows, share_of
from dpnotes.releases.quality import Interval, Quality, Threshold

# These constants were tuned for coverage and width on Adult, Bank, Churn and Loans. None of them can
# affect the guarantee.
SIZES_SHARE, SEARCH_SHARES = 0.08, {1: 0.35, 2: 0.14}  # by norm: Laplace noise grows faster as a share shrinks
USUAL_SCORE = 3.0  # it is squashed to 0.5
# More bins lose less order but gather more noise. The smaller class gets this many rows a bin for each unit of the
# noise's variance, which keeps the noise near the error of sampling.
ROWS_PER_VARIANCE, FEWEST_BINS = 3.0, 4
SLICES, STEEPEST = 8, 2.4  # see `_sliced`
# The probabilities that a person would use as a threshold, the roundest first.
ROUND = np.array([50, *range(10, 100, 10), *range(5, 100, 10), 2, 98, *range(1, 100), 0.5, 0.2, 0.1, 99.5, 99.9]) / 100
# An edge moves to one of those if that takes it past less than this share of a bin's rows.
MOST_MOVED = 0.45


def measure_two_classes(model: ArrayModel, held: NoisyRows, names: list[str], positive: int | None) -> Quality:
    sizes, search_share = held.sizes(held.y, 3, SIZES_SHARE), SEARCH_SHARES[held.mechanism.norm]
    positive = int(sizes[:2].argmin()) if positive is None else positive
    log_proba, is_positive = model.log_proba(held.X), (held.y == positive).astype(int)
    scores = _squashed(log_proba[:, positive] - log_proba[:, 1 - positive])
    sides = np.array([sizes.sum() - sizes[positive], sizes[positive]])
    shares, quantiles = held.quantiles(scores, is_positive, sides, (-1, 1), search_share)
    share = 1 - SIZES_SHARE - search_share
    deviation = held.deviation(share)
    bins = int(np.clip(sides.min() / (ROWS_PER_VARIANCE * deviation**2 + 1), FEWEST_BINS, MOST_BINS))
    edges, cuts = _edges(shares, quantiles, bins)
    counts = held.histogram(is_positive, np.digitize(scores, edges), (2, bins), share)

    # Nothing below reads the rows.
    measures, guessing, thresholds = _figures(_sliced(held.plausible(counts, share), counts, deviation), cuts)
    drawn_sizes = held.plausible(sizes, SIZES_SHARE)
    return Quality(
        held.rows, measures, guessing, measures["roc_auc"].low > guessing["roc_auc"], names[positive],
        thresholds=thresholds, outside=Interval.of_share(share_of(drawn_sizes[:, 2], drawn_sizes.sum(axis=1))),
    )  # fmt: skip


def _squashed(scores: Array) -> Array:
    return scores / (USUAL_SCORE + np.abs(scores))


def _edges(shares: Array, quantiles: Array, bins: int) -> tuple[Array, dict[int, float]]:
    """The inner edges of about equally full bins, and the round probabilities at which some of those bins start."""
    round_scores = _squashed(logit(ROUND))
    edges, cuts = np.interp(np.arange(1, bins) / bins, shares, quantiles), {}
    for at in range(1, bins):
        for near in np.flatnonzero(np.abs(bins * np.interp(round_scores, quantiles, shares) - at) < MOST_MOVED)[:1]:
            edges[at - 1], cuts[at] = round_scores[near], float(ROUND[near])
    return edges, cuts


def _sliced(drawn: Array, counts: Array, deviation: float) -> Array:
    """Draws x labels x slices, in order of score.

    The order within a bin is unseen, and calling it a tie would understate a good model. So the odds are taken to
    rise through a bin at anything from none to `STEEPEST` times their rise between its neighbours. Most
    draws are at the extremes, and half at none, so that the intervals hold where the true risk has only a few levels.
    """
    log_odds = np.diff(np.log(np.maximum(counts, 0) + 0.5 + deviation / 4), axis=0)[0]
    slices = len(log_odds) * SLICES
    positions = ndtri((np.arange(slices) + 0.5) / slices).reshape(-1, SLICES)  # as if the scores were normal
    middles = positions.mean(axis=1)
    rises = STEEPEST * np.linspace(-2, 2, DRAWS).clip(0, 1)[:, None] * np.gradient(log_odds, middles)
    rates = expit(log_odds[:, None] + rises[..., None] * (positions - middles[:, None]))
    weights = np.stack([1 - rates, rates], axis=1)
    return (drawn[..., None] * weights / weights.sum(axis=3, keepdims=True)).reshape(DRAWS, 2, -1)


def _figures(
    drawn: Array, cuts: dict[int, float]
) -> tuple[dict[str, Interval], dict[str, float], tuple[Threshold, ...]]:
    """The measures, what guessing scores, and a `Threshold` for each of `cuts`."""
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
    recalls = [astuple(Interval.of_share(recall[:, SLICES * at])) for at in cuts]
    # Noise can make recall seem to rise with the threshold. It cannot, so putting the figures in order only helps.
    thresholds = tuple(
        Threshold(cut, Interval.of_share(precision[:, SLICES * at]), Interval(*ordered))
        for (at, cut), ordered in zip(cuts.items(), np.sort(recalls, axis=0)[::-1].tolist(), strict=True)
    )
    guessing = {"roc_auc": 0.5, "pr_auc": Interval.of_share(precision[:, 0]).value}
    return {name: Interval.of_share(draws) for name, draws in measures.items()}, guessing, thresholds


def measure_many_classes(model: ArrayModel, held: NoisyRows, names: list[str]) -> Quality:
    is_right = model.log_proba(held.X).argmax(axis=1) == held.y
    drawn = held.plausible(held.histogram(held.y, is_right.astype(int), (len(names) + 1, 2), 1), 1)
    right, sizes, unknown = drawn[:, :-1, 1], drawn[:, :-1].sum(axis=2), drawn[:, -1, 0]
    rows = sizes.sum(axis=1) + unknown
    accuracy, guessing = share_of(right.sum(axis=1), rows), share_of(sizes[:, sizes.mean(axis=0).argmax()], rows)
    return Quality(
        held.rows,
        {"accuracy": Interval.of_share(accuracy)},
        {"accuracy": Interval.of_share(guessing).value},
        beats_guessing=Interval.of(accuracy - guessing).low > 0,
        recalls={name: Interval.of_share(each) for name, each in zip(names, share_of(right, sizes).T, strict=True)},
        outside=Interval.of_share(share_of(unknown, rows)),
    )

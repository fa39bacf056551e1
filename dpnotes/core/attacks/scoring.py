"""From membership scores to advantage, AUC and true-positive rates.

Every threshold is chosen on one half of the rows and scored on the other, both ways round. The best
threshold in hindsight would show an advantage of about 0.009 on 10,000 + 10,000 rows with no leak at all.
"""

import math
from collections.abc import Callable

import numpy as np

from dpnotes.core.schema import Array, Figures

LOW_RATES = {"1pct": 0.01, "0.1pct": 0.001}
ROC_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

ThresholdRule = Callable[[Array, Array], float]


def share_above(scores: Array, thresholds: Array) -> Array:
    return 1 - np.searchsorted(np.sort(scores), thresholds, side="right") / len(scores)


def auc(positives: Array, negatives: Array) -> float:
    """The chance that a positive outscores a negative, ties counting half."""
    ordered, positives = np.sort(negatives), np.sort(positives)  # searching is far quicker in order
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def best_threshold(members: Array, outsiders: Array) -> float:
    """The score above which flagging rows gives the largest TPR - FPR on these rows."""
    tried = np.unique(outsiders)
    return float(tried[np.argmax(share_above(members, tried) - share_above(outsiders, tried))])


def at_false_positive_rate(rate: float) -> ThresholdRule:
    """The threshold that a fresh non-member exceeds with probability nearest `rate`."""

    def threshold(_: Array, outsiders: Array) -> float:
        place = -max(1, round(rate * (len(outsiders) + 1)))
        return float(np.partition(outsiders, place)[place])

    return threshold


def flagged(members: Array, outsiders: Array, rule: ThresholdRule) -> tuple[int, int]:
    """How many members and non-members score above a threshold that was chosen without them."""
    true = false = 0
    for half in (0, 1):
        threshold = rule(members[1 - half :: 2], outsiders[1 - half :: 2])
        true += int((members[half::2] > threshold).sum())
        false += int((outsiders[half::2] > threshold).sum())
    return true, false


def advantage(members: Array, outsiders: Array, rule: ThresholdRule = best_threshold) -> tuple[float, float]:
    """TPR - FPR, and its standard error."""
    true, false = flagged(members, outsiders, rule)
    tpr, fpr = true / len(members), false / len(outsiders)
    return tpr - fpr, math.sqrt(tpr * (1 - tpr) / len(members) + fpr * (1 - fpr) / len(outsiders))


def membership_figures(scores: Array, is_member: Array, rule: ThresholdRule = best_threshold) -> Figures:
    """An attack's figures, from scores that are higher for likely members.

    A rate is None when there are too few rows for it: each half needs one expected false positive.
    """
    members, outsiders = scores[is_member], scores[~is_member]
    counts = {
        rate: flagged(members, outsiders, at_false_positive_rate(rate))
        for rate in ROC_RATES
        if rate * (len(outsiders) // 2) >= 1
    }
    gain, error = advantage(members, outsiders, rule)
    figures: Figures = {"advantage": gain, "se": error, "auc": auc(members, outsiders), "rows": len(members)}
    for name, rate in LOW_RATES.items():
        true, false = counts.get(rate, (None, None))
        tpr = None if true is None else true / len(members)
        figures |= {f"tpr_at_{name}": tpr, f"true_at_{name}": true, f"false_at_{name}": false}
    return figures | {"roc": [[rate, true / len(members)] for rate, (true, _) in counts.items()]}

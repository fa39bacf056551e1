"""How good a classifier's probabilities are, over all classes and for each by itself."""

from typing import Any

import numpy as np

from dpnotes.core.attacks.scoring import auc
from dpnotes.core.dataset import Dataset
from dpnotes.core.schema import Array

PROBABILITY_MEASURES = ("log_loss", "brier", "pr_auc")
# Where each bin of predicted probability starts. They are closer near 0, where a rare outcome's probabilities lie.
THRESHOLDS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Built-in data's many classes are nameless clusters, and figures for each would swell a large grid's record.
MOST_BENCHMARK_CLASSES = 10
SMALLEST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log_loss, so that one sure mistake is finite


def has_class_figures(data: Dataset) -> bool:
    return not data.benchmark or data.classes <= MOST_BENCHMARK_CLASSES


def probability_figures(log_proba: Array, data: Dataset, train: Array, test: Array) -> dict[str, Any]:
    """Log-loss, Brier score and PR-AUC, and those of guessing each class's share of the training rows.

    With two classes, the Brier score is the mean of (p - y)², and PR-AUC is that of the table's rarer class. With
    more, the squares are summed over classes, and PR-AUC is the mean over the classes in the test rows.
    """
    y, shares = data.y[test], np.bincount(data.y[train], minlength=data.classes) / len(train)
    predicted, commonest = log_proba.argmax(axis=1), shares.argmax()
    by_class = [
        _class_figures(scores, y == label, predicted == label, is_guess=label == commonest)
        for label, scores in enumerate(np.ascontiguousarray(log_proba.T))
    ]
    averaged = [by_class[int(data.y.mean() <= 0.5)]] if data.classes == 2 else by_class
    averaged = [each for each in averaged if "pr_auc" in each]
    figures: dict[str, Any] = {}
    for prefix, proba in (("", np.exp(log_proba)), ("guess_", np.broadcast_to(shares, log_proba.shape))):
        own = proba[np.arange(len(y)), y]
        squares = np.mean((proba**2).sum(axis=1) - 2 * own + 1)
        figures |= {
            f"{prefix}log_loss": -np.log(np.maximum(own, SMALLEST_PROBABILITY)).mean(),
            f"{prefix}brier": max(0.0, squares / 2 if data.classes == 2 else squares),
            f"{prefix}pr_auc": np.mean([each[f"{prefix}pr_auc"] for each in averaged]) if averaged else None,
        }
    return figures | {"by_class": by_class if has_class_figures(data) else []}


def _class_figures(log_p: Array, actual: Array, predicted: Array, *, is_guess: bool) -> dict[str, Any]:
    """One class against the rest. A class that is in no test row, or in all, has only `bins`.

    `bins` has, for each bin that holds a row: its threshold, its rows, those of this class, and their summed
    probability. Precision and recall by threshold, and calibration, follow from it.
    """
    proba = np.exp(log_p)
    bins = np.searchsorted(THRESHOLDS, proba, side="right") - 1
    totals = zip(THRESHOLDS, np.bincount(bins), np.bincount(bins, actual), np.bincount(bins, proba), strict=False)
    figures: dict[str, Any] = {"bins": [[start, rows, int(hits), total] for start, rows, hits, total in totals if rows]}
    share, found = actual.mean(), np.count_nonzero(actual & predicted)
    if 0 < share < 1:
        figures |= {
            "precision": found / max(1, predicted.sum()),
            "recall": found / actual.sum(),
            "f1": 2 * found / (predicted.sum() + actual.sum()),
            "roc_auc": auc(log_p[actual], log_p[~actual]),
            "pr_auc": average_precision(log_p[actual], log_p),
            "guess_pr_auc": share,
        }
        if is_guess:  # for any other class, always guessing the commonest scores 0
            figures |= {"guess_precision": share, "guess_recall": 1.0, "guess_f1": 2 * share / (1 + share)}
    return figures


def average_precision(positives: Array, everyone: Array) -> float:
    """The mean, over positives, of the precision among the rows that score at least as high."""
    positives, everyone = np.sort(positives), np.sort(everyone)
    true, flagged = (len(scores) - np.searchsorted(scores, positives) for scores in (positives, everyone))
    return float(np.mean(true / flagged))

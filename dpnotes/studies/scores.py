"""How well a model predicts the test rows: overall, within groups, and for each class by its probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dpnotes.core.attacks.scoring import advantage, auc
from dpnotes.core.attacks.target import Target
from dpnotes.core.methods.models import Model
from dpnotes.core.schema import Array, Categorical, Dataset, Figures
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION

# The kinds of measure that a trial stores, besides its attacks.
UTILITY, PROBABILITIES, GUARANTEE, GROUP = "utility", "probabilities", "guarantee", "group "

UTILITY_REVISION = 1
GROUP_REVISION = 1
# Figures for a smaller group would be mostly noise, and close to describing single people.
SMALLEST_GROUP = 20

# Where each bin of predicted probability starts. They are closer near 0, where a rare outcome's probabilities lie.
THRESHOLDS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Built-in data's many classes are nameless clusters, and figures for each would swell a large grid's record.
MOST_BENCHMARK_CLASSES = 10
SMALLEST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log_loss, so that one sure mistake is finite


def utility(log_proba: Array, y: Array, training_labels: Array) -> Figures:
    """Macro averages and ROC AUC run over the classes in the test rows. Balanced accuracy is macro recall."""
    predicted, present = log_proba.argmax(axis=1), np.unique(y)
    by_class = [_against_rest(log_proba[:, label], y == label, predicted == label) for label in present]
    macro = {name: np.mean([each[name] for each in by_class]) for name in by_class[0]}
    return {
        "accuracy": np.mean(predicted == y),
        "majority_accuracy": np.mean(y == np.bincount(training_labels).argmax()),
        "balanced_accuracy": macro["recall"],
        **macro,
        "roc_auc": macro.get("roc_auc"),
        "test_classes": len(present),
    }


def _against_rest(log_p: Array, actual: Array, predicted: Array) -> Figures:
    """How well a class that some rows have is found. If all have it, there is no ROC AUC."""
    found = np.count_nonzero(actual & predicted)
    figures = {
        "precision": found / max(1, predicted.sum()),
        "recall": found / actual.sum(),
        "f1": 2 * found / (predicted.sum() + actual.sum()),
    }
    if not actual.all():
        figures["roc_auc"] = auc(log_p[actual], log_p[~actual])
    return figures


def regression_utility(predicted: Array, y: Array, training_labels: Array) -> Figures:
    """R², RMSE and MAE, and those of guessing the training mean. The test labels are not clipped to any bounds."""
    guessed = _errors(np.full(len(y), training_labels.mean()), y)
    return _errors(predicted, y) | {f"guess_{name}": value for name, value in guessed.items()}


def _errors(predicted: Array, y: Array) -> Figures:
    squared = np.mean((predicted - y) ** 2)
    r2 = 1 - squared / y.var() if np.ptp(y) else None
    return {"r2": r2, "rmse": np.sqrt(squared), "mae": np.abs(predicted - y).mean()}


def by_group(position: int, X: Array, y: Array, outputs: Array, target: Target) -> Figures:
    """Utility and membership leakage within each category of a column, and the fairness gaps between them.

    Leakage is the advantage of a threshold on the loss, chosen for that group.
    """
    column = target.schema.columns[position]
    values = np.concatenate([X[:, position], target.X[:, position]])
    if isinstance(column, Categorical):
        names = (*column.categories, "(missing)", "(other)")
    else:  # groups that are coded as numbers
        numbers, values = np.unique(values, return_inverse=True)
        names = tuple("(missing)" if np.isnan(number) else f"{number:.15g}" for number in numbers)
    codes, attacked_codes = np.split(values.astype(int), [len(X)])
    scoring = SCORING[target.schema.task]
    large = np.flatnonzero(np.bincount(codes) >= SMALLEST_GROUP)
    groups = []
    for code in large:
        own, attacked = codes == code, attacked_codes == code
        members, outsiders = (-target.losses[attacked & side] for side in (target.is_member, ~target.is_member))
        leak = advantage(members, outsiders)[0] if min(len(members), len(outsiders)) >= SMALLEST_GROUP / 2 else None
        scores = scoring.in_group(outputs[own], y[own])
        groups.append({"group": names[code], "rows": int(own.sum()), **scores, "advantage": leak})
    figures: Figures = {"groups": groups}
    if len(large) > 1:
        kept = np.isin(codes, large)
        figures |= scoring.gaps(outputs[kept], y[kept], codes[kept])
    return figures


def fairness_gaps(y: Array, predicted: Array, groups: Array, *, binary: bool) -> dict[str, float]:
    """The largest differences between groups, as Fairlearn defines them. A rate among no rows counts as 0."""
    gaps = {"accuracy_gap": _gap(predicted == y, groups)}
    if binary:
        gaps["demographic_parity_gap"] = _gap(predicted == 1, groups)
        gaps["equalized_odds_gap"] = max(_gap(predicted == 1, groups, among=y == label) for label in (0, 1))
    return gaps


def error_gaps(predicted: Array, y: Array, groups: Array) -> dict[str, float]:
    """The largest differences between groups, in the label's units."""
    return {"mae_gap": _gap(np.abs(predicted - y), groups), "mean_prediction_gap": _gap(predicted, groups)}


def _gap(values: Array, groups: Array, among: Array | bool = True) -> float:
    """The range of the groups' means, over the rows that `among` marks."""
    return np.ptp(pd.Series(np.where(among, values, np.nan)).groupby(groups).mean().fillna(0))


@dataclass(frozen=True)
class Scoring:
    """How one task's models are scored.

    Attributes:
        stored: The groups of measures that each trial stores.
        outputs: What the other functions take first: log-probabilities, or numbers.
    """

    stored: tuple[str, ...]
    outputs: Callable[[Model, Array], Array]
    utility: Callable[[Array, Array, Array], Figures]
    in_group: Callable[[Array, Array], Figures]
    gaps: Callable[[Array, Array, Array], dict[str, float]]


SCORING = {
    CLASSIFICATION: Scoring(
        (UTILITY, PROBABILITIES),
        lambda model, X: model.log_proba(X),
        utility,
        lambda log_proba, y: {"accuracy": np.mean(log_proba.argmax(axis=1) == y)},
        lambda log_proba, y, groups: fairness_gaps(y, log_proba.argmax(axis=1), groups, binary=log_proba.shape[1] == 2),
    ),
    REGRESSION: Scoring((UTILITY,), lambda model, X: model.numbers(X), regression_utility, _errors, error_gaps),
}


def has_class_figures(data: Dataset) -> bool:
    return not data.benchmark or data.classes <= MOST_BENCHMARK_CLASSES


def probability_figures(log_proba: Array, data: Dataset, train: Array, test: Array) -> Figures:
    """Log-loss, Brier score and PR-AUC, and those of guessing each class's share of the training rows.

    With two classes, the Brier score is the mean of (p - y)², and PR-AUC is that of the table's rarer class. With
    more, the squares are summed over classes, and PR-AUC is the mean over the classes in the test rows.
    """
    y, shares = data.y[test], np.bincount(data.y[train], minlength=data.classes) / len(train)
    predicted, commonest = log_proba.argmax(axis=1), shares.argmax()
    by_class = [
        _class_figures(scores, y == label, predicted == label, is_guess=label == commonest)
        for label, scores in enumerate(log_proba.T)
    ]
    averaged = [by_class[int(data.y.mean() <= 0.5)]] if data.classes == 2 else by_class
    averaged = [each for each in averaged if "pr_auc" in each]
    figures: Figures = {}
    for prefix, proba in (("", np.exp(log_proba)), ("guess_", np.broadcast_to(shares, log_proba.shape))):
        own = proba[np.arange(len(y)), y]
        squares = np.mean((proba**2).sum(axis=1) - 2 * own + 1)
        figures |= {
            f"{prefix}log_loss": -np.log(np.maximum(own, SMALLEST_PROBABILITY)).mean(),
            f"{prefix}brier": max(0.0, squares / 2 if data.classes == 2 else squares),
            f"{prefix}pr_auc": np.mean([each[f"{prefix}pr_auc"] for each in averaged]) if averaged else None,
        }
    return figures | {"by_class": by_class if has_class_figures(data) else []}


def _class_figures(log_p: Array, actual: Array, predicted: Array, *, is_guess: bool) -> Figures:
    """One class against the rest. A class that is in no test row, or in all, has only `bins`.

    `bins` has, for each bin that holds a row: its threshold, its rows, those of this class, and their summed
    probability. Precision and recall by threshold, and calibration, follow from it.
    """
    proba = np.exp(log_p)
    bins = np.searchsorted(THRESHOLDS, proba, side="right") - 1
    totals = zip(THRESHOLDS, np.bincount(bins), np.bincount(bins, actual), np.bincount(bins, proba), strict=False)
    figures: Figures = {"bins": [[start, rows, int(hits), total] for start, rows, hits, total in totals if rows]}
    if 0 < (share := actual.mean()) < 1:
        figures |= _against_rest(log_p, actual, predicted)
        figures |= {"pr_auc": average_precision(log_p[actual], log_p), "guess_pr_auc": share}
        if is_guess:  # for any other class, always guessing the commonest scores 0
            figures |= {"guess_precision": share, "guess_recall": 1.0, "guess_f1": 2 * share / (1 + share)}
    return figures


def average_precision(positives: Array, everyone: Array) -> float:
    """The mean, over positives, of the precision among the rows that score at least as high."""
    positives, everyone = np.sort(positives), np.sort(everyone)
    true, flagged = (len(scores) - np.searchsorted(scores, positives) for scores in (positives, everyone))
    return float(np.mean(true / flagged))

"""How well a model predicts the test rows."""

import warnings
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from dpnotes.attacks.scoring import advantage, auc
from dpnotes.attacks.target import Target
from dpnotes.data.schema import Array, Categorical

UTILITY_REVISION = 1
GROUP_REVISION = 1
UTILITY_MEASURES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc")
# Figures for a smaller group would be mostly noise, and close to describing single people.
SMALLEST_GROUP = 20


def utility(log_proba: Array, y: Array, training_labels: Array) -> dict[str, Any]:
    """Macro averages and ROC AUC run over the classes in the test rows. Balanced accuracy is macro recall."""
    predicted, present = log_proba.argmax(axis=1), np.unique(y)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # few rows a class is expected
        precision, recall, f1, _ = precision_recall_fscore_support(
            y, predicted, labels=present, average="macro", zero_division=0
        )
    by_class = np.ascontiguousarray(log_proba.T)
    areas = [auc(by_class[label][y == label], by_class[label][y != label]) for label in present if len(present) > 1]
    return {
        "accuracy": float(np.mean(predicted == y)),
        "majority_accuracy": float(np.mean(y == np.bincount(training_labels).argmax())),
        "balanced_accuracy": float(recall),
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
        "roc_auc": float(np.mean(areas)) if areas else None,
        "test_classes": len(present),
    }


def by_group(position: int, X: Array, y: Array, log_proba: Array, target: Target) -> dict[str, Any]:
    """Accuracy and membership leakage within each category of a column, and Fairlearn's gaps between them.

    Leakage is the advantage of a threshold on the loss, chosen for that group.
    """
    from fairlearn import metrics

    column = target.schema.columns[position]
    assert isinstance(column, Categorical)
    names = (*column.categories, "(missing)", "(other)")
    codes, predicted = X[:, position].astype(int), log_proba.argmax(axis=1)
    large = np.flatnonzero(np.bincount(codes) >= SMALLEST_GROUP)
    groups = []
    for code in large:
        own, attacked = codes == code, target.X[:, position] == code
        members, outsiders = (-target.losses[attacked & side] for side in (target.is_member, ~target.is_member))
        leak = advantage(members, outsiders)[0] if min(len(members), len(outsiders)) >= SMALLEST_GROUP / 2 else None
        accuracy = float(np.mean(predicted[own] == y[own]))
        groups.append({"group": names[code], "rows": int(own.sum()), "accuracy": accuracy, "advantage": leak})
    figures: dict[str, Any] = {"groups": groups}
    if len(large) > 1:
        kept = np.isin(codes, large)
        given = {"y_true": y[kept], "y_pred": predicted[kept], "sensitive_features": codes[kept]}
        figures["accuracy_gap"] = float(metrics.accuracy_score_difference(**given))
        if log_proba.shape[1] == 2:
            figures["demographic_parity_gap"] = float(metrics.demographic_parity_difference(**given))
            figures["equalized_odds_gap"] = float(metrics.equalized_odds_difference(**given))
    return figures

"""What a private model is compared with: guessing, the models without noise, and the strongest attack that was run."""

import math

import pandas as pd

from dpnotes.core.attacks.registry import column_of
from dpnotes.studies.manifest import Manifest
from dpnotes.studies.yardstick import YARDSTICK


def guess_scores(trials: pd.DataFrame, metric: str) -> pd.Series:
    """What a model that ignores the columns scores, in each repeat."""
    first = trials.groupby("repeat").first()
    if f"guess_{metric}" in first:
        return first[f"guess_{metric}"]
    share, classes = first["majority_accuracy"], first["test_classes"]
    scores = {
        "accuracy": share,
        "precision": share / classes,
        "f1": 2 * share / (1 + share) / classes,
        "roc_auc": 0 * share + 0.5,
    }
    return scores.get(metric, 1 / classes)


def non_private_scores(trials: pd.DataFrame, metric: str) -> pd.Series:
    """The mean score of each method without noise, by name, and of the yardstick if there is one."""
    scores = trials[trials["epsilon"] == math.inf].groupby("method")[metric].mean()
    if f"yardstick_{metric}" in trials:
        yardstick = trials.groupby("repeat")[f"yardstick_{metric}"].first().mean()
        scores = pd.concat([scores, pd.Series({YARDSTICK.name: yardstick})]) if len(scores) else scores
    return scores.dropna()


def attacks_run(manifest: Manifest, *, attributes: bool) -> list[str]:
    """The study's attribute attacks, or its membership attacks."""
    return [name for name, attack in manifest.attacks.items() if attack["infers_attributes"] == attributes]


def strongest_attack(trials: pd.DataFrame, attacks: list[str]) -> str | None:
    """The attack with the highest mean advantage on these trials, of those that were run on most of them.

    Pass a method's whole curve, with its non-private model. Choosing at each ε by itself would pick out noise.
    """
    advantages = (
        trials.reindex(columns=[column_of(name) for name in attacks])
        .set_axis(attacks, axis=1)
        .dropna(axis=1, how="all")
    )
    if advantages.empty:
        return None
    shared = advantages.dropna()
    return str((advantages if shared.empty else shared).mean().idxmax())

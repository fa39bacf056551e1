"""What a private model is compared with: guessing, the models without noise, and the strongest attack that was run."""

import math
from dataclasses import dataclass

import pandas as pd

from dpnotes.core.attacks.registry import column_of
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.studies.manifest import Manifest
from dpnotes.studies.record import CLASS_MEASURES
from dpnotes.studies.yardstick import YARDSTICK

_MACRO = "the macro average, in which every class counts the same"
_COMMONEST, _SHARES, _MEAN = "the commonest class", "each class's share of the rows", "the training mean"
_ERROR = (0, math.inf)


@dataclass(frozen=True)
class Metric:
    """A column of the results.

    Attributes:
        title: Its name within a sentence.
        meaning: What it is, for a reader who has never met it.
        average: How it is averaged over classes, if it is.
        guess: What is always guessed by the model that ignores the columns.
        span: The values that it can take.
    """

    name: str
    title: str
    meaning: str
    average: str = ""
    guess: str = _COMMONEST
    task: str = CLASSIFICATION
    lower_is_better: bool = False
    span: tuple[float, float] = (0, 1)

    @property
    def sign(self) -> int:
        """Times this, a higher score is always better."""
        return -1 if self.lower_is_better else 1

    def loss(self, score: float, best: float) -> float:
        """The share of `best` that is lost or, for an error, by which it grows. Against 0, any shortfall is 100%."""
        if not best:
            return float(self.sign * score < 0)
        return self.sign * math.copysign(1, best) * (1 - score / best)

    def shown(self, score: float) -> str:
        """Three decimals, or about four digits for an error in the label's own units."""
        if self.task == CLASSIFICATION or not self.lower_is_better:
            return f"{score:z.3f}"
        return f"{score:,.0f}" if score >= 1000 else f"{score:.4g}"

    def averaged(self, classes: int, positive: str | None) -> str:
        if positive is not None and self.name in CLASS_MEASURES:
            return f"for the class {quote(positive)} against the rest"
        for_two = {"pr_auc": "for the rarer class", "roc_auc": "", "brier": ""}
        return for_two.get(self.name, self.average) if classes == 2 else self.average


# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("accuracy", "accuracy", "the share of cases that the model gets right"),
    Metric("balanced_accuracy", "balanced accuracy", "the share of a class's cases that the model gets right", _MACRO),
    Metric("precision", "precision", "the share of the cases put in a class that belong there", _MACRO),
    Metric("recall", "recall", "the share of a class's cases that the model finds", _MACRO),
    Metric("f1", "F1", "a mean of precision and recall", _MACRO),
    Metric("roc_auc", "ROC AUC", "the chance that the model ranks a case with the outcome above one without", _MACRO),
    Metric("pr_auc", "PR-AUC", "the mean precision as the model's cases are taken, likeliest first", _MACRO, _SHARES),
    Metric("log_loss", "log-loss", "a penalty for giving the true class a low probability", "", _SHARES,
           lower_is_better=True, span=_ERROR),
    Metric("brier", "Brier score", "the mean squared error of the probabilities", "summed over the classes", _SHARES,
           lower_is_better=True, span=(0, 2)),
    Metric("r2", "R²", "the share of the outcome's variation that the model explains", "", _MEAN, REGRESSION,
           span=(-math.inf, 1)),
    Metric("rmse", "RMSE", "the root of the mean squared error, in the outcome's units", "", _MEAN, REGRESSION,
           lower_is_better=True, span=_ERROR),
    Metric("mae", "MAE", "the mean size of an error, in the outcome's units", "", _MEAN, REGRESSION,
           lower_is_better=True, span=_ERROR),
)}
# fmt: on


def task_of(trials: pd.DataFrame) -> str:
    return REGRESSION if "r2" in trials else CLASSIFICATION


def find_metric(name: str, task: str) -> Metric:
    key = str(name).strip().replace("-", "_").lower()
    suited = [metric.name for metric in METRICS.values() if metric.task == task]
    if key not in METRICS:
        raise unknown_name("metric", name, suited)
    if key not in suited:
        raise InputError(f"{key} is for {METRICS[key].task}, and this is a {task}. Choose from: {', '.join(suited)}.")
    return METRICS[key]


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

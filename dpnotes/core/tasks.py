"""The two tasks, and the one list of the measures by which their models are judged.

This file imports no library, so that the command's help starts at once.
"""

import math
from dataclasses import dataclass

from dpnotes.messages import InputError, quote, unknown_name

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")

_MACRO = "the macro average, in which every class counts the same"
_COMMONEST, _SHARES, _MEAN = "the commonest class", "each class's share of the rows", "the training mean"
_ERROR = (0, math.inf)


@dataclass(frozen=True)
class Metric:
    """A measure of utility: a column of a study's results, or a figure on a model's card.

    Attributes:
        title: Its name within a sentence.
        meaning: What it is, for a reader who has never met it.
        average: How it is averaged over classes, if it is.
        guess: What is always guessed by the model that ignores the columns.
        span: The values that it can take.
        guess_for_one_class: What guessing scores for one class against the rest, unless a trial stored that. None
            if `--positive` does not change the measure.
        is_tabulated: Whether a report's table of all results always has it.
    """

    name: str
    title: str
    meaning: str
    average: str = ""
    guess: str = _COMMONEST
    task: str = CLASSIFICATION
    lower_is_better: bool = False
    span: tuple[float, float] = (0, 1)
    guess_for_one_class: float | None = None
    is_tabulated: bool = True

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def needs_probabilities(self) -> bool:
        """Whether it is among the measures of probabilities, which older studies lack."""
        return self.guess == _SHARES

    @property
    def is_in_label_units(self) -> bool:
        return self.task == REGRESSION and self.lower_is_better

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
        if not self.is_in_label_units:
            return f"{score:z.3f}"
        return f"{score:,.0f}" if score >= 1000 else f"{score:.4g}"

    def averaged(self, classes: int, positive: str | None) -> str:
        if positive is not None and self.guess_for_one_class is not None:
            return f"for the class {quote(positive)} against the rest"
        for_two = {"pr_auc": "for the rarer class", "roc_auc": "", "brier": ""}
        return for_two.get(self.name, self.average) if classes == 2 else self.average


# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("accuracy", "accuracy", "the share of cases that the model gets right"),
    Metric("balanced_accuracy", "balanced accuracy", "the share of a class's cases that the model gets right", _MACRO),
    Metric("precision", "precision", "the share of the cases put in a class that belong there", _MACRO,
           guess_for_one_class=0.0, is_tabulated=False),
    Metric("recall", "recall", "the share of a class's cases that the model finds", _MACRO,
           guess_for_one_class=0.0, is_tabulated=False),
    Metric("f1", "F1", "a mean of precision and recall", _MACRO, guess_for_one_class=0.0, is_tabulated=False),
    Metric("roc_auc", "ROC AUC", "the chance that the model ranks a case with the outcome above one without", _MACRO,
           guess_for_one_class=0.5),
    Metric("pr_auc", "PR-AUC", "the mean precision as the model's cases are taken, likeliest first", _MACRO, _SHARES,
           guess_for_one_class=0.0),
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


def metrics_for(task: str) -> list[str]:
    return [metric.name for metric in METRICS.values() if metric.task == task]


def headline(task: str) -> str:
    """The task's first measure. It is the default, and ACL compares it with the same model's without privacy."""
    return metrics_for(task)[0]


def find_metric(name: str, task: str) -> Metric:
    key = str(name).strip().replace("-", "_").lower()
    suited = metrics_for(task)
    if key not in METRICS:
        raise unknown_name("metric", name, suited)
    if key not in suited:
        raise InputError(f"{key} is for {METRICS[key].task}, and this is a {task}. Choose from: {', '.join(suited)}.")
    return METRICS[key]

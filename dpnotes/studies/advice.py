"""The limits that a user sets, and the answer that they get, in words and as JSON."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dpnotes.checks import checked_epsilon, number_between
from dpnotes.core.attacks.ceiling import cap_in_words
from dpnotes.core.tasks import METRICS, Metric
from dpnotes.studies.intervals import interval
from dpnotes.studies.yardstick import YARDSTICK

LARGEST_UNASKED_EPSILON = 10.0
SMALLEST_SHOWN_LOSS = 0.0005  # anything less would print as 0.0%
REMEASURE = "Run the same study command again with --remeasure (in Python, remeasure=True) to add what it lacks."
NO_YARDSTICK = (
    "This study lacks the yardstick, non-private gradient boosting, so it may understate what privacy costs. "
    + REMEASURE
)


def loss_in_words(loss: float) -> str:
    return f"a loss of {loss:,.1%}" if loss >= SMALLEST_SHOWN_LOSS else "no measurable loss"


@dataclass(frozen=True)
class Limits:
    """What the user will accept.

    Attributes:
        max_loss: The share of the best non-private model's utility that may be lost. The answer is then the
            smallest ε that keeps within it.
        epsilon: The largest ε. Without `max_loss`, the answer is the best utility up to it.
        max_advantage: The largest membership advantage that the guarantee may allow any attacker.
    """

    max_loss: float | None = None
    epsilon: float | None = None
    max_advantage: float | None = None

    def __post_init__(self) -> None:
        if self.epsilon is not None:
            object.__setattr__(self, "epsilon", checked_epsilon(self.epsilon))
        for name, value in (("max_loss", self.max_loss), ("max_advantage", self.max_advantage)):
            if value is not None:
                object.__setattr__(self, name, number_between(name.replace("_", "-"), value, 0, 1, "0.05 for 5%"))

    @property
    def largest_epsilon(self) -> float:
        return LARGEST_UNASKED_EPSILON if self.epsilon is None else self.epsilon

    def __str__(self) -> str:
        parts = [f"ε at most {self.largest_epsilon:g}"]
        if self.max_loss is not None:
            parts.append(f"a loss of at most {100 * self.max_loss:g}%")
        if self.max_advantage is not None:
            parts.append(f"no attacker's advantage above {self.max_advantage:g}")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class Option:
    """One method at one ε, over a study's repeats."""

    method: str
    epsilon: float
    delta: float
    scores: pd.Series
    accuracy: float | None
    loss: float
    allowed_advantage: float
    attack: str | None
    attack_advantage: float | None
    metric: Metric

    @property
    def utility(self) -> float:
        return float(self.scores.mean())

    @property
    def interval(self) -> tuple[float, float]:
        _, low, high = interval(self.scores)
        return max(low, self.metric.span[0]), min(high, self.metric.span[1])

    @property
    def merit(self) -> float:
        """Higher is better, whatever the metric."""
        return self.metric.sign * self.utility

    def gains_over(self, scores: pd.Series) -> pd.Series:
        """How much better it did, in each repeat."""
        return self.metric.sign * (self.scores - scores)

    @property
    def spread(self) -> str:
        low, high = map(self.metric.shown, self.interval)
        repeats = len(self.scores)
        return f"95% interval {low} to {high}, {repeats} repeats" if repeats > 1 else "one repeat, so no interval"


@dataclass(frozen=True, eq=False, repr=False)
class Recommendation:
    """The answer, which prints as plain words.

    Attributes:
        trials: The part of the results table that it rests on.
        options: Every sound method at every ε.
        choice: None when nothing meets the limits and beats the majority guess.
        nearest: When there is no choice, the best option within the privacy limits, if any.
        runners_up: Other methods that are shown to be about as good as the choice, at its ε.
        undecided: Those that it has too few repeats to compare with the choice.
        majority: The score of a model that ignores the columns.
        yardstick: The score of non-private gradient boosting, if the study has it.
        cautions: What could make the advice mislead.
        draft_warning: How to release, if the study's schema was only a draft.
        why_metric: Why the metric was picked, if the user named none and it is not the task's usual one.
        settled_against: The best private option, if nothing met the default limit on the loss and the choice is the
            smallest ε within that limit of this option.
        firmer: If the choice's guarantee is weak, the best option whose guarantee is not.
    """

    trials: pd.DataFrame
    options: list[Option]
    limits: Limits
    metric: str
    classes: int
    positive: str | None
    best_non_private: tuple[str, float]
    yardstick: float | None
    majority: float
    train_size: int
    test_size: int
    cautions: tuple[str, ...]
    choice: Option | None = None
    nearest: Option | None = None
    reason: str = ""
    runners_up: tuple[str, ...] = ()
    undecided: tuple[Option, ...] = ()
    firmer: Option | None = None
    settled_against: Option | None = None
    draft_warning: str = ""
    why_metric: str = ""

    @property
    def method(self) -> str | None:
        return self.choice.method if self.choice else None

    @property
    def epsilon(self) -> float | None:
        return self.choice.epsilon if self.choice else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.cautions, self.draft_warning) if self.draft_warning else self.cautions

    @property
    def measure(self) -> Metric:
        return METRICS[self.metric]

    @property
    def average(self) -> str:
        return self.measure.averaged(self.classes, self.positive)

    @property
    def baseline(self) -> str:
        """The name of the best non-private model, against which every loss is measured."""
        name = self.best_non_private[0]
        return name if name == YARDSTICK.name else f"{name} without noise"

    def gain_kept(self, option: Option | None) -> float | None:
        """An option's gain over guessing, as a share of the best non-private model's."""
        room = self.best_non_private[1] - self.majority
        return (option.utility - self.majority) / room if option and self.measure.sign * room > 0 else None

    def notes(self) -> list[str]:
        """Where the advice departs from its usual rule, or rests on less than usual."""
        notes = []
        if top := self.settled_against:
            limit = f"{100 * (self.limits.max_loss or 0):g}%"
            notes.append(
                f"No private model up to ε = {self.limits.largest_epsilon:g} comes within {limit} of the best"
                f" non-private one. So this is the smallest ε that comes within {limit} of the best private one"
                f" ({top.method} at ε = {top.epsilon:g}, {self.measure.shown(top.utility)})."
                " --max-loss sets a firm limit."
            )
        return notes if self.yardstick is not None else [*notes, NO_YARDSTICK]

    def to_json(self) -> dict[str, Any]:
        named = (
            "method",
            "epsilon",
            "delta",
            "accuracy",
            "utility",
            "loss",
            "allowed_advantage",
            "attack",
            "attack_advantage",
        )
        chosen = {name: getattr(self.choice, name, None) for name in named}
        repeats = len(self.choice.scores) if self.choice else 0
        return chosen | {
            "metric": self.metric,
            "interval": list(self.choice.interval) if self.choice and repeats > 1 else None,
            "repeats": repeats,
            "runners_up": list(self.runners_up),
            "best_non_private": self.best_non_private[1],
            "majority": self.majority,
            "train_size": self.train_size,
            "test_size": self.test_size,
            "reason": self.reason or None,
            "warnings": list(self.warnings),
            "task": self.measure.task,
            "average": self.average or None,
            "lower_is_better": self.measure.lower_is_better,
            "positive": self.positive,
            "best_non_private_method": self.best_non_private[0],
            "yardstick": self.yardstick,
            "gain_kept": self.gain_kept(self.choice),
            "within_limits": self.choice is not None and self.settled_against is None,
            "notes": self.notes(),
        }

    def sentences(self) -> list[str]:
        """The advice first, then what supports it."""
        title, shown, choice = self.measure.title, self.measure.shown, self.choice
        support = [self._context(), self.metric_in_words(), *self.notes()]
        if choice is None:
            lines = [f"No recommendation: {self.reason} ({self.limits})."]
            if nearest := self.nearest:
                lines.append(
                    f"The nearest is {nearest.method} at ε = {nearest.epsilon:g}, with {title}"
                    f" {shown(nearest.utility)} and {loss_in_words(nearest.loss)}."
                )
            return [*lines, *support]
        leak = cap_in_words(choice.allowed_advantage)
        if choice.attack:
            leak += (
                f" The strongest attack that was run, {choice.attack}, reached {choice.attack_advantage:z.3f}; a better"
                " attack may reach more."
            )
        if firmer := self.firmer:
            leak += (
                f" For a firmer guarantee, --epsilon {firmer.epsilon:g} gives {firmer.method}, with {title}"
                f" {shown(firmer.utility)} and {loss_in_words(firmer.loss)}."
            )
        limits = replace(self.limits, max_loss=None) if self.settled_against else self.limits
        return [
            f"Use {choice.method} at ε = {choice.epsilon:g}, δ up to {choice.delta:.3g} (limits: {limits}).",
            f"Expect {title} {shown(choice.utility)} ({choice.spread}): {loss_in_words(choice.loss)} against the best"
            " non-private model.",
            *support,
            *self.rivals_in_words(),
            leak,
        ]

    def rivals_in_words(self) -> list[str]:
        lines = [f"At the same ε, these do about as well: {', '.join(self.runners_up)}."] if self.runners_up else []
        if self.undecided:
            scores = ", ".join(f"{each.method} ({self.measure.shown(each.utility)})" for each in self.undecided)
            lines.append(f"It scored better than {scores}, but more --repeats are needed to be sure by how much.")
        return lines

    def metric_in_words(self) -> str:
        measure = self.measure
        average = f" ({self.average})" if self.average else ""
        lower = " Lower is better, and a loss is the share by which it grows." if measure.lower_is_better else ""
        why = f" It is used because {self.why_metric}." if self.why_metric else ""
        return f"The measure is {measure.title}{average}: {measure.meaning}.{lower}{why}"

    def _context(self) -> str:
        shown, kept = self.measure.shown, self.gain_kept(self.choice)
        parts = [
            f"The best non-private model ({self.baseline}) reaches {shown(self.best_non_private[1])}, and always"
            f" guessing {self.measure.guess} {shown(self.majority)}."
        ]
        if self.yardstick is not None and self.baseline != YARDSTICK.name:
            parts.append(f"Non-private gradient boosting reaches {shown(self.yardstick)}.")
        if kept is not None and kept < 0.5:
            parts.append(
                f"So this keeps only {kept:.0%} of what a model gains over guessing: consider a tighter --max-loss or"
                " a larger ε."
            )
        elif kept is not None:
            parts.append(f"So this keeps {min(kept, 1):.0%} of what a model gains over guessing.")
        return " ".join([*parts, f"The study trained on {self.train_size:,} rows and tested on {self.test_size:,}."])

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

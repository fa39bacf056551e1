"""The limits that a user sets, and the answer that they get, in words and as JSON."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dpnotes.analysis.ceiling import cap_in_words
from dpnotes.analysis.intervals import interval
from dpnotes.messages import InputError
from dpnotes.privacy.guarantee import checked_epsilon

LARGEST_UNASKED_EPSILON = 10.0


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
        for name, value in (("max-loss", self.max_loss), ("max-advantage", self.max_advantage)):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} is a fraction from 0 to 1, such as 0.05 for 5%, not {value!r}.")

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
    accuracy: float
    loss: float
    allowed_advantage: float
    attack: str | None
    attack_advantage: float | None

    @property
    def utility(self) -> float:
        return float(self.scores.mean())

    @property
    def interval(self) -> tuple[float, float]:
        _, low, high = interval(self.scores)
        return max(low, 0), min(high, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Recommendation:
    """The answer, which prints as plain words.

    Attributes:
        choice: None when nothing meets the limits and beats the majority guess.
        nearest: When there is no choice, the best option within the privacy limits, if any.
        runners_up: Other methods that the study cannot tell apart from the choice, at its ε.
    """

    choice: Option | None
    nearest: Option | None
    runners_up: tuple[str, ...]
    limits: Limits
    metric: str
    best_non_private: tuple[str, float]
    majority: float
    train_size: int
    test_size: int
    reason: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def method(self) -> str | None:
        return self.choice.method if self.choice else None

    @property
    def epsilon(self) -> float | None:
        return self.choice.epsilon if self.choice else None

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
        }

    def sentences(self) -> list[str]:
        """The advice first, then what supports it."""
        metric, (twin, best) = self.metric.replace("_", " "), self.best_non_private
        context = (
            f"The best non-private model ({twin} without noise) reaches {best:.3f}, and always guessing the commonest"
            f" class {self.majority:.3f}. The study trained on {self.train_size:,} rows and tested on"
            f" {self.test_size:,}."
        )
        if self.choice is None:
            nearest = self.nearest
            closest = (
                [
                    f"The nearest is {nearest.method} at ε = {nearest.epsilon:g}, with {metric} {nearest.utility:.3f},"
                    f" a loss of {nearest.loss:.1%}."
                ]
                if nearest
                else []
            )
            return [f"No recommendation: {self.reason} ({self.limits}).", *closest, context]
        choice = self.choice
        low, high = choice.interval
        spread = (
            "one repeat, so no interval"
            if math.isnan(low)
            else f"95% interval {low:.3f} to {high:.3f}, {len(choice.scores)} repeats"
        )
        leak = cap_in_words(choice.allowed_advantage)
        if choice.attack:
            leak += (
                f" The strongest attack that was run, {choice.attack}, reached {choice.attack_advantage:.3f}; a better"
                " attack may reach more."
            )
        rivals = [f"The study cannot tell it apart from: {', '.join(self.runners_up)}."] if self.runners_up else []
        kept = (choice.utility - self.majority) / (best - self.majority) if best > self.majority else 1
        if kept < 0.5:
            context += (
                f" So this keeps only {kept:.0%} of what a model gains over guessing: consider a tighter --max-loss or"
                " a larger ε."
            )
        return [
            f"Use {choice.method} at ε = {choice.epsilon:g}, δ up to {choice.delta:.3g} (limits: {self.limits}).",
            f"Expect {metric} {choice.utility:.3f} ({spread}), "
            + (f"a loss of {choice.loss:.1%}." if choice.loss > 0 else "with no loss."),
            context,
            *rivals,
            leak,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

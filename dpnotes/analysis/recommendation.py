"""Which sound method, at which ε, under the user's limits."""

import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dpnotes.analysis.ceiling import highest_advantage
from dpnotes.analysis.intervals import interval, private_rows, twin_rows
from dpnotes.analysis.leakage import attacks_run, strongest_attack
from dpnotes.attacks.table import column_of
from dpnotes.experiment.record import Record
from dpnotes.experiment.utility import UTILITY_MEASURES
from dpnotes.messages import InputError, unknown_name
from dpnotes.privacy.guarantee import checked_epsilon

LARGEST_UNASKED_EPSILON = 10.0
DEFAULT_MAX_LOSS = 0.05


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
            checked_epsilon(self.epsilon)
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
            "interval": list(interval(self.choice.scores)[1:]) if self.choice and repeats > 1 else None,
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
            f"The best non-private model ({twin}) reaches {best:.3f}, and always guessing the commonest class "
            f"{self.majority:.3f}. The study trained on {self.train_size:,} rows and tested on {self.test_size:,}."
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
        _, low, high = interval(choice.scores)
        spread = (
            "one repeat, so no interval"
            if math.isnan(low)
            else f"95% interval {max(low, 0):.3f} to {min(high, 1):.3f}, {len(choice.scores)} repeats"
        )
        leak = (
            "The guarantee caps any attacker's membership advantage at"
            f" {math.ceil(1000 * choice.allowed_advantage) / 1000:.3f}, on a scale from 0 (guessing) to 1 (certainty)."
        )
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
            f"Use {choice.method} at ε = {choice.epsilon:g}, δ = {choice.delta:.3g} (limits: {self.limits}).",
            f"Expect {metric} {choice.utility:.3f} ({spread}), "
            + (f"a loss of {choice.loss:.1%}." if choice.loss > 0 else "with no loss."),
            context,
            *rivals,
            leak,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


def majority_scores(trials: pd.DataFrame, metric: str) -> pd.Series:
    """What always guessing the commonest class scores, in each repeat."""
    first = trials.groupby("repeat").first()
    share, classes = first["majority_accuracy"], first["test_classes"]
    scores = {
        "accuracy": share,
        "precision": share / classes,
        "f1": 2 * share / (1 + share) / classes,
        "roc_auc": 0 * share + 0.5,
    }
    return scores.get(metric, 1 / classes)


def recommend(record: Record, limits: Limits, metric: str = "accuracy", classes: int | None = None) -> Recommendation:
    """Choose among the sound methods, at the budgets that were measured. Nothing is interpolated."""
    metric = metric.replace("-", "_").lower()
    if metric not in UTILITY_MEASURES:
        raise unknown_name("metric", metric, UTILITY_MEASURES)
    trials = one_task(record.table, classes)
    twins = twin_rows(trials).groupby("method")[metric].mean().dropna()
    if twins.empty:
        raise InputError(f"This study has no finished non-private trial with {metric}. Rerun it to finish it.")
    if limits == Limits():
        limits = Limits(max_loss=DEFAULT_MAX_LOSS)
    majority, settings = majority_scores(trials, metric), record.manifest.settings
    options = sound_options(record, trials, metric, twins.max())
    most_advantage = 1 if limits.max_advantage is None else limits.max_advantage
    allowed = [
        each for each in options if each.epsilon <= limits.largest_epsilon and each.allowed_advantage <= most_advantage
    ]
    useful = [each for each in allowed if _is_better(each.scores, majority)]
    fitting = [each for each in useful if limits.max_loss is None or each.loss <= limits.max_loss]
    answer = Recommendation(
        None, None, (), limits, metric, (str(twins.idxmax()), float(twins.max())), float(majority.mean()),
        settings.train_size, settings.test_size, warnings=_warnings(record, trials, metric),
    )  # fmt: skip
    if not fitting:
        reasons = (
            (options, "this study ran no sound method"),
            (allowed, "no budget that was studied is small enough"),
            (useful, "nothing clearly beats the majority guess within the limits"),
            (fitting, "nothing meets the limits"),
        )
        nearest = max(allowed, key=lambda each: each.utility, default=None)
        return replace(answer, nearest=nearest, reason=next(reason for found, reason in reasons if not found))
    if limits.max_loss is not None:
        least = min(each.epsilon for each in fitting)
        fitting = [each for each in fitting if each.epsilon == least]
    choice = max(fitting, key=lambda each: (each.utility, -each.epsilon))
    rivals = sorted(
        (each for each in allowed if each.epsilon == choice.epsilon and each is not choice),
        key=lambda each: -each.utility,
    )
    tied = tuple(each.method for each in rivals if not interval(choice.scores - each.scores)[1] > 0)
    return replace(answer, choice=choice, runners_up=tied)


def one_task(table: pd.DataFrame, classes: int | None) -> pd.DataFrame:
    """The trials for one number of classes."""
    studied = sorted(table["classes"].unique().tolist())
    if classes is None and len(studied) <= 1:
        return table
    if classes not in studied:
        raise InputError(f"Choose one of this study's class counts with --classes: {', '.join(map(str, studied))}.")
    return table[table["classes"] == classes]


def sound_options(record: Record, trials: pd.DataFrame, metric: str, best: float) -> list[Option]:
    options, attacks = [], attacks_run(record.manifest, attributes=False)
    for method, curve in trials[trials["family"] == "sound"].groupby("method"):
        for epsilon, rows in private_rows(curve).dropna(subset=metric).groupby("epsilon"):
            guarantee = record.guarantees.get((rows["classes"].iloc[0], method, epsilon))
            if guarantee is None:
                continue
            attack = strongest_attack(curve, [name for name in attacks if column_of(name) in rows.dropna(axis=1)])
            scores = rows.set_index("repeat")[metric]
            options.append(
                Option(
                    method, float(epsilon), guarantee.delta, scores, float(rows["accuracy"].mean()),
                    float(1 - scores.mean() / best) if best else 0.0, highest_advantage(guarantee),
                    attack, float(rows[column_of(attack)].mean()) if attack else None,
                )
            )  # fmt: skip
    return options


def _is_better(scores: pd.Series, others: pd.Series) -> bool:
    """By a paired interval, or by the bare difference when one repeat is all there is."""
    gain, low, _ = interval(scores - others)
    return bool(gain > 0 if math.isnan(low) else low > 0)


def _warnings(record: Record, trials: pd.DataFrame, metric: str) -> tuple[str, ...]:
    warnings = []
    share, classes = trials["majority_accuracy"].mean(), trials["classes"].iloc[0]
    if metric == "accuracy" and share > min(0.7, 2.5 / classes):
        warnings.append(
            f"Accuracy can mislead here: one class holds {share:.0%} of the rows, so a model that ignores the "
            "others still scores well. Compare --metric balanced_accuracy or --metric roc_auc."
        )
    if not record.manifest.data["schema_public"]:
        warnings.append("The study ran on a draft schema, read off the private rows. A release needs a reviewed one.")
    return tuple(warnings)

"""Which sound method, at which ε, under the user's limits."""

import math
from dataclasses import replace

import pandas as pd

from dpnotes.analysis.advice import Limits, Option, Recommendation
from dpnotes.analysis.ceiling import highest_advantage
from dpnotes.analysis.intervals import interval, private_rows, twin_rows
from dpnotes.analysis.leakage import attacks_run, strongest_attack
from dpnotes.attacks.table import column_of
from dpnotes.experiment.record import Record
from dpnotes.experiment.utility import UTILITY_MEASURES
from dpnotes.messages import InputError, unknown_name
from dpnotes.privacy.guarantee import Guarantee

DEFAULT_MAX_LOSS = 0.05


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
    promising = [each for each in allowed if (each.scores - majority).mean() > 0]
    useful = [each for each in promising if _is_better(each.scores, majority)]
    fitting = [each for each in useful if limits.max_loss is None or each.loss <= limits.max_loss]
    answer = Recommendation(
        None, None, (), limits, metric, (str(twins.idxmax()), float(twins.max())), float(majority.mean()),
        settings.train_size, settings.test_size, warnings=_warnings(record, trials, metric),
    )  # fmt: skip
    if not fitting:
        reasons = (
            (options, "no private trial of a sound method has finished"),
            (allowed, "no budget that was studied is small enough"),
            (promising, "nothing beats the majority guess within the limits"),
            (useful, "nothing clearly beats the majority guess within the limits, though more --repeats might show it"),
            (fitting, "nothing meets the limits"),
        )
        nearest = max(allowed, key=lambda each: each.utility, default=None)
        return replace(answer, nearest=nearest, reason=next(reason for found, reason in reasons if not found))
    if limits.max_loss is not None:
        least = min(each.epsilon for each in fitting)
        fitting = [each for each in fitting if each.epsilon == least]
    choice = max(fitting, key=lambda each: (each.utility, -each.epsilon))
    rivals = sorted(
        (each for each in promising if each.epsilon == choice.epsilon and each is not choice),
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
    """A lone repeat has no interval, so it competes only where every option has just one."""
    options, attacks = [], attacks_run(record.manifest, attributes=False)
    delta = record.manifest.settings.delta
    for method, curve in trials[trials["family"] == "sound"].groupby("method"):
        for epsilon, rows in private_rows(curve).dropna(subset=metric).groupby("epsilon"):
            # From (ε, δ) alone: a release under an edited schema may use other noise, with another curve.
            allowed = highest_advantage(Guarantee(epsilon=epsilon, delta=delta, stated_epsilon=epsilon, accountant=""))
            attack = strongest_attack(curve, [name for name in attacks if column_of(name) in rows.dropna(axis=1)])
            scores = rows.set_index("repeat")[metric]
            options.append(
                Option(
                    method, float(epsilon), delta, scores, float(rows["accuracy"].mean()),
                    float(1 - scores.mean() / best) if best else 0.0, allowed,
                    attack, float(rows[column_of(attack)].mean()) if attack else None,
                )
            )  # fmt: skip
    return [each for each in options if len(each.scores) > 1] or options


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
    repeats = private_rows(trials).groupby(["method", "epsilon"])["repeat"].count()
    sound = {name for name, entry in record.manifest.methods.items() if entry["group"] == "sound"}
    planned = len(sound) * len(record.manifest.epsilons) * record.manifest.repeats
    if (done := repeats[repeats.index.get_level_values("method").isin(sound)].sum()) < planned:
        warnings.append(
            f"Only {done} of the {planned} sound trials in this study's grid have run, so a better choice may be"
            " missing."
        )
    if record.manifest.settings.delta * record.manifest.settings.train_size >= 1:
        warnings.append("δ is at least 1 / rows, which would allow publishing a row outright. A release refuses that.")
    if not record.manifest.data["schema_public"]:
        warnings.append("The study ran on a draft schema, read off the private rows. A release needs a reviewed one.")
    return tuple(warnings)

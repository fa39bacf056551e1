"""Which sound method, at which ε, under the user's limits."""

import math
from dataclasses import replace

import pandas as pd

from dpnotes.core.attacks.ceiling import WEAK_ADVANTAGE, advantage_ceiling
from dpnotes.core.attacks.registry import column_of
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, Metric, find_metric, headline
from dpnotes.messages import InputError, quote
from dpnotes.studies.advice import REMEASURE, Limits, Option, Recommendation
from dpnotes.studies.comparisons import attacks_run, guess_scores, non_private_scores, strongest_attack
from dpnotes.studies.intervals import interval, private_rows
from dpnotes.studies.next_steps import one_command
from dpnotes.studies.record import Record
from dpnotes.studies.scores import MOST_BENCHMARK_CLASSES
from dpnotes.studies.yardstick import YARDSTICK
from dpnotes.tables.labels import class_position

DEFAULT_MAX_LOSS = 0.05
RIVALS = {CLASSIFICATION: "the majority guess", REGRESSION: "guessing the mean"}
# Where one class holds this share of the rows, a loss of 5% of accuracy is most of what a model gains over guessing.
RARE_OUTCOME = 0.8
FEWEST_TEST_CASES = 10  # with fewer, the standard error of an AUC is around 0.1 or more


def recommend(
    record: Record, limits: Limits, metric: str | None = None, classes: int | None = None, positive: object = None
) -> Recommendation:
    """Choose among the sound methods, at the budgets that were measured. Nothing is interpolated."""
    trials, positive = _trials_for(record, classes, positive)
    task = record.manifest.task

    def advise(name: str, why: str = "") -> Recommendation:
        answer = _advise(record, trials, limits, find_metric(name, task), positive)
        return replace(answer, why_metric=why, draft_warning=_draft_warning(record, answer))

    if metric is not None:
        return advise(metric)
    if "accuracy" not in trials:  # only accuracy can mislead enough to be replaced
        return advise(headline(task))
    if positive is not None:
        return advise("roc_auc", why="it shows how well one outcome is told from the rest, however rare that is")
    share, answer = trials["majority_accuracy"].mean(), advise("accuracy")
    best = answer.choice or answer.nearest
    is_rare = share >= RARE_OUTCOME
    is_stuck = best and _is_lopsided(trials) and not _is_clear(best.gains_over(guess_scores(trials, "accuracy")))
    if (is_rare or is_stuck) and trials["roc_auc"].notna().any():
        return advise("roc_auc", why=f"one class holds {share:.0%} of the rows, so even guessing has a high accuracy")
    return answer


def _trials_for(record: Record, classes: int | None, positive: object) -> tuple[pd.DataFrame, str | None]:
    """One task's trials, measured for the class that matters (by default the study's), and that class's name."""
    trials, data = one_task(record.table, classes), record.manifest.data
    if trials.empty:
        raise InputError("This study has no finished trial. Rerun it to finish it.")
    if positive is None and "positive" not in data:
        return trials, None
    count = int(trials["classes"].iloc[0])
    names = data.get("class_names", {}).get(str(count))
    if names is None and data["benchmark"] and count > MOST_BENCHMARK_CLASSES:
        if positive is None:
            return trials, None
        raise InputError(f"Built-in data with over {MOST_BENCHMARK_CLASSES} classes has no figures for one class.")
    if names is not None:
        position = data["positive"] if positive is None else class_position(positive, names)
        if position >= count:  # it was named for another of the study's tasks
            return trials, None
        if _has_probabilities(trials):
            return one_task(record.table_for(position), classes), names[position]
    raise InputError(
        f"This study has trials from before figures were kept for each class, as --positive needs. {REMEASURE}"
    )


def _has_probabilities(trials: pd.DataFrame) -> bool:
    """Advice from only a study's newer trials would pass over the others unseen."""
    return "log_loss" in trials and bool(trials[trials["family"] == "sound"]["log_loss"].notna().all())


def _advise(
    record: Record, trials: pd.DataFrame, asked: Limits, metric: Metric, positive: str | None
) -> Recommendation:
    """A default limit on the loss that nothing meets is set against the best private model."""
    if metric.needs_probabilities and not _has_probabilities(trials):
        raise InputError(f"This study has trials from before {metric.name} was measured. {REMEASURE}")
    non_private = non_private_scores(trials, metric.name)
    if non_private.empty:
        cause = "Rerun it to finish it." if positive is None else f"Its test rows may hold no {quote(positive)}."
        raise InputError(f"This study has no finished non-private trial with {metric.name}. {cause}")
    best_method = str((metric.sign * non_private).idxmax())
    best_score = float(non_private[best_method])
    limits = Limits(max_loss=DEFAULT_MAX_LOSS) if asked == Limits() else asked
    guess, settings = guess_scores(trials, metric.name), record.manifest.settings
    options = _sound_options(record, trials, metric, best_score)
    answer = Recommendation(
        trials, options, limits, metric.name, classes=int(trials["classes"].iloc[0]), positive=positive,
        best_non_private=(best_method, best_score), yardstick=non_private.get(YARDSTICK.name),
        majority=float(guess.mean()), train_size=settings.train_size, test_size=settings.test_size,
        cautions=_cautions(record, trials, metric.name),
    )  # fmt: skip

    # A lone repeat has no interval, so it competes only where every option has just one.
    options = [each for each in options if len(each.scores) > 1] or options
    options = sorted(options, key=lambda each: -each.merit)  # so the first of any of these lists is its best
    most_advantage = 1 if limits.max_advantage is None else limits.max_advantage
    allowed = [
        each for each in options if each.epsilon <= limits.largest_epsilon and each.allowed_advantage <= most_advantage
    ]
    promising = [each for each in allowed if each.gains_over(guess).mean() > 0]
    useful = [each for each in promising if _is_clear(each.gains_over(guess))]
    fitting = [each for each in useful if limits.max_loss is None or each.loss <= limits.max_loss]
    if useful and not fitting and asked == Limits():
        top = useful[0]
        fitting = [each for each in useful if metric.loss(each.utility, top.utility) <= DEFAULT_MAX_LOSS]
        answer = replace(answer, settled_against=top)
    if not fitting:
        rival = RIVALS[metric.task]
        reasons = (
            (options, "no method that dpnotes can release has a finished private trial"),
            (allowed, "no budget that was studied is small enough"),
            (promising, f"nothing beats {rival} within the limits"),
            (useful, f"nothing clearly beats {rival} within the limits, though more --repeats might show it"),
            (fitting, "nothing meets the limits"),
        )
        nearest = next(iter(allowed), None)
        return replace(answer, nearest=nearest, reason=next(reason for found, reason in reasons if not found))
    if limits.max_loss is None:
        choice = max(fitting, key=lambda each: (each.merit, -each.epsilon))
    else:
        choice = min(fitting, key=lambda each: each.epsilon)
    rivals = [each for each in promising if each.epsilon == choice.epsilon and each is not choice]
    leads = {each: interval(choice.gains_over(each.scores)) for each in rivals}
    unbeaten = [each for each, (_, low, _) in leads.items() if not low > 0]
    # An interval that holds 0 shows a tie only if it is narrow too.
    tied = [each for each in unbeaten if leads[each][2] <= DEFAULT_MAX_LOSS * abs(choice.utility)]
    firm = [each for each in useful if each.allowed_advantage < WEAK_ADVANTAGE <= choice.allowed_advantage]
    return replace(
        answer, choice=choice, runners_up=tuple(each.method for each in tied),
        undecided=tuple(each for each in unbeaten if each not in tied),
        firmer=next(iter(firm), None),
    )  # fmt: skip


def one_task(table: pd.DataFrame, classes: int | None) -> pd.DataFrame:
    """The trials for one number of classes."""
    studied = sorted(table["classes"].unique().tolist())
    if classes is None and len(studied) <= 1:
        return table
    if classes not in studied:
        raise InputError(f"Choose one of this study's class counts with --classes: {', '.join(map(str, studied))}.")
    return table[table["classes"] == classes]


def _sound_options(record: Record, trials: pd.DataFrame, metric: Metric, best: float) -> list[Option]:
    """Each sound method at each ε, with its loss against `best`."""
    options, attacks = [], attacks_run(record.manifest, attributes=False)
    delta = record.manifest.settings.delta
    for method, curve in trials[trials["family"] == "sound"].groupby("method"):
        for epsilon, rows in private_rows(curve).dropna(subset=metric.name).groupby("epsilon"):
            # From (ε, δ) alone: a release under an edited schema may use other noise, with another curve.
            allowed = advantage_ceiling(epsilon, delta)
            attack = strongest_attack(curve, [name for name in attacks if column_of(name) in rows.dropna(axis=1)])
            scores = rows.set_index("repeat")[metric.name]
            accuracy = float(rows["accuracy"].mean()) if "accuracy" in rows else None
            options.append(
                Option(
                    method, float(epsilon), delta, scores, accuracy, float(metric.loss(scores.mean(), best)), allowed,
                    attack, float(rows[column_of(attack)].mean()) if attack else None, metric,
                )
            )  # fmt: skip
    return options


def _is_clear(gains: pd.Series) -> bool:
    """By a paired interval, or by the bare difference when one repeat is all there is."""
    gain, low, _ = interval(gains)
    return bool(gain > 0 if math.isnan(low) else low > 0)


def _is_lopsided(trials: pd.DataFrame) -> bool:
    return bool(trials["majority_accuracy"].mean() > min(0.7, 2.5 / trials["classes"].iloc[0]))


def _cautions(record: Record, trials: pd.DataFrame, metric: str) -> tuple[str, ...]:
    manifest, settings, warnings = record.manifest, record.manifest.settings, []
    if metric == "accuracy" and _is_lopsided(trials):
        warnings.append(
            f"Accuracy can mislead here: one class holds {trials['majority_accuracy'].mean():.0%} of the rows, so a "
            "model that ignores the others still scores well. Compare --metric balanced_accuracy or --metric roc_auc."
        )
    is_by_class = metric != "accuracy" and "accuracy" in trials
    if is_by_class and (1 - trials["majority_accuracy"].mean()) * settings.test_size < FEWEST_TEST_CASES:
        warnings.append(
            f"Fewer than {FEWEST_TEST_CASES} test rows are outside the commonest class, so these scores are largely"
            " chance. More rows would help."
        )

    sound = {name for name, entry in manifest.methods.items() if entry["group"] == "sound"}
    planned = len(sound) * len(manifest.epsilons) * manifest.repeats
    if (done := private_rows(trials)["method"].isin(sound).sum()) < planned:
        warnings.append(
            f"Only {done} of the {planned} trials of releasable methods in this study's grid have run, so a better"
            " choice may be missing."
        )
    if settings.delta * settings.train_size >= 1:
        warnings.append("δ is at least 1 / rows, which would allow publishing a row outright. A release refuses that.")
    return tuple(warnings)


def _draft_warning(record: Record, answer: Recommendation) -> str:
    if record.manifest.data["schema_public"]:
        return ""
    choice = answer.choice
    shortcut = choice and one_command(record, choice.method, choice.epsilon, answer.positive)
    if shortcut:
        ways = f"{shortcut[0]} With DATA as your table: `{shortcut[1]}`. Or review the draft, and give it as --schema."
    elif not record.manifest.settings.delta:
        ways = "A release needs it reviewed, or a δ above 0 to discover its own."
    elif choice:
        ways = (
            f"These figures are for a reviewed one, given as --schema. At ε = {choice.epsilon:g}, the table is too "
            "small, or a class too rare, for a release to be sure of discovering its own: `release --dry-run` shows "
            "the rows that it needs."
        )
    else:
        ways = "A release discovers its own inside ε, or takes a reviewed one as --schema."
    return f"The study ran on a draft schema, read off the private rows. {ways}"

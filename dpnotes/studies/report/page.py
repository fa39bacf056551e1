"""`report.html`, and a released model's page for a review board: one file each, with no script."""

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dpnotes.core.attacks import ceiling
from dpnotes.core.attacks.registry import column_of
from dpnotes.core.methods.registry import in_plain_words
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.tasks import METRICS, headline
from dpnotes.messages import InputError, notify
from dpnotes.pages import render_page
from dpnotes.studies.advice import Limits, Recommendation, loss_in_words
from dpnotes.studies.comparisons import attacks_run, strongest_attack
from dpnotes.studies.intervals import budget_names, private_rows, summarise, with_interval
from dpnotes.studies.next_steps import command_for, one_command, release_steps
from dpnotes.studies.recommendation import recommend
from dpnotes.studies.record import Record
from dpnotes.studies.report import study_charts
from dpnotes.studies.report.charts import colour_of
from dpnotes.studies.report.choice import Choice, calibration_chart, calibration_table, threshold_chart, threshold_table
from dpnotes.studies.report.display import spec_of, to_svg
from dpnotes.studies.report.drawing import DrawingError
from dpnotes.studies.scores import SMALLEST_GROUP


@dataclass(frozen=True)
class Released:
    """What a board page says about the model that it stands beside.

    Attributes:
        quality: The sentences on it that its card opens with.
        monotone: Those on the columns that it is monotone in.
    """

    method: str
    guarantee: Guarantee
    rows: int
    checksum: str
    same_rows: bool
    is_measured: bool
    quality: list[str]
    monotone: list[str]


def study_page(record: Record, failures: tuple[str, ...] = (), released: Released | None = None) -> str:
    """The page is about one option: the released one, or else the recommended one, or else the nearest to that."""
    table, manifest = record.table, record.manifest
    answers, obstacles = _advice(record)
    answer = next(iter(answers.values()), None)
    method: str | None = None
    if released:
        method, epsilon = released.method, released.guarantee.stated_epsilon
    elif advised := answer and (answer.choice or answer.nearest):
        method, epsilon = advised.method, advised.epsilon
    else:
        epsilon = math.inf if private_rows(table).empty else study_charts.nearest_epsilon(table)
    choice = answer and next(
        (Choice(each, answer) for each in answer.options if (each.method, each.epsilon) == (method, epsilon)), None
    )
    guarantees = {name: _unseeded(each) for (_, name, at), each in record.guarantees.items() if at == epsilon}
    guarantee = released.guarantee if released else guarantees.get(method or "")
    delta = released.guarantee.delta if released else manifest.settings.delta
    found = _outcome(record, choice) if choice else None
    charts = {
        "cost": [choice.utility_chart()] if choice else study_charts.overview_charts(record)[:1],
        "attack": choice.attack_charts() if choice else [],
        "outcome": found["charts"] if found else [],
    }
    figures = {part: [picture(chart) for chart in own] for part, own in charts.items()}
    if problems := [figure["problem"] for own in figures.values() for figure in own if "problem" in figure]:
        notify(
            f"{len(problems)} of the page's charts could not be drawn: {problems[0]}. The page gives their findings and"
            " every figure as text. For charts, run the same study command on this study's folder where there is no"
            " such limit; nothing is trained again."
        )
    positive, allowed = answer.positive if answer else None, ceiling.advantage_ceiling(epsilon, delta)
    metric = answer.metric if answer else headline(manifest.task)
    results = table if positive is None else record.table_for(manifest.data["positive"])
    own = results[(results["method"] == method) & (results["epsilon"] == epsilon)]
    return render_page(
        "studies/report/page.html",
        manifest=manifest, released=released, failures=failures, answers=answers, obstacles=obstacles,
        answer=answer, choice=choice,
        method=method, epsilon=epsilon, delta=delta, guarantee=guarantee, guarantees=guarantees,
        risk=ceiling.risk_in_words(released.guarantee) if released else ceiling.cap_in_words(allowed),
        shortcut=one_command(record, method, epsilon, positive) if method else None,
        steps=release_steps(manifest, method, epsilon, positive) if method else [],
        figures=figures, found=found, smallest_group=SMALLEST_GROUP, groups=list(_groups(record, method, epsilon)),
        own_results=_results(record, own, metric), results=_results(record, results, metric),
        command=command_for(manifest, positive),
        in_plain_words=in_plain_words, colour_of=colour_of, best_guess_rate=ceiling.best_guess_rate,
        loss_in_words=loss_in_words, plain_risk=ceiling.plain_risk,
    )  # fmt: skip


def _advice(record: Record) -> tuple[dict[int, Recommendation], list[str]]:
    """By number of classes, and why any task has none, as when its non-private trials failed."""
    answers, obstacles = {}, []
    for classes in record.table["classes"].unique():
        try:
            answers[classes] = recommend(record, Limits(), classes=classes)
        except InputError as error:
            obstacles.append(str(error))
    return answers, obstacles


def _unseeded(guarantee: Guarantee) -> Guarantee:
    """The seed belongs to the study, whose models are thrown away. The page says so in its own words."""
    return replace(guarantee, not_covered=tuple(gap for gap in guarantee.not_covered if gap not in Noise.not_covered))


def _outcome(record: Record, choice: Choice) -> dict[str, Any] | None:
    """How the chosen model finds the class that matters: the one that was named, or else the rarest."""
    answer, option = choice.answer, choice.option
    names = record.manifest.data.get("class_names", {}).get(str(answer.classes), [])
    positions = range(len(names)) if answer.positive is None else [names.index(answer.positive)]
    bins = {at: record.probability_bins(answer.classes, option.method, option.epsilon, at) for at in positions}
    shares = {at: own["actual"].sum() / own["rows"].sum() for at, own in bins.items() if own["actual"].any()}
    if not shares:
        return None
    at = min(shares, key=shares.__getitem__)
    return {
        "name": names[at],
        "share": shares[at],
        "thresholds": threshold_table(bins[at]),
        "calibration": calibration_table(bins[at]),
        "charts": [threshold_chart(bins[at]), calibration_chart(bins[at])],
    }


def _groups(record: Record, method: str | None, epsilon: float) -> Iterator[tuple[str, pd.DataFrame, dict[str, str]]]:
    """For each column: its groups' figures with and without privacy, and the gaps between them."""
    if record.groups.empty:
        return
    measure = "accuracy" if "accuracy" in record.groups else "mae"
    keys = [*(["classes"] if record.groups["classes"].nunique() > 1 else []), *([] if method else ["method"]), "group"]
    titles = {
        "group": "Group",
        measure: METRICS[measure].heading,
        "plain": "Same method, no noise",
        "advantage": "Attack's advantage",
    }
    for column, rows in record.groups.groupby("column"):
        rows, gaps = (each[each["method"] == method] if method else each for each in (rows, record.gaps))
        private = _side_by_side(rows[rows["epsilon"] == epsilon], keys, [measure, "advantage"])
        plain = _side_by_side(rows[rows["epsilon"] == math.inf], keys, [measure]).rename(columns={measure: "plain"})
        shown = private.merge(plain, on=keys, how="left")[[*keys, measure, "plain", "advantage"]].fillna("")
        means = gaps[(gaps["column"] == column) & (gaps["epsilon"] == epsilon)].filter(like="_gap").mean().dropna()
        sizes = {name: f"{gap:,.0f}" if gap >= 100 else f"{gap:.3g}" for name, gap in means.items() if method}
        yield column, shown.rename(columns=titles), sizes


def _results(record: Record, table: pd.DataFrame, metric: str) -> pd.DataFrame:
    measures = {metric: METRICS[metric].heading} | {
        name: each.heading for name, each in METRICS.items() if each.is_tabulated
    }
    measures |= {column_of(name): f"{name} advantage" for name in record.manifest.attacks}
    keys = ["classes", "method"] if table["classes"].nunique() > 1 else ["method"]
    measured = [name for name in measures if name in table and table[name].notna().any()]
    shown = _side_by_side(table, keys, measured).rename(columns=measures)
    if attack := strongest_attack(table, attacks_run(record.manifest, attributes=False)):
        prefix = column_of(attack)
        if f"{prefix}_true_at_0.1pct" in table:
            totals = table.groupby([*keys, "epsilon"], sort=False).sum(numeric_only=True, min_count=1)
            for rate in ("1", "0.1"):
                shown[f"{attack}: members found at {rate}% false positives"] = [
                    "too few rows" if math.isnan(found) else f"{found / rows:.2%} ({found:,.0f} of {rows:,.0f})"
                    for found, rows in zip(totals[f"{prefix}_true_at_{rate}pct"], totals[f"{prefix}_rows"], strict=True)
                ]
    return shown


def _side_by_side(table: pd.DataFrame, keys: list[str], measures: list[str]) -> pd.DataFrame:
    """Each measure as "mean (interval)", a row for each ε."""
    by = [*keys, "epsilon"]
    shown = table[by].drop_duplicates()
    for measure in measures:
        summary = summarise(table, measure, by)
        shown = shown.merge(
            summary[by].assign(**{measure: with_interval(summary, _decimals(measure, summary["mean"]))}), how="left"
        )
    return shown.assign(epsilon=budget_names(shown["epsilon"], prefix="")).rename(columns={"epsilon": "ε"}).fillna("")


def _decimals(measure: str, means: pd.Series) -> int:
    """An error is in the label's units, which may be of any size, so it gets about four digits."""
    if measure in METRICS and METRICS[measure].is_in_label_units and means.min() > 0:
        return max(0, 3 - math.floor(math.log10(means.min())))
    return 3


def picture(chart: Any) -> dict[str, str]:
    """A chart from `charts.finish`, for the macro `pictures`. Its titles become text, which wraps to any screen.

    As an image, an SVG can run nothing, whatever a column is called.
    """
    spec = spec_of(chart)
    title = spec.pop("title")
    words = {
        "finding": " ".join(title["text"]),
        "note": " ".join(title["subtitle"]),
        "description": spec["description"],
    }
    try:
        return words | {"svg": base64.b64encode(to_svg(spec).encode()).decode()}
    except DrawingError as error:
        return words | {"problem": str(error)}

"""The paper's claims, judged in tables and in words."""

import inspect
import math
from collections.abc import Callable

import pandas as pd
from IPython.display import display

from dpbook import claims
from dpbook.notebook import say, table_html
from dpbook.summaries import in_words, over_tasks
from dpbook.trials import like_the_papers
from dpnotes.studies.inflection import two_digits
from dpnotes.studies.intervals import TASK, figure

PUBLISHED, EQUAL = "as published", "with equal guarantees"
Runs = dict[str, claims.Run]
Criterion = Callable[[claims.Run], list[claims.Evidence]]


def both_runs(trials: pd.DataFrame) -> Runs:
    trials = like_the_papers(trials)
    return {PUBLISHED: claims.Run(trials, "paper-"), EQUAL: claims.Run(trials)}


def by_take_off(runs: Runs) -> Runs:
    return {name: run.by_take_off for name, run in runs.items()}


def summary(runs: Runs) -> pd.DataFrame:
    """A row for each claim, with its verdict in each run."""
    return pd.DataFrame(
        {"claim": claim.source, "in short": claim.gist}
        | {name: claims.verdict_of(claim.criterion(run)) for name, run in runs.items()}
        for claim in claims.CLAIMS
    )


def tally(verdicts: pd.DataFrame) -> str:
    def counted(run: str) -> str:
        holds, fails, unclear = ((verdicts[run] == name).sum() for name in (claims.HOLDS, claims.FAILS, claims.UNCLEAR))
        return (
            f"{holds} {'holds' if holds == 1 else 'hold'}, {fails} {'fails' if fails == 1 else 'fail'} and {unclear}"
            f" {'is' if unclear == 1 else 'are'} unclear"
        )

    return (
        f"Of the paper's {len(verdicts)} claims, which partly overlap, {counted(PUBLISHED)} when we run its methods as"
        f" published; with equal guarantees, {counted(EQUAL)}."
    )


def judge(criterion: Criterion, runs: Runs) -> None:
    """Show each test's quantity, the range that it needs and what each run measured, then the criterion's code.

    A criterion on inflection points is judged by the half-way point, and then again by the take-off point.
    """
    evidence = {name: criterion(run) for name, run in runs.items()}
    display(_tests_table(evidence))
    is_counted = criterion in [claim.criterion for claim in claims.CLAIMS]
    outcomes = " ".join(f"{name.capitalize()}: {_outcome(tests, is_counted)}." for name, tests in evidence.items())
    is_on_points = any(each.is_ratio for tests in evidence.values() for each in tests)
    say(
        outcomes if is_counted else f"*Not counted in the totals.* {outcomes}",
        *(_second_reading(criterion, runs) if is_on_points else []),
        "<details><summary>The criterion, in code</summary>",
        f"```python\n{inspect.getsource(criterion)}```",
        "</details>",
    )


def _tests_table(evidence: dict[str, list[claims.Evidence]]) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for name, tests in evidence.items():
        for each in tests:
            rows.setdefault(each.quantity, {"quantity": each.quantity, "needs": _needed(each)})[name] = _measured(each)
    return pd.DataFrame(rows.values(), columns=["quantity", "needs", *evidence]).fillna("not tested")


def _second_reading(criterion: Criterion, runs: Runs) -> list[str]:
    """Paragraphs on what the paper's own inflection point changes, with its tests folded away."""
    evidence = {name: criterion(run.by_take_off) for name, run in runs.items()}
    changed = [
        f"{name}, **{claims.verdict_of(tests)}**"
        for name, tests in evidence.items()
        if claims.verdict_of(tests) != claims.verdict_of(criterion(runs[name]))
    ]
    return [
        f"This depends on the choice of point. By the take-off point: {'; '.join(changed)}."
        if changed
        else "The take-off point gives the same verdicts.",
        "<details><summary>The same tests, by the take-off point</summary>",
        table_html(_tests_table(evidence)),
        "</details>",
    ]


def resting_on_s2_network(criterion: Criterion, runs: Runs) -> bool:
    """Whether a claim fails as published, and would not but for the paper's S2 network."""
    failing = [each.quantity for each in criterion(runs[PUBLISHED]) if each.verdict == claims.FAILS]
    return bool(failing) and all("s2-nn" in quantity for quantity in failing)


def _outcome(tests: list[claims.Evidence], is_counted: bool) -> str:
    verdict = claims.verdict_of(tests)
    deciding = sum(each.verdict == verdict for each in tests)
    if is_counted:
        words = f"**{verdict}**"
    else:
        words = {claims.HOLDS: "met", claims.FAILS: "not met", claims.UNCLEAR: "unclear"}[verdict]
    return f"{words}, on {deciding} of {len(tests)} tests" if 0 < deciding < len(tests) else words


def _measured(evidence: claims.Evidence) -> str:
    mean, low, high = over_tasks(evidence.values)
    if math.isnan(mean):
        return "unclear: nothing to measure"
    tasks = evidence.values.dropna().groupby(list(TASK)).agg(["mean", "count"])
    ends = tasks["mean"].agg(["min", "max"])
    if evidence.is_ratio:
        says_nothing = high - low > 4 and evidence.verdict == claims.UNCLEAR
        shown = f"×{two_digits(10**mean)} (very wide)" if says_nothing else "×" + in_words(10**mean, 10**low, 10**high)
        least, most = (f"×{two_digits(10**end)}" for end in ends)
    else:
        shown, (least, most) = figure(mean, low, high), (f"{end:z.3f}" for end in ends)
    unit = "task" if tasks.index.get_level_values("classes").any() else "data set"
    if len(tasks) == 1:
        return f"{evidence.verdict}: {shown}. One {unit}"
    dagger = "†" if tasks["count"].min() < 2 else ""
    return f"{evidence.verdict}: {shown}{dagger}. {len(tasks)} {unit}s, from {least} to {most}"


def _needed(evidence: claims.Evidence) -> str:
    least, most = (f"×{10**end:.2g}" if evidence.is_ratio else f"{end:g}" for end in (evidence.least, evidence.most))
    if math.isinf(evidence.most):
        return f"above {least}"
    return f"below {most}" if math.isinf(evidence.least) else f"{least} to {most}"

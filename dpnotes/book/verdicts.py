"""The paper's claims, judged in tables and in words."""

import inspect
import math
from collections.abc import Callable

import pandas as pd

from dpnotes.analysis import claims
from dpnotes.analysis.inflection import in_words, two_digits
from dpnotes.analysis.intervals import TASK, over_tasks, private_rows
from dpnotes.book.shown import like_the_papers
from dpnotes.report import notebook
from dpnotes.report.tables import figure

PUBLISHED, EQUAL = "as published", "with equal guarantees"
Arms = dict[str, claims.Arm]


def arms_of(table: pd.DataFrame) -> Arms:
    table = like_the_papers(table)
    return {PUBLISHED: claims.Arm(table, "paper-"), EQUAL: claims.Arm(table)}


def summary(arms: Arms) -> pd.DataFrame:
    return pd.DataFrame(
        {"claim": claim.source, "in short": claim.gist}
        | {name: claims.verdict_of(claim.criterion(arm)) for name, arm in arms.items()}
        for claim in claims.CLAIMS
    )


def tally(verdicts: pd.DataFrame) -> str:
    def counted(arm: str) -> str:
        holds, fails, unclear = ((verdicts[arm] == name).sum() for name in (claims.HOLDS, claims.FAILS, claims.UNCLEAR))
        return (
            f"{holds} hold{'s' * int(holds == 1)}, {fails} fail{'s' * int(fails == 1)} and {unclear}"
            f" {'is' if unclear == 1 else 'are'} unclear"
        )

    return (
        f"Of the paper's {len(verdicts)} claims, which partly overlap, {counted(PUBLISHED)} when we run its methods as"
        f" published; with equal guarantees, {counted(EQUAL)}."
    )


def survivors(verdicts: pd.DataFrame) -> str:
    gists = verdicts[verdicts[EQUAL] == claims.HOLDS]["in short"]
    return "\n".join(["These hold with equal guarantees:\n", *(f"- {gist}." for gist in gists)]) if len(gists) else ""


def judge(criterion: Callable[[claims.Arm], list[claims.Evidence]], arms: Arms) -> None:
    """Show each test's quantity, the range that it needs and what each arm measured, then the criterion's code."""
    evidence = {name: criterion(arm) for name, arm in arms.items()}
    rows: dict[str, dict[str, str]] = {}
    for name, tests in evidence.items():
        for each in tests:
            rows.setdefault(each.quantity, {"quantity": each.quantity, "needs": _needed(each)})[name] = _measured(each)
    notebook.table(pd.DataFrame(rows.values(), columns=["quantity", "needs", *arms]), na_rep="not tested")
    notebook.say(
        " ".join(f"{name.capitalize()}: {_outcome(tests)}." for name, tests in evidence.items()),
        f"````{{dropdown}} The criterion, in code\n```python\n{inspect.getsource(criterion)}```\n````",
    )


def where_the_s2_network_leads(arms: Arms) -> str:
    """A mean over budgets hides where two curves cross."""
    found = []
    for name, arm in arms.items():
        s2, s1 = (
            private_rows(arm.trials(method)).set_index([*TASK, "repeat", "epsilon"])["accuracy"]
            for method in ("s2-nn", "s1-nn")
        )
        gaps = (s2 - s1).dropna().groupby([*TASK, "epsilon"]).mean().groupby("epsilon").mean()
        if len(gaps):
            ahead = [f"{epsilon:g}" for epsilon in gaps.index[gaps > 0]]
            which = f" (ε = {', '.join(ahead)})" if 0 < len(ahead) < len(gaps) else ""
            found.append(f"{len(ahead)} of {len(gaps)} budgets {name}{which}")
    return f"The S2 network's mean accuracy is above the S1 network's at {', and at '.join(found)}." * bool(found)


def _outcome(tests: list[claims.Evidence]) -> str:
    verdict = claims.verdict_of(tests)
    deciding = sum(each.verdict == verdict for each in tests)
    return f"**{verdict}**" + f", on {deciding} of {len(tests)} tests" * (0 < deciding < len(tests))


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
    spread = f"{len(tasks)} {unit}s, from {least} to {most}" if len(tasks) > 1 else f"One {unit}"
    return f"{evidence.verdict}: {shown}{'†' * int(len(tasks) > 1 and tasks['count'].min() < 2)}. {spread}"


def _needed(evidence: claims.Evidence) -> str:
    least, most = (f"×{10**end:.2g}" if evidence.is_ratio else f"{end:g}" for end in (evidence.least, evidence.most))
    if math.isinf(evidence.most):
        return f"above {least}"
    return f"below {most}" if math.isinf(evidence.least) else f"{least} to {most}"

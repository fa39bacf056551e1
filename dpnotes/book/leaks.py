"""The figures of the chapter on stronger attacks."""

import math
from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.stats import binomtest

from dpnotes.analysis.ceiling import as_stated, highest_tpr
from dpnotes.analysis.intervals import private_rows, summarise, twin_rows
from dpnotes.analysis.leakage import attacks_run, strongest_attack
from dpnotes.attacks.audit import clopper_pearson_bound
from dpnotes.attacks.table import column_of
from dpnotes.book.plans import OTHER_SOUND
from dpnotes.book.shown import Shown
from dpnotes.report import study_charts
from dpnotes.report.charts import GREY, WIDTH, curves, finish, rounded, series
from dpnotes.report.tables import budget_names

PAPERS_ATTACK = "salem-mi"
NETWORK_TWINS = {"s2-nn": "our network", "paper-s2-nn": "the paper's network"}


def _attacks(shown: Shown) -> list[str]:
    return attacks_run(shown.records[0].manifest, attributes=False)


def _curves(shown: Shown) -> pd.DataFrame:
    """The methods that were attacked at every budget."""
    table = shown.of("paper", "sound", "own")
    return table[~table["method"].isin(OTHER_SOUND)]


def _strongest(shown: Shown, trials: pd.DataFrame) -> str:
    return strongest_attack(trials, _attacks(shown)) or PAPERS_ATTACK


def rankings(shown: Shown) -> pd.DataFrame:
    """Each family's methods from most to least leaky, by the paper's attack and by the strongest."""
    table, rows = private_rows(_curves(shown)), []
    ends = table[table["epsilon"].isin([table["epsilon"].min(), table["epsilon"].max()])]
    for (dataset, family, epsilon), trials in ends.groupby(["dataset", "family", "epsilon"]):
        for attack in dict.fromkeys([PAPERS_ATTACK, _strongest(shown, table[table["dataset"] == dataset])]):
            rows.append((dataset, family, f"{epsilon:g}", attack, _in_order(trials, attack)))
    return pd.DataFrame(rows, columns=["data", "methods", "ε", "attack", "advantage, in order"])


def _means(trials: pd.DataFrame, attack: str) -> pd.DataFrame:
    """Each method's mean advantage and its standard error, most leaky first."""
    column, by_method = column_of(attack), trials.groupby("method")
    errors = by_method[f"{column}_se"].mean() / np.sqrt(by_method.size())
    return pd.DataFrame({"mean": by_method[column].mean(), "se": errors}).sort_values("mean", ascending=False)


def _is_above(first: pd.Series, second: pd.Series) -> bool:
    return bool(first["mean"] - second["mean"] > 2 * math.hypot(first["se"], second["se"]))


def _in_order(trials: pd.DataFrame, attack: str) -> str:
    rows = [row for _, row in _means(trials, attack).iterrows()]
    signs = ["", *(" > " if _is_above(*pair) else " ≈ " for pair in pairwise(rows))]
    return "".join(
        f"{sign}{str(row.name).removeprefix('paper-')}\u00a0{row['mean']:z.3f}"
        for sign, row in zip(signs, rows, strict=True)
    )


def answer(shown: Shown) -> list[str]:
    """On the task with most classes, where there is most to find."""
    table = _curves(shown)
    table = table[table["classes"] == table["classes"].max()]
    attack, compared, reversals = _strongest(shown, private_rows(table)), 0, []
    for (_, epsilon), trials in private_rows(table).groupby(["family", "epsilon"]):
        weak, strong = _means(trials, PAPERS_ATTACK), _means(trials, attack)
        for first, second in permutations(weak.index, 2):
            if _is_above(weak.loc[first], weak.loc[second]):
                compared += 1
                if _is_above(strong.loc[second], strong.loc[first]):
                    reversals.append(f"`{first}` and `{second}` at ε = {epsilon:g}")
    weak, strong = (private_rows(table)[column_of(name)].mean() for name in (PAPERS_ATTACK, attack))
    paragraphs = [
        f"On {table['dataset'].iloc[0]} data with {table['classes'].max()} classes, the paper's attack has a mean"
        f" advantage of {weak:.2f}, and the best of those described below, `{attack}`, {strong:.2f}. The paper's attack"
        f" clearly ranks {compared} pairs of methods at some budget, and the better attack clearly reverses"
        f" {len(reversals) or 'none'} of them{': ' * bool(reversals)}{'; '.join(reversals)}."
    ]
    for method, title in NETWORK_TWINS.items():
        twin = twin_rows(table[table["method"] == method])
        rates = pd.Series({name: twin[f"{column_of(name)}_tpr_at_1pct"].mean() for name in _attacks(shown)}).dropna()
        if len(rates):
            paragraphs.append(
                f"Without privacy, at 1% false positives, `{rates.idxmax()}` finds {rates.max():.1%} of the members of"
                f" {title}, and the paper's attack {rates[PAPERS_ATTACK]:.1%}."
            )
    return [paragraphs[0], " ".join(paragraphs[1:])]


def advantage_charts(shown: Shown) -> Iterator[Any]:
    """For each data set, a panel a method: the paper's attack and the strongest, under that method's ceiling."""
    for dataset, table in private_rows(_curves(shown)).groupby("dataset", sort=False):
        attacks = dict.fromkeys([PAPERS_ATTACK, _strongest(shown, table)])
        summary = pd.concat(
            summarise(table, column_of(attack), ["method", "epsilon"]).assign(attack=attack) for attack in attacks
        )
        allowed = shown.ceilings.merge(table[["classes", "method", "epsilon"]].drop_duplicates())
        ceilings = allowed.rename(columns={"advantage": "mean"})
        chart = curves(summary, study_charts.ADVANTAGE, colour="attack", panel="method", ceilings=ceilings)
        most = summary.groupby("attack", sort=False)["mean"].max()
        title = f"On {dataset} data, " + ", and ".join(f"{name} reaches {top:.3f}" for name, top in most.items())
        note = f"{study_charts.bands(summary)} {study_charts.ceiling_note(allowed)}"
        yield finish(chart, title, f"Advantage against ε for each method. {title}.", note)


def roc_charts(shown: Shown) -> Iterator[Any]:
    """The networks on the task with most classes: without privacy, and ours at each budget."""
    roc = shown.detail("roc")
    roc = roc[roc["classes"] == roc["classes"].max()]
    roc = roc[(roc["method"] == "s2-nn") | ((roc["method"] == "paper-s2-nn") & np.isinf(roc["epsilon"]))]
    guarantees = {place: each for record in shown.records for place, each in record.guarantees.items()}
    names = roc["method"] + ", " + budget_names(roc["epsilon"])
    roc = roc.assign(model=names).sort_values(["epsilon", "method"], ascending=False, kind="stable")
    points = private_rows(roc).drop_duplicates(["model", "fpr"])
    allowed = [
        float(highest_tpr(as_stated(guarantees[row.classes, row.method, row.epsilon]), row.fpr))
        for row in points.itertuples()
    ]
    if not roc.empty:
        yield study_charts.roc_chart(roc, points[["model", "fpr"]].assign(mean=allowed), panel="model")


def low_rate_counts(shown: Shown) -> pd.DataFrame:
    twins, rows = twin_rows(shown.table[shown.table["method"].isin(NETWORK_TWINS)]), []
    for (dataset, method), trials in twins.groupby(["dataset", "method"], sort=False):
        for attack in _attacks(shown):
            column = column_of(attack)
            row = {
                "data": dataset,
                "network": "the paper's" if "paper" in method else "ours",
                "attack": attack,
                "AUC": trials[f"{column}_auc"].mean(),
            }
            rows.append(row | {f"TPR at {rate}% FPR": _rate_in_words(trials, column, rate) for rate in ("1", "0.1")})
    return pd.DataFrame(rows)


def _counts(trials: pd.DataFrame, column: str, rate: str) -> tuple[int, ...] | None:
    counts = trials[[f"{column}_true_at_{rate}pct", f"{column}_false_at_{rate}pct", f"{column}_rows"]].dropna()
    return None if counts.empty else tuple(map(int, counts.sum()))


def _rate_in_words(trials: pd.DataFrame, column: str, rate: str) -> str:
    if (counts := _counts(trials, column, rate)) is None:
        return "too few rows"
    true, false, rows = counts
    low, high = binomtest(true, rows).proportion_ci()
    missed = f", so really at {false / rows:.2%} FPR" if 100 * false / rows > 2 * float(rate) else ""
    return f"{true / rows:.2%} ({low:.2%} to {high:.2%}): {true:,} true, {false:,} false, of {rows:,} each{missed}"


def attribute_hits(shown: Shown) -> pd.DataFrame:
    """For each data set, the network without privacy and at each budget, and Naive Bayes without."""
    table = shown.table.assign(
        baseline=shown.table.groupby(["dataset", "repeat"])["impute_ai_outsider_hits"].transform("mean")
    )
    table = table[
        (table["method"] == "s2-nn") | (table["method"].isin(["s3-nb", "paper-s2-nn"]) & np.isinf(table["epsilon"]))
    ]
    means = table.groupby(["dataset", "method", "epsilon"], sort=False)[
        ["yeom_ai_member_hits", "yeom_ai_outsider_hits", "baseline"]
    ].mean()
    means = means.set_axis(["members", "others", "no model"], axis=1).reset_index()
    return means.assign(
        epsilon=budget_names(means["epsilon"], prefix=""),
        leaked=means["members"] - means["others"],
        taught=means["others"] - means["no model"],
    ).rename(columns={"dataset": "data", "epsilon": "ε"})


def bracket_chart(shown: Shown, audits: pd.DataFrame) -> Any:
    """For each method at the audits' budget: its best attack, its audit and its claim."""
    epsilon, marks = study_charts.nearest_epsilon(shown.table), []
    table = shown.table[shown.table["epsilon"] == epsilon].sort_values(["family", "method"], ascending=[False, True])
    for method, trials in table.groupby("method", sort=False):
        counts = [
            _counts(task, column_of(attack), "1") for _, task in trials.groupby("dataset") for attack in _attacks(shown)
        ]
        confidence = 1 - 0.05 / len(counts)  # the best of several tries
        # Members replace other rows, which is two steps from a blank.
        bounds = [
            clopper_pearson_bound(true, rows, false, rows, 0, confidence) / 2
            for true, false, rows in filter(None, counts)
        ]
        proved = audits[(audits["method"] == method) & (audits["claimed"] == epsilon)]["proved"].max()
        marks += [
            (method, f"best attack, on {' or '.join(sorted(set(trials['dataset'])))}", max(bounds, default=math.nan)),
            (method, "audit, worst row", proved),
        ]
    data = pd.DataFrame(marks, columns=["method", "by", "epsilon"]).dropna()
    x = alt.X("epsilon:Q", title="ε is at least this")
    points = alt.Chart(rounded(data)).mark_point(filled=True, opacity=0.9, size=80)
    allowed = alt.Chart(pd.DataFrame({"epsilon": [epsilon]})).encode(x=x)
    chart = alt.layer(
        allowed.mark_rule(color=GREY, strokeDash=[4, 4]),
        points.encode(
            x=x,
            y=alt.Y("method:N", sort=None, title=None, axis=alt.Axis(grid=True)),
            tooltip=["method", "by", "epsilon"],
            **series(data, "by"),
        ),
    ).properties(width=WIDTH, height=20 * data["method"].nunique())
    best = data.groupby(data["by"].str.split(",").str[0])["epsilon"].max()
    title = (
        f"At a stated ε of {epsilon:g}, attacks on typical rows show at most"
        f" {best.get('best attack', 0):.2f}, and audits up to {best.get('audit', 0):.1f}"
    )
    return finish(
        chart,
        title,
        f"Lower bounds on ε for each method. {title}.",
        "Dashed: what the stated ε allows. A mark to its right contradicts the claim. Marks are 95% lower bounds; the"
        " attack's comes from its TPR at 1% FPR.",
    )

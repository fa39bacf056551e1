"""The front page: one chart and five sentences, all worked out from the results."""

from typing import Any

import pandas as pd

from dpnotes.analysis import claims
from dpnotes.analysis.inflection import inflections, two_digits
from dpnotes.analysis.intervals import TASK, with_every_method
from dpnotes.book import sections
from dpnotes.book.charts import inflection_chart
from dpnotes.book.shown import Shown

HEADLINE_METHODS = ("paper-s3-nb", "s3-nb", "paper-s1-nb", "s1-nb", "s2-nn")


def _synthetic(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["dataset"] == "synthetic"]


def headline_chart(trials: pd.DataFrame) -> Any:
    table = _synthetic(trials)
    points = inflections(table[table["method"].isin(HEADLINE_METHODS)]).dropna(subset="epsilon")
    if points.empty:
        return None
    points = (
        points.sort_values("classes")
        .set_index("method")
        .loc[lambda rows: [name for name in HEADLINE_METHODS if name in rows.index]]
        .reset_index()
    )
    growth = points.groupby("method")["epsilon"].agg(lambda turns: turns.iloc[-1] / turns.iloc[0])
    title = "The ε that each method needs, as classes are added"
    if {"s3-nb", "paper-s3-nb"} <= set(growth.index):
        title = (
            f"From the fewest classes to the most, sound S3 Naive Bayes needs {two_digits(growth['s3-nb'])} times the"
            f" ε, and the paper's {two_digits(growth['paper-s3-nb'])} times"
        )
    return inflection_chart(points, title)


def tally(verdicts: pd.DataFrame) -> str:
    def counted(arm: str) -> str:
        counts = verdicts[arm].value_counts()
        holds, fails, unclear = (counts.get(name, 0) for name in (claims.HOLDS, claims.FAILS, claims.UNCLEAR))
        return (
            f"{holds} {'holds' if holds == 1 else 'hold'}, {fails} {'fails' if fails == 1 else 'fail'} and {unclear}"
            f" {'is' if unclear == 1 else 'are'} unclear"
        )

    return (
        f"Of the paper's {len(verdicts)} claims, by our criteria, {counted('as published')} when its methods run as "
        f"published; with equal guarantees, {counted('with equal guarantees')}."
    )


def sentences(shown: Shown) -> list[str]:
    synthetic, sound = _synthetic(shown.table), with_every_method(shown.of("sound"))
    found = [
        "The paper's winner, S3 Naive Bayes, sizes its noise without regard to the classes, and so has no guarantee: "
        f"on synthetic data it learns half of what it can at {sections.turn_range(synthetic, 'paper-s3-nb')}, "
        f"where a sound version needs {sections.turn_range(synthetic, 's3-nb')}."
    ]
    at_one = sound[sound["epsilon"] == 1].groupby([*TASK, "method"])["accuracy"].mean().unstack()
    if not at_one.empty:
        wins, means = at_one.idxmax(axis=1).value_counts(), at_one.mean()
        found.append(
            f"With equal guarantees at ε = 1, the most accurate method on {len(at_one)} tasks is "
            + ", and ".join(f"`{name}` on {count}" for name, count in wins.items())
            + "."
        )
        local = means.index.str.startswith("s1")
        if local.any() and not local.all():
            found.append(
                "Only input noise needs no trusted curator, and it pays for that: at ε = 1 its best mean accuracy is"
                f" {means[local].max():.2f}, against {means[~local].max():.2f} for later noise."
            )
    found.append(
        "At ε up to 1, the paper's membership attack gets an advantage of at most"
        f" {sections.peak(sound[sound['epsilon'] <= 1], 'salem_mi')} from a sound method, which is no proof of safety:"
        " [stronger attacks](strong_attacks.ipynb) exist."
    )
    return [*found, tally(sections.verdicts(sections.arms(shown.table)))]

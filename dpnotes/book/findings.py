"""The front page: one chart and five sentences, all worked out from the results."""

from typing import Any

import pandas as pd

from dpnotes.analysis.inflection import inflections, two_digits
from dpnotes.analysis.intervals import TASK, with_every_method
from dpnotes.book import sections, verdicts
from dpnotes.book.charts import inflection_chart
from dpnotes.book.plans import CLASS_SIZED
from dpnotes.book.shown import Shown

FOLDERS = ("synthetic", "class-size")
HEADLINE_METHODS = {
    "paper-s3-nb": "S3 Naive Bayes as published",
    CLASS_SIZED: "the same, with noise sized to each class",
    "s3-nb": "our S3 Naive Bayes",
    "s2-nn": "our S2 network",
    "s1-nb": "our S1 Naive Bayes",
}


def _synthetic(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["dataset"] == "synthetic"]


def headline_chart(trials: pd.DataFrame, methods: tuple[str, ...] = tuple(HEADLINE_METHODS)) -> Any:
    table = _synthetic(trials)
    points = inflections(table[table["method"].isin(methods)]).dropna(subset="epsilon").sort_values("classes")
    if points.empty:
        return None
    growth = points.groupby("method")["epsilon"].agg(lambda turns: turns.iloc[-1] / turns.iloc[0])
    title = "The ε that each method needs, as classes are added"
    if growth.get("paper-s3-nb", 2) < 2 < growth.drop("paper-s3-nb", errors="ignore").min():
        title = "More classes need a larger ε, unless the noise ignores them"
    return inflection_chart(points, title, {name: HEADLINE_METHODS[name] for name in methods if name in growth})


def sentences(shown: Shown) -> list[str]:
    synthetic, sound, found = _synthetic(shown.table), with_every_method(shown.of("sound")), []
    at_one = sound[sound["epsilon"] == 1].groupby([*TASK, "method"])[["accuracy", "majority_accuracy"]].mean()
    if not at_one.empty:
        accuracy = at_one["accuracy"].unstack()
        wins, means = accuracy.idxmax(axis=1).value_counts(), accuracy.mean()
        opening = "**If someone may hold the raw table, add the noise late:**"
        if wins.index.str.startswith("s1").any():
            opening = "With equal guarantees,"
        found.append(
            f"{opening} on {len(accuracy)} tasks at ε = 1, the most accurate method is "
            + " and ".join(f"`{name}` for {count}" for name, count in wins.items())
            + "."
        )
        local = means.index.str.startswith("s1")
        if local.any() and not local.all():
            found.append(
                f"Noise on each person's input needs no trust in anyone, and at ε = 1 its mean accuracy is"
                f" {means[local].max():.2f}, against {means[~local].max():.2f} for later noise and"
                f" {at_one['majority_accuracy'].mean():.2f} for always guessing the commonest class."
            )
    if CLASS_SIZED in set(synthetic["method"]):
        published, corrected = (
            inflections(synthetic[synthetic["method"] == name]).dropna(subset="epsilon").sort_values("classes")
            for name in ("paper-s3-nb", CLASS_SIZED)
        )
        if len(published) and len(corrected):
            fewest, most = corrected.iloc[0], corrected.iloc[-1]
            found.append(
                f"The paper's winner, S3 Naive Bayes, learns at ε = {sections.span(published['epsilon'])} whatever the"
                " number of classes, but only by adding too little noise: correct that alone, and it needs"
                f" ε = {two_digits(fewest['epsilon'])} with {fewest['classes']} classes and"
                f" {two_digits(most['epsilon'])} with {most['classes']}."
            )
    private = sound[sound["epsilon"] <= 1]
    leak = private.groupby([*TASK, "method", "epsilon"])["salem_mi"].mean().max()
    if len(private):
        found.append(
            "Asked who was in a sound method's training data, at ε up to 1, the paper's attack is right at most"
            f" {(1 + leak) / 2:.1%} of the time, where a coin gets 50%; that is no proof of safety, for"
            " [stronger attacks](strong_attacks.ipynb) exist."
        )
    return [*found, verdicts.tally(verdicts.summary(verdicts.arms_of(shown.table)))]

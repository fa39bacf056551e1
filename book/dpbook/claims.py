"""The paper's claims, each as a criterion that a results table can meet or miss.

A criterion is a list of tests. A test asks whether a quantity's 95% interval lies inside a stated range.
The claim holds if every test passes, fails if any interval lies wholly outside, and is otherwise unclear.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dpbook.summaries import over_tasks
from dpbook.take_off import take_off_of
from dpnotes.studies.inflection import midpoint_of
from dpnotes.studies.intervals import TASK, private_rows

HOLDS, FAILS, UNCLEAR = "holds", "fails", "unclear"
METHODS = ("s1-nb", "s1-nn", "s2-nn", "s3-nb")
ATTACKS = {"salem-mi": "salem_mi", "yeom-ai": "yeom_ai"}
# Two inflection points are "about the same" within a factor of 3, less than the grid's widest step.
SAME = math.log10(3)
# The number of classes "has no influence" if ten times as many move the point by under a factor of 2.
NO_INFLUENCE = math.log10(2)
HIGH_PRIVACY = 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    """A quantity for each task and repeat, and the range in which the claim needs its mean.

    Attributes:
        is_ratio: The values are base-10 logarithms, shown as factors.
    """

    quantity: str
    values: pd.Series
    least: float = 0.0
    most: float = math.inf
    is_ratio: bool = False

    @property
    def verdict(self) -> str:
        _, low, high = over_tasks(self.values)
        if self.least < low and high < self.most:
            return HOLDS
        return FAILS if high < self.least or low > self.most else UNCLEAR


def verdict_of(evidence: list[Evidence]) -> str:
    verdicts = {each.verdict for each in evidence}
    return FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else UNCLEAR


class Run:
    """One of the book's two runs, of the paper's methods or of the sound ones, under their shared short names.

    Args:
        point_of: What counts as a curve's inflection point.
    """

    def __init__(
        self, table: pd.DataFrame, prefix: str = "", point_of: Callable[[pd.DataFrame, str], float] = midpoint_of
    ) -> None:
        self.table, self.prefix, self.point_of = table, prefix, point_of
        # The paper itself finds no leak to speak of in its S2 network, so no attack on that one turns.
        self.leaking = [method for method in METHODS if prefix + method != "paper-s2-nn"]
        self._inflections: dict[tuple[str, str], pd.Series] = {}

    @cached_property
    def by_take_off(self) -> "Run":
        """The same trials, read by the paper's own inflection point."""
        return Run(self.table, self.prefix, take_off_of)

    def trials(self, method: str) -> pd.DataFrame:
        return self.table[self.table["method"] == self.prefix + method]

    def mean(self, method: str, measure: str, epsilon_up_to: float = math.inf) -> pd.Series:
        """Over the budgets, for each task and repeat."""
        trials = private_rows(self.trials(method))
        return trials[trials["epsilon"] <= epsilon_up_to].groupby([*TASK, "repeat"])[measure].mean()

    def log_inflection(self, method: str, measure: str) -> pd.Series:
        """The log of the inflection point, for each task and repeat that has one."""
        if (method, measure) not in self._inflections:
            curves = self.trials(method).groupby([*TASK, "repeat"])
            points = [self.point_of(curve, measure) for _, curve in curves]
            self._inflections[method, measure] = np.log10(pd.Series(points, curves.size().index, float).dropna())
        return self._inflections[method, measure]


def per_tenfold_classes(values: pd.Series) -> pd.Series:
    """The slope against log classes, for each data set and repeat with more than one class count."""
    slopes = {
        (dataset, 0, repeat): np.polyfit(np.log10(part.index.get_level_values("classes")), part, 1)[0]
        for (dataset, repeat), part in values.groupby(["dataset", "repeat"])
        if len(part) > 1
    }
    return pd.Series(list(slopes.values()), pd.MultiIndex.from_tuples(slopes, names=[*TASK, "repeat"]), float)


def later_stages_predict_better(run: Run) -> list[Evidence]:
    return [
        Evidence(f"accuracy, {later} minus {first}", run.mean(later, "accuracy") - run.mean(first, "accuracy"))
        for later, first in (("s3-nb", "s1-nb"), ("s2-nn", "s1-nn"))
    ]


def earlier_stages_resist_longer(run: Run) -> list[Evidence]:
    return [
        Evidence(
            f"salem-mi's inflection, {first} over {later}",
            run.log_inflection(first, "salem_mi") - run.log_inflection(later, "salem_mi"), is_ratio=True,
        )
        for first, later in (("s1-nb", "s3-nb"), ("s1-nn", "s2-nn"), ("s2-nn", "s3-nb"))
        if {first, later} <= set(run.leaking)
    ]  # fmt: skip


def earlier_stages_leak_less(run: Run) -> list[Evidence]:
    return [
        Evidence(f"salem-mi, {later} minus {first}", run.mean(later, "salem_mi") - run.mean(first, "salem_mi"))
        for first, later in (("s1-nb", "s3-nb"), ("s1-nn", "s2-nn"), ("s2-nn", "s3-nb"))
    ]


def the_stage_sets_where_attacks_turn(run: Run) -> list[Evidence]:
    return [
        Evidence(
            f"{name}'s inflection, s1-nb over s3-nb",
            run.log_inflection("s1-nb", attack) - run.log_inflection("s3-nb", attack), least=SAME, is_ratio=True,
        )
        for name, attack in ATTACKS.items()
    ]  # fmt: skip


def classes_do_not_move_the_trade_off(run: Run) -> list[Evidence]:
    return [
        Evidence(
            f"{method}: shift of ACL's inflection",
            per_tenfold_classes(run.log_inflection(method, "acl")), -NO_INFLUENCE, NO_INFLUENCE, is_ratio=True,
        )
        for method in METHODS
    ]  # fmt: skip


def classes_raise_leaks_but_move_no_inflection(run: Run) -> list[Evidence]:
    shifts = [
        Evidence(
            f"{method}: shift of {name}'s inflection",
            per_tenfold_classes(run.log_inflection(method, attack)), -NO_INFLUENCE, NO_INFLUENCE, is_ratio=True,
        )
        for name, attack in ATTACKS.items()
        for method in ("s1-nb", "s3-nb")
    ]  # fmt: skip
    rise = Evidence("s3-nb: rise in salem-mi", per_tenfold_classes(run.mean("s3-nb", "salem_mi")))
    return [*classes_do_not_move_the_trade_off(run), *shifts, rise]


def attacks_turn_where_accuracy_does(run: Run) -> list[Evidence]:
    return [
        Evidence(
            f"{method}: {name}'s inflection over ACL's",
            run.log_inflection(method, attack) - run.log_inflection(method, "acl"), -SAME, SAME, is_ratio=True,
        )
        for name, attack in ATTACKS.items()
        for method in run.leaking
    ]  # fmt: skip


def s3_naive_bayes_is_best(run: Run) -> list[Evidence]:
    return [
        Evidence(f"ACL, {other} minus s3-nb", run.mean(other, "acl") - run.mean("s3-nb", "acl"))
        for other in ("s1-nb", "s1-nn", "s2-nn")
    ]


def s3_naive_bayes_is_most_accurate(run: Run) -> list[Evidence]:
    return [
        Evidence(f"accuracy, s3-nb minus {other}", run.mean("s3-nb", "accuracy") - run.mean(other, "accuracy"))
        for other in ("s1-nb", "s1-nn", "s2-nn")
    ]


def real_data_turns_where_synthetic_does(run: Run) -> list[Evidence]:
    def real_over_synthetic(turns: pd.Series) -> pd.Series:
        is_synthetic = turns.index.get_level_values("dataset") == "synthetic"
        real, synthetic = turns[~is_synthetic], turns[is_synthetic].groupby("classes").mean()
        return (real - synthetic.reindex(real.index.get_level_values("classes")).to_numpy()).abs()

    return [
        Evidence(
            f"{method}: typical factor between real and synthetic inflections",
            real_over_synthetic(run.log_inflection(method, "acl")), -math.inf, SAME, is_ratio=True,
        )
        for method in METHODS
    ]  # fmt: skip


def input_noise_wins_at_high_privacy(run: Run) -> list[Evidence]:
    return [
        Evidence(
            f"ACL at ε ≤ {HIGH_PRIVACY}, {later} minus s1-nn",
            run.mean(later, "acl", HIGH_PRIVACY) - run.mean("s1-nn", "acl", HIGH_PRIVACY),
        )
        for later in ("s2-nn", "s3-nb")
    ]


def later_stages_win_for_one_model(run: Run) -> list[Evidence]:
    return [
        Evidence(f"accuracy, {later} minus s1-lr", run.mean(later, "accuracy") - run.mean("s1-lr", "accuracy"))
        for later in ("s2-lr", "s3-lr")
    ]


def later_stages_win_with_a_curator(run: Run) -> list[Evidence]:
    return [
        Evidence(f"accuracy, {later} minus {first}", run.mean(later, "accuracy") - run.mean(first, "accuracy"))
        for later, first in (("s2-lr", "s1-synth"), ("s3-lr", "s1-synth"), ("s2-gbt", "s1-gbt"))
    ]


@dataclass(frozen=True)
class Claim:
    """`gist` is our paraphrase."""

    source: str
    gist: str
    criterion: Callable[[Run], list[Evidence]]


CLAIMS = (
    Claim(
        "Takeaway 1", "At one ε, later noise leaves a better model than local input noise", later_stages_predict_better
    ),
    Claim("Takeaway 2", "Earlier noise holds off an attack up to a larger ε", earlier_stages_resist_longer),
    Claim("Takeaway 3", "Method and stage set where an attack starts to work", the_stage_sets_where_attacks_turn),
    Claim(
        "Takeaway 4", "More classes leak more, but move no inflection point", classes_raise_leaks_but_move_no_inflection
    ),
    Claim("Takeaway 5", "Attacks and accuracy turn at about the same ε", attacks_turn_where_accuracy_does),
    Claim("Takeaway 6", "S3 Naive Bayes loses the least of its own accuracy", s3_naive_bayes_is_best),
    Claim("Takeaway 7", "Synthetic data foretells real data's inflection points", real_data_turns_where_synthetic_does),
    Claim(
        "Abstract 1",
        "The number of classes does not move the trade-off (part of Takeaway 4)",
        classes_do_not_move_the_trade_off,
    ),
    Claim("Abstract 2", "At high privacy, input noise costs least", input_noise_wins_at_high_privacy),
)

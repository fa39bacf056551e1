import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dpbook import claims
from dpbook.shapes import exponents
from dpbook.summaries import in_words, over_tasks
from dpnotes.core.attacks.ceiling import highest_advantage, highest_tpr
from dpnotes.core.privacy.accounting import gaussian_curve, gaussian_multiplier
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.studies import estimate
from dpnotes.studies.description import PAPER_EPSILONS
from dpnotes.studies.inflection import inflections, midpoint, midpoint_of
from dpnotes.studies.intervals import summarise

GRID = np.array(PAPER_EPSILONS)


def pure(epsilon, delta=0.0, curve=()):
    return Guarantee(epsilon=epsilon, delta=delta, stated_epsilon=epsilon, accountant="", curve=curve)


def study(turn, repeats=4):
    """Loss curves that turn at `turn(method, classes)`."""
    rng = np.random.default_rng(0)
    rows = [
        (
            "synthetic",
            classes,
            method,
            epsilon,
            repeat,
            1 / (1 + epsilon / turn(method, classes)) + rng.normal(0, 0.005),
        )
        for classes in (2, 20, 200)
        for method in claims.METHODS
        for epsilon in (*GRID, math.inf)
        for repeat in range(repeats)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "classes", "method", "epsilon", "repeat", "acl"])
    return table.assign(accuracy=1 - table["acl"])


@pytest.mark.parametrize(("epsilon", "ceiling"), [(0.1, 0.095), (1, 0.632), (5, 0.993)])
def test_ceilings_on_advantage(epsilon, ceiling):
    assert highest_advantage(pure(epsilon)) == pytest.approx(ceiling, abs=1e-3)


def test_ceilings_at_one_percent():
    assert highest_tpr(pure(1), 0.01) == pytest.approx(0.074, abs=1e-3)
    assert highest_advantage(pure(math.inf)) == 1


@pytest.mark.parametrize("epsilon", [0.01, 1, 5, 1000])
def test_a_privacy_curve_tightens_the_ceiling_but_never_below_the_best_attack(epsilon):
    multiplier = gaussian_multiplier(epsilon, 1e-5)
    best_attack = 2 * stats.norm.cdf(1 / multiplier) - 1
    ceiling = highest_advantage(pure(epsilon, 1e-5, gaussian_curve(multiplier, epsilon)))
    assert best_attack - 1e-9 <= ceiling <= 1.05 * best_attack + 3e-4


def test_the_interval_is_students_over_repeats():
    table = pd.DataFrame({"method": ["a"] * 3 + ["b"], "repeat": [0, 1, 2, 0], "fit_seconds": [1, 2, 3, 5.0]})
    summary = summarise(table, "fit_seconds", ["method"])
    assert summary.loc[0, ["low", "high"]].tolist() == pytest.approx(stats.t.interval(0.95, 2, 2, 1 / math.sqrt(3)))
    assert math.isnan(summary.loc[1, "low"])


@pytest.mark.parametrize(("measure", "least"), [("accuracy", 0), ("equalized_odds_gap", 0), ("salem_mi", -1)])
def test_an_interval_holds_only_possible_values(measure, least):
    table = pd.DataFrame({"method": "a", "repeat": [0, 1], measure: [0.1, 0.9]})
    assert summarise(table, measure, ["method"]).loc[0, ["low", "mean", "high"]].tolist() == [least, 0.5, 1]


def test_intervals_over_tasks_cover_the_truth_as_often_as_they_say():
    rng, index = (
        np.random.default_rng(0),
        pd.MultiIndex.from_product([["a"], [2, 5], range(3)], names=["dataset", "classes", "repeat"]),
    )
    ends = [over_tasks(pd.Series(rng.normal([0, 0, 0, 10, 10, 10], [1, 1, 1, 2, 2, 2]), index))[1:] for _ in range(300)]
    assert 0.91 < np.mean([low < 5 < high for low, high in ends]) < 0.99


def test_inflection_points_are_found_with_intervals():
    points = inflections(study(lambda method, classes: classes / 10))
    assert points["epsilon"].to_numpy() == pytest.approx(points["classes"] / 10, rel=0.12)
    assert ((points["low"] < points["epsilon"]) & (points["high"] < 1.3 * points["epsilon"])).all()


def test_flat_or_unfinished_curves_have_none_in_range():
    noise = np.random.default_rng(0).normal(0, 0.01, (100, 11))
    assert np.isnan([midpoint(GRID, values) for values in noise]).mean() > 0.9
    assert math.isnan(midpoint(GRID, 1 / (1 + GRID / 5000), limit=0))
    assert in_words(math.nan, math.nan, math.nan) == "none in range"


def test_a_blip_within_an_attacks_own_error_is_no_inflection():
    curve = pd.DataFrame({"epsilon": GRID, "salem_mi": 0.018 * (GRID < 0.07), "repeat": 0})
    assert midpoint_of(curve, "salem_mi") < 0.1
    assert math.isnan(midpoint_of(curve.assign(salem_mi_se=0.007), "salem_mi"))
    assert midpoint_of(curve.assign(salem_mi=0.1 * (GRID > 7), salem_mi_se=0.007), "salem_mi") == pytest.approx(7, 0.2)


def test_the_order_of_attacks_leaves_out_only_the_papers_s2_network():
    turns = {"s1-nb": 100, "s1-nn": 100, "s2-nn": 10, "s3-nb": 1}
    table = study(lambda method, _: turns[method]).assign(salem_mi=lambda rows: rows["accuracy"])
    sound = claims.earlier_stages_resist_longer(claims.Run(table))
    paper = claims.earlier_stages_resist_longer(claims.Run(table.assign(method="paper-" + table["method"]), "paper-"))
    assert [10 ** each.values.mean() for each in sound] == pytest.approx([100, 10, 10], rel=0.15)
    assert [each.verdict for each in paper] == [claims.HOLDS]


def test_a_claim_holds_fails_or_is_unclear_as_the_evidence_says():
    def verdict(criterion, table):
        return claims.verdict_of(criterion(claims.Run(table)))

    flat, rising = (
        study(lambda method, _: 30 if "s1" in method else 1),
        study(lambda method, classes: classes / (1 if "s1" in method else 0.2)),
    )
    assert verdict(claims.classes_do_not_move_the_trade_off, flat) == claims.HOLDS
    assert verdict(claims.classes_do_not_move_the_trade_off, rising) == claims.FAILS
    assert verdict(claims.later_stages_predict_better, flat) == claims.HOLDS
    assert verdict(claims.later_stages_predict_better, rising) == claims.FAILS
    assert verdict(claims.later_stages_predict_better, flat[flat["method"] != "s2-nn"]) == claims.UNCLEAR


def test_the_estimate_recovers_a_power_law_and_never_learns_from_held_out_points():
    rng = np.random.default_rng(0)
    shapes = pd.DataFrame(10 ** rng.uniform(1, 3, (30, 3)), columns=estimate.SHAPE).assign(
        method="m", trust="central", dataset="d", held_out=np.arange(30) >= 20
    )
    shapes["epsilon"] = (
        shapes["classes"] * shapes["features"] ** 0.5 / shapes["rows"] * np.where(shapes["held_out"], 7, 1)
    )
    assert exponents(shapes)[estimate.SHAPE].iloc[0].tolist() == pytest.approx([-1, 0.5, 1])
    assert estimate.held_out_errors(shapes)["factor"].tolist() == pytest.approx([7] * 10)

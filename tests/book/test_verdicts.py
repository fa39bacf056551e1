import math

import pandas as pd
import pytest

from dpnotes.analysis import claims
from dpnotes.book import verdicts


def arm(**accuracies):
    """Each method's accuracy at ε = 0.1, 1 and 10, and without privacy."""
    rows = [
        ("synthetic", 2, method.replace("_", "-"), epsilon, repeat, accuracy + repeat / 1000)
        for method, curve in accuracies.items()
        for epsilon, accuracy in zip((0.1, 1, 10, math.inf), curve, strict=True)
        for repeat in range(3)
    ]
    return claims.Arm(pd.DataFrame(rows, columns=["dataset", "classes", "method", "epsilon", "repeat", "accuracy"]))


LOW, HIGH, CROSSING = (0.5, 0.5, 0.8, 0.9), (0.7, 0.8, 0.9, 1), (0.3, 0.6, 0.7, 1)


def test_the_budgets_at_which_the_s2_network_leads_are_named():
    arms = {"here": arm(s1_nn=LOW, s2_nn=CROSSING), "there": arm(s1_nn=LOW, s2_nn=HIGH)}
    assert verdicts.where_the_s2_network_leads(arms).endswith(
        "at 1 of 3 budgets here (ε = 1), and at 3 of 3 budgets there."
    )


def test_nothing_is_said_of_networks_that_were_not_run():
    assert verdicts.where_the_s2_network_leads({"here": arm(s1_nb=LOW, s2_nn=HIGH)}) == ""


@pytest.mark.parametrize(("network", "expected"), [(HIGH, "**holds**."), (CROSSING, "**fails**, on 1 of 2 tests.")])
def test_a_verdict_says_when_only_some_tests_decide_it(monkeypatch, network, expected):
    said = []
    monkeypatch.setattr(verdicts.notebook, "say", lambda *paragraphs: said.extend(paragraphs))
    verdicts.judge(claims.later_stages_predict_better, {"here": arm(s1_nb=LOW, s3_nb=HIGH, s1_nn=LOW, s2_nn=network)})
    assert said[0] == f"Here: {expected}"

import math

import pandas as pd
import pytest

from dpbook import claims
from dpbook.take_off import take_off_of, take_offs

EPSILONS = (0.1, 1, 10, 100, math.inf)


def curve(*accuracies, repeat=0):
    fixed = {"dataset": "synthetic", "classes": 2, "method": "s3-nb", "majority_accuracy": 0.5, "train_size": 10_000}
    trials = pd.DataFrame({"epsilon": EPSILONS, "accuracy": accuracies, "repeat": repeat, **fixed})
    return trials.assign(acl=1 - trials["accuracy"] / accuracies[-1])


def test_a_curve_takes_off_a_twentieth_of_the_way_up_and_a_blip_before_that_does_not_count():
    # The line is at 0.52, which is half way from 0.5 to 0.54.
    assert take_off_of(curve(0.5, 0.5, 0.54, 0.9, 0.9), "acl") == pytest.approx(10**0.5)
    assert take_off_of(curve(0.6, 0.5, 0.54, 0.9, 0.9), "acl") == pytest.approx(10**0.5)


@pytest.mark.parametrize(
    "accuracies", [(0.6, 0.7, 0.8, 0.9, 0.9), (0.5, 0.5, 0.5, 0.5, 0.9), (0.5, 0.5, 0.512, 0.512, 0.512)]
)
def test_there_is_none_if_a_curve_starts_high_never_rises_or_rises_within_its_noise(accuracies):
    assert math.isnan(take_off_of(curve(*accuracies), "acl"))


def test_an_attack_must_clear_two_standard_errors():
    trials = pd.DataFrame({"epsilon": EPSILONS, "salem_mi": [0, 0.01, 0.01, 0.03, 0.1], "salem_mi_se": 0.01})
    assert take_off_of(trials, "salem_mi") == pytest.approx(10**1.5)


def test_the_interval_holds_the_point_and_widens_as_repeats_disagree():
    def found(spread):
        repeats = pd.concat(curve(0.5, 0.5, 0.6 + spread * at, 0.9, 0.9, repeat=at + 1) for at in (-1, 0, 1))
        return take_offs(repeats, "acl", ["method"]).iloc[0]

    close, apart = found(0.001), found(0.03)
    assert apart["low"] < close["low"] < close["epsilon"] < close["high"] < apart["high"]


def test_a_run_can_be_read_by_either_point():
    run = claims.Run(curve(0.5, 0.54, 0.7, 0.88, 0.9))
    half_way, take_off = (10 ** each.log_inflection("s3-nb", "acl").item() for each in (run, run.by_take_off))
    assert half_way == pytest.approx(10, rel=0.3)
    assert take_off == pytest.approx(10**-0.5)

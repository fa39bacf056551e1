import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support import SOUND

import dpnotes
from dpbook.audit_controls import BROKEN, LAPLACE_COUNT, with_less_noise
from dpbook.audits import result_from_json
from dpnotes.core.methods.registry import METHODS
from dpnotes.messages import InputError
from dpnotes.studies.audit_designs import DESIGNS


def audit(method, runs, epsilon=1, **options):
    method = (method, BROKEN[method]) if isinstance(method, str) and method in BROKEN else method
    return dpnotes.audit(method, epsilon, runs=runs, **{"jobs": 1, "progress": False} | options)


def quick_runs(name):
    return max(9, METHODS[name].audit_plan[1] // 20)


def test_a_laplace_count_is_bounded_closely_and_caught_with_half_its_noise():
    assert 0.7 <= audit(LAPLACE_COUNT, 3000).epsilon_lower_bound <= 1
    assert audit("Laplace count, half the noise", 1200).violated


@pytest.mark.parametrize("name", SOUND)
def test_no_sound_method_is_caught(name):
    result = audit(name, quick_runs(name))
    assert not result.violated
    assert not result.inconclusive


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name in ("s1-synth", "s2-nn-adaptive", "s2-lr") else [])
        for name in SOUND
        if name not in ("s1-nn", "s1-lr")
    ],
)
def test_the_same_audit_catches_a_tenth_of_the_noise(name):
    """The two left out hide most of what their reports leak. `s1-nb` shares their reports."""
    weak = with_less_noise(METHODS[name].estimator_class(), 0.1)
    result = audit(("weak", weak), quick_runs(name))
    assert result.design == METHODS[name].audit_plan[0]
    assert result.violated


@pytest.mark.parametrize(
    ("name", "design", "runs"),
    [
        ("s2-gbt", "number-crowd", 90),
        pytest.param("s1-gbt", "number-crowd", 120, marks=pytest.mark.slow),
        ("s3-lr", "number-crowd", 600),
        ("s1-lr", "lone-number", 300),
    ],
)
def test_a_regression_is_caught_only_with_too_little_noise(name, design, runs):
    weak = with_less_noise(METHODS[name].estimator_class("regression"), 0.1)
    assert audit(("weak", weak), runs, design=design).violated
    assert not audit(name, runs, design=design).violated


def test_a_design_for_a_task_that_the_method_cannot_do_is_refused():
    with pytest.raises(InputError, match="s3-nb cannot do regression"):
        audit("s3-nb", 6, design="number-crowd")


def test_a_synthesiser_with_exact_counts_is_caught_though_its_labeller_is_private():
    assert audit("s1-gbt, exact column counts", 30).violated


def test_a_network_that_does_not_clip_is_caught():
    assert audit("s2-nn, no clipping", 9).violated


@pytest.mark.parametrize("name", ["paper-s1-nb", "paper-s3-nb"])
def test_the_papers_naive_bayes_exceeds_its_stated_epsilon(name):
    assert audit(name, 150).violated


def test_the_papers_s3_exceeds_twice_its_epsilon_with_counts_and_ranges_held_equal():
    one, other = (DESIGNS["equal-counts"].table(np.array([coin])) for coin in (True, False))
    assert (one[0] != other[0]).sum() == 1
    assert (np.ptp(one[0]), one[1].tolist(), one[2].any()) == (np.ptp(other[0]), other[1].tolist(), other[2].any())
    result = audit("paper-s3-nb", 600, design="equal-counts")
    assert result.epsilon_lower_bound > result.claimed_epsilon == 2
    assert not audit("s3-nb", 600, design="equal-counts").violated


@pytest.mark.parametrize("name", [name for name, design in DESIGNS.items() if design.stand_in is None])
def test_a_coin_blanks_its_own_row_and_changes_nothing_else(name):
    design = DESIGNS[name]
    coins = np.ones(design.canaries, bool)
    X, y, blank = design.table(coins)
    coins[-1] = False
    other_X, other_y, other_blank = design.table(coins)
    assert np.array_equal(X, other_X)
    assert np.array_equal(y, other_y)
    assert np.flatnonzero(blank != other_blank).tolist() == [design.canaries - 1]


def test_a_users_estimator_that_ignores_its_budget_is_caught():
    def careless(epsilon):
        return LogisticRegression()

    result = audit(careless, 90)
    assert (result.method, result.violated) == ("careless", True)
    assert repr(result).startswith("VIOLATED")


def test_secure_noise_is_audited_and_is_fresh_each_time():
    drawn = []

    class Watched(LAPLACE_COUNT[1]):
        def train(self, task, X, y, noise):
            drawn.append((type(noise).__name__, noise.rng.random()))
            return super().train(task, X, y, noise)

    for _ in range(2):
        assert audit(Watched, 6, secure=True).secure
    assert {source for source, _ in drawn} == {"SecureNoise"}
    assert len(set(drawn)) == 12
    assert audit(with_less_noise(LAPLACE_COUNT[1], 0.01), 240, secure=True).violated


@pytest.mark.slow
def test_results_follow_the_seed_and_not_the_number_of_workers(capsys):
    alone = audit("s3-rf", 12)
    assert audit("s3-rf", 12, jobs=2, progress=True) == alone
    assert "12/12" in capsys.readouterr().err
    assert audit("s3-rf", 12, seed=1).correct != alone.correct


def test_a_result_is_plain_json_and_never_reads_as_safety():
    few = audit("s1-nb", 6, delta=1e-6)
    assert result_from_json(json.loads(json.dumps(few.to_json(), allow_nan=False))) == few
    assert few.to_json()["violated"] is False
    assert repr(few).startswith("Inconclusive")
    assert "does not show that it is private" in repr(replace(few, largest_provable_epsilon=5))
    assert "at least 0.99" in repr(replace(few, epsilon_lower_bound=0.999))


@pytest.mark.parametrize(
    "bad",
    [
        {"epsilon": 0}, {"epsilon": np.inf}, {"epsilon": "one"}, {"delta": 1}, {"runs": 5}, {"runs": 9.5},
        {"jobs": 0}, {"seed": -1}, {"design": "crowds"},
    ],
    ids=str,
)  # fmt: skip
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        audit("s3-nb", **{"runs": 6} | bad)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in METHODS if name not in SOUND])
def test_every_other_method_can_be_audited(name):
    if name == "tfprivacy-nn":
        pytest.importorskip("tensorflow_privacy")
    result = audit(name, 6)
    assert 0 <= result.epsilon_lower_bound <= result.largest_provable_epsilon < np.inf

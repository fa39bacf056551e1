import math

import numpy as np
import pytest
from scipy import stats

from dpnotes.core.attacks import audit
from dpnotes.core.attacks.audit import clopper_pearson_bound, evidence_from, one_run_bound


@pytest.mark.parametrize(
    ("canaries", "guesses", "correct", "delta", "expected"),
    # Steinke, Nasr and Jagielski's examples, then 1,000 perfect guesses, for which q^1000 = 0.05.
    [(100, 100, 75, 0, 0.702), (100, 100, 75, 1e-4, 0.699), (1000, 100, 75, 1e-4, 0.673), (1000, 1000, 1000, 0, 5.809)],
)
def test_one_run_bound_matches_reference_values(canaries, guesses, correct, delta, expected):
    assert one_run_bound(canaries, guesses, correct, delta, 0.95) == pytest.approx(expected, abs=1e-3)


def test_clopper_pearson_bound_agrees_with_scipys_exact_intervals():
    tpr, fpr = stats.binomtest(300, 1000).proportion_ci().low, stats.binomtest(40, 900).proportion_ci().high
    assert clopper_pearson_bound(300, 1000, 40, 900, 0.01, 0.95) == pytest.approx(math.log((tpr - 0.01) / fpr))


def test_guesses_no_better_than_chance_prove_nothing():
    assert one_run_bound(100, 100, 50, 0, 0.95) == one_run_bound(100, 10, 0, 1e-5, 0.95) == 0
    for counts in [(0, 0, 0, 0), (0, 50, 0, 50), (50, 50, 50, 50), (4, 4, 0, 0)]:
        assert clopper_pearson_bound(*counts, 0, 0.95) == 0


def laplace_game(fits, canaries, epsilon, seed, sign=1):
    """One signal that is exactly ε-DP, beside some that are pure noise."""
    rng = np.random.default_rng(seed)
    present = rng.random((fits, canaries)) < 0.5
    signals = rng.laplace(size=(fits, canaries, 4))
    signals[..., 2] += sign * epsilon * present
    return signals, present


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("fits", "canaries"), [(12_000, 1), (120, 100)])
def test_laplace_noise_is_bounded_closely(fits, canaries, sign):
    evidence = evidence_from(*laplace_game(fits, canaries, 1, 0, sign), 0, 0.95)
    error = math.sqrt(1 / evidence.correct + 1 / (evidence.guesses - evidence.correct))
    # The bound itself gives up as many as three standard errors, and chance may take three more.
    assert 0.3 < 1 - 6 * error < evidence.bound <= 1 < evidence.ceiling


def test_a_leak_that_no_single_signal_shows_is_learned():
    signals, present = laplace_game(1500, 1, 0, 0)
    signals[..., 0] *= 100
    signals[..., 1] = signals[..., 0] + 30 * present
    assert evidence_from(signals, present, 0, 0.95).bound > 2


@pytest.mark.parametrize(("fits", "canaries"), [(150, 1), (15, 10)])
def test_a_faultless_attack_stops_at_the_ceiling(fits, canaries):
    _, present = laplace_game(fits, canaries, 0, 0)
    evidence = evidence_from(present[..., None].astype(float), present, 1e-5, 0.95)
    assert 1.5 < evidence.bound <= evidence.ceiling


def false_alarms(fits, canaries, games=100):
    """How often a bound above 0 is proved at 80% confidence, from signals that are all noise."""
    bounds = [evidence_from(*laplace_game(fits, canaries, 0, seed), 0, 0.8).bound for seed in range(games)]
    return stats.binomtest(int(np.count_nonzero(bounds)), games, 0.2, "greater").pvalue


@pytest.mark.parametrize(("fits", "canaries"), [(300, 1), (30, 10)])
def test_choosing_among_many_attacks_raises_no_false_alarms(fits, canaries):
    assert false_alarms(fits, canaries) > 0.001


def test_choosing_on_the_scored_fits_would(monkeypatch):
    games = iter(laplace_game(30, 10, 0, seed) for seed in range(100))
    choose = audit._best_attack

    def peek(*_):
        signals, present = next(games)
        return choose(signals[10:].reshape(200, -1), present[10:].ravel())

    monkeypatch.setattr(audit, "_best_attack", peek)
    monkeypatch.setattr(audit, "FEWEST_TO_LEARN", math.inf)
    assert false_alarms(30, 10) < 0.001

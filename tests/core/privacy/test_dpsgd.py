import math

import numpy as np
import pytest

from dpnotes.core.privacy import accounting
from dpnotes.core.privacy.dpsgd import DpSgd, calibrated, privacy_curve
from dpnotes.messages import InputError

RUN = DpSgd(rate=0.1, steps=200)


# From the test suites of Opacus and TensorFlow Privacy.
@pytest.mark.parametrize(
    ("multiplier", "rate", "steps", "delta", "accountant", "expected"),
    [
        (1.5, 0.04, 2250, 1e-5, "rdp", 7.3291),
        (1.3, 0.0025, 6000, 1e-5, "rdp", 0.7242),
        (1.0, 0.001, 30_000, 1e-7, "rdp", 1.4155),
        (0.7, 0.01, 120, 1e-5, "rdp", 3.239),
        (0.7, 0.01, 120, 1e-5, "pld", 2.461),
    ],
)
def test_reference_values(multiplier, rate, steps, delta, accountant, expected):
    run = DpSgd(rate=rate, steps=steps, noise_multiplier=multiplier, accountant=accountant)
    assert run.epsilon(delta) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("epsilon", [0.01, 0.037, 0.1, 1, 10, 100, 1000, 1e6])
def test_calibration_never_overspends_and_wastes_little(epsilon):
    run = calibrated(RUN, epsilon, 1e-5)
    assert 0.98 * epsilon <= run.epsilon(1e-5, epsilon) <= epsilon


def test_a_wrong_multiplier_in_the_cache_is_not_believed(monkeypatch):
    monkeypatch.setattr("dpnotes.core.privacy.dpsgd.cached", lambda *_: np.array(0.5))
    assert calibrated.__wrapped__(RUN, 1.0, 1e-5, "pld").noise_multiplier > 5


def test_a_finer_grid_confirms_the_price():
    run = calibrated(RUN, 1.0, 1e-5)
    assert 0.99 <= run.epsilon(1e-5, near=0.05) <= 1


def test_scaling_queries_are_paid_for():
    with_scaling = calibrated(DpSgd(rate=0.1, steps=200, scaling_multiplier=8.0), 1.0, 1e-5)
    assert with_scaling.noise_multiplier > 1.1 * calibrated(RUN, 1.0, 1e-5).noise_multiplier


def test_looser_accountants_need_more_noise():
    noise = [calibrated(RUN, 1.0, 1e-5, name).noise_multiplier for name in ("pld", "rdp", "advanced", "plain")]
    assert noise == sorted(set(noise))


def test_tiny_delta_falls_back_on_rdp():
    assert calibrated(RUN, 1.0, 1e-100).accountant == "rdp"
    with pytest.raises(InputError, match="cannot price"):
        calibrated(RUN, 1.0, 1e-100, "pld")
    with pytest.raises(InputError, match="needs δ above 0"):
        calibrated(RUN, 1.0, 0.0)


@pytest.mark.parametrize(("epsilon", "delta"), [(0.001, 1e-13), (0.01, 1e-300)])
def test_a_budget_too_small_to_price_is_refused_in_words(epsilon, delta):
    run = DpSgd(rate=0.1, steps=200, scaling_multiplier=5 * accounting.gaussian_multiplier(epsilon, delta))
    with pytest.raises(InputError, match="raise ε or δ"):
        calibrated(run, epsilon, delta)


def test_curve_falls_towards_delta():
    deltas = [delta for _, delta in privacy_curve(calibrated(RUN, 1.0, 1e-5), 1.0)]
    assert deltas == sorted(deltas, reverse=True)
    assert 1e-5 < deltas[-1] < deltas[0] < 0.2


@pytest.mark.parametrize("accountant", ["pld", "rdp"])
def test_each_point_of_the_curve_is_the_accountants_own_rounded_up(accountant):
    run = calibrated(RUN, 1.0, 1e-5, accountant)
    priced = (
        accounting.pld_accountant(run.event(), 1.0) if accountant == "pld" else accounting.rdp_accountant(run.event())
    )
    curve = privacy_curve(run, 1.0)
    assert len(curve) == 8
    for epsilon, delta in curve:
        assert 1 <= delta / priced.get_delta(epsilon) <= 1.002


def test_batches_are_poisson():
    steps, rows, rate = 4000, 100, 0.01
    batches = list(DpSgd(rate=rate, steps=steps).batches(rows, np.random.default_rng(0)))
    assert len(batches) == steps
    empty, expected = np.mean([len(batch) == 0 for batch in batches]), (1 - rate) ** rows
    assert abs(empty - expected) < 4 * math.sqrt(expected * (1 - expected) / steps)
    taken = np.bincount(np.concatenate(batches), minlength=rows)
    assert np.abs(taken - steps * rate).max() < 5 * math.sqrt(steps * rate)


@pytest.mark.parametrize(("epsilon", "delta"), [(0.01, 1e-5), (1, 1e-5), (1, 1e-100), (1000, 1e-5), (1e6, 1e-5)])
def test_gaussian_noise_is_the_least_that_suffices(epsilon, delta):
    multiplier = accounting.gaussian_multiplier(epsilon, delta)
    assert (
        accounting.gaussian_delta(multiplier, epsilon) <= delta < accounting.gaussian_delta(0.998 * multiplier, epsilon)
    )

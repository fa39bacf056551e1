"""Keys above a noisy threshold, and rows that are held out: what they cost, alone and in a ledger."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dpnotes.core.privacy import budget as budgets
from dpnotes.core.privacy.accounting import gaussian_delta, gaussian_epsilon, gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import MOST_WAYS, Cost, composed_epsilon, fits
from dpnotes.core.privacy.dpsgd import DpSgd, calibrated
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise, SecureNoise
from dpnotes.core.privacy.thresholding import FEWEST, threshold
from dpnotes.messages import OverspendError

GAUSSIAN = Mechanism(2, gaussian_multiplier(1, 8e-6))
PLAN = Cost(gaussian_multiplier=GAUSSIAN.multiplier, failure_delta=2e-6)


def released(columns, delta, noise):
    budget = Budget(replace(PLAN, failure_delta=delta), 1, delta + 1e-5, noise)
    found = budget.frequent_keys("keys", GAUSSIAN, delta, columns)
    budget.settle()
    return found


def shows_at_most(delta, runs=2000):
    """Whether a row that makes a candidate in each of four columns gets one of them out no oftener than δ."""
    noise = Noise(0)
    shown = sum(any(released([{"rare": FEWEST}] * 4, delta, noise)) for _ in range(runs))
    return shown / runs < delta + 3 * math.sqrt(delta * (1 - delta) / runs)


def test_a_key_that_the_neighbour_lacks_passes_with_a_chance_of_delta():
    assert shows_at_most(0.05)


def test_a_threshold_that_forgets_the_number_of_columns_does_not(monkeypatch):
    monkeypatch.setattr(budgets, "threshold", lambda mechanism, delta, columns: threshold(mechanism, delta, 1))
    assert not shows_at_most(0.05)


def test_counts_get_the_noise_of_a_row_in_every_column():
    counts = {str(key): 10_000 for key in range(500)}
    errors = np.array([[*found.values()] for found in released([counts] * 9, 2e-6, Noise(0))]).ravel() - 10_000
    assert errors.std() == pytest.approx(3 * GAUSSIAN.multiplier, rel=3 / math.sqrt(2 * len(errors)))


def test_a_lone_key_and_the_order_of_keys_leave_no_trace():
    one = released([{"b": 500, "lone": 1, "a": 400}], 0.4, Noise(0))
    assert [*one[0].items()] == [*released([{"a": 400, "b": 500}], 0.4, Noise(0))[0].items()]
    assert [list(found) for found in released([{"b": 500, "lone": 1, "a": 400}, {}], 0.4, SecureNoise())] == [
        ["a", "b"],
        [],
    ]


@pytest.mark.parametrize("shared", [0, 1, 2, 3])
def test_the_exact_curve_is_within_the_stated_one(shared):
    """Of a row's three keys, `shared` are candidates in the neighbour too, and the others pass with δ / 3 each."""
    delta = 0.01
    passes = stats.norm.sf(threshold(GAUSSIAN, delta, 3) - FEWEST, scale=GAUSSIAN.deviation(math.sqrt(3)))
    hidden = (1 - passes) ** (3 - shared)

    def common(epsilon):
        if not shared:
            return max(0.0, 1 - math.exp(epsilon))
        return gaussian_delta(GAUSSIAN.multiplier * math.sqrt(3 / shared), epsilon)

    for epsilon, stated in replace(PLAN, failure_delta=delta).curve(1):
        assert 1 - hidden + hidden * common(epsilon - math.log(hidden)) <= stated
        assert common(epsilon + math.log(hidden)) <= stated


@pytest.mark.parametrize(("mechanism", "delta"), [(GAUSSIAN, 3e-6), (GAUSSIAN, 0), (Mechanism(1, 100), 1e-6)])
def test_a_threshold_outside_the_plan_is_refused(mechanism, delta):
    with pytest.raises(OverspendError):
        Budget(PLAN, 1, 1e-5, Noise(0)).frequent_keys("keys", mechanism, delta, [{"a": 100}])


def test_the_thresholds_delta_is_paid_alone_and_in_a_ledger():
    assert fits(PLAN, 1, 1e-5)
    assert not fits(PLAN, 1, 9e-6)
    assert not fits(Cost(pure_epsilon=0.1, failure_delta=1e-9), 1, 0)
    exact = gaussian_epsilon(GAUSSIAN.multiplier / math.sqrt(3), 4e-6)
    assert composed_epsilon([PLAN] * 3, 1e-5, 1) == pytest.approx(exact, rel=2e-3)
    assert composed_epsilon([PLAN] * 6, 1e-5, 1) == math.inf


def test_a_cost_with_two_sides_is_stored_whole():
    both = replace(Cost.of(calibrated(DpSgd(rate=0.1, steps=20), 0.5, 1e-5)), held_out=GAUSSIAN)
    assert Cost.from_json(both.to_json()) == both


def test_a_ledger_prices_the_worst_way_in_which_a_row_could_fall():
    weak, strong = Mechanism(2, 10), Mechanism(2, 4)
    costs = [Cost(gaussian_multiplier=10, held_out=strong), Cost(gaussian_multiplier=4, held_out=weak)]
    assert composed_epsilon(costs, 1e-5, 1) == pytest.approx(composed_epsilon([Cost.of(strong)] * 2, 1e-5, 1))
    many = MOST_WAYS + 1
    assert composed_epsilon(costs[:1] * many, 1e-5, 1) >= composed_epsilon([Cost.of(strong)] * many, 1e-5, 1)

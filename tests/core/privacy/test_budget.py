import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from dpnotes.core.privacy.accounting import gaussian_epsilon, gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost, composed_epsilon
from dpnotes.core.privacy.dpsgd import DpSgd, calibrated
from dpnotes.core.privacy.mechanisms import NO_NOISE, Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.messages import OverspendError

LAPLACE, GAUSSIAN = Mechanism(1, 1.0), Mechanism(2, gaussian_multiplier(1, 1e-5))
ZEROS = np.zeros(4)


def budget_for(whole):
    return Budget(Cost.of(whole), 1, 1e-5, Noise(0))


@pytest.mark.parametrize("whole", [LAPLACE, GAUSSIAN])
def test_shares_that_add_up_are_noted_and_one_more_is_refused_before_its_noise_is_drawn(whole):
    budget = budget_for(whole)
    for share in (0.1, 0.2, 0.7):
        budget.add("sums", whole.part(share), ZEROS, 3)
    assert [note.amount / whole.amount for note in budget.notes] == pytest.approx([0.1, 0.2, 0.7])
    state = repr(budget.rng.bit_generator.state)
    with pytest.raises(OverspendError, match="query for counts"):
        budget.add("counts", whole.part(1e-6), ZEROS, 1)
    assert repr(budget.rng.bit_generator.state) == state
    budget.settle()
    assert budget.spent == budget.plan


@pytest.mark.parametrize(
    ("whole", "query"),
    [(LAPLACE, GAUSSIAN.part(0.01)), (GAUSSIAN, LAPLACE.part(0.01)), (GAUSSIAN, NO_NOISE), (LAPLACE, LAPLACE.part(-1))],
)
def test_noise_of_another_kind_or_none_is_refused(whole, query):
    with pytest.raises(OverspendError):
        budget_for(whole).add("sums", query, ZEROS, 1)


@pytest.mark.parametrize("whole", [LAPLACE, GAUSSIAN])
def test_a_plan_past_the_budget_and_a_fit_with_no_noise_are_refused(whole):
    with pytest.raises(OverspendError, match="planned noise"):
        budget_for(whole.part(1.01))
    with pytest.raises(OverspendError, match="without noise"):
        budget_for(whole).settle()


def test_queries_on_separate_rows_share_a_budget_and_on_one_row_add_up():
    budget, first = budget_for(LAPLACE), np.array([True, True, False, False])
    budget.add("a cell", LAPLACE, ZEROS[first], 1, first)
    budget.respond("a cell", np.zeros(4, int), 2, 1.0, 0, ~first)
    assert budget.spent.pure_epsilon == 1
    with pytest.raises(OverspendError):
        budget.respond("a cell", np.zeros(4, int), 2, 0.01, 0, np.arange(4) == 3)


def test_a_planned_response_is_given_once():
    budget = Budget(Cost(responses=((2, 0.1),)), 1, 1e-5, Noise(0))
    budget.respond("a cell", np.zeros(4, int), 2, 0.1, 0)
    assert budget.spent == budget.plan
    with pytest.raises(OverspendError):
        budget.respond("a cell", np.zeros(4, int), 2, 0.1, 0)


def test_dp_sgd_is_held_to_its_steps_rate_sampler_and_noise():
    run = calibrated(DpSgd(rate=0.1, steps=20), 1, 1e-5)

    def descend(sampled=run, noised=20, factor=1.0, count_deviation=None):
        budget = budget_for(run)
        list(budget.batches(sampled, 100))
        if noised:
            budget.step_noise(noised, [(3,)], 2.0, factor * run.noise_multiplier, count_deviation)
        budget.settle()
        return budget.spent

    assert descend() == Cost.of(run)
    assert descend(factor=2).descent.noise_multiplier == pytest.approx(2 * run.noise_multiplier)
    for bug, cause in (
        ({"sampled": replace(run, steps=21), "noised": 21}, "more steps"),
        ({"sampled": replace(run, rate=0.11)}, "larger batches"),
        ({"sampled": replace(run, steps=0)}, "Poisson batch"),
        ({"noised": 0}, "without noise"),
        ({"factor": 0.999}, "less noise"),
        ({"count_deviation": 50.0}, "less noise"),
    ):
        with pytest.raises(OverspendError, match=cause):
            descend(**bug)


def test_gaussian_costs_compose_to_the_exact_figure():
    exact = gaussian_epsilon(GAUSSIAN.multiplier / math.sqrt(3), 1e-5)
    assert composed_epsilon([Cost.of(GAUSSIAN)] * 3, 1e-5, 1) == pytest.approx(exact, rel=2e-3)


def test_two_runs_of_dp_sgd_cost_what_one_twice_as_long_does():
    half = Cost.of(DpSgd(rate=0.01, steps=60, noise_multiplier=0.7))
    assert composed_epsilon([half, half], 1e-5, 2) == pytest.approx(2.461, rel=2e-3)  # as in test_dpsgd.py


def test_pure_costs_compose_as_coin_flips_do():
    heads = np.arange(101)
    chances, losses = stats.binom.pmf(heads, 100, 1 / (1 + math.exp(-0.1))), 0.1 * (2 * heads - 100)
    exact = optimize.brentq(lambda epsilon: chances @ np.maximum(0, -np.expm1(epsilon - losses)) - 1e-5, 0, 10)
    costs = [Cost(pure_epsilon=0.1)] * 50 + [Cost(responses=((2, 0.1),) * 50)]
    assert exact <= composed_epsilon(costs, 1e-5, 0.1) <= 1.01 * exact
    assert composed_epsilon(costs, 0, 0.1) == pytest.approx(10)

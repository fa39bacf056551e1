import math
from itertools import combinations

import numpy as np
import pytest
from dp_accounting.pld import privacy_loss_distribution as pld
from scipy import stats

from dpnotes.core.privacy.local import ReportPlan, local_epsilon, plan_reports, randomised_response, truth_rate
from dpnotes.core.privacy.mechanisms import Mechanism


def answer_law(truth, levels):
    return np.array([truth + (1 - truth) / levels] + [(1 - truth) / levels] * (levels - 1))


@pytest.mark.parametrize("levels", [2, 3, 44, 200])
@pytest.mark.parametrize("epsilon", [0.01, 1, 5, 15])
def test_an_answer_is_within_epsilon_of_a_blanks_and_no_closer(epsilon, levels):
    losses = np.abs(np.log(answer_law(truth_rate(epsilon, levels), levels) * levels))
    assert losses.max() == pytest.approx(epsilon, rel=1e-6)


def test_a_huge_budget_still_lies_sometimes():
    assert truth_rate(1e6, 2) < 1


def test_answers_follow_that_law():
    answers = randomised_response(np.zeros(40_000, int), 4, 0.3, np.random.default_rng(0))
    assert np.abs(np.bincount(answers) / 40_000 - answer_law(0.3, 4)).max() < 4 * 0.5 / 200


@pytest.mark.parametrize(("numeric", "levels"), [(50, ()), (5, (4, 7, 43)), (0, (2,) * 599), (300, (2,) * 200)])
@pytest.mark.parametrize("epsilon", [0.01, 1, 50, 1000])
def test_a_plan_stays_inside_its_budget(numeric, levels, epsilon):
    plan = plan_reports(numeric, levels, 10, epsilon, 1e-5)
    if plan.numeric.norm == 1:
        assert plan.numeric.multiplier == pytest.approx(1 / plan.cell_epsilon)
        assert plan.label_epsilon + plan.reported * plan.cell_epsilon <= epsilon * (1 + 1e-12)
        return
    # Priced again, by another accountant.
    grid = {"value_discretization_interval": epsilon * 1e-5}
    for direction in (1, -1):
        whole = pld.identity(**grid)
        if numeric:
            whole = pld.from_gaussian_mechanism(plan.numeric.multiplier / math.sqrt(numeric), **grid)
        for size in set(levels):
            told = dict(enumerate(np.log(answer_law(truth_rate(plan.cell_epsilon, size), size))))
            pair = (dict.fromkeys(range(size), -math.log(size)), told)[::direction]
            whole = whole.compose(
                pld.from_two_probability_mass_functions(*pair, **grid).self_compose(levels.count(size))
            )
        assert plan.label_epsilon + whole.get_epsilon_for_delta(1e-5) <= epsilon * 1.01


def test_gaussian_noise_is_used_where_it_is_smaller_and_never_without_delta():
    assert plan_reports(1000, (), 10, 100.0, 1e-5).numeric.norm == 2
    assert plan_reports(1000, (), 10, 100.0, 0.0).numeric.norm == 1


@pytest.mark.parametrize(("numeric", "levels"), [(2, (2, 9)), (0, (2, 3, 5)), (3, ())])
@pytest.mark.parametrize("epsilon", [0.1, 1, 8])
def test_local_epsilon_is_the_worst_ratio_between_two_rows_reports(numeric, levels, epsilon):
    plan = plan_reports(numeric, levels, 3, epsilon, 0.0)

    def worst_ratio(spent, size):
        law = answer_law(truth_rate(spent, size), size)
        return np.log(law / np.roll(law, 1)).max()

    density = stats.laplace(scale=plan.numeric.multiplier).logpdf
    points = np.linspace(-3, 3, 61)
    cells = [(density(points - 1) - density(points + 1)).max()] * numeric
    cells += [worst_ratio(plan.cell_epsilon, size) for size in levels]
    worst = worst_ratio(plan.label_epsilon, 3) + max(map(sum, combinations(cells, plan.reported)))
    assert local_epsilon(plan, numeric, levels, 3, 0.0) == pytest.approx(worst)
    assert epsilon < worst <= 2 * epsilon


@pytest.mark.parametrize(("numeric", "levels"), [(1000, ()), (300, (2,) * 200), (300, (3,) * 200)])
def test_local_epsilon_with_gaussian_noise_bounds_another_accountants(numeric, levels):
    plan, grid = (
        ReportPlan(numeric + len(levels), 2.0, 0.1, Mechanism(2, 10.0)),
        {"value_discretization_interval": 1e-4},
    )
    whole = pld.from_gaussian_mechanism(plan.numeric.multiplier, sensitivity=2 * math.sqrt(numeric), **grid)
    for size in set(levels):
        law = np.log(answer_law(truth_rate(plan.cell_epsilon, size), size))
        pair = dict(enumerate(law)), dict(enumerate(np.roll(law, 1)))
        whole = whole.compose(pld.from_two_probability_mass_functions(*pair, **grid).self_compose(len(levels)))
    true, false = answer_law(truth_rate(plan.label_epsilon, 2), 2)
    theirs = math.log(true / false) + whole.get_epsilon_for_delta(1e-5)
    assert 0.998 * theirs <= local_epsilon(plan, numeric, levels, 2, 1e-5) <= 1.1 * theirs

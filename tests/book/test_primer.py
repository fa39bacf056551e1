import math

import numpy as np
import pytest
import vl_convert

from dpnotes.book import primer, primer_charts
from dpnotes.messages import InputError

DRAWS = 40_000
SHARE_TOLERANCE = 4 * 0.5 / math.sqrt(DRAWS)  # four standard errors of any proportion


def test_exact_reports_give_away_the_salary():
    reports = [(len(month), month.mean()) for month in primer.payrolls(100)]
    assert reports == [(100, 55_000), (101, 56_000)]
    assert primer.difference(*reports) == 156_000


@pytest.mark.parametrize(("spent", "calibrated"), [(1, True), (2, False)])
def test_the_payroll_is_clipped_and_gets_half_the_budget(spent, calibrated):
    salaries = np.append(np.full(999, 50_000), 10**9)
    count, average = primer.private_report(salaries, epsilon=spent, rng=np.random.default_rng(0), draws=DRAWS)
    # Laplace noise's absolute value has its scale as both mean and standard deviation.
    scale = np.abs(count * average - 999 * 50_000 - primer.SALARY_CAP).mean()
    assert (scale == pytest.approx(2 * primer.SALARY_CAP, rel=4 / math.sqrt(DRAWS))) == calibrated


def test_a_larger_firm_helps_the_average_and_not_the_attack():
    errors = primer.salary_errors([100, 10_000], epsilon=1, draws=DRAWS, seed=0)
    miss = errors.set_index(["of", "staff"])["median"]
    assert miss["average", 10_000] < miss["average", 100] / 50
    assert min(miss["attack"]) > 2 * primer.NEWCOMER_SALARY


def test_the_best_attacker_matches_theory_and_stays_under_the_ceiling():
    epsilon = 0.25
    guesses = primer.repeated_questions([1, 2, 30], epsilon=epsilon, draws=DRAWS, seed=0)
    one, two = 1 - math.exp(-epsilon / 2) / 2, 1 - (2 + epsilon) * math.exp(-epsilon) / 4
    assert guesses["right"][:2].tolist() == pytest.approx([one, two], abs=SHARE_TOLERANCE)
    assert (guesses["right"] <= guesses["ceiling"] + SHARE_TOLERANCE).all()
    assert guesses["low"][2] > guesses["high"][0]


@pytest.mark.parametrize("heads", [0.2, 0.5, 0.9])
def test_the_coin_has_its_stated_epsilon_and_debiases(heads):
    rng = np.random.default_rng(0)
    odds = math.exp(primer.coin_epsilon(heads))
    for truth, expected in [(1, odds / (1 + odds)), (0, 1 / (1 + odds))]:
        said = primer.randomised_response(np.full(DRAWS, truth), heads=heads, rng=rng).mean()
        assert said == pytest.approx(expected, abs=SHARE_TOLERANCE)
        assert primer.debias(said, heads=heads) == pytest.approx(truth, abs=SHARE_TOLERANCE / heads)


def test_surveys_centre_where_theory_says():
    fair = primer.surveys([DRAWS], share=0.2, draws=101, seed=0).query("percent == 50")
    assert fair["epsilon"].tolist() == pytest.approx([math.log(3)] * 2)
    assert fair["median"].tolist() == pytest.approx([0.35, 0.2], abs=SHARE_TOLERANCE)


def test_an_extreme_patient_counts_as_one_at_the_bounds():
    def weights(extreme):
        rows = np.vstack([np.random.default_rng(0).uniform(-1, 1, (200, 3)), [extreme] * 3])
        return primer.private_weights(rows[:, :2], rows[:, 2], epsilon=10, noise=np.random.RandomState(0))

    assert np.array_equal(weights(1e6), weights(1))
    assert not np.array_equal(weights(0), weights(1))


@pytest.mark.filterwarnings("error")  # anything on standard error would fail the book's build
def test_regression_is_quiet_and_reaches_least_squares_as_noise_vanishes():
    errors = primer.bounded_regression([0.1, 1e6], splits=9, seed=0).set_index("epsilon")
    assert errors["median"][1e6].tolist() == pytest.approx(errors["plain"][1e6].tolist(), abs=0.5)
    assert (errors["median"][0.1] > errors["mean"][0.1]).all()
    article = primer.unbounded_regression(splits=9, seed=0).median()
    assert article["mean"] == pytest.approx(errors["mean"].iloc[0])


@pytest.mark.parametrize("epsilon", [0, -1, math.nan, math.inf])
def test_an_invalid_budget_is_refused(epsilon):
    with pytest.raises(InputError, match="epsilon must be"):
        primer.salary_errors([100], epsilon=epsilon, draws=10, seed=0)


def test_the_slider_changes_the_coin():
    spec = primer_charts.adjustable_coin(primer.surveys([10, 100], share=0.2, draws=9, seed=0), 0.2).to_dict()
    assert "ε = 1.10" in vl_convert.vegalite_to_svg(spec)
    spec["params"][0]["value"] = 90
    assert "ε = 2.94" in vl_convert.vegalite_to_svg(spec)

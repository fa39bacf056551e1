import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import fit, mixed_table

import dpnotes
from dpnotes import InputError

DRAWS = 40_000


@pytest.mark.parametrize("seed", [0, None])
@pytest.mark.parametrize(("spent", "calibrated"), [(0.5, True), (1, False)])
def test_laplace_noise_has_scale_sensitivity_over_epsilon(seed, spent, calibrated):
    noisy = dpnotes.laplace_mechanism(np.full(4000, 7), sensitivity=3, epsilon=spent, random_state=seed)
    # The noise's absolute value has its scale as both mean and standard deviation.
    assert (np.abs(noisy - 7).mean() == pytest.approx(3 / 0.5, rel=6 / math.sqrt(4000))) == calibrated


@pytest.mark.parametrize(("spent", "calibrated"), [(1, True), (2, False)])
def test_gaussian_noise_just_meets_its_delta(spent, calibrated):
    def delta_at_epsilon_one(deviation):
        shift = 3 / deviation
        return stats.norm.cdf(shift / 2 - 1 / shift) - math.e * stats.norm.cdf(-shift / 2 - 1 / shift)

    noise = dpnotes.gaussian_mechanism(np.zeros(DRAWS), sensitivity=3, epsilon=spent, delta=1e-5, random_state=0)
    error = 4 / math.sqrt(2 * DRAWS)
    least, most = (delta_at_epsilon_one(noise.std() * factor) for factor in (1 + error, 1 - error))
    assert (least < 1e-5 < most) == calibrated


def test_a_single_number_gets_noise_too():
    noisy = dpnotes.laplace_mechanism(100, sensitivity=1, epsilon=1, random_state=0)
    assert 0 < abs(float(noisy) - 100) < 20


def gradient(X, y, **settings):
    rng = np.random.default_rng(0)
    parameters = [rng.normal(size=shape) for shape in ((4, 50), 50, (50, 3), 3)]
    return np.concatenate([part.ravel() for part in dpnotes.dp_sgd_gradient(parameters, X, y, **settings)])


@pytest.mark.parametrize(("clipping_norm", "is_within"), [(0.5, True), (1e6, False)])
def test_one_row_moves_a_dp_sgd_sum_by_at_most_the_clipping_norm(clipping_norm, is_within):
    X, settings = np.random.default_rng(1).normal(size=(20, 4)), {"clipping_norm": clipping_norm, "noise_multiplier": 0}
    without = gradient(X, np.zeros(20), **settings)
    moves = [
        np.linalg.norm(gradient(np.vstack([X, [100] * 4]), [0] * 20 + [label], **settings) - without)
        for label in range(3)
    ]
    assert (max(moves) == pytest.approx(0.5, rel=1e-3)) == is_within


def test_a_dp_sgd_step_on_no_rows_is_noise_of_the_stated_size():
    noise = gradient(np.empty((0, 4)), [], clipping_norm=2, noise_multiplier=3, random_state=0)
    assert noise.std() == pytest.approx(6, rel=4 / math.sqrt(2 * len(noise)))


def test_full_batches_need_the_noise_of_one_gaussian_query():
    multiplier = dpnotes.dp_sgd_noise_multiplier(epsilon=1, delta=1e-5, sampling_rate=1, steps=4)
    exact = 2 * 3.7306  # the analytic Gaussian mechanism, at a sensitivity of the root of 4
    assert exact <= multiplier < 1.02 * exact


def test_an_attack_finds_a_leak_only_where_there_is_one():
    data = dpnotes.dataset("synthetic", classes=10)
    members, others, strangers = ((data.X[at : at + 300], data.y[at : at + 300]) for at in (0, 300, 600))
    model = dpnotes.make_method("s3-nb", epsilon=math.inf, schema=data.schema).fit(*members)
    leak, none = (dpnotes.attack("yeom-mi", model, members=rows, non_members=others) for rows in (members, strangers))
    assert leak["advantage"] > 4 * leak["se"]
    assert abs(none["advantage"]) < 4 * none["se"]


def test_an_attack_takes_dataframes_and_a_named_secret():
    schema = dpnotes.Schema([dpnotes.Numeric("age", 0, 100), dpnotes.Categorical("smokes", ["n", "y"])], ["ill", "ok"])
    rows = pd.DataFrame({"smokes": ["y", "n"] * 50, "age": 40}), ["ill", "ok"] * 50
    model = dpnotes.make_method("s3-nb", epsilon=math.inf, schema=schema).fit(*rows)
    found = dpnotes.attack("yeom-ai", model, members=rows, non_members=rows, secret="smokes")
    assert found[["member_hits", "advantage"]].tolist() == [1, 0]


def attack(name, model=None, rows=100):
    data = mixed_table()
    members, others = (data.X[:100], data.y[:100]), (data.X[-rows:], data.y[-rows:])
    return dpnotes.attack(name, model or fit("s3-nb", data), members=members, non_members=others)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dpnotes.laplace_mechanism([1], sensitivity=0, epsilon=1), "sensitivity must be"),
        (lambda: dpnotes.laplace_mechanism([np.nan], sensitivity=1, epsilon=1), "finite numbers"),
        (lambda: dpnotes.laplace_mechanism([1], sensitivity=1, epsilon=-1), "ε"),
        (lambda: dpnotes.gaussian_mechanism([1], sensitivity=1, epsilon=1, delta=0), "laplace_mechanism"),
        (lambda: gradient(np.ones((2, 5)), [0, 1], clipping_norm=1, noise_multiplier=1), "rows x inputs"),
        (lambda: gradient(np.ones((2, 4)), [0, 3], clipping_norm=1, noise_multiplier=1), "from 0 to 2"),
        (lambda: dpnotes.dp_sgd_noise_multiplier(epsilon=1, delta=1e-5, sampling_rate=2, steps=1), "at most 1"),
        (lambda: attack("salem"), "salem-mi"),
        (lambda: attack("lira"), "runs in a study"),
        (lambda: attack("salem-mi", model=object()), "fitted classifier or regressor"),
        (lambda: attack("salem-mi", rows=50), "as many non-members"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()

"""A release's noisy count, and how each kind of method is fitted into what is left of the budget."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import SOUND, released

import dpnotes
from dpnotes.core.methods.base import BudgetedEstimator
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy import accounting, dpsgd
from dpnotes.core.privacy.cost import Cost, is_dominated
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema
from dpnotes.releases.fitting import _margin

SCHEMA = Schema((Numeric("level", 0, 100), Numeric("age", 0, 100), Categorical("smoker", ("no", "yes"))), (0, 1))
ROWS, REPEATS, EPSILON = 3000, 5, 8


def rare_outcome(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.06).astype(int)
    X = np.column_stack([rng.normal(20 + 12 * y, 8), rng.normal(70, 8, rows), rng.random(rows) < 0.2 + 0.4 * y])
    return Dataset("rare", X, y, SCHEMA)


@pytest.mark.parametrize("name", SOUND)
def test_a_noisy_count_gives_nearly_the_model_that_the_exact_one_does(name):
    """Within half a point of base rate and one of AUC, give or take three standard errors."""
    fresh, found = rare_outcome(100, 6000), []

    def measures(model):
        chances = np.exp(model.log_proba(fresh.X))[:, 1]
        return np.array([chances.mean(), roc_auc_score(fresh.y, chances)])

    for seed in range(REPEATS):
        data = rare_outcome(seed)
        exact = METHODS[name].make(EPSILON, 1e-5, SCHEMA, seed).fit(data.X, data.y).model_
        found.append(measures(released(name, data, EPSILON, Noise(seed)).model) - measures(exact))
    (rate, auc), (rate_error, auc_error) = np.mean(found, axis=0), stats.sem(found)
    assert abs(rate) < 0.005 + 3 * rate_error
    assert auc > -0.01 - 3 * auc_error


@pytest.mark.parametrize("name", ["s3-rf", "s2-gam"])
def test_the_published_count_has_the_noise_that_was_paid_for(name):
    data = rare_outcome(0, 500)
    counts = [released(name, data, 1, Noise(seed)).rows for seed in range(100)]
    deviation = math.sqrt(2) / 0.05 if name == "s3-rf" else accounting.gaussian_multiplier(1, 9e-6) / math.sqrt(0.015)
    assert np.mean(counts) == pytest.approx(500, abs=0.4 * deviation)
    assert np.std(counts) == pytest.approx(deviation, rel=0.35)  # three standard errors, for Laplace noise


@pytest.mark.parametrize("method", SOUND)
@pytest.mark.parametrize("epsilon", [0.01, 1e4])
def test_a_table_too_small_to_count_gives_a_model_whatever_it_holds(method, epsilon, tmp_path):
    table = pd.DataFrame({"age": range(20), "smokes": "no", "label": None if epsilon < 1 else "a"})
    schema = Schema([Numeric("age", 0, 200), Categorical("smokes", ["no", "yes"])], ["a", "b"])
    model = dpnotes.release(table, schema=schema, method=method, unit="row", epsilon=epsilon, out=tmp_path / "model")
    assert np.isfinite(dpnotes.predict(model, table).iloc[:, 1:].to_numpy()).all()


@pytest.mark.parametrize("method", ["s3-nb", "s2-gam", None])
def test_labels_that_all_mismatch_the_schema_are_refused_by_the_noisy_count(method, tmp_path, capsys):
    table = pd.DataFrame({"level": 1, "age": 2, "smoker": "no", "label": ["ill", "well"] * 3000})
    with pytest.raises(dpnotes.InputError, match="By a noisy count, too few rows are usable"):
        dpnotes.release(table, schema=SCHEMA, method=method, unit="row", epsilon=1, out=tmp_path / "model")
    assert "6,000 rows whose label is none of the classes" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(("count", "law"), [(Mechanism(1, 20), stats.laplace), (Mechanism(2, 30), stats.norm)])
@pytest.mark.parametrize("delta", [1e-3, 1e-9])
def test_a_local_methods_places_overflow_with_no_more_than_their_delta(count, law, delta):
    """The count is rounded, and the neighbour has one row more."""
    chance = law.cdf(1.5 - _margin(count, delta), scale=count.multiplier)
    assert 0.5 * delta < chance <= delta


@pytest.mark.parametrize("method", ["s1-nb", "s1-lr", "s1-nn"])
def test_a_local_method_is_refused_with_no_delta(method, release_options):
    with pytest.raises(dpnotes.InputError, match="needs δ above 0"):
        dpnotes.release(**release_options | {"method": method}, delta=0)


@pytest.mark.parametrize("method", [name for name in SOUND if not METHODS[name].is_local])
def test_gaussian_noise_keeps_most_of_the_budget_after_discovery_and_no_more(method, release_options, monkeypatch):
    plans, train = [], BudgetedEstimator.train
    monkeypatch.setattr(
        BudgetedEstimator, "train", lambda own, task, *rest: plans.append(own.plan(task)) or train(own, task, *rest)
    )
    given = {"schema": None, "label": "label", "method": method, "epsilon": 8}
    share = dict(dpnotes.release(**release_options | given).shares)["the model"]
    left = Mechanism(2, accounting.gaussian_multiplier(8, 9e-7)).part(share)
    assert share > 0.8
    assert is_dominated(plans[0], left, 1e-8)
    assert not is_dominated(plans[0], left.part(0.8), 1e-8)


def test_dp_sgd_is_dominated_only_with_some_slack_and_its_whole_curve_is_checked():
    run = dpsgd.calibrated(dpsgd.DpSgd(rate=0.02, steps=200), 1, 1e-8)
    gaussian = Mechanism(2, accounting.gaussian_multiplier(1.03, 1e-8))
    assert is_dominated(Cost.of(run), gaussian, 1e-8)
    assert not is_dominated(Cost.of(run), gaussian, 1e-11)
    assert not is_dominated(Cost.of(replace(run, noise_multiplier=run.noise_multiplier / 2)), gaussian, 1e-8)
    points = np.linspace(0, 3, 77).tolist()
    allowed = [1e-8 + accounting.gaussian_delta(gaussian.multiplier, point) for point in points]
    assert (dpsgd.deltas_at(run, 1, points) <= allowed).all()


@pytest.mark.parametrize("epsilon", [0.1, 1, 5])
def test_a_pure_cost_is_charged_the_least_gaussian_that_covers_randomised_response(epsilon):
    multiplier, points = Cost(pure_epsilon=epsilon).dominating_mu_squared ** -0.5, np.linspace(0, epsilon, 50)
    own = (math.exp(epsilon) - np.exp(points)) / (1 + math.exp(epsilon))
    gaps = [accounting.gaussian_delta(multiplier, point) for point in points] - own
    assert gaps.min() == pytest.approx(0, abs=1e-9)


def test_dp_sgd_is_fitted_at_an_epsilon_whose_exponential_overflows():
    data = rare_outcome(0)
    assert roc_auc_score(data.y, released("s2-lr", data, 1000, Noise(0)).model.log_proba(data.X)[:, 1]) > 0.8

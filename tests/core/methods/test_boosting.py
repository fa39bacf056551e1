"""The boosted methods: their sensitivities, what they learn, and what must not ruin them."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import fit, quick_properties

from dpnotes import InputError, Numeric, Schema, make_method
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.boosting.binning import noisy_histogram
from dpnotes.core.methods.boosting.losses import LARGEST_CURVATURE, loss_for
from dpnotes.core.methods.boosting.sums import contrasts
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import NO_NOISE, Mechanism
from dpnotes.core.schema import unit_cube

BOOSTED = ["s2-gbt", "s2-gam"]


def free_budget():
    return Budget.unlimited(np.random.default_rng(0))


def skewed_prices(rows=4000, upper=1e4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 3))
    y = 100 + 300 * X[:, 0] + rng.lognormal(3, 1, rows)
    return SimpleNamespace(X=X, y=y, schema=Schema(unit_cube(3, 2, "test").columns, outcome=Numeric("price", 0, upper)))


@quick_properties
@given(arrays(float, st.integers(1, 6), elements=st.floats(-8, 8) | st.floats(-1e4, 1e4)))
def test_the_largest_gradient_has_norm_one_and_the_mean_one_is_zero_at_any_scores(scores):
    classes = max(2, len(scores))
    task = Task(unit_cube(1, classes, "test"), classes, 1, 1e-5)
    loss = loss_for(task)(task, np.arange(classes), NO_NOISE, free_budget())
    loss.begin(np.arange(classes))
    loss.scores[:] = scores[: len(loss.scores), None]
    gradients, curvatures = loss.derivatives(slice(None))
    assert np.linalg.norm(gradients, axis=0).max() == pytest.approx(1, abs=1e-12)
    assert np.linalg.norm(curvatures, axis=0).max() <= LARGEST_CURVATURE + 1e-12
    logits = loss.as_logits(loss.scores[:, 0].astype(float))
    chances = np.exp(logits - logits.max())
    assert gradients @ chances == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("leaves", [3, 4, 5])
def test_a_row_moves_the_contrasts_exactly_as_far_as_it_moves_the_sums(leaves):
    assert np.linalg.norm(contrasts(np.eye(leaves)), axis=1) == pytest.approx(1)


def test_an_outcome_that_is_mostly_zero_is_learnt():
    data, fresh = skewed_prices(), skewed_prices(seed=1)
    for each in (data, fresh):
        each.y *= each.X[:, 0] > 0.85
    assert fit("s2-gam", data).score(fresh.X, fresh.y) > 0.6


def test_a_value_that_was_never_missing_counts_as_an_average_one():
    data = skewed_prices()
    data.schema = Schema([Numeric(name, 0, 1) for name in "abc"], outcome=data.schema.outcome)
    model = fit("s2-gam", data)
    assert model.model_.numbers(data.X * [np.nan, 1, 1]).mean() == pytest.approx(data.y.mean(), rel=0.05)


def test_bins_find_values_that_fill_a_hundredth_of_their_bounds():
    values = np.random.default_rng(0).uniform(300, 310, 20_000)
    histogram = noisy_histogram(Numeric("x", 0, 1000), values, len(values), Mechanism(2, 30), free_budget())
    assert len(np.unique(np.digitize(values, histogram.cut_into(32)))) >= 10


def test_only_the_deep_trees_find_an_interaction():
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 4))
    data = SimpleNamespace(X=X, y=1 * ((X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)), schema=unit_cube(4, 2, "test"))
    trees, curves = (fit(name, data) for name in BOOSTED)
    assert trees.score(X, data.y) > 0.85
    assert curves.score(X, data.y) < 0.6
    assert len(curves.model_.arrays["leaves"]) == 0


@pytest.mark.parametrize("name", BOOSTED)
@pytest.mark.parametrize("upper", [1e4, 2e5])
def test_loose_bounds_and_one_far_value_do_not_ruin_a_regression(name, upper):
    data, fresh = skewed_prices(upper=upper), skewed_prices(seed=1)
    data.y[0] = upper
    scores = [fit(name, data, 1, seed).score(fresh.X, fresh.y) for seed in range(7)]
    assert np.median(scores) > 0.75  # the best possible is about 0.8


@pytest.mark.parametrize("name", BOOSTED)
def test_a_small_costly_group_is_learnt(name):
    data = skewed_prices(8000)
    data.y[data.X[:, 1] > 0.9] += 6000
    assert np.median([fit(name, data, 1, seed).score(data.X, data.y) for seed in range(5)]) > 0.7


@pytest.mark.parametrize("name", BOOSTED)
def test_a_constant_outcome_and_a_table_of_blanks_give_finite_predictions(name):
    data = skewed_prices(500)
    data.y[:] = 7
    assert fit(name, data, np.inf).predict(data.X) == pytest.approx(7, abs=0.1)
    assert np.isfinite(fit(name, data, blank=np.ones(500, bool)).predict(data.X)).all()


@pytest.mark.parametrize("name", BOOSTED)
def test_a_table_of_blanks_gets_steps_as_large_as_a_table_of_one_row_does(name):
    data = skewed_prices(200, upper=1e6)
    none, one = (np.abs(fit(name, data, blank=np.arange(200) >= kept).model_.arrays["curves"]).max() for kept in (0, 1))
    assert 0.5 < none / one < 2


def test_values_outside_the_bounds_are_read_as_the_bounds():
    model = fit("s2-gbt", skewed_prices()).model_
    assert np.array_equal(model.numbers(np.array([[-np.inf, 5, -1]])), model.numbers(np.array([[0.0, 1, 0]])))


def test_no_delta_is_refused_by_name():
    with pytest.raises(InputError, match="needs δ above 0"):
        fit("s2-gbt", skewed_prices(100), delta=0)


def test_the_schema_or_the_task_picks_the_estimator():
    data = skewed_prices(200)
    assert make_method("s2-gam", schema=data.schema).__sklearn_tags__().estimator_type == "regressor"
    fitted = make_method("s2-gam", schema="from-data", task="regression", random_state=0).fit(data.X, data.y)
    assert "bounds of the label" in str(fitted.guarantee_)
    with pytest.raises(InputError, match="s3-nb cannot do regression"):
        make_method("s3-nb", schema=data.schema)
    with pytest.raises(InputError, match="is for classification, and its schema for regression"):
        make_method("s2-gam").set_params(schema=data.schema).fit(data.X, data.y)


def test_a_fit_with_no_seed_uses_the_exact_samplers_and_no_tensorflow():
    script = """
import sys, numpy as np, dpnotes
X = np.random.default_rng(0).random((300, 2))
dpnotes.make_method("s2-gbt", schema="from-data").fit(X, X[:, 0] > 0.5)
print("opendp" in sys.modules, "tensorflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True False\n"

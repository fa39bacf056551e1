"""A release's fit, on tables with blank rows."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import SOUND, mixed_table

import dpnotes
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.cost import composed_epsilon
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.releases.fitting import ReleaseFit

SCHEMA = Schema((Numeric("level", 0, 100), Numeric("age", 0, 100), Categorical("smoker", ("no", "yes"))), (0, 1))
ROWS, REPEATS, EPSILON = 6000, 5, 8
HALF = np.arange(ROWS) % 2 == 0


def rare_outcome(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(ROWS) < 0.06).astype(int)
    return np.column_stack([rng.normal(20 + 12 * y, 8), rng.normal(70, 8, ROWS), rng.random(ROWS) < 0.2 + 0.4 * y]), y


def release_fit(name, schema, rows, epsilon, delta=1e-5):
    return ReleaseFit(METHODS[name].make(epsilon, delta, schema, 0), Task(schema, rows, epsilon, delta))


def differences(name, train):
    """Base rate and AUC on fresh rows, less those from the labelled rows alone: means and standard errors."""
    fresh, truth = rare_outcome(100)

    def measures(model):
        chances = np.exp(model.log_proba(fresh))[:, 1]
        return np.array([chances.mean(), roc_auc_score(truth, chances)])

    found = []
    for seed in range(REPEATS):
        X, y = rare_outcome(seed)
        alone = METHODS[name].make(EPSILON, 1e-5, SCHEMA, seed).fit(X[~HALF], y[~HALF]).model_
        found.append(measures(train(X, y, seed)) - measures(alone))
    return np.mean(found, axis=0), np.std(found, axis=0, ddof=1) / math.sqrt(REPEATS)


def is_nearly_as_good(differences):
    """Within half a point of base rate and one of AUC, give or take three standard errors."""
    (rate, auc), (rate_error, auc_error) = differences
    return abs(rate) < 0.005 + 3 * rate_error and auc > -0.01 - 3 * auc_error


@pytest.mark.parametrize("name", SOUND)
def test_half_the_rows_blank_give_the_model_of_the_other_half(name):
    fit = release_fit(name, SCHEMA, ROWS, EPSILON)
    assert is_nearly_as_good(differences(name, lambda X, y, seed: fit.run(X, y, HALF, Noise(seed))[0]))


@pytest.mark.parametrize("name", ["s1-nb", "s3-nb", "s3-lr"])
def test_without_the_count_they_do_not(name):
    def uncounted(X, y, seed):
        return METHODS[name].make(EPSILON, 1e-5, SCHEMA, seed).fit(X, y, HALF).model_

    assert not is_nearly_as_good(differences(name, uncounted))


@pytest.mark.parametrize("name", SOUND)
def test_any_number_of_blanks_gives_a_model_under_the_same_guarantee(name):
    data = mixed_table(100)
    fit = release_fit(name, data.schema, 100, EPSILON)
    models, guarantees = zip(
        *(fit.run(data.X, data.y, np.arange(100) < blanks, Noise(0)) for blanks in (0, 99, 100)), strict=True
    )
    assert all(np.isfinite(model.log_proba(data.X)).all() for model in models)
    (guarantee,) = set(guarantees)
    assert (guarantee.epsilon, guarantee.stated_epsilon, guarantee.standing) == (EPSILON, EPSILON, "sound")
    assert 0.97 * EPSILON < composed_epsilon([fit.plan], guarantee.delta, EPSILON) <= EPSILON * (1 + 1e-9)


@pytest.mark.parametrize("name", ["s1-nb", "s3-nb", "s3-rf"])
def test_what_a_blank_row_holds_changes_nothing(name):
    (X, y), (other_X, other_y) = rare_outcome(0), rare_outcome(1)
    fit = release_fit(name, SCHEMA, ROWS, 1)
    one = fit.run(X, y, HALF, Noise(0))[0]
    other = fit.run(np.where(HALF[:, None], other_X, X), np.where(HALF, other_y, y), HALF, Noise(0))[0]
    assert np.array_equal(one.log_proba(X), other.log_proba(X))


@pytest.mark.parametrize("method", SOUND)
def test_a_table_with_no_usable_row_is_released_since_a_refusal_would_give_that_away(method, tmp_path):
    table = pd.DataFrame({"age": range(200), "smokes": "no", "label": None})
    schema = dpnotes.Schema([dpnotes.Numeric("age", 0, 200), dpnotes.Categorical("smokes", ["no", "yes"])], ["a", "b"])
    released = dpnotes.release(table, schema=schema, method=method, epsilon=1, out=tmp_path / "model")
    assert released.rows == 200
    assert np.isfinite(dpnotes.predict(released, table).iloc[:, 1:].to_numpy()).all()

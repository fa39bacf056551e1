"""The linear regressions, and users' own regressors."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core.methods.test_neighbours import ODD_ROWS, Replay, released, share_spent, wide_table
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from support import fit, mixed_table, unchecked

from dpnotes.core.methods import linear_regression, local_regression, reports
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.registry import find_methods, make_method
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.guarantee import DECLARED, LIBRARY, LOCAL
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise, SecureNoise
from dpnotes.core.schema import Dataset, Numeric, Schema
from dpnotes.messages import InputError, OverspendError

OURS = ["s1-lr", "s3-lr"]
PRICE = Numeric("price", -50, 250)


def priced(rows=600, seed=0):
    """A number, its being missing and a category all move the price."""
    data, rng = mixed_table(rows, seed), np.random.default_rng(seed)
    y = np.nan_to_num(data.X[:, 0], nan=90) + 25 * (data.X[:, 3] == 1) + rng.normal(30, 8, rows)
    return Dataset("priced", data.X, y, Schema(data.schema.columns, outcome=PRICE))


def line(rows, looseness=1):
    rng = np.random.default_rng(0)
    x = rng.normal(40, 12, rows)
    schema = Schema((Numeric("x", 0, 100 * looseness),), outcome=Numeric("y", 0, 120 * looseness))
    return Dataset("line", x[:, None], 20 + 0.8 * x + rng.normal(0, 7, rows), schema)


def r2(model, data):
    return 1 - np.mean((model.numbers(data.X) - data.y) ** 2) / data.y.var()


@pytest.mark.parametrize("name", [*OURS, "diffprivlib-lr"])
def test_without_privacy_it_is_least_squares(name):
    data = line(300)
    expected = LinearRegression().fit(data.X, data.y).predict(data.X)
    assert fit(name, data, math.inf).predict(data.X) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "epsilon"), [("s3-lr", 2), ("s1-lr", 40)])
@pytest.mark.parametrize("delta", [0, 1e-6])
def test_it_comes_near_least_squares(name, epsilon, delta):
    data = priced(20_000)
    estimator = fit(name, data, epsilon, delta=delta)
    assert r2(estimator.model_, data) > r2(fit(name, data, math.inf).model_, data) - 0.1
    assert (estimator.guarantee_.epsilon, estimator.model_.kind) == (epsilon, "additive")
    assert estimator.guarantee_.delta <= delta


def test_a_missing_number_gets_its_own_effect():
    data = priced(20_000)
    missing = np.isnan(data.X[:, 0])
    assert fit("s3-lr", data, 100).predict(data.X)[missing].mean() == pytest.approx(data.y[missing].mean(), abs=3)


@pytest.mark.parametrize(
    ("name", "rows", "epsilon", "looseness"), [("s3-lr", 500, 1, 1), ("s3-lr", 3000, 1, 30), ("s1-lr", 20_000, 8, 1)]
)
def test_a_line_survives_few_rows_loose_bounds_and_local_noise(name, rows, epsilon, looseness):
    data = line(rows, looseness)
    best = r2(fit(name, data, math.inf).model_, data)
    assert np.median([r2(fit(name, data, epsilon, seed).model_, data) for seed in range(9)]) > best - 0.03


@pytest.mark.parametrize(("name", "epsilon"), [("s3-lr", 1), ("s1-lr", 10)])
def test_a_noisy_count_does_not_bias_a_release(name, epsilon):
    data = line(30_000)
    model = released(name, data, epsilon, Noise(0), delta=1e-6).model
    assert r2(model, data) > r2(fit(name, data, math.inf).model_, data) - 0.03


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize("epsilon", [1e-3, 1, 1e9])
@pytest.mark.parametrize("usable", [0, 1, 40])
def test_any_budget_and_any_number_of_blanks_give_finite_answers(name, epsilon, usable):
    data = priced(40)
    assert np.isfinite(fit(name, data, epsilon, SecureNoise(), np.arange(40) >= usable).model_.logits(data.X)).all()


def ending_in(data, row, label):
    schema = Schema(data.schema.columns, outcome=PRICE)
    return unchecked(data, X=np.vstack([data.X, row]), y=np.append(data.y, label), schema=schema)


@pytest.mark.parametrize(
    ("epsilon", "delta", "train"), [(0.1, 1e-5, fit), (3, 0, fit), (1e4, 1e-5, fit), (1, 1e-5, released)]
)
def test_no_row_spends_more_than_the_budget(epsilon, delta, train):
    tables = [ending_in(priced(200), row, label) for row, _ in ODD_ROWS for label in (1e300, -1e9)]
    tables.append(ending_in(wide_table(), np.ones(60), 1e9))
    assert 0.5 < max(share_spent("s3-lr", data, epsilon, delta, train) for data in tables) <= 1 + 1e-9


def test_rows_that_are_not_clipped_are_caught(monkeypatch):
    monkeypatch.setattr(Mechanism, "clip", lambda self, rows, radius: rows)
    assert share_spent("s3-lr", ending_in(wide_table(), np.ones(60), 1e9), 10) > 1.5


@pytest.mark.parametrize("epsilon", [1, 30])
def test_a_local_row_answers_one_question_about_its_label_and_stays_within_its_range(epsilon, monkeypatch):
    data, asked, charge = line(20_000, 10), [], Budget._charge
    monkeypatch.setattr(Budget, "_charge", lambda *given: asked.append(given[1:]) or charge(*given))
    noise = Replay()
    guarantee = fit("s1-lr", replace(data, y=np.append(data.y[100:], [1e9] * 100)), epsilon, noise, delta=0).guarantee_
    labels = [(note.amount, rows) for note, rows in asked if note.purpose == "the label"]
    assert len(labels) > 1
    assert (sum(rows for _, rows in labels) == 1).all()
    spent = sum(np.abs(values).max() / scale for _, values, scale, _ in noise.asked)
    assert 0.7 * epsilon < spent <= epsilon * (1 + 1e-9)
    assert (guarantee.trust, guarantee.local_epsilon) == (LOCAL, pytest.approx(2 * epsilon))


def asking_every_row_twice(task, labels, epsilon, budget, honest=local_regression._window):
    return *honest(task, labels, epsilon, budget)[:2], np.ones(task.rows, dtype=bool)


@pytest.mark.parametrize(
    ("name", "bug"),
    [
        ("s1-lr", (local_regression, "_window", asking_every_row_twice)),
        ("s3-lr", (linear_regression, "_split", lambda mechanism, share: (mechanism.part(share), mechanism))),
    ],
)
def test_a_planted_bug_is_refused(name, bug, monkeypatch):
    data = priced(5000)
    assert reports.plan_for(Task(data.schema, 5000, 1, 0)).numeric.norm == 1
    assert fit(name, data, delta=0).guarantee_.epsilon == 1
    monkeypatch.setattr(*bug)
    with pytest.raises(OverspendError):
        fit(name, data, delta=0)


def test_diffprivlib_does_only_regression_and_lists_its_gaps():
    data = line(5000)
    estimator = fit("diffprivlib-lr", data, 10)
    assert r2(estimator.model_, data) > 0.6
    assert estimator.guarantee_.standing == LIBRARY
    assert any("lower bound" in gap for gap in estimator.guarantee_.not_covered)
    with pytest.raises(InputError, match="cannot do classification"):
        fit("diffprivlib-lr", mixed_table())


def own(estimator, data, epsilon=math.inf):
    return find_methods([estimator])[0].make(epsilon, 1e-5, data.schema, 0).fit(data.X, data.y)


def test_a_users_regressor_joins_in():
    data = line(3000)
    assert own(LinearRegression(), data).predict(data.X) == pytest.approx(
        fit("s3-lr", data, math.inf).predict(data.X), abs=0.1
    )
    private = own(make_method("s3-lr", task="regression"), data, 2)
    assert (private.guarantee_.standing, private.guarantee_.epsilon) == (DECLARED, 2)
    assert r2(private.model_, data) > 0.6


@pytest.mark.parametrize("classifier", [GaussianNB(), make_method("s3-nb")])
def test_a_users_classifier_is_refused(classifier):
    with pytest.raises(InputError, match="cannot do regression"):
        own(classifier, line(100))

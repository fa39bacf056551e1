"""A regression is right on average, however skewed its label, and pays for that from its budget."""

from dataclasses import replace

import numpy as np
import pytest
from core.methods.test_neighbours import Replay, distance, share_spent
from support import fit, unchecked

from dpnotes.core.methods import mean_matching
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Dataset, Numeric, Schema

MATCHED = ["s2-gbt", "s2-gam", "s3-lr"]


def costs(rows, share_paying, spread, sign=1):
    """The chance of a cost, and its size, both rise with the first column."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (rows, 2))
    sizes = np.minimum(rng.lognormal(5 + X[:, 0], spread), 10_000)
    y = sign * sizes * (rng.random(rows) < share_paying * (0.5 + X[:, 0]))
    columns = tuple(Numeric(name, 0, 1, closed=True) for name in "ab")
    return Dataset("costs", X, y, Schema(columns, outcome=Numeric("cost", *sorted([0, sign * 10_000]))))


TABLES = {
    "mostly zero": lambda: costs(30_000, 0.08, 0.8),
    "skewed": lambda: costs(5000, 2, 1.1),
    "skewed downwards": lambda: costs(5000, 2, 1.1, sign=-1),
}


def mean_ratio(name, data, epsilon, seed):
    return fit(name, data, epsilon, seed).predict(data.X).mean() / data.y.mean()


@pytest.mark.parametrize("name", MATCHED)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("epsilon", "tolerance"), [(1, 0.1), (100, 0.02)])
def test_the_mean_prediction_is_the_labels_mean(name, table, epsilon, tolerance):
    data = TABLES[table]()
    assert [mean_ratio(name, data, epsilon, seed) for seed in range(3)] == pytest.approx([1] * 3, abs=tolerance)


@pytest.mark.parametrize("name", MATCHED)
def test_it_would_not_be_without_the_step(name, monkeypatch):
    monkeypatch.setattr(mean_matching, "LEAST_STRENGTH", np.inf)
    assert mean_ratio(name, TABLES["mostly zero"](), 1, 0) < 0.85


def test_a_cap_that_noise_has_raised_does_not_spoil_the_mean(monkeypatch):
    monkeypatch.setattr(mean_matching, "HEADROOM", 1e6)
    data = costs(20_000, 2, 0.2)
    loose = replace(data, schema=Schema(data.schema.columns, outcome=Numeric("cost", 0, 1e6)))
    assert [mean_ratio("s3-lr", loose, 1, seed) for seed in range(5)] == pytest.approx([1] * 5, abs=0.1)


@pytest.mark.parametrize(("name", "delta"), [*((name, 1e-5) for name in MATCHED), ("s3-lr", 0)])
@pytest.mark.parametrize("label", [1e9, -1e9, 0])
def test_no_row_spends_more_than_the_budget_with_the_step(name, delta, label, monkeypatch):
    purposes, add = set(), Budget.add
    monkeypatch.setattr(Budget, "add", lambda own, purpose, *given: purposes.add(purpose) or add(own, purpose, *given))
    data = costs(2000, 2, 1.1)
    data = unchecked(data, X=np.vstack([data.X, [1, 1]]), y=np.append(data.y, label))
    assert 0.1 < share_spent(name, data, 2, delta) <= 1 + 1e-9
    assert "the mean" in purposes


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("value", [1, -1, 1e-3])
def test_a_sum_of_small_values_is_as_private_for_a_large_one(norm, value):
    mechanism, values, first = Mechanism(norm, 1.0), np.full(500, 0.01), Replay()
    second = Replay(first)
    for own, noise in ((np.append(values, value), first), (values, second)):
        total, _ = mean_matching._noisy_sum(own, 1e-4, mechanism, Budget(Cost.of(mechanism), 10, 1e-5, noise))
    spent = distance(first, second)
    assert total == pytest.approx(5, abs=0.3)
    assert spent == pytest.approx(1) if abs(value) == 1 else spent < 1

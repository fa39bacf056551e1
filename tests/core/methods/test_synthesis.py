"""What synthetic rows keep, on made-up tables whose truth is known."""

import numpy as np
import pytest
from support import fit, mixed_table

from dpbook.fidelity import auc, downstream_score, pair_distances, shuffled
from dpnotes import dataset
from dpnotes.core.methods.synthesis import pairs
from dpnotes.core.methods.synthesis.marginals import nonnegative
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema, unit_cube
from dpnotes.messages import InputError

ROWS = 20_000


def synthetic(data, epsilon=1.0, seed=0):
    return fit("s1-gbt", data, epsilon, seed).model_.synthesiser.rows(ROWS, np.random.default_rng(0))


def one_column(column, values):
    """Its synthetic values."""
    labels = np.arange(len(values)) % 2
    return synthetic(Dataset("one", values[:, None], labels, Schema((column,), (0, 1))))[0][:, 0]


def test_adults_rows_keep_its_pairs_and_teach_nearly_as_well_as_the_private_trees():
    adult = dataset("adult")
    train, test = Dataset("part", adult.X[:30_000], adult.y[:30_000], adult.schema.coded()), slice(30_000, None)
    X, y = synthetic(train)
    apart = pair_distances(train.schema, train.X, shuffled(train.X, np.random.default_rng(0)))
    assert pair_distances(train.schema, train.X, X).mean() < 0.5 * apart.mean()
    direct = auc(adult.y[test], fit("s2-gbt", train).predict_proba(adult.X[test]))
    assert downstream_score(train.schema, (X, y), (adult.X[test], adult.y[test])) > direct - 0.015
    assert y.mean() == pytest.approx(train.y.mean(), abs=0.015)


def test_a_cycle_of_pairs_is_kept_which_no_tree_could_do():
    rng = np.random.default_rng(0)
    shared = rng.random((ROWS, 3))
    X = (shared + np.roll(shared, 1, axis=1)) / 2  # each two columns have a correlation of 1/2
    made, _ = synthetic(Dataset("cycle", X, rng.integers(2, size=ROWS), unit_cube(3, 2, "test")))
    assert np.corrcoef(made.T)[np.triu_indices(3, 1)] == pytest.approx(0.5, abs=0.08)  # a tree gives one pair 1/4


@pytest.mark.parametrize("step", [1, 0.5, 0.01])
def test_a_number_keeps_its_precision_even_where_a_bound_clips_it(step):
    values = np.round(np.random.default_rng(0).normal(40, 10, ROWS) / step) * step
    made = one_column(Numeric("x", 30.123456, 100), values)
    assert made / step == pytest.approx(np.round(made / step))
    assert np.mean(np.round(made / step) % 2) == pytest.approx(0.5, abs=0.1)
    assert made.min() >= 30.123456


def test_spikes_and_missing_values_keep_their_shares_and_loose_bounds_add_no_tail():
    rng = np.random.default_rng(0)
    kinds = rng.choice(4, ROWS, p=[0.3, 0.2, 0.1, 0.4])
    made = one_column(Numeric("x", -1000, 1000), np.choose(kinds, [0, 40, np.nan, rng.integers(1, 200, ROWS)]))
    assert [np.mean(made == 0), np.mean(made == 40), np.isnan(made).mean()] == pytest.approx([0.3, 0.2, 0.1], abs=0.02)
    assert np.mean((made < -20) | (made > 300)) < 0.001


@pytest.mark.parametrize("seed", range(4))
def test_a_few_small_fractions_among_zeros_are_not_rounded_away(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((8000, 12))
    X[:, 0] = (X[:, 0] < 0.07) * rng.choice([0.02, 0.04], 8000)
    made, _ = synthetic(Dataset("discounts", X, 1 * (X[:, 0] > 0), unit_cube(12, 2, "test")), seed=seed)
    assert np.mean(made[:, 0] > 0) == pytest.approx(0.07, abs=0.03)
    assert np.median(made[made[:, 0] > 0, 0]) <= 0.2


def test_noise_makes_up_no_missing_value_and_no_unknown_category():
    codes = np.random.default_rng(0).integers(3, size=2000).astype(float)
    assert set(one_column(Categorical("x", ("a", "b", "c")), codes)) == {0, 1, 2}
    assert not np.isnan(one_column(Numeric("x", 0, 2), codes)).any()


def test_a_cost_that_is_mostly_0_keeps_its_distribution_and_its_slope():
    rng = np.random.default_rng(0)
    X = rng.random((ROWS, 2))
    y = (rng.random(ROWS) < 0.6 * X[:, 0]) * rng.gamma(2, 100, ROWS).round()
    schema = Schema(unit_cube(2, 2, "test").columns, outcome=Numeric("cost", 0, 5000))
    made, costs = synthetic(Dataset("costs", X, y, schema))
    assert np.mean(costs == 0) == pytest.approx(np.mean(y == 0), abs=0.02)
    assert costs.mean() == pytest.approx(y.mean(), rel=0.08)
    assert np.polyfit(made[:, 0], costs, 1)[0] == pytest.approx(120, rel=0.25)


@pytest.mark.parametrize("bounds", [(0, 1e-9), (-1e300, 1e300), (1e15, 1e15 + 1), (0.2, 0.3), (-5, -4)])
def test_any_bounds_give_values_within_them(bounds):
    made = one_column(Numeric("x", *bounds), np.linspace(*bounds, 300))
    assert bounds[0] <= made.min() <= made.max() <= bounds[1]


def test_a_wide_table_tries_no_more_pairs_than_the_cap(monkeypatch):
    asked, honest = [], Budget.add
    monkeypatch.setattr(Budget, "add", lambda *given: asked.append((given[1], given[3].size)) or honest(*given))
    X = np.random.default_rng(0).random((200, 80))
    fit("s1-gbt", Dataset("wide", X, np.arange(200) % 2, unit_cube(80, 2, "test")))
    assert {size for purpose, size in asked if purpose == "choosing pairs"} == {pairs.MOST_PAIRS}


def test_without_delta_the_trees_refuse_and_logistic_regression_runs():
    data = mixed_table(3000)
    with pytest.raises(InputError, match="needs δ above 0"):
        fit("s1-gbt", data, delta=0)
    model = fit("s1-synth", data, 3, delta=0)
    assert model.guarantee_.delta == 0
    assert model.score(data.X, data.y) > 0.8


def test_counts_are_moved_as_little_as_will_make_them_possible():
    assert nonnegative(np.array([10, 6, 1, -3, -np.inf]), 12).tolist() == [8, 4, 0, 0, 0]

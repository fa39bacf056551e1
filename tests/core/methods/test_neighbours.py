"""Each sensitivity, on real neighbouring tables.

A fit on one table records every noisy answer. A fit on its neighbour is fed those same answers, so it
asks the same questions, and the distance between the true values, in units of noise, is the privacy spent.
"""

import math
from dataclasses import replace

import numpy as np
import pytest
from support import MIXED, fit, mixed_table, released, unchecked

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.boosting.losses import LARGEST_CURVATURE, Huber, TwoClasses
from dpnotes.core.methods.boosting.sums import PersonSums, RowSums, contrasts
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.methods.reports import OnReports, Reports, collect_reports
from dpnotes.core.methods.synthesis.pairs import noisy_weights
from dpnotes.core.methods.synthesis.synthesiser import Marginal
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.local import truth_rate
from dpnotes.core.privacy.mechanisms import NO_NOISE, Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import AllRows, Dataset, Numeric, Schema, unit_cube

ODD_ROWS = [
    ([1e9, -1e9, 1, 4, 1], 2),
    ([0, 1001, -1, 0, 0], 0),
    ([np.nan, np.nan, np.nan, np.nan, 7], 1),
    ([100, 1000, 0.3, -5, 1], 0),
]


class Replay(Noise):
    def __init__(self, earlier=None):
        super().__init__(0)
        self.own, self.earlier, self.asked = Noise(1), earlier, []

    def _answer(self, norm, values, scale, sample):
        answer = self.earlier.asked[len(self.asked)][3] if self.earlier else sample(values, scale)
        self.asked.append((norm, np.array(values, float), scale, answer))
        return answer.copy()

    def laplace(self, values, scale):
        return self._answer(1, values, scale, self.own.laplace)

    def gaussian(self, values, deviation):
        return self._answer(2, values, deviation, self.own.gaussian)


def distance(first, second):
    """Between two replays' true values, in units of noise: ε for Laplace noise, and μ² for Gaussian."""
    total = 0
    for (norm, one, scale, _), (_, other, same_scale, _) in zip(first.asked, second.asked, strict=True):
        assert scale == same_scale
        total += (np.abs((one - other) / scale) ** norm).sum()
    return total


def share_spent(name, data, epsilon, delta=1e-5, train=fit):
    """The part of the budget that blanking the last row uses up."""
    rows, first = np.arange(len(data.y)), Replay()
    train(name, data, epsilon, first, blank=rows < 0, delta=delta)
    second = Replay(first)
    train(name, data, epsilon, second, blank=rows == rows[-1], delta=delta)
    (norm,) = {query[0] for query in first.asked}
    total = distance(first, second)
    return total / epsilon if norm == 1 else total * gaussian_multiplier(epsilon, delta) ** 2


def ending_in(row, label):
    data = mixed_table(200)
    return unchecked(data, X=np.vstack([data.X, row]), y=np.append(data.y, label))


def wide_table():
    """Enough columns for Gaussian noise to win, and a last row in the far corner."""
    rng = np.random.default_rng(0)
    X = np.vstack([rng.uniform(0, 0.2, (299, 60)), np.ones(60)])
    return Dataset("wide", X, rng.integers(4, size=300), unit_cube(60, 4, "test"))


@pytest.mark.parametrize("name", ["s3-nb", "s3-lr", "s3-rf", "s1-synth"])
@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 1e-5), (3, 0), (100, 1e-5)])
def test_no_row_spends_more_than_the_budget(name, epsilon, delta):
    tables = [wide_table(), *(ending_in(*odd) for odd in ODD_ROWS)]
    spent = [share_spent(name, data, epsilon, delta) for data in tables]
    assert 0.02 < max(spent) <= 1 + 1e-9


@pytest.mark.parametrize("name", ["s3-nb", "s3-lr", "s3-rf", "s1-synth"])
@pytest.mark.parametrize(("epsilon", "delta"), [(1, 1e-5), (3, 0)])
def test_nor_in_a_release_which_counts_its_rows_too(name, epsilon, delta):
    assert 0.05 < share_spent(name, wide_table(), epsilon, delta, released) <= 1 + 1e-9


def with_outcome(data, kind):
    """The last row is the only one of its class, or lies far outside the bounds."""
    last = np.arange(len(data.y)) == len(data.y) - 1
    if kind == "number":
        schema = Schema(data.schema.columns, outcome=Numeric("price", -100, 100))
        return unchecked(data, y=np.where(last, 1e9, data.y), schema=schema)
    schema = replace(data.schema, classes=range(kind))
    return unchecked(data, y=np.where(last, kind - 1, data.y % (kind - 1)), schema=schema)


@pytest.mark.parametrize("name", ["s2-gbt", "s2-gam"])
@pytest.mark.parametrize("outcome", [2, 4, "number"])
@pytest.mark.parametrize(("epsilon", "train"), [(0.1, fit), (100, fit), (1, released)])
def test_no_row_spends_more_than_the_budget_of_boosting(name, outcome, epsilon, train):
    tables = [with_outcome(data, outcome) for data in (wide_table(), *(ending_in(*odd) for odd in ODD_ROWS))]
    assert 0.7 < max(share_spent(name, data, epsilon, train=train) for data in tables) <= 1 + 1e-9


@pytest.mark.parametrize("outcome", [2, 4, "number"])
@pytest.mark.parametrize(("epsilon", "train"), [(0.1, fit), (100, fit), (1, released)])
def test_no_row_spends_more_than_the_budget_of_synthesis(outcome, epsilon, train):
    tables = [with_outcome(ending_in(*odd), outcome) for odd in [*ODD_ROWS, ([50, 1000.5, 0.3, 1, 0], 1)]]
    assert 0.7 < max(share_spent("s1-gbt", data, epsilon, train=train) for data in tables) <= 1 + 1e-9


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("is_sound", [True, False])
def test_one_row_moves_every_pairs_distance_and_all_of_them_are_paid_for(norm, is_sound, monkeypatch):
    """The last row is alone in a group that is expected to be all but empty, in each column: the worst case."""
    whole, rows = Mechanism(norm, 1.0), np.vstack([np.zeros((50, 6), np.uint8), np.ones(6, np.uint8)])
    column = Marginal(np.array(1.0), np.array([0, 1, 2, np.nan]), np.array([1 - 1e-9, 1e-9, 0]), np.array([0, 1, 1]))
    if not is_sound:
        honest = Budget.add
        monkeypatch.setattr(Budget, "add", lambda self, why, part, values, _: honest(self, why, part, values, 1))
    replays = [Replay()]
    replays.append(Replay(replays[0]))
    for noise, groups in zip(replays, (rows, rows[:-1]), strict=True):
        noisy_weights([column] * 6, groups, 50, whole, Budget(Cost.of(whole), 10, 1e-5, noise))
    assert distance(*replays) == pytest.approx(1, abs=0.02) if is_sound else distance(*replays) > 2


def test_boosting_that_does_not_clip_residuals_is_caught(monkeypatch):
    monkeypatch.setattr(Huber, "derivatives", lambda self, _: ((self._y - self.scores) / self.radius, 0 * self.scores))
    monkeypatch.setattr(Huber, "adapt", lambda *_: None)  # or the radius would grow until nothing needs clipping
    assert share_spent("s2-gbt", with_outcome(wide_table(), "number"), 100) > 1.5


def share_spent_by_a_person(name, outcome, own_rows, epsilon=2):
    """The part of the budget that one more person uses up. Their rows lie at both ends of each column.

    Those at one end have the lowest label and the others the highest, so `contrasts` lengthens their vector.
    """
    rng, people = np.random.default_rng(0), 1500
    X = np.vstack([rng.random((20 * people, 3)), np.arange(own_rows)[:, None] % 2 * np.ones(3)])
    person = np.append(np.arange(20 * people) % people, np.full(own_rows, people))
    schema, highest = (
        unit_cube(3, 2 if outcome == "number" else outcome, "test"),
        1e9 if outcome == "number" else outcome - 1,
    )
    if outcome == "number":
        schema = Schema(schema.columns, outcome=Numeric("price", -100, 100))
    y = np.append(rng.integers(len(schema.classes) or 9, size=20 * people), X[-own_rows:, 0] * highest)
    every_row = AllRows(X, y.astype(int) if schema.classes else y, person)
    one_each, replays = np.append(np.arange(people), len(X) - 1), []
    for count in (people + 1, people):
        replays.append(Replay(*replays))
        estimator = METHODS[name].make(epsilon, 1e-5, schema, None)
        estimator.all_rows = every_row.of(np.arange(count))
        rows = one_each[:count]
        estimator.train(Task(schema, people, epsilon, 1e-5), X[rows], every_row.y[rows], replays[-1])
    return distance(*replays) * gaussian_multiplier(epsilon, 1e-5) ** 2


@pytest.mark.parametrize("name", ["s2-gbt", "s2-gam"])
@pytest.mark.parametrize("outcome", [2, 4, "number"])
@pytest.mark.parametrize("own_rows", [1, 2, 10_000])
def test_no_person_spends_more_than_the_budget_of_boosting_however_many_rows_they_have(name, outcome, own_rows):
    assert 0.6 < share_spent_by_a_person(name, outcome, own_rows) <= 1 + 1e-9


def test_boosting_that_adds_up_a_persons_rows_is_caught(monkeypatch):
    monkeypatch.setattr(PersonSums, "by_leaf", RowSums.by_leaf)
    assert share_spent_by_a_person("s2-gam", 2, 10_000) > 100


@pytest.mark.parametrize("clips_last", [True, False])
def test_a_person_fills_the_sensitivity_of_the_contrasts_and_would_pass_it_if_clipped_before_them(clips_last):
    """Half of their rows are surprises in one leaf, and half are the opposite in the other."""
    task, y, free = Task(unit_cube(1, 2, "test"), 2, 1, 1e-5), np.arange(10_000) % 2, Budget.unlimited(Noise(0).rng)
    loss = TwoClasses(task, y, NO_NOISE, free)
    loss.begin(y)
    sums = PersonSums(loss, np.zeros(len(y), int), NO_NOISE, free)
    sums.weight = 16
    asked, curvatures = sums.by_leaf(y, np.arange(3), is_compared=clips_last)
    moved = np.linalg.norm(asked if clips_last else contrasts(asked)) / math.sqrt(sums.weight)
    assert moved == pytest.approx(1 if clips_last else math.sqrt(2))
    assert np.linalg.norm(curvatures) <= LARGEST_CURVATURE * sums.weight


def test_the_worst_row_spends_nearly_all_of_it():
    assert share_spent("s3-nb", wide_table(), 1) > 0.9


def test_a_method_that_does_not_clip_is_caught(monkeypatch):
    monkeypatch.setattr(Mechanism, "clip", lambda self, rows, radius: rows)
    assert share_spent("s3-nb", wide_table(), 1) > 1.5


def test_scaling_before_dp_sgd_spends_no_more_than_the_accountant_was_told():
    data = wide_table()
    run = METHODS["s2-nn"].make(1, 1e-5, data.schema, 0).run(Task(data.schema, 300, 1, 1e-5))
    told = (gaussian_multiplier(1, 1e-5) / run.scaling_multiplier) ** 2
    assert 0.9 * told < share_spent("s2-nn", data, 1) <= told * (1 + 1e-6)


def test_a_blank_is_not_a_row_of_zeros():
    data = mixed_table(200)
    blank = np.arange(200) == 0
    changed = replace(data, X=np.vstack([np.zeros(5), data.X[1:]]))
    for name in ("s1-nb", "s2-lr", "s2-gbt", "s3-nb"):
        one, other, zeros = (
            fit(name, *given).model_.log_proba(data.X)
            for given in ((data, 50, 0, blank), (changed, 50, 0, blank), (changed, 50, 0))
        )
        assert np.array_equal(one, other)
        assert not np.array_equal(one, zeros)


@pytest.mark.parametrize("epsilon", [2, 30])
def test_reports_of_a_row_and_of_a_blank_follow_the_plan(epsilon):
    rows = 60_000
    task = Task(MIXED, rows, epsilon, 1e-5)
    budgets = [Budget(OnReports().plan(task), epsilon, 1e-5, Noise(seed)) for seed in (0, 1)]
    X = np.tile([1e9, 0, 1, 2, 1], (rows, 1))
    row = Reports(task, *collect_reports(task, X, np.zeros(rows, int), budgets[0]))
    blank = Reports(task, *collect_reports(task, np.zeros((0, 5)), np.zeros(0, int), budgets[1]))
    plan, deviation = row.plan, row.plan.numeric.deviation(1)
    error = 5 / math.sqrt(rows * plan.reported / 5)
    for reports, numbers, truthful in ((row, [1, -1, 1], 1), (blank, [0, 0, 0], 0)):
        assert (np.isfinite(reports.cells).sum(axis=1) == plan.reported).all()
        assert np.nanmean(reports.cells[:, :3], axis=0) == pytest.approx(numbers, abs=error * deviation)
        assert np.nanstd(reports.cells[:, :3], axis=0) == pytest.approx(deviation, rel=1.2 * error)
        colours = reports.cells[:, 3][np.isfinite(reports.cells[:, 3])]
        for answers, own, levels, spent in (
            (colours, 2, 5, plan.cell_epsilon),
            (reports.labels, 0, 3, plan.label_epsilon),
        ):
            truth = truthful * truth_rate(spent, levels)
            assert np.mean(answers == own) == pytest.approx(truth + (1 - truth) / levels, abs=error / 2)

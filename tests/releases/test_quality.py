"""A model's quality, measured with noise: what it spends, what its intervals cover, and what it says."""

import json
import math

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise, SecureNoise
from dpnotes.core.schema import Numeric, Schema
from dpnotes.releases.measuring import counts, held_out, measure
from dpnotes.releases.planning import plan_release
from dpnotes.releases.quality import Quality
from dpnotes.tables.declaration import Declaration
from dpnotes.tables.reading import Reading

GAUSSIAN, LAPLACE = Mechanism(2, gaussian_multiplier(1, 1e-5)), Mechanism(1, 1.0)
COLUMN = (Numeric("x", -10, 10, closed=True),)
POPULATION = 40_000
X = np.random.default_rng(0).normal(size=(POPULATION, 1))
CHANCE = np.random.default_rng(1).random(POPULATION)


def linear(outcome, slopes, biases):
    return dense_model(Encoding(Schema(COLUMN, outcome=outcome)), [10 * np.array([slopes]), np.array(biases)])


def two_classes(slope=1.5, bias=-1.5):
    """A quarter of the rows are in the second class, and the default model is the true one."""
    return linear((0, 1), [0, slope], [0, bias]), (expit(1.5 * X[:, 0] - 1.5) > CHANCE).astype(int)


def three_classes(slope=1.0):
    noisy = X[:, 0] + np.random.default_rng(2).normal(size=POPULATION)
    return linear((0, 1, 2), [-slope, 0, slope], [0, 0.5, 0]), np.digitize(noisy, [-0.7, 0.7])


def numbers(slope=30.0):
    long_tail = np.random.default_rng(3).lognormal(3, 0.8, POPULATION)
    return linear(Numeric("y", 0, 1000), [slope], [200 + long_tail.mean()]), 200 + 30 * X[:, 0] + long_tail


TASKS = [two_classes, three_classes, numbers]


def measured(model, y, rows=450, mechanism=GAUSSIAN, seed=0, blanks=0, **options):
    drawn = np.random.default_rng(seed).integers(POPULATION, size=rows - blanks)
    return spent(model, X[drawn], y[drawn], rows, mechanism, Noise(seed), **options)


def spent(model, X, y, rows, mechanism, noise, **options):
    budget = Budget(Cost.of(mechanism), 1, 1e-5, noise)
    classes = ["no", "yes", "maybe"][: len(model.encoding.schema.classes)]
    answer = measure(model, X, y, rows, mechanism, budget, classes=classes, **options)
    budget.settle()
    assert budget.spent == budget.plan
    return answer


def truth(model, y):
    if not model.encoding.schema.classes:
        errors = y - model.numbers(X)
        mse = np.mean(errors**2)
        return {"r2": 1 - mse / y.var(), "rmse": math.sqrt(mse), "mae": np.abs(errors).mean()}
    scores = model.log_proba(X)
    if scores.shape[1] > 2:
        return {"accuracy": np.mean(scores.argmax(axis=1) == y)}
    return {"roc_auc": roc_auc_score(y, scores[:, 1]), "pr_auc": average_precision_score(y, scores[:, 1])}


def coverage(model, y, runs=60, **options):
    true = truth(model, y)
    qualities = [measured(model, y, seed=seed, **options)[1] for seed in range(runs)]
    return min(
        np.mean([q.measures[name].low <= true[name] <= q.measures[name].high for q in qualities]) for name in true
    )


LEAST_COVERAGE = 0.95 - 3 * math.sqrt(0.95 * 0.05 / 60)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("mechanism", "blanks"), [(GAUSSIAN, 0), (LAPLACE, 150)])
def test_intervals_cover_the_truth(task, mechanism, blanks):
    assert coverage(*task(), mechanism=mechanism, blanks=blanks) > LEAST_COVERAGE


def test_labels_that_are_mostly_0_do_not_make_a_constant_look_perfect():
    y = np.where(CHANCE < 0.06, np.random.default_rng(4).lognormal(4, 0.6, POPULATION), 0)
    assert coverage(linear(Numeric("y", 0, 1000), [0.0], [0.0]), y) > LEAST_COVERAGE


def test_intervals_that_forget_the_noise_do_not(monkeypatch):
    honest = counts.HeldOut.plausible
    quiet = Mechanism(2, 0.0)
    monkeypatch.setattr(
        counts.HeldOut, "plausible", lambda held, *given: honest(counts.HeldOut(X, X, 0, quiet, held.budget), *given)
    )
    assert coverage(*two_classes(), rows=150) < LEAST_COVERAGE


class Replay(Noise):
    """Gives a neighbour the first table's answers, so that it asks the same questions."""

    def __init__(self, earlier=None):
        super().__init__(0)
        self.own, self.earlier, self.asked = Noise(1), earlier, []

    def gaussian(self, values, scale):
        answer = self.earlier.asked[len(self.asked)][1] if self.earlier else self.own.gaussian(values, scale)
        self.asked.append((values / scale, answer))
        return answer

    laplace = gaussian


def share_spent(model, y, odd, mechanism):
    rows, labels, first = np.vstack([X[:600], [odd[0]]]), np.append(y[:600], odd[1]), Replay()
    one = spent(model, rows, labels, 601, mechanism, first)[1]
    other = spent(model, rows[:-1], labels[:-1], 601, mechanism, second := Replay(first))[1]
    assert one == other  # nothing reaches the figures except through the noise
    pairs = zip(first.asked, second.asked, strict=True)
    return sum((np.abs(a - b) ** mechanism.norm).sum() for (a, _), (b, _) in pairs) / mechanism.amount


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("mechanism", [GAUSSIAN, LAPLACE])
def test_no_row_spends_more_than_the_budget(task, mechanism):
    odd_rows = [(1e9, 0), (np.nan, 1), (-3, 1), *([(0, 1e300), (0, -1e300)] if task is numbers else [])]
    assert 0.75 < max(share_spent(*task(), odd, mechanism) for odd in odd_rows) <= 1 + 1e-9


def test_half_the_noise_is_caught(monkeypatch):
    monkeypatch.setattr(Mechanism, "add", lambda own, values, size, noise: noise.gaussian(values, own.multiplier / 2))
    monkeypatch.setattr(counts.HeldOut, "plausible", lambda _, noisy, share: np.tile(noisy, (counts.DRAWS, 1, 1)))
    assert share_spent(*three_classes(), (0, 1), GAUSSIAN) > 3


def test_an_overconfident_model_is_calibrated_and_the_thresholds_are_the_new_models():
    model, y = two_classes(slope=6, bias=-2)
    calibrated, quality = measured(model, y, rows=4000)
    before, after = (np.exp(each.log_proba(X)[:, 1]) for each in (model, calibrated))
    best = np.mean((expit(1.5 * X[:, 0] - 1.5) - y) ** 2)
    assert quality.calibrated
    assert np.mean((after - y) ** 2) - best < 0.1 * (np.mean((before - y) ** 2) - best)
    assert roc_auc_score(y, after) == pytest.approx(roc_auc_score(y, X[:, 0]))
    assert len(quality.thresholds) > 5
    for row in quality.thresholds:
        for said, true in (
            (row.recall, np.mean(after[y == 1] >= row.threshold)),
            (row.precision, y[after >= row.threshold].mean()),
        ):
            assert said.value == pytest.approx(true, abs=said.high - said.low)


def test_a_true_model_is_seldom_touched():
    assert sum(measured(*two_classes(), seed=seed)[1].calibrated for seed in range(40)) <= 4


def test_the_positive_class_is_the_rarer_unless_it_is_named():
    model, y = two_classes()
    assert measured(model, y)[1].positive == "yes"
    model, quality = measured(model, y, rows=4000, positive=0)
    no = np.exp(model.log_proba(X)[:, 0])
    assert quality.positive == "no"
    assert quality.measures["pr_auc"].low < average_precision_score(y == 0, no) < quality.measures["pr_auc"].high
    middle = quality.thresholds[len(quality.thresholds) // 3]
    assert middle.recall.low < np.mean(no[y == 0] >= middle.threshold) < middle.recall.high


@pytest.mark.parametrize("task", TASKS)
def test_only_a_useless_model_gets_a_warning(task):
    for slope, warnings in (({}, 0), ({"slope": 0}, 1)):
        sentences = measured(*task(**slope), rows=3000)[1].sentences()
        assert sum("no better than guessing" in line for line in sentences) == warnings
        assert "Guessing scores" in sentences[1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("usable", [0, 3, 900])
def test_quality_survives_json_even_if_every_row_is_blank(task, usable):
    model, y = task()
    quality = spent(model, X[:usable], y[:usable], max(3, usable), GAUSSIAN, SecureNoise())[1]
    stored = json.loads(json.dumps(quality.to_json(), allow_nan=False))
    assert Quality.from_json(stored) == quality
    assert all(stored[name]["low"] <= stored[name]["value"] <= stored[name]["high"] for name in truth(model, y))


@pytest.mark.parametrize("change", [{"format_version": 2}, {"roc_auc": {"value": math.nan, "low": 0, "high": 1}}])
def test_a_newer_or_damaged_file_is_refused(change):
    with pytest.raises(ValueError, match=r"version 2|nan"):
        Quality.from_json(measured(*two_classes())[1].to_json() | change)


@pytest.mark.parametrize(("rows", "count"), [(20, 3), (3000, 450), (4000, 450), (48_842, 4885)])
def test_a_tenth_to_fifteen_percent_is_held_out_each_by_its_own_coin(rows, count):
    share = plan_release(Declaration(Reading("y"), columns={"x": {}}), None, 1, None, measure=True).held_out_share(rows)
    counts = [held_out(rows, share, np.random.default_rng(seed)).sum() for seed in range(100)]
    assert np.mean(counts) == pytest.approx(count, abs=0.4 * count**0.5)
    assert np.var(counts) == pytest.approx(count * (1 - share), rel=0.5)

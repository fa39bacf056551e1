"""A model's quality, measured with noise: what it spends, what its intervals cover, and what it says."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from core.methods.test_neighbours import Replay, distance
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
from dpnotes.releases.measuring import counts, held_out, measure, shared_part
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


def shaped(labels, upper):
    """A model that predicts the mean, and a little of `x`. Its bounds may cut off a tail."""
    return linear(Numeric("y", 0, upper), [labels.mean() / 10], [labels.mean()]), labels


def mostly_zero():
    return shaped(np.where(CHANCE < 0.06, np.random.default_rng(4).lognormal(4, 0.6, POPULATION), 0), 1000)


def skewed():
    return shaped(np.random.default_rng(5).lognormal(3 + 0.3 * X[:, 0], 1.3), 500)


def two_humped():
    return shaped(np.where(CHANCE < 0.02, 5000, 40) * np.random.default_rng(6).lognormal(0, 0.2, POPULATION), 10_000)


def two_levels_of_risk():
    """The order of the scores says nothing within either level."""
    return two_classes()[0], (np.where(X[:, 0] > 0.67, 0.8, 0.03) > CHANCE).astype(int)


def with_unknown_classes(task):
    """A third of the rows are in classes that were too rare to find."""
    model, y = task()
    return model, np.where(np.arange(POPULATION) % 3, y, len(model.encoding.schema.classes))


def measured(model, y, rows=450, mechanism=GAUSSIAN, seed=0, blanks=0, **options):
    """On `rows` held-out rows, of five times as many."""
    drawn = np.random.default_rng(seed).integers(POPULATION, size=5 * (rows - blanks))
    return spent(model, X[drawn], y[drawn], 5 * rows, mechanism, Noise(seed), **options)


def spent(model, X, y, rows, mechanism, noise, **options):
    """Every fifth row is held out."""
    budget = Budget(Cost.of(mechanism), 1, 1e-5, noise)
    classes = ["no", "yes", "maybe"][: len(model.encoding.schema.classes)]
    everyone = counts.NoisyRows(X, y, rows, mechanism, budget)
    quality = measure(model, everyone, np.arange(len(y)) % 5 == 0, 0.2, classes, **options)
    budget.settle()
    assert budget.spent == budget.plan
    return quality


def truth(model, y):
    schema = model.encoding.schema
    if not schema.classes:
        clipped = np.clip(y, schema.target.lower, schema.target.upper)
        errors = clipped - model.numbers(X)
        mse = np.mean(errors**2)
        return {"r2": 1 - mse / clipped.var(), "rmse": math.sqrt(mse), "mae": np.abs(errors).mean()}
    scores = model.log_proba(X)
    if scores.shape[1] > 2:
        return {"accuracy": np.mean(scores.argmax(axis=1) == y)}
    return {"roc_auc": roc_auc_score(y == 1, scores[:, 1]), "pr_auc": average_precision_score(y == 1, scores[:, 1])}


def holds(interval, true):
    return interval.low <= true <= interval.high


def coverage(model, y, runs=60, **options):
    """Of the interval that holds least often."""
    qualities = [measured(model, y, seed=seed, **options) for seed in range(runs)]
    return min(np.mean([holds(q.measures[name], true) for q in qualities]) for name, true in truth(model, y).items())


LEAST_COVERAGE = 0.95 - 3 * math.sqrt(0.95 * 0.05 / 60)


@pytest.mark.parametrize("task", [*TASKS, mostly_zero, skewed, two_humped, two_levels_of_risk])
@pytest.mark.parametrize(("mechanism", "blanks"), [(GAUSSIAN, 0), (LAPLACE, 150)])
def test_intervals_cover_the_truth(task, mechanism, blanks):
    assert coverage(*task(), mechanism=mechanism, blanks=blanks) > LEAST_COVERAGE


@pytest.mark.parametrize("task", [two_classes, three_classes])
def test_rows_of_unknown_classes_count_against_the_model(task):
    assert coverage(*with_unknown_classes(task), rows=2000) > LEAST_COVERAGE
    quality = measured(*with_unknown_classes(task), rows=2000)
    assert quality.outside.value == pytest.approx(1 / 3, abs=0.05)
    assert "have no known class" in quality.headlines()[1]


def test_the_headline_says_how_many_labels_were_clipped():
    model, y = shaped(skewed()[1], 100)
    qualities = [measured(model, y, rows=2000, seed=seed) for seed in range(60)]
    assert np.mean([holds(quality.outside, np.mean(y > 100)) for quality in qualities]) > LEAST_COVERAGE
    assert re.search(r"bounds, 0 and 100\. Up to 1\d\.?\d?% of rows lie outside", qualities[0].headlines()[1])


def test_noise_alone_does_not_claim_unknown_classes():
    assert all(len(measured(*two_classes(), seed=seed).headlines()) == 1 for seed in range(100))


def test_a_constant_does_not_beat_guessing_a_label_that_hardly_varies():
    model, y = shaped(np.where(CHANCE < 0.005, 0.0, 5.0), 100)
    qualities = [measured(model.rescaled(0, 5), y, seed=seed) for seed in range(30)]
    assert not any(quality.beats_guessing for quality in qualities)
    assert "too uncertain to estimate" in qualities[0].headlines()[0]


def test_intervals_that_forget_the_noise_do_not_cover_it(monkeypatch):
    honest, quiet = counts.NoisyRows.plausible, Mechanism(2, 0.0)
    monkeypatch.setattr(
        counts.NoisyRows, "plausible", lambda held, *given: honest(replace(held, mechanism=quiet), *given)
    )
    assert coverage(*two_classes(), rows=150) < LEAST_COVERAGE


def share_spent(model, y, odd, mechanism, place=600):
    """By one more row, which is held out if its place divides by five."""
    rows, labels, first = np.vstack([X[:place], [odd[0]]]), np.append(y[:place], odd[1]), Replay()
    one = spent(model, rows, labels, 601, mechanism, first)
    other = spent(model, rows[:-1], labels[:-1], 601, mechanism, second := Replay(first))
    assert one == other  # nothing reaches the figures except through the noise
    return distance(first, second) / mechanism.amount


def odd_rows(task):
    model, _ = task()
    far = [(0, 1e300), (0, -1e300)] if task is numbers else [(0, len(model.encoding.schema.classes))]
    return [(1e9, 0), (np.nan, 1), (-3, 1), *far]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("mechanism", [GAUSSIAN, LAPLACE])
def test_no_row_spends_more_than_the_budget(task, mechanism):
    assert 0.75 < max(share_spent(*task(), odd, mechanism) for odd in odd_rows(task)) <= 1 + 1e-9


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("mechanism", [GAUSSIAN, LAPLACE])
def test_a_row_that_was_trained_on_spends_only_what_training_left(task, mechanism):
    left = shared_part(task()[0].encoding.schema.task, mechanism.norm)
    assert max(share_spent(*task(), odd, mechanism, place=601) for odd in odd_rows(task)) == pytest.approx(left)


def test_half_the_noise_is_caught(monkeypatch):
    monkeypatch.setattr(Mechanism, "add", lambda own, values, size, noise: noise.gaussian(values, own.multiplier / 2))
    monkeypatch.setattr(counts.NoisyRows, "plausible", lambda _, noisy, share: np.tile(noisy, (counts.DRAWS, 1, 1)))
    assert share_spent(*three_classes(), (0, 1), GAUSSIAN) > 3


@pytest.mark.parametrize(("slope", "bias"), [(1.5, -1.5), (6, -8)])
def test_thresholds_are_round_and_their_figures_are_the_models_even_if_it_is_overconfident(slope, bias):
    model, y = two_classes(slope, bias)
    thresholds, chances = measured(model, y, rows=4000).thresholds, np.exp(model.log_proba(X)[:, 1])
    assert len(thresholds) > 3
    for row in thresholds:
        assert re.fullmatch(r"0\.(\d\d?|00\d|99\d)", str(row.threshold))
        flagged = chances >= row.threshold
        for said, true in ((row.recall, flagged[y == 1].mean()), (row.precision, y[flagged].mean())):
            assert said.value == pytest.approx(true, abs=said.high - said.low)


def test_the_positive_class_is_the_rarer_unless_it_is_named():
    model, y = two_classes()
    assert measured(model, y).positive == "yes"
    quality = measured(model, y, rows=4000, positive=0)
    no = np.exp(model.log_proba(X)[:, 0])
    assert quality.positive == "no"
    assert quality.measures["pr_auc"].low < average_precision_score(y == 0, no) < quality.measures["pr_auc"].high
    middle = quality.thresholds[len(quality.thresholds) // 3]
    assert middle.recall.low < np.mean(no[y == 0] >= middle.threshold) < middle.recall.high


@pytest.mark.parametrize("task", TASKS)
def test_only_a_useless_model_gets_a_warning(task):
    for slope, warnings in (({}, 0), ({"slope": 0}, 1)):
        sentences = measured(*task(**slope), rows=3000).sentences()
        assert sum("no better than guessing" in line for line in sentences) == warnings
        assert "guessing scores" in sentences[1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("usable", [0, 3, 900])
def test_quality_survives_json_even_if_every_row_is_blank(task, usable):
    model, y = task()
    quality = spent(model, X[:usable], y[:usable], max(3, usable), GAUSSIAN, SecureNoise())
    stored = json.loads(json.dumps(quality.to_json(), allow_nan=False))
    assert Quality.from_json(stored) == quality
    assert all(stored[name]["low"] <= stored[name]["value"] <= stored[name]["high"] for name in truth(model, y))


@pytest.mark.parametrize("change", [{"format_version": 3}, {"roc_auc": {"value": math.nan, "low": 0, "high": 1}}])
def test_a_newer_or_damaged_file_is_refused(change):
    with pytest.raises(ValueError, match=r"version 3|nan"):
        Quality.from_json(measured(*two_classes()).to_json() | change)


@pytest.mark.parametrize(
    ("task", "rows", "count"),
    [("regression", 48_842, 9768), *(("classification", *sizes) for sizes in [(20, 3), (4000, 450), (48_842, 4885)])],
)
def test_a_tenth_to_a_fifth_is_held_out_each_by_its_own_coin(task, rows, count):
    declared = Declaration(Reading("y", task=task), columns={"x": {}})
    share = plan_release(declared, None, 1, None, measure=True).held_out_share(rows)
    counts = [held_out(rows, share, np.random.default_rng(seed)).sum() for seed in range(100)]
    assert np.mean(counts) == pytest.approx(count, abs=0.4 * count**0.5)
    assert np.var(counts) == pytest.approx(count * (1 - share), rel=0.5)

import importlib.util
import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import MIXED, SOUND, fit, mixed_table, unchecked

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.paper import noisy_parameters
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Numeric, Schema
from dpnotes.messages import InputError

DATA, FRESH = mixed_table(1500), mixed_table(1500, seed=1)
CLASSIFIERS = [name for name, method in METHODS.items() if "classification" in method.tasks]
ALL = [name for name in CLASSIFIERS if name != "tfprivacy-nn" or importlib.util.find_spec("tensorflow_privacy")]


def quick(name):
    return {"epochs": 5} if name in ("paper-s1-nn", "paper-s2-nn") else {}


def accuracy(name, epsilon, data=DATA):
    return fit(name, data, epsilon, **quick(name)).score(FRESH.X, FRESH.y)


@pytest.mark.parametrize("name", ALL)
def test_utility_approaches_the_twins_as_noise_vanishes(name):
    twin = accuracy(name, math.inf)
    assert twin > 0.7
    assert accuracy(name, 1e6) > twin - (0.1 if name.endswith("rf") else 0.04)


@pytest.mark.parametrize("name", SOUND)
def test_a_tiny_budget_costs_utility_but_breaks_nothing(name):
    model = fit(name, mixed_table(100), 0.01)
    assert model.predict_proba(FRESH.X).sum(axis=1) == pytest.approx(1)
    assert model.score(FRESH.X, FRESH.y) < 0.7


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_guarantee_is_the_one_asked_for(name):
    guarantee = fit(name, DATA, 2).guarantee_
    assert (guarantee.epsilon, guarantee.standing) == (2, "sound")
    assert guarantee.delta in (0, 1e-5)
    assert guarantee.trust.startswith("local") == (name in ("s1-nb", "s1-nn", "s1-lr"))
    assert any("seed" in gap for gap in guarantee.not_covered)


@pytest.mark.parametrize("name", [name for name in ALL if name != "tfprivacy-nn"])
def test_a_class_with_one_row_or_none_keeps_its_column(name):
    y = np.append(DATA.y[:199], 4)
    data = replace(DATA, X=DATA.X[:200], y=y, schema=replace(MIXED, classes=(0, 1, 2, 3, 4)))
    for epsilon in (5, math.inf):
        log_p = fit(name, data, epsilon, **quick(name)).predict_log_proba(FRESH.X)
        assert log_p.shape == (1500, 5)
        assert np.isfinite(log_p).all()


@pytest.mark.parametrize("name", ["s1-nb", "s2-lr", "s3-nb", "s3-rf", "diffprivlib-rf"])
@pytest.mark.parametrize("classes", [(1, 2, 3), ("yes", "no", "maybe")])
def test_how_labels_are_spelt_changes_nothing(name, classes):
    spelt = np.array(classes)
    data = unchecked(DATA, y=spelt[DATA.y], schema=replace(MIXED, classes=classes))
    expected = spelt[fit(name, DATA, 20).predict(FRESH.X)]
    least = 0.8 if name == "diffprivlib-rf" else 0.999  # its votes tie
    assert np.mean(fit(name, data, 20).predict(FRESH.X) == expected) > least


def test_a_constant_column_gets_noise_like_any_other():
    def coefficients(seed):
        return fit("s3-nb", DATA, noise=seed).model_.arrays["linear"][4]

    assert np.all(coefficients(0) != coefficients(1))


@pytest.mark.parametrize("name", ["s1-nn", "s2-nn", "s3-nb"])
def test_a_seed_repeats_a_fit_and_no_seed_does_not(name):
    def predictions(noise):
        return fit(name, mixed_table(100), noise=noise).predict_proba(FRESH.X)

    assert np.array_equal(predictions(7), predictions(7))
    assert not np.array_equal(predictions(None), predictions(None))


def test_twins_that_a_study_shares_really_are_the_same_model():
    by_twin = {}
    for name in ALL:
        if name != "tfprivacy-nn":
            log_p = fit(name, DATA, math.inf, **quick(name)).predict_log_proba(FRESH.X)
            assert np.array_equal(by_twin.setdefault(METHODS[name].non_private, log_p), log_p), name


def test_bounds_never_come_from_the_rows_unasked_and_are_recorded_when_they_do():
    method = METHODS["s3-nb"].make(1, None, None, 0)
    with pytest.raises(InputError, match="public bounds"):
        method.fit(DATA.X, DATA.y)
    assert "came from the private rows" in str(method.set_params(schema="from-data").fit(DATA.X, DATA.y).guarantee_)
    assert "not checked to be independent" in str(method.set_params(schema=MIXED).fit(DATA.X, DATA.y).guarantee_)


def test_rows_that_do_not_fit_the_schema_are_refused():
    with pytest.raises(InputError, match="not among the classes"):
        fit("s3-nb", unchecked(DATA, y=DATA.y + 1))
    with pytest.raises(InputError, match="5 columns"):
        fit("s3-nb", unchecked(DATA, X=DATA.X[:, :4]))


def test_data_frames_clone_pipelines_and_pickle():
    schema = Schema((MIXED.columns[0], MIXED.columns[3]), MIXED.classes)
    colours = np.array(["red", "green", "blue", None, "mauve"])[DATA.X[:, 3].astype(int)]
    frame = pd.DataFrame({"colour": colours, "wide": DATA.X[:, 0]})
    method = METHODS["s3-nb"].make(5, None, schema, 0)
    pipeline = pickle.loads(pickle.dumps(make_pipeline(FunctionTransformer(), clone(method)).fit(frame, DATA.y)))
    matrix = DATA.X[:, [0, 3]]
    assert pipeline.predict_proba(frame) == pytest.approx(method.fit(matrix, DATA.y).predict_proba(matrix))


def test_the_papers_methods_say_what_they_really_give():
    task = Task(MIXED, 10_000, 1, 1e-5)
    promises = {
        name: method.make(1, None, MIXED, 0).promise(task)
        for name, method in METHODS.items()
        if method.group == "paper"
    }
    assert promises.pop("paper-s2-nn").epsilon < 0.02
    assert all(math.isinf(each.epsilon) and each.stated_epsilon == 1 for each in promises.values())
    assert METHODS["paper-s2-nn"].make(1, None, MIXED, 0).noise_multiplier(1) == pytest.approx(2168.35, abs=0.01)


def test_the_papers_network_learns_from_signed_columns_that_crowd_round_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 8))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)

    def score(centre):
        schema = Schema([Numeric(f"x{at}", centre - 30, centre + 30) for at in range(8)], (0, 1))
        network = METHODS["paper-s2-nn"].make(math.inf, None, schema, 0).set_params(epochs=20)
        return network.fit(X + centre, y).score(X + centre, y)

    assert score(0) > 0.9 > 0.7 > score(30)


def test_sizing_the_papers_noise_by_class_multiplies_it_by_the_classes():
    inputs, y = np.random.default_rng(0).random((400, 3)), np.arange(400) % 4
    fitted = GaussianNB().fit(inputs, y)
    whole, by_class = (noisy_parameters(fitted, inputs, 1, Noise(0), by_class_size=each)[0] for each in (False, True))
    assert by_class - fitted.theta_ == pytest.approx(4 * (whole - fitted.theta_))

"""The slips that people make in their own methods, attacks and data sets."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from support import MIXED, mixed_table

import dpnotes
from dpnotes.core.attacks.registry import find_attacks
from dpnotes.core.methods.registry import find_methods
from dpnotes.studies.description import Settings
from dpnotes.studies.scores import GUARANTEE, UTILITY
from dpnotes.studies.trial import Tables, Trial, run_trial

DATA = mixed_table(200)


def trial(method="s3-nb", attacks=()):
    chosen = find_attacks(attacks)
    measures = {name: name for name in (UTILITY, GUARANTEE, *chosen)}
    one = Trial("", Settings(0, 1e-5, 100, 100), 3, find_methods([method])[0], 1.0, 0, measures, chosen, 50, 0)
    return run_trial(Tables({3: DATA}), one, [])


def overwrites(target, rng):
    target.X[:, 0] = 0


def declaring(guarantee):
    def factory(epsilon):
        estimator = GaussianNB()
        estimator.guarantee_ = guarantee
        return estimator

    return factory


class Unnormalised(GaussianNB):
    def predict_log_proba(self, X):
        return super().predict_log_proba(X) + 2


@pytest.mark.parametrize(
    ("attack", "cause"),
    [
        (overwrites, r"Attack own:overwrites \(test_extensions.py, line \d+\).*read-only"),
        (lambda target, rng: 0.1, "must return a dict"),
        (lambda target, rng: {"advantage": 55}, "from -1 to 1"),
        (lambda target, rng: {"advantage": math.nan}, "from -1 to 1"),
        (lambda target, rng: {"advantage": 0, "scores": target.losses}, "'scores' is not a number"),
        (7, "neither an Attack"),
    ],
)
def test_a_broken_attack_is_named(attack, cause):
    with pytest.raises(dpnotes.InputError, match=cause):
        trial(attacks=[attack])


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda epsilon: None, "must return an estimator"),
        (lambda epsilon: GaussianNB, "must return an estimator"),
        (lambda epsilon: epsilon.typo, r"test_extensions.py, line \d+\): AttributeError"),
        (LinearRegression(), "must be a classifier"),
        (Unnormalised(), "add up to 1"),
        (declaring("ε = 1"), "must be a dpnotes.Guarantee"),
    ],
)
def test_a_broken_method_is_named(method, cause):
    with pytest.raises(dpnotes.InputError, match=cause):
        trial(method)


def test_a_declared_guarantee_keeps_our_caveats_and_is_what_an_audit_tests():
    method = declaring(dpnotes.Guarantee(epsilon=5, delta=0.01, stated_epsilon=5, accountant="mine"))
    printed = str(dpnotes.Guarantee.from_json(trial(method)[GUARANTEE]))
    assert "ε = 5, δ = 0.01, for one row (stated: ε = 1)" in printed
    assert "nothing here checks" in printed
    assert "the noise is seeded" in printed
    result = dpnotes.audit(method, 1, runs=6, jobs=1, design="rare-label")
    assert (result.claimed_epsilon, result.delta, result.design) == (5, 0.01, "rare-label")


def test_a_study_takes_an_attack_as_an_object_and_says_when_a_method_has_no_epsilon(capsys):
    def constant(target, rng):
        return {"advantage": 0.25}

    done = dpnotes.study(DATA, methods=GaussianNB(), attacks=dpnotes.Attack(constant), repeats=1, jobs=1)
    assert done.summary("own:constant")["mean"].tolist() == [0.25]
    assert "GaussianNB has no `epsilon` parameter" in capsys.readouterr().err
    with pytest.raises(dpnotes.InputError, match="Did you mean 'accuracy'"):
        done.summary("acuracy")


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (DATA.X, DATA.y[:-5], "shapes are"),
        (DATA.X[:, :4], DATA.y, "5 columns"),
        (DATA.X, DATA.y + 1, "0 to 2"),
        (DATA.X, DATA.y.astype(str), "position in the schema's classes"),
        (DATA.X[:, ::-1], DATA.y, "'colour' must hold codes from 0 to 4, with 3 for a missing value"),
        (DATA.X.astype(str), DATA.y, "give a DataFrame"),
    ],
)
def test_a_data_set_that_contradicts_its_schema_is_refused(X, y, cause):
    with pytest.raises(dpnotes.InputError, match=cause):
        dpnotes.Dataset("mine", X, y, MIXED)


def test_a_data_set_takes_lists_and_frames():
    assert dpnotes.Dataset("mine", pd.DataFrame(DATA.X), list(1.0 * DATA.y), MIXED).fingerprint == DATA.fingerprint


def test_a_frames_categories_need_a_schema_and_their_names():
    frame, y = pd.DataFrame({"colour": ["red", "blue"] * 20}), np.arange(40) % 2
    with pytest.raises(dpnotes.InputError, match="'colour' holds categories"):
        dpnotes.make_method("s3-nb", schema="from-data").fit(frame, y)
    schema = dpnotes.Schema([dpnotes.Categorical("colour", ["red", "blue"])], [0, 1])
    with pytest.warns(UserWarning, match="names, not codes"):
        dpnotes.make_method("s3-nb", schema=schema, random_state=0).fit(frame.assign(colour=y), y)

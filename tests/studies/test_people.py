"""With --person, the boosted methods learn from every row, in a study as in a release."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import dpnotes
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.boosting.booster import Boosting
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import AllRows, Dataset, unit_cube
from dpnotes.studies.description import Settings
from dpnotes.studies.trial import Trial
from dpnotes.tables.loading import load_table
from dpnotes.tables.reading import Reading

CHEAP = {"label": "y", "person": "who", "epsilons": 1, "repeats": 1, "attacks": "none", "jobs": 1}


def visits(people, rows_each, level=-1.0, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((people * rows_each, 4)), columns=["x1", "x2", "x3", "x4"])
    chance = expit(level + np.sin(9 * table["x1"]) + np.cos(7 * table["x2"]) + table["x3"] - 0.5)
    return table.assign(y=(rng.random(len(table)) < chance) * 1, who=np.arange(len(table)) % people)


def fitted(table, seed, *, uses_all_rows=True):
    X, y, who = table.filter(like="x").to_numpy(), table["y"].to_numpy(), table["who"].to_numpy()
    people, schema = who.max() + 1, unit_cube(4, 2, "test")
    estimator = METHODS["s2-gam"].make(1, 1e-6, schema, None)
    estimator.all_rows = AllRows(X, y, who) if uses_all_rows else None
    return estimator.train(Task(schema, people, 1, 1e-6), X[:people], y[:people], Noise(seed))


def chances(model, table):
    return np.exp(model.log_proba(table.filter(like="x").to_numpy())[:, 1])


def test_all_the_rows_win_back_over_half_of_what_one_row_each_gives_up():
    table, new = visits(2000, 25), visits(20_000, 1, seed=1)
    best = roc_auc_score(new["y"], np.sin(9 * new["x1"]) + np.cos(7 * new["x2"]) + new["x3"])
    one, every = (
        np.mean([roc_auc_score(new["y"], chances(fitted(table, seed, uses_all_rows=flag), new)) for seed in range(4)])
        for flag in (False, True)
    )
    assert best - every < (best - one) / 2


def test_clipping_does_not_make_a_rare_outcome_look_rarer():
    table = visits(4000, 15, level=-4.5)
    ratios = [chances(fitted(table, seed), table).mean() / table["y"].mean() for seed in range(6)]
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_a_study_keeps_people_whole_between_training_and_test():
    table = visits(200, 6).sample(frac=1, random_state=0).assign(x4=lambda rows: rows["who"] / 200)  # x4 tells whose
    data, _ = load_table(table, Reading(label="y", person="who"), rng=np.random.default_rng(0))
    trial = Trial("", Settings(0, 1e-5, 160, 40), 2, METHODS["s2-gam"], 1.0, 0, {}, {}, 0, 0)
    train, test = trial.split(data)
    trained_on = trial.fit(data, train).all_rows.X[:, 3]
    assert sorted(trained_on) == sorted(np.repeat(data.X[train, 3], 6))
    assert len(set(data.X[test, 3]) - set(trained_on)) == 40


def test_an_older_study_opens_and_only_its_boosted_trials_are_made_again(tmp_path, monkeypatch):
    options = CHEAP | {"methods": "s3-nb,s2-gam", "out": tmp_path}
    with monkeypatch.context() as older:
        older.setattr(Dataset, "all_rows", property(lambda _: None, lambda *_: None))
        before = dpnotes.study(table := visits(1000, 20), **options).table
    manifest = json.loads((tmp_path / "study.json").read_text())
    assert manifest["data"].pop("all_rows") == ""
    (tmp_path / "study.json").write_text(json.dumps(manifest))
    pd.testing.assert_frame_equal(dpnotes.open_study(tmp_path).table, before)

    after, is_boosted = dpnotes.study(table, **options).table, before["method"] == "s2-gam"
    assert after["fit_seconds"][~is_boosted].equals(before["fit_seconds"][~is_boosted])
    assert (after["roc_auc"] > before["roc_auc"])[is_boosted].all()
    assert (after["yardstick_roc_auc"] > before["yardstick_roc_auc"]).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_release_trains_on_the_usable_rows_of_the_people_who_are_not_held_out(task, tmp_path, monkeypatch):
    given, boosted = [], Boosting._boosted
    monkeypatch.setattr(
        Boosting,
        "_boosted",
        lambda own, *rest, **named: given.append((rest[1], own.all_rows)) or boosted(own, *rest, **named),
    )
    table = visits(2000, 5).assign(x4=lambda rows: rows["who"] / 2000, y=lambda rows: rows["y"].mask(rows.index < 2000))
    release = dpnotes.release(
        table.sample(frac=1, random_state=0), label="y", person="who", task=task, epsilon=5, out=tmp_path / "m"
    )
    ((one_each, every_row),) = given
    assert 1500 < len(one_each) < 1800
    assert sorted(every_row.X[:, 3]) == sorted(np.repeat(one_each[:, 3], 4))
    assert "all of a person's rows" in release.guarantee.accountant

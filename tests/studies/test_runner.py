"""A study's folder: resuming, extending and refusing."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from support import mixed_table, untimed

import dpnotes
from dpnotes.core.attacks.registry import ATTACKS
from dpnotes.core.methods.models import log_softmax
from dpnotes.core.methods.registry import METHODS
from dpnotes.studies.scores import utility
from dpnotes.studies.store import Store, opened_for_writing

DATA = mixed_table(400)
GRID = {"methods": ["s1-nb", "s3-nb"], "epsilons": [1, 10], "repeats": 2, "attacks": ["salem-mi", "yeom-ai"]}
pytestmark = pytest.mark.usefixtures("ran")


def study(out, data=DATA, **changes):
    return dpnotes.study(data, out=out, **GRID | changes)


def test_the_table_has_a_row_a_trial_and_a_twin_for_each_method(tmp_path, ran):
    study(tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert len(table) == 2 * 3 * 2
    assert len(ran) == 10 + 2, "the two methods share one twin, and each repeat has a yardstick"
    twins = table[np.isinf(table["epsilon"])]
    assert (twins["acl"] == 0).all()
    assert table["acl"].to_numpy() == pytest.approx(1 - table["accuracy"] / table["baseline_accuracy"], abs=1e-5)
    assert table.groupby("repeat")["majority_accuracy"].nunique().eq(1).all(), "a repeat shares its split"
    assert table[["salem_mi", "yeom_ai", "fit_seconds", "attack_seconds", "f1", "roc_auc"]].notna().all().all()
    manifest = (tmp_path / "study.json").read_text()
    assert json.loads(manifest)["format_version"] == 2
    assert str(tmp_path) not in manifest


def test_an_unchanged_rerun_reuses_everything(tmp_path, ran):
    first = study(tmp_path).table
    ran.clear()
    assert_frame_equal(study(tmp_path).table, first)
    assert not ran


def test_extending_runs_only_what_is_new_and_equals_one_run(tmp_path, ran):
    study(tmp_path / "grown", methods=["s3-nb"], epsilons=[10], repeats=1)
    ran.clear()
    grown = study(tmp_path / "grown", methods=["s3-nb", "s1-nb"], epsilons=[10, 1])
    assert len(ran) == 12 - 3
    assert_frame_equal(untimed(grown.table), untimed(study(tmp_path / "whole").table))
    assert len(study(tmp_path / "grown", methods=["s3-rf"], repeats=1).table) == 12 + 3, "the rest is kept"


def test_a_new_attack_keeps_the_other_measures(tmp_path, ran):
    before = study(tmp_path).table
    ran.clear()
    after = study(tmp_path, attacks=["yeom-mi"]).table
    assert {tuple(trial.measures) for _, trial in ran} == {("yeom-mi",)}
    kept = before.columns.drop("attack_seconds")
    assert_frame_equal(after[kept], before[kept])


def test_a_raised_revision_reruns_that_alone_and_hides_it_until_then(tmp_path, ran, monkeypatch):
    study(tmp_path)
    ran.clear()
    monkeypatch.setitem(METHODS, "s1-nb", replace(METHODS["s1-nb"], revision=99))
    table = study(tmp_path, methods=["s3-nb"]).table
    assert not ran
    assert np.isinf(table[table["method"] == "s1-nb"]["epsilon"]).all()
    study(tmp_path)
    assert {trial.method.name for _, trial in ran} == {"s1-nb"}
    ran.clear()
    monkeypatch.setitem(ATTACKS, "yeom-ai", replace(ATTACKS["yeom-ai"], revision=2))
    study(tmp_path)
    assert {tuple(trial.measures) for _, trial in ran} == {("yeom-ai",)}


def test_a_reviewed_schema_refreshes_the_guarantees(tmp_path):
    study(tmp_path, repeats=1)
    reviewed = replace(DATA, schema=replace(DATA.schema, source="reviewed", unit="person"))
    guarantees = study(tmp_path, reviewed, repeats=1).record.guarantees.values()
    assert {(each.schema_source, each.unit) for each in guarantees} == {("reviewed", "person")}


def test_an_estimators_settings_are_part_of_its_key(tmp_path, ran):
    def run(smoothing):
        ran.clear()
        return study(tmp_path, methods=[("mine", GaussianNB(var_smoothing=smoothing))]).table

    assert run(1e-3)["epsilon"].tolist() == [math.inf] * 2, "with no ε of its own, it is a yardstick only"
    assert not run(10)["accuracy"].equals(run(1e-3)["accuracy"])
    assert not ran, "and going back to the first settings reuses their trials"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": mixed_table(400, seed=1)}, "data"),
        ({"data": replace(DATA, X=DATA.X[::-1], y=DATA.y[::-1])}, "order"),
        ({"data": replace(DATA, y=(DATA.y + 1) % 3)}, "label"),
        ({"seed": 1}, "seed is 0, not 1"),
        ({"delta": 1e-7}, "delta"),
        ({"train_size": 100}, "train-size"),
        ({"attack_rows": 20}, "attack-rows"),
        ({"secret": "colour"}, "secret"),
    ],
)
def test_other_data_or_settings_are_refused_and_nothing_changes(tmp_path, changes, cause):
    study(tmp_path, repeats=1)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(dpnotes.InputError, match=f"another study.*{cause}"):
        study(tmp_path, **changes)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_users_method_cannot_pass_for_the_yardstick(tmp_path):
    with pytest.raises(dpnotes.InputError, match="yardstick"):
        study(tmp_path, methods=[("gradient boosting", GaussianNB())])


def test_a_failing_trial_is_reported_and_retried_while_others_go_on(tmp_path, ran, monkeypatch):
    monkeypatch.setenv("FLAKY_FAILS", "1")
    results = study(tmp_path, methods=["own_parts:flaky"], repeats=1)
    (failure,) = results.failures
    assert failure.startswith("own_parts:flaky at ε = 1, 3 classes, repeat 0 failed: Training (own_parts.py, line ")
    assert failure.endswith("RuntimeError: out of luck")
    assert results.table["epsilon"].tolist() == [10, math.inf]
    monkeypatch.delenv("FLAKY_FAILS")
    ran.clear()
    results = study(tmp_path, methods=["own_parts:flaky"], repeats=1)
    assert (len(ran), len(results.table), results.failures) == (1, 3, ())
    assert results.record.guarantees[3, "own_parts:flaky", 1].standing == "declared, not verified"


@pytest.mark.parametrize("kept", [0.0, 0.31, 0.77, 0.999])
def test_truncated_files_lose_no_whole_trial(tmp_path, ran, kept):
    whole = study(tmp_path).table
    for name in ("trials.jsonl", "results.csv"):
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    survivors = (tmp_path / "trials.jsonl").read_bytes().count(b"\n")
    ran.clear()
    assert_frame_equal(untimed(study(tmp_path).table), untimed(whole))
    assert len(ran) == 12 - survivors
    assert_frame_equal(untimed(dpnotes.open_study(tmp_path).table), untimed(whole))


def test_a_full_disk_stops_the_study_and_keeps_what_finished(tmp_path, ran, monkeypatch):
    add = Store.add

    def add_until_full(store, *record):
        if len(store.trials) == 4:
            raise OSError(28, "No space left on device")
        add(store, *record)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", add_until_full)
        with pytest.raises(OSError, match="No space"):
            study(tmp_path)
    ran.clear()
    assert (len(study(tmp_path).table), len(ran)) == (12, 8)


@pytest.mark.parametrize(("name", "room"), [("study.json", 0), ("trials.jsonl", 3)])
def test_a_full_disk_names_the_file(tmp_path, ran, monkeypatch, name, room):
    writes = itertools.count()

    def sync_until_full(_):
        if next(writes) >= room:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", sync_until_full)
    with pytest.raises(OSError, match=f"No space left on device: .*{name}"):
        study(tmp_path)


def test_busy_newer_damaged_and_foreign_folders_are_refused(tmp_path):
    with opened_for_writing(tmp_path), pytest.raises(dpnotes.InputError, match="Another study is running"):
        study(tmp_path)
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(dpnotes.InputError, match="no study wrote"):
        study(tmp_path)
    for content, cause in (
        ('{"format_version": 99}', "Upgrade dpnotes"),
        ('{"format_ver', "damaged"),
        ("[" * 100_000, "damaged"),
    ):
        (tmp_path / "study.json").write_text(content)
        with pytest.raises(dpnotes.InputError, match=cause):
            study(tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_attacks_share_one_pool_of_references_which_resumes(tmp_path, ran, monkeypatch, capsys):
    grid = {"methods": ["s3-nb"], "epsilons": [5], "repeats": 1, "attacks": ["lira", "rmia"], "references": 4}
    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            study(tmp_path / "broken", **grid)
    assert "3 target models and 8 reference models" in capsys.readouterr().err
    stored = len(list((tmp_path / "broken" / "references").iterdir()))
    ran.clear()
    resumed = study(tmp_path / "broken", **grid)
    assert [name for name, _ in ran].count("run_reference") == 8 - stored < 5
    assert not (tmp_path / "broken" / "references").exists()
    assert np.sum([ran[0][1].inside(at) for at in range(4)], axis=0).tolist() == [2] * 160
    assert_frame_equal(untimed(resumed.table), untimed(study(tmp_path / "whole", **grid).table))


def test_no_two_fits_or_attacks_share_a_seed(tmp_path, ran):
    study(tmp_path)
    seeds = [trial.seed(purpose) for _, trial in ran for purpose in ("fit", "salem-mi", "yeom-ai")]
    assert len(set(seeds)) == len(seeds) == 36


def test_groups_add_up_to_the_whole_and_secrets_aim_the_attack(tmp_path, ran):
    results = study(tmp_path, group="bit", secret="bit", methods=["s3-nb"], epsilons=[10], repeats=1)
    groups, row = results.record.groups.query("epsilon == 10"), results.table.iloc[0]
    assert np.average(groups["accuracy"], weights=groups["rows"]) == pytest.approx(row["accuracy"], abs=1e-5)
    assert results.record.gaps["accuracy_gap"][0] == pytest.approx(np.ptp(groups["accuracy"]), abs=1e-5)
    assert ran[0][1].secrets(DATA) == (4,)


def test_utility_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=300)
    log_p = log_softmax(rng.normal(size=(300, 4)) + np.eye(4)[y])
    measured = utility(log_p, y, np.array([2, 2, 1]))
    assert measured["roc_auc"] == pytest.approx(roc_auc_score(y, np.exp(log_p), multi_class="ovr"))
    assert measured["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y, log_p.argmax(axis=1)))
    assert measured["majority_accuracy"] == np.mean(y == 2)

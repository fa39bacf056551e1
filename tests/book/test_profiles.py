import shutil
from pathlib import Path

import pytest
from support import trials_stored

from dpbook import profiles
from dpbook.trials import by_family, readers_own
from dpnotes.messages import InputError


def test_a_readers_results_replace_the_published_ones_and_the_page_says_so(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "study-v1", tmp_path / "adult")
    monkeypatch.setattr(profiles, "RESULTS", tmp_path)
    trials, note = profiles.load_results(["adult", "cifar100"], "published")
    assert "**your own** stored results for adult, and the published ones for the rest" in note
    assert trials.groupby("dataset").size()["Adult"] == 4
    assert "CIFAR" in set(trials["dataset"])


def test_published_results_cannot_pose_as_another_seed_or_grid():
    with pytest.raises(InputError, match="fixed seed"):
        profiles.load_results(["adult"], "published", seed=1)
    with pytest.raises(InputError, match="fixed seed, data and size"):
        profiles.load_results(["adult"], "published", train_size=500)
    with pytest.raises(InputError, match=r"have no own_parts:flaky.*cp -r .*-p profile full -p out runs/mine"):
        profiles.load_results(["adult"], "published", methods="s3-nb,own_parts:flaky")
    with pytest.raises(InputError, match="have no lira"):
        profiles.load_results(["adult"], "published", attacks="lira")
    with pytest.raises(InputError, match="No results match"):
        profiles.load_results(["adult"], "published", epsilons="0.123")
    assert "not yet been run, so figures for `s1-nb`" in profiles.load_results(["adult"], "published", repeats=99)[1]


def test_a_computed_profile_follows_its_parameters_and_stays_out_of_the_published_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials, _ = profiles.load_results(["adult"], "full", methods="s3-rf", epsilons=[2], repeats=1, seed=3)
    assert trials[["method", "epsilon"]].to_numpy().tolist() == [["s3-rf", 2], ["s3-rf", float("inf")]]
    assert (tmp_path / "runs" / "full-seed-3" / "adult" / "results.csv").is_file()


def test_a_group_is_narrowed_to_what_is_published():
    trials, note = profiles.load_results(["adult"], "published", methods="sound")
    assert set(trials["method"]) == {"s1-nb", "s1-nn", "s2-nn", "s3-nb"}
    assert "may move" not in note


def test_a_readers_method_runs_beside_copied_trials_and_is_never_among_the_sound_ones(tmp_path):
    folder = shutil.copytree(profiles.PUBLISHED / "adult", tmp_path / "adult")
    before, methods = trials_stored(folder), "s3-nb,own_parts:flaky,own_parts:ordinary"
    trials, note = profiles.load_results(["adult"], "full", methods=methods, epsilons=[1], repeats=1, out=tmp_path)
    assert trials_stored(folder) - before == 3 + 10, "the new methods' fits, and the yardstick for each stored repeat"
    assert set(by_family(trials)[1]["method"]) == {"s3-nb"}
    assert readers_own(trials).groupby("method").size().to_dict() == {
        "own_parts:flaky (declared, not verified)": 2,
        "own_parts:ordinary (declared, not verified)": 1,
    }
    assert "may move" not in note


def test_a_readers_arrays_take_the_place_of_a_data_set_at_the_size_that_they_ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"methods": "s3-nb", "epsilons": [1], "repeats": 1, "jobs": 1}
    trials, note = profiles.load_results(["own_parts:arrays"], "published", train_size=150, **given)
    assert trials[["dataset", "classes", "train_size"]].drop_duplicates().to_numpy().tolist() == [
        ["own_parts:arrays", 3, 150]
    ]
    assert "**quick**" in note
    assert "150 rows" in note

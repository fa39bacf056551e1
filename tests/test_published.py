"""Published results cannot drift from the code unseen. Run this file to pin the trials anew."""

import importlib.util
import json
import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dpbook.plans import PLANS
from dpbook.shapes import shapes_path
from dpnotes.core.attacks.registry import ATTACKS
from dpnotes.core.methods.registry import METHODS, find_methods
from dpnotes.core.schema import Dataset, Schema
from dpnotes.datasets import load_named
from dpnotes.studies.description import Settings
from dpnotes.studies.record import Record
from dpnotes.studies.scores import UTILITY, UTILITY_REVISION
from dpnotes.studies.trial import Tables, Trial, run_reference, run_trial
from dpnotes.tables.csv_text import csv_text

ROOT = Path(__file__).parents[1]
RESULTS, PINS = ROOT / "book" / "results", Path(__file__).parent / "fixtures" / "pinned-trials.json"
FOLDERS = sorted({plan.folder for plan in PLANS})
RAISE_IT = "If that is meant, raise the revision, pin the trials anew and remake the published results."


def small_table(task):
    """Adult or, for regression, its ages from its other columns."""
    adult = load_named("adult")[0]
    if task == "classification":
        return adult
    age, *others = adult.schema.columns
    return Dataset("ages", adult.X[:, 1:], adult.X[:, 0], Schema(others, outcome=age))


def small_trial(name, epsilon, attacks=(), task="classification"):
    data = small_table(task)
    chosen = {attack: ATTACKS[attack] for attack in attacks}
    measures, references = {each: each for each in (UTILITY, *chosen)}, 4 * bool(attacks)
    settings, tables = Settings(0, 1e-5, 400, 400), Tables({data.classes: data})
    trial = Trial("", settings, data.classes, METHODS[name], epsilon, 0, measures, chosen, 200, references)
    return run_trial(tables, trial, [run_reference(tables, trial, at) for at in range(references)])


def method_pin(name):
    trials = [
        small_trial(name, epsilon, (), task)[UTILITY] for task in METHODS[name].tasks for epsilon in (20.0, math.inf)
    ]
    method = METHODS[name]
    revisions = [[method.fingerprint(task), method.non_private_fingerprint(task)] for task in method.tasks]
    figures = [trial[each] for trial in trials for each in ("accuracy", "roc_auc", "r2") if each in trial]
    return {"revisions": [*revisions, UTILITY_REVISION], "figures": figures}


def attack_pins():
    trial = small_trial("s3-nb", math.inf, ATTACKS)
    return {
        name: {"revisions": [attack.revision], "figures": [trial[name]["advantage"], trial[name]["se"]]}
        for name, attack in ATTACKS.items()
    }


def assert_pinned(name, found, tolerance):
    pinned = json.loads(PINS.read_text())[name]
    assert found["revisions"] == pinned["revisions"], "pin the trials anew: python tests/test_published.py"
    assert found["figures"] == pytest.approx(pinned["figures"], abs=tolerance), f"{name} has changed. {RAISE_IT}"


pinned_versions = pytest.mark.skipif(not importlib.util.find_spec("tensorflow_privacy"), reason="pinned on Python 3.11")


@pinned_versions
@pytest.mark.parametrize("name", METHODS)
def test_a_method_still_computes_its_pinned_trial(name):
    # Float32 training rounds differently on each processor, and the paper's long, fast training magnifies that.
    is_chaotic = METHODS[name].non_private in ("paper-nn", "tfprivacy-nn")
    in_float32 = METHODS[name].non_private in ("nn", "lr", "gbt", "gam")
    assert_pinned(name, method_pin(name), 0.04 if is_chaotic else 0.006 if in_float32 else 1e-4)


@pinned_versions
def test_the_attacks_still_compute_their_pinned_figures():
    for name, found in attack_pins().items():
        assert_pinned(name, found, 0.01 if name in ("shokri-mi", "impute-ai") else 1e-4)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_published_study_is_current_and_its_table_follows_from_its_record(folder):
    record = Record.read(RESULTS / folder)
    assert record.manifest == record.manifest.at_current_revisions(), "remake it: make results OUT=book/results"
    planned = {
        method.name: method.fingerprint(record.manifest.task)
        for plan in PLANS
        if plan.folder == folder
        for method in find_methods(plan.methods)
    }
    assert {name: entry["fingerprint"] for name, entry in record.manifest.methods.items()}.items() <= planned.items()
    assert (RESULTS / folder / "results.csv").read_text() == csv_text(record.table)
    assert np.isfinite(record.table["acl"]).all()


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_published_study_has_every_planned_trial(folder):
    table = Record.read(RESULTS / folder).table
    planned = {
        trial
        for plan in PLANS
        if plan.folder == folder
        for trial in product(plan.classes, plan.method_names, (*plan.epsilons, math.inf), range(plan.repeats))
    }
    assert planned - set(table[["classes", "method", "epsilon", "repeat"]].itertuples(index=False)) == set()


@pytest.mark.parametrize("path", [shapes_path(RESULTS), RESULTS / "costs.csv"], ids=["shapes", "costs"])
def test_published_summaries_are_current(path):
    table = pd.read_csv(path)
    assert table["revision"].tolist() == [METHODS[method].revision for method in table["method"]]


if __name__ == "__main__":
    pins = {name: method_pin(name) for name in METHODS} | attack_pins()
    PINS.write_text(
        "{\n" + ",\n".join(f" {json.dumps(name)}: {json.dumps(pin)}" for name, pin in pins.items()) + "\n}\n"
    )

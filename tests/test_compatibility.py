"""What users may rely on: the public names, and everything that they have stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dpnotes

FIXTURES = Path(__file__).parent / "fixtures"


def test_the_public_names():
    functions = (
        "attack audit dataset dp_sgd_gradient dp_sgd_noise_multiplier estimate export gaussian_mechanism inflections "
        "laplace_mechanism ledger list_methods load make_method open_study predict recommend release schema "
        "study summarise"
    )
    classes = "Attack Categorical Dataset Guarantee InputError Numeric Results Schema Target"
    assert dir(dpnotes) == f"{classes} {functions}".split()
    assert [getattr(dpnotes, name).__name__ for name in dir(dpnotes)] == dir(dpnotes)


def test_a_version_1_study_opens_whole_and_extends(tmp_path):
    folder = shutil.copytree(FIXTURES / "study-v1", tmp_path / "study")
    stored = pd.read_csv(folder / "results.csv")
    pd.testing.assert_frame_equal(dpnotes.open_study(folder).table[stored.columns], stored)
    assert dpnotes.recommend(folder, epsilon=1).method == "s3-nb"
    extended = dpnotes.study("adult", out=folder, methods="s3-nb", epsilons=[1, 2], repeats=2, train_size=2000, jobs=1)
    assert len(extended.table) == len(stored) + 2


def test_a_version_2_study_opens_whole():
    stored = pd.read_csv(FIXTURES / "study-v2" / "results.csv")
    pd.testing.assert_frame_equal(dpnotes.open_study(FIXTURES / "study-v2").table, stored)
    assert dpnotes.recommend(FIXTURES / "study-v2").method == "s3-lr"


@pytest.mark.parametrize(
    "kind",
    [
        "v1-additive",
        "v1-network",
        "v1-forest",
        "v1-reports",
        "schema-v2-regression",
        "schema-v2-discovered",
        "schema-v2-synthetic",
    ],
)
def test_a_stored_model_predicts_as_it_did(kind):
    expected = pd.read_csv(FIXTURES / f"model-{kind}.csv")
    rows = expected[["weight", "colour"]]
    pd.testing.assert_frame_equal(
        dpnotes.predict(FIXTURES / f"model-{kind}", rows, keep=list(rows)), expected, atol=1e-5
    )


@pytest.mark.parametrize("kind", ["regression", "discovered"])
def test_version_1_quality_and_its_statement_open_whole(kind):
    folder = FIXTURES / f"model-schema-v2-{kind}"
    model = dpnotes.load(folder)
    added = {"format_version": 2, "label_bounds": [], "outside": None}
    assert model.release.quality.to_json() == json.loads((folder / "quality.json").read_text()) | added
    stored = (folder / "privacy-statement.txt").read_text()
    for start, end in (("Guarantee: ", "What it hides"), ("If a row is replaced", "LIMITS")):
        assert stored[stored.index(start) : stored.index(end)] in repr(model)
    assert "So is the exact number of rows" in " ".join(repr(model).split())


def test_a_version_1_ledger_opens_whole():
    stored = json.loads((FIXTURES / "ledger-v1.json").read_text())
    ledger = dpnotes.ledger(FIXTURES / "ledger-v1.json")
    assert json.loads(json.dumps(ledger.to_json()["releases"])) == stored["releases"]
    told = json.loads((FIXTURES / "model-schema-v2-discovered" / "model.json").read_text())["ledger"]
    assert ledger.epsilon == pytest.approx(told["epsilon"], rel=1e-3)


def test_a_version_1_export_is_known_and_a_new_one_answers_alike(tmp_path):
    import onnxruntime

    def answers():
        rows = {"weight": np.array([[60.0], [80.0]]), "colour": np.array([["red"], ["blue"]], dtype=object)}
        return onnxruntime.InferenceSession(path).run(None, rows)[0]

    path = shutil.copy(FIXTURES / "export-v1.onnx", tmp_path)
    before = answers()
    dpnotes.export(FIXTURES / "model-schema-v2-discovered", path)
    np.testing.assert_allclose(answers(), before)

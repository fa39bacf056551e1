"""`predict` with thresholds and numbers, and `load`."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dpnotes
from dpnotes.cli import main
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.inputs import SchemaMismatchWarning
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.schema import Numeric, Schema
from dpnotes.releases import folder
from dpnotes.tables.schema_file import SchemaFile

FIXTURES = Path(__file__).parents[1] / "fixtures"
OLD = FIXTURES / "model-v1-additive"
ROWS = pd.DataFrame({"x": np.linspace(-1, 1, 41)})


def release_of(outcome, weights, bias, **fields):
    """A model whose logits are `weights` times x, plus `bias`."""
    schema = Schema([Numeric("x", -1, 1, closed=True)], outcome=outcome)
    model = dense_model(Encoding(schema), [np.array([weights]), np.array(bias)])
    return replace(folder.load(OLD), model=model, schema_file=SchemaFile.of(schema), **fields)


def test_a_number_is_one_column_within_its_bounds():
    release = release_of(Numeric("price", 0, 10), [8], [5])
    answers = dpnotes.predict(release, ROWS)
    assert list(answers) == ["prediction"]
    np.testing.assert_allclose(answers["prediction"], np.clip(8 * ROWS["x"] + 5, 0, 10))
    np.testing.assert_array_equal(dpnotes.load(release).predict(ROWS), answers["prediction"])
    for refused in ({"threshold": 0.5}, {"positive": "a"}):
        with pytest.raises(dpnotes.InputError, match="'price' is a number"):
            dpnotes.predict(release, ROWS, **refused)
    with pytest.raises(dpnotes.InputError, match="no probabilities"):
        dpnotes.load(release).predict_proba(ROWS)


@pytest.mark.parametrize(
    ("released", "asked", "meant"), [(None, None, 1), (0, None, 0), (0, "1", 1), (None, "0", 0), (None, 0, 0)]
)
def test_a_threshold_is_for_the_class_that_was_asked_for_or_released_or_second(released, asked, meant, capsys):
    answers = dpnotes.predict(
        release_of((0, 1), [0, 4], [0, 0], positive=released), ROWS, threshold=0.2, positive=asked
    )
    assert ((answers["prediction"] == meant) == (answers[f"probability_{meant}"] >= 0.2)).all()
    assert answers["prediction"].nunique() == 2
    assert ("The threshold is for 1" in capsys.readouterr().err) == (released is None and asked is None)


def test_below_the_threshold_the_likeliest_other_class_is_predicted():
    release = release_of(("a", "b", "c"), [-4, 0, 4], [0, 3, 0])
    with pytest.raises(dpnotes.InputError, match=r"3 classes.*--positive"):
        dpnotes.predict(release, ROWS, threshold=0.9)
    answers = dpnotes.predict(release, ROWS, threshold=0.85, positive="b")
    expected = np.where(answers["probability_b"] >= 0.85, "b", np.where(ROWS["x"] < 0, "a", "c"))
    assert list(answers["prediction"]) == list(expected)
    assert set(expected) == {"a", "b", "c"}


@pytest.mark.parametrize("flags", ["--threshold=1.5", "--threshold=nan", "--threshold=20%", "--positive=x", "--task=x"])
def test_a_bad_option_is_named(flags, capsys):
    assert main(["predict", str(OLD), f"{OLD}.csv", flags]) == 2
    assert flags.partition("=")[0] in capsys.readouterr().err


@pytest.mark.filterwarnings("error", "ignore:Values outside the schema's categories")  # one row is green
@pytest.mark.parametrize("kind", ["additive", "network", "forest", "reports"])
def test_a_loaded_model_quietly_predicts_as_it_did_whatever_rows_come_together(kind, capsys):
    expected, model = pd.read_csv(FIXTURES / f"model-v1-{kind}.csv"), dpnotes.load(FIXTURES / f"model-v1-{kind}")
    rows = expected[["colour", "prediction", "weight"]]
    assert (list(model.classes_), model.schema.names) == (["no", "yes"], ["weight", "colour"])
    assert f"ε = {model.guarantee.epsilon:g}" in repr(model)
    for part in (slice(None), slice(0), *(slice(at, at + 1) for at in range(len(rows)))):
        assert list(model.predict(rows[part])) == list(expected["prediction"][part])
        np.testing.assert_allclose(model.predict_proba(rows[part]), expected.iloc[part, -2:], atol=1e-5)
    assert capsys.readouterr() == ("", "")


def test_a_loaded_model_speaks_up_about_rows_that_it_cannot_use():
    model = dpnotes.load(OLD)
    with pytest.raises(dpnotes.InputError, match="'colour'"):
        model.predict(pd.DataFrame({"weight": [50]}))
    with pytest.raises(dpnotes.InputError, match="DataFrame"):
        model.predict({"weight": 50, "colour": "red"})
    with pytest.warns(SchemaMismatchWarning, match="'weight'"):
        model.predict(pd.DataFrame({"weight": [50_000] * 30, "colour": "red"}))


@pytest.mark.parametrize("name", ["model.json", "weights.npz", "schema.toml"])
def test_loading_a_damaged_folder_names_the_file(name, tmp_path):
    path = shutil.copytree(OLD, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(dpnotes.InputError, match=name):
        dpnotes.load(path.parent)


def test_a_network_is_served_without_tensorflow():
    script = (
        "import sys, dpnotes, pandas; dpnotes.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[1] + '.csv')[:2]);"
        "print({'tensorflow', 'onnx'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, FIXTURES / "model-v1-network"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_a_loaded_model_warns_of_one_unreadable_cell():
    with pytest.warns(SchemaMismatchWarning, match="not readable.*1 in 'weight'.*decimal point"):
        dpnotes.load(OLD).predict_proba(pd.DataFrame({"weight": ["57,3"], "colour": "red"}))


@pytest.mark.parametrize(("bias", "copies", "is_told"), [(-3, 3, True), (-3, 1, False), (0, 3, False)])
def test_a_positive_class_that_no_row_gets_points_to_the_threshold(bias, copies, is_told, capsys):
    dpnotes.predict(release_of(("well", "ill"), [0, 1], [0, bias]), pd.concat([ROWS] * copies))
    assert ("--threshold" in capsys.readouterr().err) == is_told

"""An exported file answers as `predict` does."""

import csv
import io
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from handmade import ADDITIVE, COLUMNS, KINDS, OLD, OUTCOMES, awkward_rows, curves, handmade, linear, network, trees
from scipy.special import expit, softmax

import dpnotes
from dpnotes.cli import main
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Categorical, Numeric

RAW, PLAIN = awkward_rows()


def run(path, rows):
    session = onnxruntime.InferenceSession(path)
    types = {"tensor(double)": float, "tensor(string)": object}
    return session.run(
        None, {each.name: rows[[each.name]].to_numpy(types[each.type]) for each in session.get_inputs()}
    )[0]


def predicted(release, rows):
    answers = dpnotes.predict(release, rows)
    return answers.iloc[:, 1:].to_numpy() if answers.shape[1] > 1 else answers.to_numpy()


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("kind", KINDS)
def test_onnx_agrees_with_predict_on_awkward_values(kind, outcome, tmp_path):
    release = handmade(kind, OUTCOMES[outcome])
    path, expected = dpnotes.export(release, tmp_path / "m.onnx").path, predicted(release, RAW)
    onnx.checker.check_model(path, full_check=True)
    assert expected.std(axis=0).min() > 0.01
    for rows in (slice(None), slice(1), slice(0)):
        np.testing.assert_allclose(run(path, PLAIN[rows]), expected[rows], rtol=0, atol=1e-5)


@pytest.mark.parametrize("column", [COLUMNS[0], COLUMNS[1], COLUMNS[3]])
@pytest.mark.parametrize("kind", KINDS)
def test_one_column_is_enough(kind, column, tmp_path):
    release = handmade(kind, columns=[column])
    answers = run(dpnotes.export(release, tmp_path / "m.onnx").path, PLAIN)
    np.testing.assert_allclose(answers, predicted(release, RAW), rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", ["additive", "network", "forest", "reports"])
def test_the_command_exports_a_version_1_folder_with_its_guarantee(kind, tmp_path, capsys):
    folder = OLD.with_name(f"model-v1-{kind}")
    assert main(["export", str(folder), "--out", str(tmp_path / "new" / "m.onnx")]) == 0
    assert "in this order: 'no', 'yes'" in capsys.readouterr().out
    expected, model = pd.read_csv(f"{folder}.csv"), onnx.load(tmp_path / "new" / "m.onnx")
    np.testing.assert_allclose(run(tmp_path / "new" / "m.onnx", expected), expected.iloc[:, -2:], atol=1e-5)
    metadata = {each.key: each.value for each in model.metadata_props}
    assert json.loads(metadata["classes"]) == ["no", "yes"]
    assert dpnotes.Guarantee.from_json(json.loads(metadata["guarantee"])) == dpnotes.load(folder).guarantee
    assert [each.name for each in model.graph.output] == ["probabilities"]
    assert model.ir_version <= 10 and model.opset_import[0].version <= 21


def test_it_says_what_the_graph_expects_and_answers_nan_where_predict_refuses(tmp_path):
    exported = dpnotes.export(handmade(linear), tmp_path / "m.onnx")
    said = onnx.load(exported.path).doc_string
    for phrase in ("('joined') are doubles: days since 1970", "('lap') are doubles: seconds", "`probabilities_`"):
        assert phrase in said and phrase in " ".join(repr(exported).split())
    rows = PLAIN[:4].assign(_Add1=["no", "maybe", "", "no"], lap=[1, 1, 1, np.nan])
    assert list(np.isnan(run(exported.path, rows)).all(axis=1)) == [False, True, True, True]


def added_up(card, row):
    """One row's points, by the instructions alone."""
    total = card.loc[card["kind"] == "base", "points"].item()
    for name, value in row.items():
        lines = card[card["column"] == name]
        if isinstance(value, str):
            found = lines[(lines["kind"] == "category") & (lines["range_or_category"] == value)]
            line = found if len(found) else lines[lines["kind"] == ("other" if value else "missing")]
        elif np.isnan(value):
            line = lines[lines["kind"] == "missing"]
        else:
            line = lines[(lines["kind"] == "range") & ~(value < lines["from"]) & ~(value >= lines["below"])]
        (line,) = line.to_dict("records")
        distance = 0 if np.isnan(line["from"]) else value - line["from"]
        total += line["points"] + distance * line.get("points_per_unit", 0)
        total += distance**2 * line.get("points_per_unit_squared", 0)
    return total


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("kind", ADDITIVE)
def test_a_scorecards_points_add_up_to_the_models_score(kind, outcome, tmp_path):
    release = handmade(kind, OUTCOMES[outcome], positive="no" if outcome == "two" else None)
    path = dpnotes.export(release, tmp_path / "m.csv").path
    blanks = {"from": [""], "below": [""]}
    card = pd.read_csv(path, keep_default_na=False, na_values=blanks, float_precision="round_trip")
    plainly_spelt = PLAIN["probabilities"].isin(["red", "NA", "3", "", "mauve"]) & (PLAIN["_Add1"] != "Yes")
    unmarked = ~PLAIN["âge"].isin([99, -1]) & ~(PLAIN["âge"].abs() > 1e9) & (PLAIN["joined"] != 10_957)
    rows = PLAIN[plainly_spelt & unmarked][:25]
    cards = [lines for _, lines in card.groupby("class", sort=False)] if "class" in card else [card]
    scores = np.array([[added_up(lines, row) for lines in cards] for row in rows.to_dict("records")])
    answers = {"two": expit(scores), "many": softmax(scores, axis=1), "number": scores.clip(-1e5, 3e5)}[outcome]
    np.testing.assert_allclose(answers, predicted(release, RAW.loc[rows.index])[:, : len(cards)], rtol=0, atol=1e-5)


def test_a_scorecard_holds_no_formula_and_shows_dates_and_markers(tmp_path):
    hostile = [Categorical("=cmd()", ("@a", "+b", "-c", "\td")), Numeric("-x", -5, 5)]
    text = dpnotes.export(handmade(curves, ("=a", "=b"), hostile), tmp_path / "m.csv").path.read_text()
    cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {"'=cmd()", "'@a", "'+b", "'-c", "'\td", "'-x", "'=b"} <= cells
    text = dpnotes.export(handmade(linear), tmp_path / "m.csv").path.read_text()
    assert "from 1997-05-19, below 2024-10-04" in text and "(missing, or -1 or 99 or refused)" in text


@pytest.mark.parametrize("kind", [network, trees])
def test_a_model_whose_columns_interact_has_no_scorecard(kind, tmp_path):
    with pytest.raises(dpnotes.InputError, match="columns interact"):
        dpnotes.export(handmade(kind), tmp_path / "m.csv")
    assert not list(tmp_path.iterdir())


def test_a_new_kind_without_an_export_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setattr(ArrayModel, "kinds", dict(ArrayModel.kinds))
    bare = type("Bare", (ArrayModel,), {"kind": "bare"})
    with pytest.raises(dpnotes.InputError, match="kind 'bare' cannot be exported"):
        dpnotes.export(handmade(lambda encoding, *_: bare(encoding, {})), tmp_path / "m.onnx")


def test_without_onnx_the_install_command_is_given_and_a_scorecard_is_still_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(dpnotes.InputError, match=r'pip install "\.\[onnx\]"'):
        dpnotes.export(OLD, tmp_path / "m.onnx")
    assert dpnotes.export(OLD, tmp_path / "m.csv").path.exists()


@pytest.mark.parametrize("name", ["m.csv", "m.onnx"])
def test_only_an_earlier_export_is_replaced(name, tmp_path):
    path = Path(tmp_path, name)
    first = dpnotes.export(OLD, path).path.read_bytes()
    assert dpnotes.export(handmade(linear), path).path.read_bytes() != first
    path.write_text("weight,colour\n50,red\n")
    with pytest.raises(dpnotes.InputError, match="not an earlier export"):
        dpnotes.export(OLD, path)
    assert path.read_text() == "weight,colour\n50,red\n"
    with pytest.raises(dpnotes.InputError, match=r"must end in \.onnx"):
        dpnotes.export(OLD, path.with_suffix(".txt"))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dpnotes.export(shutil.copytree(OLD, "model"), out="model.onnx")
    page, printed = (Path(__file__).parents[2] / "book" / "manual" / "handover.md").read_text(), []
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)), {"print": lambda *values: printed.append(values)})
    loaded, (importances,), _, (mean, shares), (exported,) = printed
    np.testing.assert_allclose(loaded[2], exported)
    assert importances[0] > importances[1]
    first = dpnotes.load("model").predict_proba(pd.DataFrame({"weight": [50.5], "colour": "red"}))[0, 1]
    assert mean + sum(shares.values()) == pytest.approx(first)

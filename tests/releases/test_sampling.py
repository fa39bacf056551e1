"""From a raw table to a synthetic one, in two commands."""

import io
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import dpnotes
from dpnotes.cli import main
from dpnotes.core.privacy.noise import Noise
from dpnotes.messages import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = 6000


def raw_table():
    rng = np.random.default_rng(0)
    age, days = rng.integers(18, 80, ROWS), pd.to_timedelta(rng.integers(700, size=ROWS), "D")
    return pd.DataFrame(
        {
            "Age (years)": age,
            "=town": rng.choice(["São Paulo", "=1+1", 'a, "b"', "<b>007"], ROWS),
            "price": np.where(rng.random(ROWS) < 0.25, np.nan, rng.normal(age, 5).round(2)),
            "visits": pd.array(np.where(rng.random(ROWS) < 0.2, np.nan, rng.poisson(20, ROWS)), "Int64"),
            "joined": (pd.Timestamp("2020-01-01") + days).strftime("%d %b %Y"),
            "lap": [f"01:{minute:02}:{second:02}" for minute, second in rng.integers(60, size=(ROWS, 2))],
            "Left?": np.where(rng.random(ROWS) < age / 100, "Yes", "No"),
        }
    )


def release_of(folder, label="Left?", saved_as=None, **options):
    raw_table().to_csv(folder / "raw.csv", index=False, **saved_as or {})
    with mock.patch("dpnotes.api.releasing.SecureNoise", lambda: Noise(0)):
        options |= {"label": label, "unit": "row", "method": "s1-gbt", "epsilon": 5}
        dpnotes.release(folder / "raw.csv", out=folder / "model", **options)
    (folder / "raw.csv").unlink()
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("release"))


def sampled_text(capsys, model, *options):
    assert main(["sample", str(model), *options]) == 0
    return capsys.readouterr().out


def test_the_file_has_the_tables_own_names_spellings_and_types(model, capsys):
    table = pd.read_csv(io.StringIO(sampled_text(capsys, model, "--rows", "3000", "--seed", "0")), dtype=str)
    assert list(table) == ["Age (years)", "'=town", "price", "visits", "joined", "lap", "Left?"]
    assert len(table) == 3000
    assert set(table["'=town"]) == {"São Paulo", "'=1+1", 'a, "b"', "<b>007"}
    assert set(table["Left?"]) == {"Yes", "No"}
    whole, cents = r"\d+", r"\d+\.\d\d?"
    forms = {
        "Age (years)": whole,
        "visits": whole,
        "price": cents,
        "joined": r"20\d\d-\d\d-\d\d",
        "lap": r"0\d(:\d\d){2}",
    }
    for name, form in forms.items():
        assert table[name].dropna().str.fullmatch(form).all(), name
    assert table.isna().mean().tolist() == pytest.approx([0, 0, 0.25, 0.2, 0, 0, 0], abs=0.04)


def test_python_gets_typed_columns_that_keep_a_pair_and_the_labels_trend(model):
    table = dpnotes.load(model).sample(5000, seed=0)
    assert [dtype.kind for dtype in table.dtypes] == list("iOfiMOO")
    assert "=1+1" in set(table["=town"])
    assert table["Age (years)"].astype(float).corr(table["price"]) > 0.85
    left = (table["Left?"] == "Yes").groupby(table["Age (years)"] > 48).mean()
    assert left.tolist() == pytest.approx([0.33, 0.64], abs=0.06)


def test_rows_differ_each_time_unless_seeded_and_the_folder_is_left_alone(model, capsys):
    before = {path: path.read_bytes() for path in model.iterdir()}
    fresh, seeded = (
        {sampled_text(capsys, model, "--rows", "5", *seed) for _ in "ab"} for seed in ([], ["--seed", "3"])
    )
    assert (len(fresh), len(seeded)) == (2, 1)
    assert before == {path: path.read_bytes() for path in model.iterdir()}


@pytest.mark.parametrize("saved_as", [None, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_number_can_be_the_label_and_the_model_reads_its_own_rows_back(saved_as, tmp_path, capsys):
    model = release_of(tmp_path, "Age (years)", saved_as, task="regression", drop="=town")
    (tmp_path / "rows.csv").write_text(sampled_text(capsys, model, "--rows", "2000", "--seed", "0"), encoding="utf-8")
    table = dpnotes.load(model).sample(2000, seed=0)
    assert table.columns[-1] == "Age (years)"
    assert table["Age (years)"].dtype == "Int64"
    assert table["Age (years)"].mean() == pytest.approx(48.5, abs=2)
    from_file = dpnotes.predict(model, tmp_path / "rows.csv")["prediction"].to_numpy()
    assert from_file == pytest.approx(dpnotes.load(model).predict(table))
    assert np.corrcoef(from_file, table["Age (years)"].astype(float))[0, 1] > 0.7


def test_names_and_values_that_were_guarded_from_a_spreadsheet_are_read_back(model, tmp_path, capsys):
    (tmp_path / "rows.csv").write_text(sampled_text(capsys, model, "--rows", "500", "--seed", "0"), encoding="utf-8")
    released, from_file = dpnotes.load(model), pd.read_csv(tmp_path / "rows.csv")
    assert "'=1+1" in set(from_file["'=town"])
    assert released.predict_proba(from_file) == pytest.approx(released.predict_proba(released.sample(500, seed=0)))


def test_the_card_says_what_is_kept_and_what_a_row_carries(model):
    card = " ".join((model / "card.html").read_text(encoding="utf-8").split())
    for words in ("Not kept", "may match a real person by chance", "this release's ε = 5"):
        assert words in card
    assert "<dt>Age (years)</dt><dd>with price" in card or "<dt>price</dt><dd>with Age (years)" in card
    assert "<b>007" not in card


def test_another_methods_folder_is_refused_by_naming_the_one_that_works(capsys):
    assert main(["sample", str(FIXTURES / "model-v1-additive"), "--rows", "5"]) == 2
    assert "--method s1-gbt" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "cause"),
    [((0,), "at least 1"), ((2.5,), "whole number"), ((10**12,), "at most"), ((5, -1), "--seed must be")],
)
def test_a_bad_number_is_refused(model, given, cause):
    with pytest.raises(InputError, match=cause):
        dpnotes.load(model).sample(*given)

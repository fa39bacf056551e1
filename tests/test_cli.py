"""A messy file, from `study` to `predict`, as a user would go."""

import hashlib
import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import SOUND, commands_in

import dpnotes
from dpnotes.checks import json_check
from dpnotes.cli import main
from dpnotes.core.privacy.noise import Noise

HOSTILE = "<script>alert(1)</script>"
CLASSES = np.array(["=1+1", "<b>no</b>"])


@pytest.fixture
def run(capsys):
    def command(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return command


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("home"), np.random.default_rng(0)
    y = rng.integers(2, size=600)
    columns = {"patient id": [f"P-{at:04}" for at in range(600)], "weight": rng.normal(60 + 25 * y, 6).round(3)}
    frame = pd.DataFrame(columns | {HOSTILE: rng.choice(["<i>a", "b"], 600), "outcome": CLASSES[y]})
    frame.to_csv(folder / "people.csv", sep=";", decimal=",", index=False)
    options = {"methods": "s3-nb,s1-nb", "epsilons": "1,5", "group": [HOSTILE], "jobs": 1}
    dpnotes.study(folder / "people.csv", label="outcome", out=folder / "study", **options)
    draft = dpnotes.schema(folder / "people.csv", label="outcome").to_toml()
    (folder / "draft.toml").write_text(draft)
    (folder / "schema.toml").write_text(draft.replace("public = false", "public = true"))
    return folder


def release(run, home, out, *options, method="s3-nb", schema="schema.toml", epsilon=5):
    given = ("--schema", home / schema, "--unit", "person", "--method", method, "--epsilon", epsilon, "--out", out)
    return run("release", home / "people.csv", *given, *options)


def test_the_report_is_one_inert_file_with_advice_curves_and_guarantees(home):
    page = (home / "study" / "report.html").read_text()
    for part in (
        "Use a Naive Bayes model",
        "data:image/svg+xml",
        "If a row is replaced",
        "not private",
        "draft schema",
        "By group",
        "too few rows",
    ):
        assert part in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<i>|https?://|P-0\d\d\d", page)
    assert str(home) not in page


def test_the_reports_command_repeats_the_study(home, run):
    command = commands_in(home / "study" / "report.html")[-1]
    before = (home / "study" / "trials.jsonl").read_bytes()
    places = {"DATA": home / "people.csv", "DIR": home / "study"}
    assert run(*(places.get(word, word) for word in shlex.split(command)[1:]))[0] == 0
    assert (home / "study" / "trials.jsonl").read_bytes() == before


def test_recommend_prints_json_alone_on_standard_output(home, run):
    status, out, err = run("recommend", home / "study", "--epsilon", 1, "--json")
    assert (status, json.loads(out)["method"], json.loads(out)["epsilon"]) == (0, "s3-nb", 1)
    assert "draft schema" in err


@pytest.mark.parametrize("method", SOUND)
def test_every_sound_method_releases_and_predicts_as_it_was_fitted(home, tmp_path, method, monkeypatch):
    monkeypatch.setattr("dpnotes.api.releasing.SecureNoise", lambda: Noise(0))
    released = dpnotes.release(
        home / "people.csv", schema=home / "schema.toml", unit="row", method=method, epsilon=50, out=tmp_path / "model"
    )
    answers = dpnotes.predict(tmp_path / "model", home / "people.csv", keep="outcome")
    pd.testing.assert_frame_equal(answers, dpnotes.predict(released, home / "people.csv", keep="outcome"))
    assert (answers["prediction"] == answers["outcome"]).mean() > 0.7


def test_a_release_is_fresh_states_its_gaps_and_keeps_the_board_page_outside(home, tmp_path, run):
    status, printed, _ = release(run, home, tmp_path / "one", "--study", home / "study")
    release(run, home, tmp_path / "two")
    assert status == 0
    assert (tmp_path / "one" / "weights.npz").read_bytes() != (tmp_path / "two" / "weights.npz").read_bytes()
    assert "Not measured" in printed and str(tmp_path / "one" / "privacy-statement.txt") in printed
    statement = (tmp_path / "one" / "privacy-statement.txt").read_text()
    assert "Repeated releases add up" in statement
    assert "discovered privately" in statement and "from_data" not in (tmp_path / "one" / "schema.toml").read_text()
    manifest = json.loads((tmp_path / "one" / "model.json").read_text())
    keys = "format_version method kind rows counts_blank_rows weights_sha256 domain_sha256 guarantee"
    assert set(manifest) >= set(keys.split())
    assert "seed" not in json.dumps(manifest)
    board = (tmp_path / "one-board.html").read_text()
    assert "Not for publication" in board
    assert manifest["weights_sha256"] in board
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "one-board.html", "two"]


def test_predict_needs_no_tensorflow_and_keeps_text_as_text(home, tmp_path, run):
    release(run, home, tmp_path / "model", method="s2-nn")
    pd.DataFrame({HOSTILE: ["b", "new"], "id": ["007", "008"], "weight": [58.5, 900]}).to_csv(
        tmp_path / "new.csv", index=False
    )
    script = "import sys; sys.modules['tensorflow'] = None; from dpnotes.cli import main; sys.exit(main())"
    arguments = ["predict", tmp_path / "model", tmp_path / "new.csv", "--keep", "id"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    answers = pd.read_csv(io.StringIO(done.stdout), dtype=str)
    assert answers[["id", "prediction"]].to_numpy().tolist() == [["007", "'=1+1"], ["008", "<b>no</b>"]]
    assert "weight" in done.stderr
    assert "unknown" in done.stderr


def test_no_folder_is_overwritten_unasked(home, tmp_path, run):
    release(run, home, tmp_path / "model")
    weights = (tmp_path / "model" / "weights.npz").read_bytes()
    assert "--overwrite" in release(run, home, tmp_path / "model")[2]
    assert release(run, home, home / "study", "--overwrite")[0] == 2
    assert (tmp_path / "model" / "weights.npz").read_bytes() == weights
    assert release(run, home, tmp_path / "model", "--overwrite")[0] == 0
    assert (tmp_path / "model" / "weights.npz").read_bytes() != weights


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"schema": "draft.toml"}, "public = true"),
        ({"method": "paper-s3-nb"}, "only a sound"),
        ({"epsilon": "inf"}, "finite"),
        ({"epsilon": 2}, "no trial of"),
    ],
)
def test_an_unsafe_release_is_refused(home, tmp_path, run, given, cause):
    status, _, message = release(run, home, tmp_path / "model", "--study", home / "study", **given)
    assert (status, cause in message, list(tmp_path.iterdir())) == (2, True, [])


def test_a_large_delta_or_a_study_of_other_columns_is_refused(home, tmp_path, run):
    assert "publishing a row" in release(run, home, tmp_path / "model", "--delta", 0.01)[2]
    fewer = dpnotes.schema(home / "people.csv", label="outcome", drop="weight").to_toml()
    (tmp_path / "fewer.toml").write_text(fewer.replace("public = false", "public = true"))
    message = release(run, home, tmp_path / "model", "--study", home / "study", schema=tmp_path / "fewer.toml")[2]
    assert "only one of them uses 'weight'" in message


def test_a_list_stays_marked_while_a_drafted_value_is_left_in_it(home, tmp_path):
    def published(categories):
        edited = (home / "schema.toml").read_text().replace('["<i>a", "b"]', categories)
        (tmp_path / "schema.toml").write_text(edited)
        given = {"schema": tmp_path / "schema.toml", "unit": "row", "out": tmp_path / "model", "overwrite": True}
        return dpnotes.release(home / "people.csv", epsilon=5, **given).schema_file.schema.columns[1].categories

    assert (published('["b", "x"]'), published('["x", "y"]')) == (("<i>a", "b"), ("x", "y"))


def test_a_pickled_newer_or_edited_model_is_refused(home, tmp_path, run):
    release(run, home, tmp_path / "model")
    manifest = json.loads((tmp_path / "model" / "model.json").read_text())

    del manifest["check"]

    def refusal(name, **changes):
        (tmp_path / name / "model.json").write_text(
            json.dumps(manifest | changes | {"check": json_check(manifest | changes)})
        )
        status, _, message = run("predict", tmp_path / name, home / "people.csv")
        assert status == 2
        return message

    shutil.copytree(tmp_path / "model", tmp_path / "pickled")
    np.savez(tmp_path / "pickled" / "weights.npz", bias=np.array([{}], dtype=object))
    assert "checksum" in refusal("pickled")
    assert (
        "pickle"
        in refusal(
            "pickled", weights_sha256=hashlib.sha256((tmp_path / "pickled" / "weights.npz").read_bytes()).hexdigest()
        ).split("edited")[1]
    )
    schema = tmp_path / "model" / "schema.toml"
    schema.write_text(schema.read_text().replace('["<b>no</b>", "=1+1"]', '["=1+1", "<b>no</b>"]'))
    assert "not those that it was trained with" in refusal("model")
    assert "Upgrade" in refusal("model", format_version=3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(((f"--epsilons={bad}",), "above 0") for bad in ("0", "-1", "nan", "lots", "")),
        (("--epsilons", "-1,2"), "above 0"),
        (("--methods", "s3nb"), "Did you mean 's3-nb'"),
        (("--methods", "nowhere:thing"), "Cannot import"),
        (("--attacks", "shadow"), "Choose from: salem-mi"),
        (("--classes", "3"), "Choose from: 2"),
        (("--repeats", "0"), "at least 1"),
        (("--train-size", "48840"), "Too few rows"),
        (("--secret", "agee"), "Did you mean 'age'"),
        (("--group", "age"), "categories"),
        (("--delta", "2"), "δ must be"),
        (("--delta", "0"), "needs δ above 0"),
        (("--epsilons", "1e-9"), "from 0.001"),
        (("--secret", "income"), "is the label"),
        (("--out", f"{__file__}/folder"), "is a file"),
        (("--colour",), "unrecognized"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, run, arguments, cause):
    status, out, err = run("study", "adult", "--out", tmp_path / "new", *arguments)
    assert (status, out, err.count("\n"), (tmp_path / "new").exists()) == (2, "", 1, False)
    assert cause in err


def test_methods_lists_each_with_its_guarantee(run):
    status, out, _ = run("methods")
    assert (status, out.count("Guarantee: ε = 1,"), out.count("Guarantee: none")) == (0, len(SOUND) + 4, 3)


def test_estimate_falls_with_rows(run):
    def epsilons(rows):
        stated = json.loads(run("estimate", "--rows", rows, "--features", 20, "--classes", 5, "--json")[1])
        assert all(each["low"] < each["epsilon"] < each["high"] for each in stated["methods"])
        return pd.DataFrame(stated["methods"]).set_index("method")["epsilon"]

    assert (epsilons(2000) / epsilons(20_000))[SOUND].min() > 1


def test_help_imports_nothing_heavy():
    script = "import sys, dpnotes.cli; print({'numpy', 'pandas', 'sklearn', 'tensorflow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"

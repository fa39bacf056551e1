"""`report.html`, read as a data-protection officer would read it."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import commands_in

import dpnotes
from dpnotes.cli import main
from dpnotes.core.methods.registry import METHODS, in_plain_words
from dpnotes.studies.report import choice
from dpnotes.studies.report.drawing import DrawingError
from dpnotes.studies.report.page import study_page

RESULTS = Path(__file__).parents[1] / "book" / "results"
ILL = "<img src=x>ill"


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]+>", " ", page)).split())


def without_charts(monkeypatch):
    def refuse(_):
        raise DrawingError("no room")

    monkeypatch.setattr("dpnotes.studies.report.page.to_svg", refuse)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("home"), np.random.default_rng(0)
    x = rng.normal(size=4000).round(2)
    columns = {
        "x": x,
        "pay": (1000 + 300 * x + rng.normal(0, 50, 4000)).round(2),
        "<b>side": rng.choice(["l", "r"], 4000),
    }
    frame = pd.DataFrame(columns | {"state": np.where(x + rng.logistic(size=4000) > 3, ILL, "well")})
    frame.to_csv(folder / "table.csv", index=False)
    grid = {"epsilons": "0.01,2,8,100", "group": ["<b>side"], "jobs": 1}
    dpnotes.study(folder / "table.csv", label="state", methods="s3-nb,paper-s3-nb", out=folder / "state", **grid)
    dpnotes.study(folder / "table.csv", label="pay", task="regression", methods="s2-gam", out=folder / "pay", **grid)
    return folder


@pytest.mark.parametrize("label", ["state", "pay"])
def test_the_page_is_about_the_recommended_option_and_has_one_baseline(home, label):
    page, advice = (home / label / "report.html").read_text(), dpnotes.recommend(home / label)
    text, budget = text_of(page), f"ε = {advice.epsilon:g}"
    assert f"Use {in_plain_words(advice.method).name}, with a privacy budget of {budget}" in text[:300]
    assert re.findall(r"Guarantee ?(ε = [\d.]+), δ", text) == [budget]
    assert set(re.findall(r"a loss of (\S+%)", text)) <= {
        f"{each.loss:.1%}" for each in (advice.choice, advice.firmer) if each
    }
    assert not re.search(r" -[\d.]+%|\bnan\b|\bNone\b|can remove it|https?://", text)
    assert not re.search("<b>|<img src|<script", page)
    for part in ("--max-loss", "--epsilon", "--max-advantage", "draws fresh noise", "radient boosting", "By group"):
        assert part in text
    assert ("Calibration" in text, f"How well it finds “{ILL}”" in text) == (label == "state",) * 2


@pytest.mark.parametrize("label", ["state", "pay"])
def test_the_next_steps_release_the_model_and_its_board_page(home, label, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    without_charts(monkeypatch)
    lines = commands_in(home / label / "report.html")[:3]
    places = {"DATA": str(home / "table.csv"), "DIR": str(home / label)}
    shortcut, draft, release = ([places.get(word, word) for word in shlex.split(line)[1:]] for line in lines)
    assert lines[0] in dpnotes.recommend(home / label).warnings[-1]
    assert ("--schema" in shortcut, "--method" in shortcut, "--measure" in release) == (
        False,
        "s1-" not in lines[2],
        True,
    )
    assert main(shortcut) == 0
    Path("model").rename("discovered")
    capsys.readouterr()
    assert main(draft[:-2]) == 0
    Path(draft[-1]).write_text(capsys.readouterr().out.replace("public = false", "public = true"))
    assert main(release) == 0
    board = text_of(Path("model-board.html").read_text())
    assert f"Released: {in_plain_words(dpnotes.recommend(home / label).method).name}" in board
    assert "could not be drawn: no room" in board
    assert "What to run next" not in board
    assert "The study trained other models" in board and "What it costs" not in board


def test_an_older_study_says_what_it_lacks_and_why_higher_lines_lose(monkeypatch):
    without_charts(monkeypatch)
    text = text_of(study_page(dpnotes.open_study(RESULTS / "groups-adult").record))
    for part in ("lacks the yardstick", "--remeasure", "a larger ε protects people less", "dpnotes release adult"):
        assert part in text


@pytest.mark.parametrize(("folder", "part"), [("jester", "For 100 classes"), ("delta-1e-05", "declared, not verified")])
def test_several_tasks_or_no_releasable_method_still_make_a_page(monkeypatch, folder, part):
    without_charts(monkeypatch)
    assert part in text_of(study_page(dpnotes.open_study(RESULTS / folder).record))


def test_a_study_with_no_finished_trial_makes_a_page(home):
    record = dpnotes.open_study(home / "state").record
    assert "No recommendation" in study_page(type(record)(record.manifest, {}), ("it failed",))


def test_thresholds_and_calibration_follow_from_the_bins():
    rows = [(0, 0.0, 70, 0, 0.35), (0, 0.2, 20, 2, 5.0), (0, 0.8, 10, 8, 8.5)]
    bins = pd.DataFrame(rows, columns=["repeat", "threshold", "rows", "actual", "expected"])
    table = choice.threshold_table(bins).set_index("Threshold")
    assert table.loc[["0.2", "0.3"]].to_numpy().tolist() == [["30.0%", "33.3%", "100.0%"], ["10.0%", "80.0%", "80.0%"]]
    assert "0.9" not in table.index
    assert choice.calibration_table(bins).to_numpy().tolist() == [["0.5%", "0.0%", "70"], ["25.0%", "10.0%", "20"]]


def test_every_sound_method_has_a_plain_name_and_two_sentences():
    for name, method in METHODS.items():
        if method.group == "sound":
            assert method.summary not in in_plain_words(name).name
            assert in_plain_words(name).sentence.count(".") == 2

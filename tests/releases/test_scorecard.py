"""A released `s2-gam` is short enough to read, and monotone where its owner asks."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from support import SOUND, mixed_table, released

import dpnotes
from dpnotes import InputError, Numeric
from dpnotes.cli import main
from dpnotes.core.methods.boosting.scorecard_curves import MOST_STEPS, _roundest, round_bins
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise

ROWS = 8000
rng = np.random.default_rng(3)
LOANS = pd.DataFrame(
    {
        "owns_home": rng.integers(2, size=ROWS),
        "late": rng.poisson(0.7, ROWS),
        "ratio": rng.beta(2, 4, ROWS),
        "income": rng.uniform(20_000, 200_000, ROWS).round(2),
        "grade": rng.choice(["a", "b", "c"], ROWS),
    }
)
# Risk falls with income and then rises again, so the rows pull against either direction.
RISK = LOANS.eval("late - owns_home + 4 * ratio + abs(income - 110_000) / 30_000 - 3.5")
LOANS["status"] = np.where(rng.random(ROWS) < expit(RISK), "bad", "good")
OPTIONS = {"label": "status", "unit": "row", "epsilon": 1}

pytestmark = pytest.mark.usefixtures("seeded")


def test_a_scorecard_has_few_lines_at_round_values_and_its_sum_is_exact(tmp_path):
    release = dpnotes.release(LOANS, **OPTIONS, method="s2-gam", positive="bad", out=tmp_path / "model")
    card = pd.read_csv(dpnotes.export(release, tmp_path / "card.csv").path)
    lines = dict(list(card.groupby("column")))
    assert list(lines["owns_home"]["range_or_category"]) == ["below 1", "from 1", "(missing)"]
    assert (lines["late"]["from"].dropna() % 1 == 0).all()
    assert (lines["income"]["from"].dropna() % 1000 == 0).all()
    assert 5 <= lines["ratio"]["from"].between(0, 1, inclusive="neither").sum() < MOST_STEPS
    assert lines["ratio"]["range_or_category"].str.len().max() <= len("from 0.125, below 0.135")

    total = lines["(base)"]["points"].item() + LOANS["grade"].map(
        lines["grade"].set_index("range_or_category")["points"]
    )
    for name in ("owns_home", "late", "ratio", "income"):
        ranges = lines[name].query("kind == 'range'")
        total += ranges["points"].to_numpy()[np.digitize(LOANS[name], ranges["from"][1:])]
    np.testing.assert_allclose(expit(total), dpnotes.predict(release, LOANS)["probability_bad"], atol=1e-12)
    is_bad = LOANS["status"] == "bad"
    assert roc_auc_score(is_bad, total) > roc_auc_score(is_bad, RISK) - 0.015


def test_a_scale_around_zero_is_cut_at_its_own_values(tmp_path):
    scale = LOANS[["status"]].assign(mood=(RISK + 1).round().clip(-2, 2))
    release = dpnotes.release(scale, **OPTIONS, method="s2-gam", out=tmp_path / "model")
    lines = pd.read_csv(dpnotes.export(release, tmp_path / "card.csv").path)["range_or_category"]
    assert list(lines[1:-1]) == ["below -1", "from -1, below 0", "from 0, below 1", "from 1, below 2", "from 2"]


@pytest.mark.parametrize("gap", [0, np.nan])
def test_a_ratio_that_few_rows_have_is_not_taken_for_whole_numbers(gap):
    values = np.where(np.arange(4000) < 480, LOANS["ratio"][:4000], gap)
    for seed in range(20):  # the noise is that of 20 columns at ε = 1
        edges, _ = round_bins(Numeric("ratio", 0, 1), values, 4000, Mechanism(2, 50), Budget.unlimited(Noise(seed).rng))
        assert np.sum(edges < 1) > 10


def test_a_heap_of_zeros_gets_no_lines_where_no_row_is(tmp_path):
    gains = LOANS.assign(gain=np.where(RISK + rng.normal(size=ROWS) > 1, rng.integers(3000, 90_000, ROWS), 0))
    release = dpnotes.release(gains[["gain", "status"]], **OPTIONS, method="s2-gam", out=tmp_path / "model")
    assert len(starts := release.model.terms()[0].starts) > 1 and np.sum(starts[1:] < 1000) <= 2


@pytest.mark.parametrize(
    ("low", "high", "roundest"),
    [
        (0.9997, 1.3, 1),
        (41_200, 47_000, 45_000),
        (-0.3, 0.2, 0),
        (0.281, 0.34, 0.3),
        (-38, -33, -35),
        (1e299, 1e299, 1e299),
    ],
)
def test_the_roundest_number_in_a_range(low, high, roundest):
    assert _roundest(low, high) == roundest


@pytest.mark.parametrize("name", SOUND)
def test_a_method_knows_beforehand_whether_it_gives_a_scorecard(name):
    assert METHODS[name].has_scorecard == bool(released(name, mixed_table(300), 1, Noise(0)).model.terms())


@pytest.mark.parametrize(("method", "said"), [("s2-gam", "a scorecard"), ("s2-gbt", "no scorecard")])
@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
def test_the_command_says_whether_there_is_a_scorecard(method, said, dry_run, tmp_path, capsys):
    LOANS.to_csv(path := tmp_path / "loans.csv", index=False)
    options = f"--label status --unit row --epsilon 1 --method {method}".split()
    assert main(["release", str(path), *options, "--out", str(tmp_path / "model"), *dry_run]) == 0
    assert said in capsys.readouterr().out


def along_income(predict):
    """Incomes x applicants, from below the bounds to above them."""
    incomes = np.linspace(-10_000, 400_000, 400)
    return np.reshape(predict(pd.concat(LOANS[:20].assign(income=each) for each in incomes)), (len(incomes), -1))


@pytest.mark.filterwarnings("ignore:Most values of 'income'")
@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
@pytest.mark.parametrize(
    ("label", "positive"),
    [
        (LOANS["status"], "bad"),
        (LOANS["status"], "good"),
        (pd.qcut(RISK, 3, ["low", "mid", "high"]), "mid"),
        (RISK, None),
    ],
    ids=["bad", "good", "three", "number"],
)
def test_a_direction_holds_exactly_in_predict_and_in_each_export(direction, sign, label, positive, tmp_path):
    task = "classification" if positive else "regression"
    options = OPTIONS | {"positive": positive, "task": task, "out": tmp_path / "model"}
    dpnotes.release(LOANS.assign(status=label), **options, monotone={"income": direction, "late": "up"})
    model = dpnotes.load(tmp_path / "model")
    session = onnxruntime.InferenceSession(dpnotes.export(model, tmp_path / "model.onnx").path)
    output = model.schema.classes.index(positive) if positive else 0

    def exported(rows):
        types = {"tensor(double)": float, "tensor(string)": object}
        inputs = {each.name: rows[[each.name]].to_numpy(types[each.type]) for each in session.get_inputs()}
        return session.run(None, inputs)[0][:, output]

    for predict in (exported, lambda rows: dpnotes.predict(model, rows).iloc[:, output + bool(positive)].to_numpy()):
        changes = sign * np.diff(along_income(predict), axis=0)
        assert changes.min() >= 0 and changes.max() > 0
    if label.nunique() != 3:
        card = pd.read_csv(dpnotes.export(model, tmp_path / "card.csv").path)
        assert (sign * np.diff(card.query("column == 'income' and kind == 'range'")["points"]) > 0).all()
    assert model.release.monotone == {"income": direction, "late": "up"}
    assert ("never falls" if sign > 0 else "never rises") in (tmp_path / "model" / "card.html").read_text()


def test_without_a_direction_the_curve_turns_and_with_one_the_cost_is_the_same(tmp_path):
    free, held = (
        dpnotes.release(LOANS, **OPTIONS, method="s2-gam", positive="bad", monotone=given, out=tmp_path / str(at))
        for at, given in enumerate(["", "income=down"])
    )
    changes = np.diff(along_income(lambda rows: dpnotes.predict(free, rows)["probability_bad"].to_numpy()), axis=0)
    assert changes.min() < 0 < changes.max()
    assert (free.guarantee, free.shares) == (held.guarantee, held.shares)


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("No", "YES")])
def test_a_label_of_no_and_yes_needs_no_positive_class_even_if_no_is_rarer(classes, tmp_path, capsys):
    LOANS.assign(status=np.take(classes, RISK > -2)).to_csv(path := tmp_path / "loans.csv", index=False)
    options = [
        "--label=status",
        "--unit=row",
        "--epsilon=1",
        "--monotone=Late = UP",
        "--monotone=ratio=up,owns_home=down",
    ]
    assert main(["release", str(path), *options, "--out", str(tmp_path / "model")]) == 0
    release = dpnotes.load(tmp_path / "model").release
    assert (release.positive, release.monotone) == (classes[1], {"late": "up", "ratio": "up", "owns_home": "down"})
    assert "As 'late' rises" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "income"}, "COLUMN=up or COLUMN=down"),
        ({"monotone": {"income": 1}}, "COLUMN=up or COLUMN=down"),
        ({"monotone": True}, "COLUMN=up or COLUMN=down"),
        ({"monotone": "incom=up"}, "Did you mean 'income'"),
        ({"monotone": "status=up"}, "Unknown --monotone column"),
        ({"monotone": "grade=up"}, "'grade' is read as categories"),
        ({"monotone": "late=up", "categorical": "late"}, "'late' is read as categories"),
        ({"monotone": "late=up,late=down"}, "both directions"),
        ({"monotone": "late=up", "method": "s2-gbt"}, "Only s2-gam"),
        ({"monotone": "late=up", "positive": None}, "needs --positive"),
        ({"monotone": "late=up", "positive": "bda"}, "needs --positive"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused_before_anything_is_spent(options, message, tmp_path):
    dpnotes.ledger(ledger := tmp_path / "ledger.json", limit=2)
    with pytest.raises(InputError, match=message):
        dpnotes.release(LOANS, **OPTIONS | {"positive": "bad"} | options, ledger=ledger, out=tmp_path / "model")
    assert not dpnotes.ledger(ledger).releases


def test_a_boards_page_lists_the_directions_and_says_that_the_study_had_none(tmp_path):
    schema = dpnotes.Schema([Numeric("late", 0, 9)], ["bad", "good"], "status")
    study = dpnotes.study(LOANS, schema=schema, methods="s2-gam", epsilons=1, repeats=1, attacks="none", jobs=1)
    options = {"schema": schema, "study": study, "positive": "bad", "monotone": "late=down"}
    dpnotes.release(LOANS, **OPTIONS, **options, out=tmp_path / "model")
    page = (tmp_path / "model-board.html").read_text()
    assert "never rises" in page and "models had no such constraint" in page


def test_a_direction_for_a_class_that_discovery_missed_is_not_claimed(tmp_path, capsys):
    table = LOANS.assign(status=LOANS["status"].mask(LOANS.index == 0, "fraud"))
    release = dpnotes.release(table, **OPTIONS, positive="fraud", monotone="late=up", out=tmp_path / "model")
    assert release.monotone == {}
    assert "not monotone in 'late'" in capsys.readouterr().err

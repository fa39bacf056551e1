"""Probabilities, the yardstick, rare outcomes and regression, from a study to its advice."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn import metrics
from support import MIXED, mixed_table, untimed

import dpnotes
from dpnotes import Categorical, Dataset, InputError, Numeric, Schema
from dpnotes.core.methods.models import log_softmax
from dpnotes.studies.scores import probability_figures, regression_utility
from dpnotes.studies.yardstick import Boosting

pytestmark = pytest.mark.usefixtures("ran")
ROOT = Path(__file__).parents[2]
COLUMNS = (Numeric("x", -4, 4), Numeric("z", -4, 4), Categorical("side", ("left", "right")))


def table(outcome, label, rows=3000):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(2, size=rows)])
    return Dataset("made up", X, label(*X.T, rng), Schema(COLUMNS, outcome=outcome))


RARE = table(("Ill", "well"), lambda x, z, side, rng: x + rng.logistic(size=len(x)) < 3.5, 9000)
CROSSED = table(("no", "yes"), lambda x, z, side, rng: x + 3 * x * z > 0)
NUMBERS = table(Numeric("pay", 0, 100), lambda x, z, side, rng: 50 + 10 * x + (1 + 5 * side) * rng.normal(size=len(x)))


def study(data, **changes):
    return dpnotes.study(data, **{"methods": "s3-nb", "epsilons": [1, 5], "attacks": "none"} | changes)


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.2, 0.8), (0.5, 0.3, 0.2)])
def test_probability_measures_agree_with_scikit_learn(shares):
    rng, k = np.random.default_rng(0), len(shares)
    y = rng.choice(k, 600, p=shares)
    data = replace(mixed_table(), y=y, schema=replace(MIXED, classes=tuple(range(k))))
    log_p = log_softmax(rng.normal(size=(300, k)).round() + np.eye(k)[y[300:]])  # with ties
    found = probability_figures(log_p, data, np.arange(300), np.arange(300, 600))
    guess, is_class = np.tile(np.bincount(y[:300]) / 300, (300, 1)), np.eye(k)[y[300:]]
    own = [np.argmin(shares)] if k == 2 else range(k)
    for prefix, log_proba in (("", log_p), ("guess_", np.log(guess))):
        proba = np.exp(log_proba)
        assert found[f"{prefix}log_loss"] == pytest.approx(metrics.log_loss(y[300:], proba))
        briers = [metrics.brier_score_loss(is_class[:, at], proba[:, at]) for at in own]
        assert found[f"{prefix}brier"] == pytest.approx(sum(briers))
        areas = [metrics.average_precision_score(is_class[:, at], log_proba[:, at]) for at in own]
        assert found[f"{prefix}pr_auc"] == pytest.approx(np.mean(areas))
    last, predicted = found["by_class"][-1], log_p.argmax(axis=1) == k - 1
    expected = metrics.precision_recall_fscore_support(is_class[:, -1], predicted, average="binary")[:3]
    assert [last[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    flagged = np.exp(log_p[:, -1]) >= 0.3
    above = np.sum([each[1:3] for each in last["bins"] if each[0] >= 0.3], axis=0)
    assert above.tolist() == [flagged.sum(), is_class[flagged, -1].sum()]


def test_regression_measures_agree_with_scikit_learn():
    predicted, y = np.random.default_rng(0).normal(size=(2, 50))
    found = regression_utility(predicted, y, np.array([1.0, 3.0]))
    named = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    for name, measure in named.items():
        assert (found[name], found[f"guess_{name}"]) == pytest.approx((measure(y, predicted), measure(y, 0 * y + 2)))


def test_the_yardstick_takes_many_categories_empty_columns_and_lone_or_absent_classes():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(10_500) < 0.8, rng.integers(560, 600, 10_500), rng.integers(600, size=10_500))
    X, y = np.column_stack([codes, np.full(len(codes), np.nan)]), 2 * (codes % 2)
    y[0] = 3
    schema = Schema((Categorical("town", tuple(map(str, range(600)))), Numeric("empty", 0, 1)), (0, 1, 2, 3))
    log_p = Boosting(schema, 0).fit(X, y).log_proba(X)
    assert np.isfinite(log_p).all()
    assert (log_p.argmax(axis=1) == y)[1:][codes[1:] >= 560].all()
    assert (Boosting(schema, 0).fit(X[:50], np.full(50, 2)).log_proba(X).argmax(axis=1) == 2).all()


def test_the_yardstick_is_the_baseline_but_no_row_and_default_advice_survives_it():
    results = study(CROSSED)
    assert set(results.table["method"]) == {"s3-nb"}
    advice = dpnotes.recommend(results)
    stated = json.loads(json.dumps(advice.to_json(), allow_nan=False))
    assert (
        stated["best_non_private"] == stated["yardstick"] == pytest.approx(results.table["yardstick_accuracy"].mean())
    )
    assert stated["loss"] == pytest.approx(1 - stated["accuracy"] / stated["yardstick"])
    assert (stated["method"], stated["within_limits"], stated["loss"] > 0.2) == ("s3-nb", False, True)
    assert "No private model up to ε = 10 comes within 5%" in repr(advice)
    assert dpnotes.recommend(results, max_loss=0.05).method is None, "a limit that was asked for is firm"


def test_lower_is_better_for_an_error():
    results = study(RARE, epsilons=[0.02, 5])
    advice = dpnotes.recommend(results, metric="log-loss", epsilon=5)
    means = results.summary("log_loss").set_index("epsilon")["mean"]
    assert advice.epsilon == means.drop(np.inf).idxmin() == 5
    assert advice.best_non_private[1] == pytest.approx(min(means[np.inf], advice.yardstick))
    assert advice.choice.loss == pytest.approx(means[5] / advice.best_non_private[1] - 1)
    assert dpnotes.recommend(results, metric="brier", epsilon=0.02).method is None, "worse than guessing"


def test_a_rare_outcome_is_judged_by_its_ranking_and_positive_picks_the_class():
    results = study(RARE)
    assert dpnotes.recommend(results, metric="accuracy").method is None
    advice = dpnotes.recommend(results)
    assert (advice.method, advice.metric, "ROC AUC" in repr(advice)) == ("s3-nb", "roc_auc", True)
    assert "macro" in repr(dpnotes.recommend(results, metric="recall"))
    ill, well = (dpnotes.recommend(results, metric="pr_auc", epsilon=5, positive=name) for name in (" ill.", "WELL"))
    assert (ill.positive, ill.majority + well.majority) == ("Ill", pytest.approx(1))
    assert ill.choice.utility == dpnotes.recommend(results, metric="pr_auc", epsilon=5).choice.utility < 0.5
    assert well.choice.utility > 0.9
    for call in (lambda: dpnotes.recommend(results, positive="sick"), lambda: study(RARE, positive="sick")):
        with pytest.raises(InputError, match="Choose from: Ill, well"):
            call()


def test_a_handful_of_rare_cases_gets_a_warning():
    few = replace(RARE, X=RARE.X[:400], y=RARE.y[:400])
    assert "largely chance" in dpnotes.recommend(study(few)).warnings[0]


def test_a_study_remembers_its_positive_class_among_many(tmp_path, ran):
    study(mixed_table(), out=tmp_path)
    ran.clear()
    study(mixed_table(), out=tmp_path, positive="1.0")
    assert (dpnotes.recommend(tmp_path).positive, ran) == ("1", [])
    recalls = [dpnotes.recommend(tmp_path, metric="recall", positive=at).yardstick for at in range(3)]
    assert np.mean(recalls) == pytest.approx(dpnotes.open_study(tmp_path).table["yardstick_recall"].mean(), abs=1e-5)


def test_an_older_study_stays_finished_and_says_how_to_get_what_it_lacks(tmp_path, ran):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "study-v1", tmp_path / "study")
    before = dpnotes.open_study(folder).table
    grid = {"out": folder, "epsilons": 1, "repeats": 1, "train_size": 2000, "attacks": None}
    assert_frame_equal(study("adult", **grid).table, before)
    assert not ran
    assert "lacks the yardstick" in repr(dpnotes.recommend(folder))
    for asked in ({"metric": "brier"}, {"positive": ">50K"}):
        with pytest.raises(InputError, match="--remeasure"):
            dpnotes.recommend(folder, **asked)
    after = study("adult", **grid, remeasure=True).table
    assert_frame_equal(after.iloc[:, : before.shape[1]], before)
    assert after[["brier", "yardstick_brier"]].notna().all().all(), "also the repeat that this run did not name"
    assert "lacks" not in repr(dpnotes.recommend(folder, metric="brier", positive=">50K"))


def test_a_finished_published_study_trains_nothing(tmp_path, ran):
    folder = shutil.copytree(ROOT / "book" / "results" / "groups-adult", tmp_path / "study")
    stored = (folder / "results.csv").read_text()
    study("adult", out=folder, epsilons=1, repeats=2, group="sex")
    assert (ran, (folder / "results.csv").read_text()) == ([], stored)


def test_a_regression_study_resumes_advises_and_measures_groups(tmp_path, ran):
    grid = {"methods": "s2-gam", "attacks": None, "group": "side", "out": tmp_path}
    study(NUMBERS, **grid, repeats=1)
    results = study(NUMBERS, **grid)
    assert len(ran) == 3 * (3 + 1)
    rows = results.table
    assert_frame_equal(untimed(rows), untimed(study(NUMBERS, **grid | {"out": None}).table))
    assert rows[["r2", "rmse", "mae", "yeom_mi", "yardstick_r2"]].notna().all().all()
    assert rows["acl"].to_numpy() == pytest.approx(1 - rows["r2"] / rows["baseline_r2"], abs=1e-5)
    assert_frame_equal(results.summary(), results.summary("r2"))
    errors = results.record.groups.groupby("group")["mae"].mean()
    assert errors["right"] > 2 * errors["left"]
    assert results.record.gaps["mae_gap"].mean() == pytest.approx(errors["right"] - errors["left"], abs=1e-3)
    assert (dpnotes.recommend(results).metric, dpnotes.recommend(results).method) == ("r2", "s2-gam")
    by_error = dpnotes.recommend(results, metric="rmse", epsilon=5)
    assert by_error.choice.interval[0] < by_error.choice.utility < by_error.choice.interval[1] < by_error.majority
    assert all(chart.to_dict()["description"] for chart in results.charts())
    with pytest.raises(InputError, match="Choose from: r2, rmse, mae"):
        dpnotes.recommend(results, metric="accuracy")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"methods": "sound,s3-nb"}, "s3-nb cannot do regression"),
        ({"methods": "paper"}, "cannot do regression"),
        ({"attacks": "salem-mi"}, "salem-mi cannot do regression. These can: yeom-mi"),
        ({"attacks": "lira"}, "lira cannot do regression"),
        ({"secret": "side"}, "cannot do regression"),
        ({"positive": 1}, "a regression has none"),
        ({"methods": "s2-gbt", "delta": 0}, "needs δ above 0"),
    ],
)
def test_what_cannot_do_regression_says_so_before_anything_runs(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        study(NUMBERS, **{"methods": "s2-gam", "out": tmp_path / "new"} | changes)
    assert not (tmp_path / "new").exists()


def test_a_group_and_the_defaults_keep_what_can_do_regression(capsys):
    by_default = study(NUMBERS, methods=None, epsilons=1, repeats=1).table
    assert "Left out" not in capsys.readouterr().err
    assert_frame_equal(untimed(study(NUMBERS, methods="sound", epsilons=1, repeats=1).table), untimed(by_default))
    assert "cannot do regression: s1-nb" in capsys.readouterr().err


def test_membership_by_loss_finds_a_regression_that_memorises():
    noise = pd.DataFrame(np.random.default_rng(0).random((600, 200)))
    X, y = noise.iloc[:, 1:].to_numpy(), noise[0].to_numpy()
    model = dpnotes.make_method("s3-lr", epsilon=np.inf, schema="from-data", task="regression", random_state=0)
    rows = {"members": (X[:300], y[:300]), "non_members": (X[300:], y[300:])}
    found = dpnotes.attack("yeom-mi", model.fit(*rows["members"]), **rows)
    assert found["advantage"] > 3 * found["se"]
    with pytest.raises(InputError, match="cannot do regression"):
        dpnotes.attack("yeom-ai", model, **rows)

"""A researcher's own methods, attacks, estimators and arrays go wherever ours do."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import mixed_table, rows_for_release, untimed

import dpnotes
from dpnotes.cli import main
from dpnotes.core.methods.registry import find_method
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import frame_of_arrays

RNG = np.random.default_rng(0)
X, NOISE = RNG.random((400, 3)), RNG.choice(["cat", "ant", "bee"], 400)
SIGNAL = np.where(X[:, 0] > 0.5, "high", "low")
SMALL = {"methods": "s3-nb", "epsilons": 10, "repeats": 1, "attacks": "none", "jobs": 1}


def attacked(name, estimator, rows, labels, **options):
    members, others = (rows[:200], labels[:200]), (rows[200:], labels[200:])
    return dpnotes.attack(name, estimator.fit(*members), members=members, non_members=others, **options)


def test_ones_own_method_is_an_estimator_whose_guarantee_is_only_declared():
    model = dpnotes.make_method("own_parts:flaky", epsilon=2, schema="from-data").fit(X, SIGNAL)
    assert model.score(X, SIGNAL) > 0.9
    assert (model.guarantee_.epsilon, model.guarantee_.standing) == (2, "declared, not verified")


def test_a_method_that_takes_no_epsilon_claims_none():
    model = dpnotes.make_method("own_parts:ordinary", epsilon=2, schema="from-data").fit(X, SIGNAL)
    assert model.guarantee_.epsilon == math.inf


def test_ones_own_attack_finds_the_members_of_any_classifier():
    assert attacked("own_parts:entropy", RandomForestClassifier(random_state=0), X, NOISE)["advantage"] > 0.3


def test_an_attack_on_a_fitted_classifier_scores_its_own_probabilities():
    labels = np.append(NOISE[:-1], "never seen")
    figures = attacked("yeom-mi", bayes := GaussianNB(), X, labels)
    own = pd.DataFrame(bayes.predict_proba(X), columns=bayes.classes_).assign(**{"never seen": 0.0})
    scores = [own[label][row] for row, label in enumerate(labels)]
    assert figures["auc"] == pytest.approx(roc_auc_score(np.arange(400) < 200, scores))


@pytest.mark.parametrize(
    ("estimator", "rows", "labels"),
    [
        (DecisionTreeRegressor(), X, RNG.random(400)),
        (LinearSVC(), sparse.eye(400, format="csr"), NOISE),
        (make_pipeline(CountVectorizer(), MultinomialNB()), [f"word{row}" for row in range(400)], NOISE),
        (make_pipeline(DictVectorizer(), MultinomialNB()), [{f"key{row}": 1} for row in range(400)], NOISE),
    ],
    ids=["a regressor", "sparse rows and no probabilities", "texts", "dicts"],
)
def test_other_estimators_that_memorise_are_caught(estimator, rows, labels):
    assert attacked("yeom-mi", estimator, rows, labels)["auc"] > 0.8


def test_attribute_inference_gives_a_pipeline_its_own_columns_back():
    rows = pd.DataFrame({"label": X[:, 1], "level": pd.Categorical(SIGNAL), "count": np.arange(400)})
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["level"])), MultinomialNB())
    assert attacked("yeom-ai", pipeline, rows, SIGNAL, secret="level")["outsider_hits"] == 1


def test_arrays_a_file_of_them_and_a_table_are_one_study(tmp_path):
    np.savez(tmp_path / "arrays.npz", X=X, y=SIGNAL.astype(bytes))
    frame = pd.DataFrame(X, columns=["x1", "x2", "x3"])
    expected = untimed(dpnotes.study(frame.assign(y=SIGNAL), label="y", **SMALL).table).drop(columns="dataset")
    assert expected["accuracy"].min() > 0.8
    for data in ((X, SIGNAL), (frame, pd.Series(SIGNAL, index=range(400, 0, -1))), tmp_path / "arrays.npz"):
        pd.testing.assert_frame_equal(untimed(dpnotes.study(data, **SMALL).table).drop(columns="dataset"), expected)


def test_a_schema_finds_arrays_by_name_and_says_which_names():
    with pytest.raises(dpnotes.InputError, match=r"needs 'wide'.*columns are 'x1'"):
        dpnotes.study((X, SIGNAL), schema=mixed_table().schema, **SMALL)


@pytest.mark.parametrize("odd", [None, np.nan, 2, "text"])
@pytest.mark.parametrize("form", [list, pd.Series])
def test_one_row_of_a_list_cannot_change_how_the_others_are_read(odd, form):
    columns = [dpnotes.Numeric("x1", 0, 1), dpnotes.Categorical("x2", ["False", "True"])]
    schema = SchemaFile.of(dpnotes.Schema(columns, [False, True], label="y"))
    rows, labels = [[0.5, row % 2 == 0] for row in range(50)], [row % 3 == 0 for row in range(50)]

    def read(last_row, last_label):
        table = frame_of_arrays([*rows, last_row], form([*labels, last_label]))
        found = rows_for_release(table, schema)
        return found.X[:50].tolist(), found.y[:50].tolist()

    expected = np.array(rows, dtype=float).tolist(), list(map(int, labels))
    assert read([0.5, True], True) == read([odd, odd], odd) == expected


def test_masked_and_big_endian_arrays_keep_their_values():
    frame = frame_of_arrays(np.ma.masked_greater(X.astype(">f8"), 0.9), np.ma.masked_equal(np.arange(400), 0))
    assert frame.isna().sum().tolist() == [*(X > 0.9).sum(axis=0), 1]
    assert frame["x1"].dtype == np.float64


@pytest.mark.parametrize("given", [MLPClassifier, MLPClassifier(), make_pipeline(MLPClassifier())])
def test_scikit_learns_own_epsilon_is_no_budget(given):
    assert not find_method(given).takes_epsilon


def test_a_tree_that_memorises_is_caught_and_gets_its_whole_numbers_back():
    as_text = FunctionTransformer(lambda rows: rows.astype(str))
    tree = make_pipeline(as_text, OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier(random_state=0))
    figures = attacked("yeom-mi", tree, pd.DataFrame({"id": range(400)}), NOISE)
    assert figures["advantage"] == pytest.approx(1 - tree.score(pd.DataFrame({"id": range(200, 400)}), NOISE[200:]))


@pytest.mark.parametrize(
    ("members", "others", "cause"),
    [
        ((X, SIGNAL == "high"), (X, SIGNAL == "high"), "none of the model's classes"),
        ((X, SIGNAL), (X[:, 1:], SIGNAL), "the same columns"),
        (X, X, "a pair"),
    ],
)
def test_rows_that_do_not_suit_the_model_are_refused(members, others, cause):
    with pytest.raises(dpnotes.InputError, match=cause):
        dpnotes.attack("yeom-mi", GaussianNB().fit(X, SIGNAL), members=members, non_members=others)


def test_a_file_of_arrays_is_released_and_predicted_from(tmp_path):
    rows = np.random.default_rng(0).random((6000, 2)).astype(np.float16)
    np.savez(tmp_path / "train.npz", X=rows, y=rows[:, 0] > 0.5)
    np.savez(tmp_path / "new.npz", X=[[0.1, 0.5], [0.9, 0.5]])
    assert (
        main(["release", str(tmp_path / "train.npz"), "--epsilon=5", "--unit=row", "--out", str(tmp_path / "model")])
        == 0
    )
    assert dpnotes.predict(tmp_path / "model", tmp_path / "new.npz")["prediction"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"features": X, "labels": SIGNAL}, "holds 'features', 'labels'"),
        ({"X": X, "y": SIGNAL.astype(object)}, "not objects"),
        ({"X": X.reshape(400, 3, 1), "y": SIGNAL}, "rows x columns"),
        ({"X": X, "y": SIGNAL[1:]}, "one label for each of the 400 rows"),
    ],
)
def test_bad_arrays_are_refused_with_their_cause(arrays, cause, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(dpnotes.InputError, match=cause):
        dpnotes.study(tmp_path / "bad.npz", **SMALL)


def test_a_column_is_never_taken_for_the_label_of_a_pair():
    with pytest.raises(dpnotes.InputError, match="has a column named 'y'"):
        dpnotes.study((pd.DataFrame(X, columns=["x", "y", "z"]), SIGNAL), **SMALL)

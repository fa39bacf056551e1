"""A loaded model among scikit-learn's tools, and other libraries' frames in the commands' Python twins."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score

import dpnotes
from dpnotes import Categorical, InputError, Numeric, Schema
from dpnotes.core.methods.inputs import SchemaMismatchWarning

rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.uniform(18, 90, 2000), "noise": rng.random(2000), "member": rng.random(2000) < 0.5})
IS_ILL = X["age"] + rng.normal(0, 10, 2000) > 60
COLUMNS = [Numeric("age", 18, 90), Numeric("noise", 0, 1), Categorical("member", ["False", "True"])]

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture
def loaded(tmp_path):
    def load(y, outcome):
        schema = Schema(COLUMNS, label="y", outcome=outcome)
        options = {"schema": schema, "unit": "row", "method": "s2-gam", "epsilon": 3}
        dpnotes.release(X.assign(y=y), **options, out=tmp_path / "model")
        return dpnotes.load(tmp_path / "model")

    return load


@pytest.mark.parametrize(
    ("y", "classes"),
    [(np.where(IS_ILL, "ill", "well"), order) for order in (("ill", "well"), ("well", "ill"))]
    + [(IS_ILL, ("False", "True")), (IS_ILL * 1.0, (1, 0))],
)
def test_scorers_are_right_whatever_the_order_and_type_of_the_classes(y, classes, loaded):
    model = loaded(y, classes)
    assert get_scorer("roc_auc")(model, X, y) == pytest.approx(roc_auc_score(IS_ILL, X["age"]), abs=0.02)
    assert 0.8 < model.score(X, y) < 0.95
    assert list(model.predict(X)) == list(model.classes_[model.predict_proba(X).argmax(axis=1)])


@pytest.mark.parametrize(("y", "outcome"), [(IS_ILL, (False, True)), (X["age"] * 2, Numeric("y", 0, 200))])
def test_inspection_finds_the_column_that_matters(y, outcome, loaded):
    model = loaded(y, outcome)
    importances = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert importances[0] > 0.2 > 0.02 > np.abs(importances[1:]).max()
    (curve,) = partial_dependence(model, X, ["age"], grid_resolution=4)["average"]
    assert (np.diff(curve) > 0).all()


def test_a_score_takes_0_and_1_for_false_and_true_and_needs_a_label_for_each_row(loaded):
    model = loaded(IS_ILL, (False, True))
    assert model.score(X, IS_ILL.astype(int)) == model.score(X, IS_ILL) > 0.8
    with pytest.raises(InputError, match="2,000 rows and 1 label"):
        model.score(X, [True])


def test_it_is_never_fitted_again_but_can_be_frozen(loaded):
    model = loaded(IS_ILL, (False, True))
    with pytest.raises(InputError, match="FrozenEstimator"):
        model.fit(X, IS_ILL)
    assert CalibratedClassifierCV(FrozenEstimator(model)).fit(X, IS_ILL).score(X, IS_ILL) > 0.8
    with pytest.raises(InputError, match=r"SHAP.*DataFrame\(array"):
        model.predict_proba(X.to_numpy())


@pytest.mark.parametrize("rows", [1, 5, 100])
def test_one_unknown_category_is_named_in_a_batch_of_any_size(rows, loaded):
    batch = X[:rows].assign(member=[1, *[True] * (rows - 1)])
    with pytest.warns(SchemaMismatchWarning, match="categories.*1 in 'member'"):
        loaded(IS_ILL, (False, True)).predict_proba(batch)


def test_a_polars_frame_serves_wherever_a_pandas_one_does(loaded, tmp_path):
    model, table = loaded(IS_ILL, (False, True)), X.assign(y=IS_ILL)
    swapped = pl.from_pandas(table[["y", "member", "noise", "age"]])
    np.testing.assert_array_equal(model.predict_proba(swapped), model.predict_proba(X))
    pd.testing.assert_frame_equal(dpnotes.predict(model, swapped, keep="age"), dpnotes.predict(model, X, keep="age"))
    assert dpnotes.schema(pl.from_pandas(table), label="y") == dpnotes.schema(table, label="y")
    assert dpnotes.release(swapped, label="y", unit="row", epsilon=3, out=tmp_path / "new").rows > 1900
    cheap = {"methods": "s3-nb", "epsilons": 1, "repeats": 1, "attacks": "none", "jobs": 1}
    studies = [dpnotes.study(pair, **cheap) for pair in ((X, IS_ILL), (pl.from_pandas(X), pl.Series(IS_ILL)))]
    assert studies[0].table["accuracy"].equals(studies[1].table["accuracy"])


def test_long_identifiers_stay_apart_beside_a_missing_one(capsys):
    people = pl.from_pandas(X[:100].assign(y=IS_ILL)).with_columns(who=pl.Series([None, *range(2**60, 2**60 + 99)]))
    dpnotes.schema(people, label="y", person="who")
    assert "99 people in 99 rows" in capsys.readouterr().err

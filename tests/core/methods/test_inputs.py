"""Ordinary Python values, and inputs that would ruin a model in silence."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dpnotes
from dpnotes import Categorical, InputError, Numeric, Schema, make_method

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ILL = np.arange(1200) % 2 == 0
PEOPLE = pd.DataFrame({"age": np.where(ILL, 70, 30) + np.arange(1200) % 7, "smokes": np.where(ILL, "yes", "no")})
SCHEMA = Schema([Numeric("age", 18, 100), Categorical("smokes", ["no", "yes"])], classes=[False, True])


def model(schema=SCHEMA, random_state=0):
    return make_method("s3-nb", schema=schema, random_state=random_state)


def test_a_scaler_before_the_model_gets_a_warning_that_names_the_column():
    ages = Schema(SCHEMA.columns[:1], SCHEMA.classes)
    with pytest.warns(UserWarning, match="Most values of 'age' are outside its bounds"):
        make_pipeline(StandardScaler(), model(ages)).fit(PEOPLE[["age"]], ILL)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"smokes": ILL.astype(int)}, "'smokes' are not among its categories"),
        ({"age": PEOPLE["age"] * 12}, "'age' are outside its bounds"),
        ({"age": "old"}, "'age' are missing, or could not be read"),
    ],
)
def test_fit_and_predict_both_name_a_column_that_mostly_does_not_fit(changed, message):
    with pytest.warns(UserWarning, match=message):
        model().fit(PEOPLE.assign(**changed), ILL)
    fitted = model().fit(PEOPLE, ILL)
    with pytest.warns(UserWarning, match=message):
        fitted.predict(PEOPLE.assign(**changed))


def test_a_few_odd_values_get_no_warning():
    odd = PEOPLE.assign(age=PEOPLE["age"].mask(PEOPLE.index % 3 == 0, 500).mask(PEOPLE.index % 5 == 0))
    assert model().fit(odd, ILL).score(odd, ILL) > 0.9


@pytest.mark.parametrize("weights", [np.linspace(0.5, 2, 1200), np.ones(1200), np.arange(1200) % 2, ["a"] * 1200])
def test_weights_are_refused(weights):
    with pytest.raises(InputError, match="takes no weights"):
        model().fit(PEOPLE, ILL, weights)


def test_a_mask_works_in_any_form():
    mask = np.arange(1200) < 100
    expected = model().fit(PEOPLE, ILL, blank=mask).predict_proba(PEOPLE)
    for form in (mask.tolist(), pd.Series(mask, dtype="boolean")):
        assert np.array_equal(model().fit(PEOPLE, ILL, form).predict_proba(PEOPLE), expected)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng, np.int64])
def test_a_numpy_generator_is_a_seed(generator):
    first, again, other = (model(random_state=generator(seed)).fit(PEOPLE, ILL) for seed in (1, 1, 2))
    assert np.array_equal(first.predict_proba(PEOPLE), again.predict_proba(PEOPLE))
    assert not np.array_equal(first.predict_proba(PEOPLE), other.predict_proba(PEOPLE))
    assert "seeded" in str(first.guarantee_)


def test_a_bad_seed_is_named():
    with pytest.raises(InputError, match="random_state must be"):
        model(random_state="7").fit(PEOPLE, ILL)


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", "category", "object"])
def test_nullable_and_categorical_labels_and_columns_are_ordinary(dtype):
    fitted = model().fit(PEOPLE.convert_dtypes(), pd.Series(ILL).astype(dtype))
    assert np.array_equal(fitted.predict_proba(PEOPLE), model().fit(PEOPLE, ILL).predict_proba(PEOPLE))


def test_a_missing_label_is_named_unless_its_row_is_blank():
    labels = pd.Series(ILL, dtype="boolean").mask(PEOPLE.index < 3)
    with pytest.raises(InputError, match="3 labels are missing"):
        model().fit(PEOPLE, labels)
    assert model().fit(PEOPLE, labels, blank=labels.isna()).score(PEOPLE, ILL) > 0.99


def test_a_draft_or_its_path_is_a_schema_whose_values_are_not_covered(tmp_path):
    draft = dpnotes.schema(PEOPLE.assign(ill=ILL), label="ill")
    (path := tmp_path / "schema.toml").write_text(draft.to_toml(), encoding="utf-8")
    for schema in (draft, path, str(path)):
        fitted = clone(model(schema)).fit(PEOPLE, ILL)
        assert fitted.score(PEOPLE, ILL) > 0.99
        assert any("'age'" in gap and "private rows" in gap for gap in fitted.guarantee_.not_covered)


def test_an_estimator_claims_no_guarantee_for_a_person_whose_rows_it_did_not_thin():
    visits = PEOPLE.assign(ill=ILL, patient=[f"P-{row // 2}" for row in range(1200)])
    draft = dpnotes.schema(visits, label="ill", person="patient")
    assert draft.schema.unit == "person"
    assert model(draft).fit(PEOPLE, ILL).guarantee_.unit == "row"


def test_feature_names_follow_the_schema_and_only_a_dataframe_gives_them():
    fitted = model().fit(PEOPLE[["smokes", "age"]], ILL)
    assert (fitted.feature_names_in_.tolist(), fitted.n_features_in_) == (["age", "smokes"], 2)
    assert not hasattr(fitted.fit(np.column_stack([PEOPLE["age"], ILL]), ILL), "feature_names_in_")


@pytest.mark.parametrize(
    "classes", [("False", "True"), ("TRUE", "FALSE"), ("0", "1"), ("1.0", "0.0"), (0, 1), (False, True)]
)
@pytest.mark.parametrize("kind", [bool, int, float, np.uint8, "boolean", "Int64", "category"])
def test_predictions_have_the_type_of_the_labels(classes, kind):
    y = pd.Series(ILL).astype(kind)
    fitted = model(Schema(SCHEMA.columns, classes)).fit(PEOPLE, y)
    assert fitted.score(PEOPLE, y) == 1
    assert [type(each) for each in fitted.classes_.tolist()] == [type(y.tolist()[0])] * 2
    assert (fitted.predict_proba(PEOPLE)[:, 1] > 0.5).tolist() == ILL.tolist()


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (("2020-01-01", "2021-01-01"), [date(2020, 1, 1), date(2021, 1, 1)]),
        (("1", "2", "3+"), [1, 2]),
        (("0", "1", "inf"), [0, 1]),
        ((1, "a"), [1, "a"]),
        ((b"a", b"b"), [b"a", b"b"]),
    ],
)
def test_labels_of_any_other_kind_are_still_fitted_and_scored(classes, labels):
    y = pd.Series([labels[int(each)] for each in ILL])
    assert model(Schema(SCHEMA.columns, classes)).fit(PEOPLE, y).score(PEOPLE, y) == 1


def test_text_labels_get_text_back_and_a_class_that_no_row_has_keeps_its_place():
    fitted = model(Schema(SCHEMA.columns, (10, 2, 0))).fit(PEOPLE, y := np.where(ILL, "2", "0"))
    assert (fitted.classes_.tolist(), fitted.score(PEOPLE, y)) == (["0", "10", "2"], 1)


@pytest.mark.parametrize("classes", [(0.5, 1.5), ("ill", "well"), (1, 2)])
def test_labels_are_never_rounded_or_recoded_to_fit_the_classes(classes):
    with pytest.raises(InputError, match="not among the classes"):
        model(Schema(SCHEMA.columns, classes)).fit(PEOPLE, ILL.astype(int))


@pytest.mark.parametrize(
    "frame", [pl.from_pandas, pa.table, lambda rows: pl.from_pandas(rows).cast({"smokes": pl.Categorical})]
)
def test_another_librarys_frame_is_read_by_name(frame):
    schema = Schema([*SCHEMA.columns, Categorical("ward", [1, 2, 3])], SCHEMA.classes)
    rows = PEOPLE.assign(ward=np.arange(1200) % 3 + 1)
    swapped, expected = frame(rows[["ward", "smokes", "age"]]), model(schema).fit(rows, ILL).predict_log_proba(rows)
    np.testing.assert_array_equal(model(schema).fit(swapped, pl.Series(ILL)).predict_log_proba(swapped), expected)


def test_a_frame_with_no_arrow_interface_is_refused():
    with pytest.raises(InputError, match="Arrow cannot read this LazyFrame"):
        model().fit(pl.from_pandas(PEOPLE).lazy(), ILL)


@pytest.mark.parametrize("was_fitted", [False, True])
def test_after_a_failed_fit_nothing_predicts(was_fitted):
    estimator = model().fit(PEOPLE, ILL) if was_fitted else model()
    with pytest.raises(InputError):
        estimator.fit(PEOPLE, np.where(ILL, "ill", "well"))
    with pytest.raises(NotFittedError):
        estimator.predict(PEOPLE)
    assert not hasattr(estimator, "guarantee_")


def test_tools_that_drop_the_names_or_recode_the_labels_are_told_what_to_do():
    estimator, y = model(Schema(SCHEMA.columns, ["ill", "well"])), np.where(ILL, "ill", "well")
    with pytest.raises(InputError, match=r"holds text.*DataFrame\(array"):
        estimator.fit(PEOPLE, y).predict(PEOPLE.to_numpy())
    with pytest.raises(InputError, match=r"schema\.coded"):
        CalibratedClassifierCV(estimator, ensemble=False).fit(PEOPLE, y)

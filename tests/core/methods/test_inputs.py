"""Ordinary Python values, and inputs that would ruin a model in silence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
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

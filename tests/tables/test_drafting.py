import numpy as np
import pandas as pd
import pytest

from dpnotes.core.schema import Categorical, Numeric
from dpnotes.messages import InputError
from dpnotes.tables import drafting
from dpnotes.tables.loading import draft_schema
from dpnotes.tables.reading import Reading


@pytest.mark.parametrize(
    ("least", "most", "bounds"),
    [(17, 88, (10, 90)), (0, 99_999, (0, 100_000)), (0.0031, 0.0094, (0.003, 0.01)), (0, 0, (0, 1))],
)
def test_bounds_are_rounded_outwards(least, most, bounds):
    assert drafting.rounded_bounds(least, most) == bounds


def test_a_draft_names_every_class_but_no_rare_category(frame):
    frame.loc[0, ["city", "outcome"]] = "Tristan da Cunha", "odd"
    schema = draft_schema(frame, Reading(label="outcome")).schema
    assert schema.columns[2] == Categorical("city", ("Köln", "New York", "Paris"))
    assert schema.classes == ("bad", "good", "odd")
    assert not schema.public


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Bean ID", np.arange(60) * 7, "identifier"),
        ("n", np.arange(60)[::-1], "identifier"),
        ("ticket", [f"T-{row:04}" for row in range(60)], "identifier"),
        ("remark", [f"said {row} things" for row in range(60)], "free text"),
        ("weight", [f"{row}kg" for row in range(60)], "units"),
        ("nothing", ["?"] * 60, "empty"),
    ],
)
def test_unusable_columns_are_left_out_aloud(name, values, reason, frame, load, capsys):
    dataset, schema_file = load(frame.assign(**{name: values}))
    assert schema_file.reading.drop == (name,)
    (notice,) = dataset.notices
    assert name in notice and reason in notice
    assert capsys.readouterr().err.count(notice) == 1


def test_measurements_that_never_repeat_are_not_identifiers(frame, load):
    extra = {"Area": 28_000 + np.arange(60) ** 2, "paid": np.arange(60) * 31, "shop_id": np.arange(60) % 3}
    assert load(frame.assign(**extra))[1].reading.drop == ()


@pytest.mark.parametrize("name", ["pid", "PATID", "empno", "Kundennummer"])
def test_repeating_numbers_under_a_run_together_name_are_identifiers(frame, load, name):
    assert load(frame.assign(**{name: 100_000 + 977 * (np.arange(60) % 30)}))[1].reading.drop == (name,)


def test_a_column_over_the_limit_of_categories_is_left_out(frame, load, monkeypatch):
    monkeypatch.setattr(drafting, "MAX_CATEGORIES", 2)
    assert "limit of 2 categories" in load(frame)[0].notices[0]


def test_blanks_and_slips_leave_a_column_numeric_and_stay_out_of_stored_notices(frame, load, capsys):
    frame["age"] = ["", "?", "NA", "-", "about 40", *frame.age[5:].astype(str)]
    dataset, _ = load(frame)
    assert isinstance(dataset.schema.columns[0], Numeric)
    assert np.isnan(dataset.X[:, 0]).tolist() == [True] * 5 + [False] * 55
    assert [notice.split(": ")[1] for notice in dataset.notices] == ["4 in 'age'.", "1 in 'age'."]
    assert "about 40" in capsys.readouterr().err


def test_a_few_numbers_and_a_common_word_are_categories(frame, load):
    dataset, _ = load(frame.assign(doors=np.resize(["2", "3", "4", "5more"], 60)))
    assert dataset.schema.columns[-1] == Categorical("doors", ("2", "3", "4", "5more"))


def test_a_likely_marker_is_flagged_until_it_is_named(frame, load, capsys):
    frame.loc[:9, "age"] = 999
    (notice,) = load(frame)[0].notices
    assert "'age'" in notice and "999" not in notice
    assert "--missing age=999" in capsys.readouterr().err
    dataset, _ = load(frame, missing=(("age", "999"),))
    assert np.isnan(dataset.X[:, 0]).sum() == 10
    assert dataset.schema.columns[0].upper < 100


def test_an_ambiguous_decimal_mark_is_asked_for(frame, save, load):
    path = save(frame.assign(income="1.234").to_csv(index=False, sep=";"))
    with pytest.raises(InputError, match=r"'income' has '1\.234'.*--decimal"):
        load(path)
    assert [load(path, decimal=mark)[0].X[0, 1] for mark in ("point", "comma")] == [1.234, 1234]


def test_an_ambiguous_date_order_is_asked_for(frame, load):
    frame["joined"] = "01/02/1970"
    with pytest.raises(InputError, match=r"'joined' has '01/02/1970'.*--date-order"):
        load(frame)
    assert load(frame, date_order="month-first")[0].X[0, -1] == 1
    frame.loc[5, "joined"] = "13/02/1970"
    dataset, schema_file = load(frame)
    assert (dataset.X[0, -1], schema_file.reading.date_order) == (31, "day-first")
    assert dataset.schema.columns[-1] == Numeric("joined", 0, 365)


@pytest.mark.parametrize("values", [[2, 10], [False, True], ["1", "2"], [0.5, 1.5]])
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_a_frames_labels_keep_their_type(values, dtype, frame, load):
    dataset, _ = load(frame.assign(outcome=pd.Series(values * 30, dtype=dtype)))
    assert [(value, type(value)) for value in dataset.schema.classes] == [(value, type(value)) for value in values]
    assert dataset.y.tolist() == [0, 1] * 30


@pytest.mark.parametrize(
    ("change", "choices", "message"),
    [
        ({}, {"label": "outcom"}, "Did you mean 'outcome'"),
        ({}, {"label": None}, "--label.*'age', 'income', 'city', 'outcome'"),
        ({}, {"label": "income"}, "continuous"),
        ({"outcome": "good"}, {}, "one class"),
        ({"outcome": [f"kind {row}" for row in range(60)]}, {}, "60 classes"),
        ({}, {"drop": ("agee",)}, "--drop.*Did you mean 'age'"),
        ({}, {"drop": ("outcome",)}, "is the label"),
        ({}, {"drop": ("age", "income", "city")}, "No usable column"),
        ({}, {"missing": (("town", "x"),)}, "--missing"),
    ],
)
def test_bad_input_names_its_cause(change, choices, message, frame, load):
    with pytest.raises(InputError, match=message):
        load(frame.assign(**change), **choices)


def test_codes_with_leading_zeros_do_not_become_numbers_in_silence(frame, load):
    assert "leading zeros" in load(frame.assign(zip=["01234", "20500"] * 30))[0].notices[0]


def test_numbers_too_large_for_bounds_count_as_missing(frame, load):
    dataset, _ = load(frame.assign(age=pd.Series([10**400, 1e308, -1e308, *frame.age[3:]], dtype=object)))
    assert np.isnan(dataset.X[:, 0]).sum() == 3


def test_binned_values_and_flags_are_named_as_pandas_prints_them(frame, load):
    dataset, _ = load(frame.assign(age=pd.cut(frame.age, [0, 40, 99]), outcome=frame.outcome == "good"))
    assert dataset.schema.columns[0] == Categorical("age", ("(0, 40]", "(40, 99]"))
    assert dataset.notices == ()

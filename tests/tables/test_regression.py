"""Tables whose label is a number."""

import numpy as np
import pandas as pd
import pytest

from dpnotes.api.arguments import open_data
from dpnotes.core.schema import Numeric
from dpnotes.messages import InputError
from dpnotes.tables.declaration import read_schema
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.reading import Reading, flags_of

PRICE = {"label": "price", "task": "regression"}


@pytest.fixture
def houses(frame):
    return frame[["age", "city"]].assign(price=np.linspace(-100.5, 1374.5, 60))


def test_a_draft_carries_the_task_and_the_bounds(houses, load, save):
    data, drafted = load(houses, label="price", task="Regression")
    assert data.schema.outcome == Numeric("price", -200, 1400)
    assert data.y.tolist() == houses["price"].tolist()
    text = drafted.to_toml()
    assert "format_version = 3" in text
    again = read_schema(save(text, "schema.toml"))
    assert again == drafted
    assert "bounds of 'price'" in again.schema.from_data
    assert load(houses, again, label=None)[0].fingerprint == data.fingerprint
    edited = read_schema(save(text.replace("upper = 1400", "upper = 2000"), "schema.toml"))
    assert "lower bound of 'price'" in edited.schema.from_data


def test_a_classification_is_the_default_task(frame, load):
    text = load(frame, task="classification")[1].to_toml()
    assert text == load(frame)[1].to_toml()
    assert "format_version = 3" in text


def test_the_label_alone_settles_the_decimal_mark(houses, load, save):
    data, drafted = load(save(houses.to_csv(sep=";", decimal=",", index=False)), **PRICE)
    assert drafted.reading.decimal == ","
    assert data.y.tolist() == houses["price"].tolist()


def test_a_study_leaves_out_rows_with_no_number_and_a_release_blanks_them(houses, load, review, release, save):
    reviewed = review(load(houses, **PRICE, missing=[("price", "-999")])[1])
    written = ["$1,200.50", "(50)", "9000", "", "unknown", "-999.0", "ask", "inf", *houses["price"][8:]]
    path = save(houses.assign(price=written).to_csv(index=False))
    for schema_file in (reviewed, None):
        data, _ = load(path, schema_file, **PRICE, missing=[("price", "-999")])
        assert data.y.tolist() == [1200.5, -50, 9000, *houses["price"][8:]]
        assert {"Left out 3 rows with no label.", "Left out 2 rows whose label is not a number."} <= set(data.notices)
    studied = load(path, reviewed, **PRICE)[0]
    assert "Labels outside the schema's bounds, which training clips: 1 in 'price'." in studied.notices
    rows = release(path, reviewed)
    assert rows.y.tolist() == [1200.5, -50, 9000, *houses["price"][8:]]
    assert rows.fingerprint == studied.fingerprint


@pytest.mark.parametrize("odd", ["1,5", "", "x", "1e400", "1e299", "2024-01-31"])
def test_one_label_changes_no_other_row_of_a_release(odd, houses, load, review, release, save):
    reviewed = review(load(houses, **PRICE)[1])
    usual = release(save(houses.to_csv(index=False)), reviewed)
    other = release(save(houses.assign(price=[odd, *houses["price"][1:]]).to_csv(index=False)), reviewed)
    for part in ("X", "y"):
        assert np.array_equal(getattr(usual, part)[1:], getattr(other, part)[1 - other.absent :])


def test_a_release_finds_no_row_among_labels_that_are_no_numbers(houses, load, review, release):
    assert release(houses.assign(price="x"), review(load(houses, **PRICE)[1])).absent == len(houses)


def test_a_row_of_totals_is_left_out(houses, load, save):
    path = save(houses.to_csv(index=False) + "Total,,38220\n")
    data, drafted = load(path, **PRICE)
    assert data.y.max() == load(path, drafted, **PRICE)[0].y.max() == 1374.5


def test_markers_and_copies_are_noticed(houses, load):
    marked = houses.assign(price=[99999, *houses["price"][1:].abs()])
    assert any("'price' has a likely marker" in notice for notice in load(marked, **PRICE)[0].notices)
    copied = pd.concat([houses, houses])
    assert any("exact copies" in notice for notice in load(copied, **PRICE)[0].notices)
    close = copied.assign(price=np.linspace(0.1, 0.9, 120))
    assert not any("exact copies" in notice for notice in load(close, **PRICE)[0].notices)


def test_one_row_a_person_and_new_rows(houses, load):
    data, drafted = load(houses.assign(owner=np.arange(60) // 2), **PRICE, person="owner")
    assert len(data.y) == 30
    assert read_for_prediction(houses.drop(columns="price"), drafted)[0].shape == (60, 2)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"label": "price"}, "--task regression"),
        ({"label": "city", "task": "regression"}, "needs a number.*'city'.*'Köln'"),
        ({"label": "price", "task": "regresion"}, "--task.*regression"),
        ({"label": "flat", "task": "regression"}, "only one value"),
    ],
)
def test_a_label_that_does_not_suit_the_task_is_refused(choices, message, houses, load):
    with pytest.raises(InputError, match=message):
        load(houses.assign(flat=3.5), **choices)


def test_a_flag_may_not_contradict_the_schema(frame, houses, load):
    with pytest.raises(InputError, match="--task 'classification' contradicts"):
        load(houses, load(houses, **PRICE)[1], label="price", task="classification")
    with pytest.raises(InputError, match="--task 'regression' contradicts"):
        load(frame, load(frame)[1], task="regression")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('task = "regression"', "", 'needs task = "regression"'),
        ('task = "regression"', 'task = "numbers"', "task under"),
        ("upper = 1400", "", "Add `upper` under"),
        ("upper = 1400", "upper = -300", "lower < upper"),
        ("upper = 1400", "upper = inf", "finite"),
        ("upper = 1400", "upper = 1400\nclasses = [1, 2]", "classes"),
    ],
)
def test_a_slip_under_label_is_named(old, new, message, houses, load, save):
    with pytest.raises(InputError, match=message):
        read_schema(save(load(houses, **PRICE)[1].to_toml().replace(old, new), "schema.toml"))


def test_adult_is_a_table_for_regression_and_other_names_are_refused():
    reading, rng = Reading(label="age", task="regression"), np.random.default_rng(0)
    [data] = open_data("adult", None, reading, None, rng)
    assert (data.name, data.schema.task, data.y.max()) == ("adult", "regression", 90)
    assert flags_of(reading) == ["--label", "age", "--task", "regression"]
    with pytest.raises(InputError, match="is a class"):
        open_data("synthetic", None, reading, None, rng)
    assert open_data("synthetic", None, Reading(task="classification"), None, rng)[0].classes

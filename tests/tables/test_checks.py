"""Notices of a model that would be spoilt, or a guarantee that is weaker than it looks."""

import numpy as np
import pandas as pd
import pytest

from dpnotes.messages import InputError
from dpnotes.tables.new_rows import read_for_prediction

ROWS = 800


@pytest.fixture
def clinic():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, ROWS),
            "glucose": rng.normal(120, 20, ROWS).round(1),
            "town": rng.choice(["north", "south", "east"], ROWS),
            "outcome": rng.choice(["bad", "good"], ROWS),
        }
    )


@pytest.fixture(params=["study", "release"])
def said(request, load, review, release, capsys):
    """What is printed when `rows` are read under the schema that `drafted_from` gives."""

    def said(rows, drafted_from=None):
        schema_file = review(load(rows if drafted_from is None else drafted_from)[1])
        capsys.readouterr()
        (load if request.param == "study" else release)(rows, schema_file)
        return capsys.readouterr().err

    return said


def test_an_ordinary_table_gets_no_notice(clinic, said):
    assert said(clinic) == ""


@pytest.mark.parametrize("far", [1_250_000, -40_000, 1570])
def test_a_far_value_that_sets_the_bounds_is_named_to_the_owner_alone(far, clinic, load, said, capsys):
    spoilt = clinic.copy()
    spoilt.loc[70, "glucose"] = far
    (notice,) = load(spoilt)[0].notices
    assert "'glucose' has a far value in 1 row" in notice and str(far) not in notice
    assert f"The farthest is {far};" in (printed := capsys.readouterr().err) and "`lower` and `upper`" in printed
    assert "far value" in said(spoilt)
    assert "far value" not in said(spoilt, drafted_from=clinic)  # those bounds clip it


def test_a_far_date_is_named_as_a_date(clinic, load, capsys):
    days = pd.date_range("2020-01-01", periods=ROWS - 1).strftime("%Y-%m-%d")
    load(clinic.assign(seen=[*days, "9999-12-31"]))
    assert "farthest is 9999-12-31" in capsys.readouterr().err


def test_values_in_a_sliver_of_their_bounds_are_named(clinic, said):
    wide = clinic.assign(glucose=(clinic.glucose - 120) * 1000)
    assert "bounds of 'glucose' are far wider" in said(clinic, drafted_from=wide)


@pytest.mark.parametrize(
    ("name", "value", "fate"),
    [("age", None, "missing"), ("age", "old", "unreadable"), ("age", 400, "clipped"), ("town", "N", "unknown")],
)
def test_a_column_that_is_mostly_lost_is_named(name, value, fate, clinic, said, load, capsys):
    spoilt = clinic.assign(**{name: [*[value] * 500, *clinic[name][500:]]})
    expected = f"Most of {name!r} is {fate}: 500 of 800 values."
    assert expected in said(spoilt, drafted_from=clinic)
    read_for_prediction(spoilt, load(clinic)[1])
    assert expected in capsys.readouterr().err


def test_the_step_that_emptied_a_column_is_named(clinic, said, load):
    spoilt = clinic.assign(outcome=clinic.outcome.where(clinic.index < 300), age=clinic.age.where(clinic.index > 280))
    assert all(part in said(spoilt) for part in ("500 rows with no label", "281 of 300 values"))
    assert "Most of 'age' is missing after leaving out 500 rows with no label" in " ".join(load(spoilt)[0].notices)
    notices = load(spoilt.assign(age=clinic.age.where(clinic.index >= 300)))[0].notices
    assert "Left out column 'age': it is empty after leaving out 500 rows with no label." in notices
    assert "Only 300 of 800 rows are left after leaving out 500 rows with no label." in notices


@pytest.mark.parametrize(("rows", "times"), [(50, 7), (ROWS, 1), (1, 12)])
def test_copies_are_counted(rows, times, clinic, said):
    clinic["bmi"] = np.random.default_rng(1).normal(26, 4, ROWS).round(1)
    printed = said(pd.concat([clinic, *[clinic[:rows]] * times]))
    assert f"{rows * times} rows are exact copies" in printed and "weaken the guarantee for a person" in printed


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_repeat_by_chance_get_no_notice(seed, clinic, load):
    rng = np.random.default_rng(seed)
    mood = rng.normal(3, 1.2, ROWS)
    survey = {f"q{item}": (mood + rng.normal(0, 0.3, ROWS)).round().clip(1, 5) for item in range(8)}
    few = clinic.drop(columns="glucose")
    for rows in (few, few.assign(born=2020 - few.age, months=12 * few.age), few[["outcome"]].assign(**survey)):
        assert rows.duplicated().sum() > 100
        assert not any("copies" in notice for notice in load(rows)[0].notices)


def test_a_huge_label_is_no_class_and_no_message_is_long(clinic, load, capsys):
    huge = "x" * 5_000_000
    clinic.loc[0, "outcome"], clinic.loc[1, "outcome"] = huge, "y" * 400
    rows = clinic.assign(age=[30, 30, huge, *clinic.age[3:]], **{huge: None})
    assert load(rows)[0].schema.classes == ("bad", "good", "y" * 400)
    printed = capsys.readouterr().err
    assert "1 row whose label is over 500 characters" in printed and max(map(len, printed.splitlines())) < 300
    with pytest.raises(InputError, match="Unknown --label") as refusal:
        load(rows, label=huge + "z")
    assert len(str(refusal.value)) < 500

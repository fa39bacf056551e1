"""Columns as survey, clinical and statistics packages export them."""

import math
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dpnotes
from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError
from dpnotes.tables.matrix import encode_frame
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.times import parse_dates, parse_durations

ROWS = 600
CHEAP = {"methods": "s3-nb", "epsilons": 1, "repeats": 1, "attacks": "none", "jobs": 1}


def table(**columns):
    rng = np.random.default_rng(0)
    own = {name: pd.Series(values).iloc[np.arange(ROWS) % len(values)].array for name, values in columns.items()}
    return pd.DataFrame({"bmi": rng.normal(26, 4, ROWS).round(3), "outcome": rng.choice(["bad", "good"], ROWS)} | own)


@pytest.fixture
def drafted(save, load):
    """The dataset and the schema file of a CSV, whose last column holds `values`."""
    return lambda values, name="x", **choices: load(save(table(**{name: values}).to_csv(index=False)), **choices)


@pytest.mark.parametrize("wards", [[3, 1, 2], [3, 1, 2, None], [3.0, 1.0, 2.0]], ids=str)
def test_a_categorical_of_numbers_is_a_category(wards, load):
    assert load(table(ward=pd.Categorical(wards)))[0].schema.columns[-1] == Categorical("ward", ("1", "2", "3"))


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("x", ["038.9", "250.0", "250.00", "V45.81", *map(str, range(400, 425))]),
        ("x", ["E849", *map(str, range(400, 425))]),
        ("x", ["250.0", "250.00", "V45.81"]),
        ("x", ["01", "02", "10"]),
        ("x", [f"{code:05}" for code in range(1000, 60000, 2000)]),
        ("x", [f"E{code}.9" for code in range(10, 40)]),
        ("diag_1", ["250.0", "250.00", "401.9", "486"]),
        ("Postcode", [f"AB{code}" for code in range(30)]),
        ("x", ["1", "2", "3", "1,2", "1,3", "2,3"]),
        ("x", ["1", "2", "3,1", "1,2,3"]),
        ("x", [*map(str, range(1, 16)), *(f"1;{choice}" for choice in range(2, 12))]),
    ],
)
def test_codes_and_lists_of_choices_are_categories_that_stay_apart(name, codes, drafted):
    dataset, schema_file = drafted(codes, name)
    categories = dataset.schema.columns[-1].categories
    assert [categories[int(code)] for code in dataset.X[: len(codes), -1]] == codes
    assert schema_file.reading.decimal == "."
    assert not any("Identifier" in notice for notice in dataset.notices)


@pytest.mark.parametrize(
    "values",
    [
        ["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"],
        ["1,0", "1,3", "1,7", "2,0", "2,3"],
        ["1,5", "1,6", "1,7", "1,8", "2"],
        ["0,1", "0,2", "1,2", "2"],
        [f"{age:03}" for age in range(5, 90)],
    ],
    ids=lambda values: values[1],
)
def test_numbers_that_resemble_them_stay_numbers(values, save, load):
    frame = table(x=values).assign(bmi=lambda rows: rows.bmi.round().astype(int))
    dataset, _ = load(save(frame.to_csv(index=False, sep=";")))
    assert dataset.X[: len(values), -1].tolist() == [float(value.replace(",", ".")) for value in values]


def test_a_list_names_its_other_reading_which_an_option_chooses(save, load):
    path = save(table(x=["1", "2", "1,2"]).drop(columns="bmi").to_csv(index=False))
    assert "'x' holds lists of choices" in (notice := load(path)[0].notices[0]) and "--decimal comma" in notice
    assert load(path, decimal="comma")[0].X[:3, 0].tolist() == [1, 2, 1.2]


def test_rare_codes_with_letters_are_left_out_and_not_read_as_numbers(drafted):
    dataset, schema_file = drafted([f"{'V' * (code % 4 == 0)}{code}.1" for code in range(300)])
    assert schema_file.reading.drop == ("x",) and "holds codes" in dataset.notices[0]


@pytest.mark.parametrize("marker", [".", ".a", ".Z", "._", "#NULL!"])
def test_a_packages_missing_code_is_missing(marker, drafted):
    dataset, _ = drafted(["1", "2", "3", marker])
    np.testing.assert_array_equal(dataset.X[:4, -1], [1, 2, 3, np.nan])


@pytest.mark.parametrize("code", [".a", ".Z", "._"])
def test_such_a_code_is_no_category_and_no_class(code, drafted, load):
    dataset, _ = drafted(["north", "south", code])
    assert dataset.schema.columns[-1].categories == ("north", "south")
    assert dataset.X[:3, -1].tolist() == [0, 1, dataset.schema.columns[-1].missing_code]
    assert any("Stata" in notice and f"{ROWS // 3} in 'x'" in notice for notice in dataset.notices)
    dataset, _ = load(table(outcome=["bad", "good", code]))
    assert (dataset.schema.classes, len(dataset.y)) == (("bad", "good"), ROWS - ROWS // 3)
    assert any("Stata" in notice and f"{ROWS // 3} in 'outcome'" in notice for notice in dataset.notices)


def test_a_schema_that_lists_such_a_code_keeps_it(load):
    schema = Schema((Categorical("extension", (".c", ".py")),), ("bad", "good"), "outcome")
    dataset, _ = load(table(extension=[".c", ".py", ".C"]), SchemaFile.of(schema))
    assert dataset.X[:3, 0].tolist() == [0, 1, 0]
    assert not any("Stata" in notice for notice in dataset.notices)


@pytest.mark.parametrize(
    ("answers", "markers"),
    [
        (range(18, 90), [-99]),
        (range(18, 90), [-9, -8, 998, 999]),
        (range(1, 6), [8, 9]),
        (range(1, 3), [7, 9]),
        (range(31), [77, 88, 99]),
        (range(0, 900, 10), [-2, -1]),
        (range(-30, 40), [-999]),
        (range(-3, 4), []),
        (range(-5, 35), []),
        (range(10), []),
        (range(100), []),
    ],
    ids=str,
)
def test_every_likely_marker_is_named(answers, markers, drafted, capsys):
    drafted([*answers, *markers])
    said = capsys.readouterr().err
    assert said.count("--missing") == len(markers)
    assert all(f"--missing x={marker}" in said for marker in markers)


def test_a_marker_among_the_classes_is_named(load, capsys):
    load(table(outcome=[0, 1, -99]))
    assert "--missing outcome=-99" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("01:23:45", 5025),
        ("100:00:00.5", 360_000.5),
        ("12:30", 45_000),
        ("12:30 AM", 1800),
        ("1:23.5", 83.5),
        ("-0:01:00", -60),
        ("2 days, 0:00:01", 172_801),
        ("-1 days +23:00:00", -3600),
        ("PT1H2M3S", 3723),
        ("1:75", math.nan),
        ("PT", math.nan),
        ("12", math.nan),
        ("", math.nan),
    ],
)
def test_durations_are_seconds(text, seconds):
    np.testing.assert_array_equal(parse_durations(pa.array([text])), [seconds])


def test_durations_are_read_alike_in_a_draft_a_release_and_a_frame(save, load, review, release):
    seconds = [37 * step for step in range(ROWS)]
    frame = table(wait=pd.to_timedelta(seconds, unit="s"))
    path = save(frame.assign(wait=[str(timedelta(seconds=each)) for each in seconds]).to_csv(index=False))
    dataset, draft = load(path)
    assert 'type = "duration"' in draft.to_toml()
    for X in (dataset.X, release(path, review(draft)).X, encode_frame(frame, review(draft))):
        assert X[:, -1].tolist() == seconds


def test_times_of_two_and_three_parts_are_not_guessed_at(drafted):
    dataset, schema_file = drafted([*(f"{minutes}:10" for minutes in range(30, 60)), "1:02:03"])
    assert schema_file.reading.drop == ("x",) and "hours or minutes" in dataset.notices[0]


@pytest.mark.parametrize("text", ["01FEB1970", "1feb70", "01FEB1970:00:00:00", "01feb1970 00:00:00", "19700201"])
def test_dates_as_packages_write_them(text, drafted):
    assert parse_dates(pa.array([text]), None).tolist() == [31]
    assert drafted([text, "1970-02-02" if len(text) != 8 else "19700202"])[0].X[:2, -1].tolist() == [31, 32]


@pytest.mark.parametrize("other", [None, 0.5, "word"])
def test_a_packed_date_is_read_whatever_type_one_cell_gives_its_column(other, drafted):
    _, schema_file = drafted([19700201, 19700202])
    assert encode_frame(pd.DataFrame({"bmi": 20, "x": [20240131, other]}), schema_file)[0, -1] == 19_753


def test_serial_numbers_for_dates_are_named_as_the_cause(drafted, save, capsys):
    _, schema_file = drafted(["2020-08-29", "2020-09-30"], "joined")
    X, _ = read_for_prediction(save("bmi,joined\n20,44072\n21,44104.5\n"), schema_file)
    assert np.isnan(X[:, 1]).all()
    said = capsys.readouterr().err
    assert "'joined' has plain numbers for dates in 2 rows" in said and "serial numbers" in said


def test_nullable_types_are_read_as_the_plain_ones(load, review, release):
    plain = table(count=[1.0, 5.0, np.nan], town=["a", "b", None], flag=[True, False, None], outcome=[True, False])
    expected, draft = load(plain)
    for nullable in (plain.convert_dtypes(), plain.convert_dtypes(dtype_backend="pyarrow")):
        dataset, own = load(nullable)
        assert (dataset.fingerprint, own.to_toml()) == (expected.fingerprint, draft.to_toml())
        assert release(nullable, review(draft)).fingerprint == expected.fingerprint
        nullable.loc[0, "outcome"] = pd.NA
        assert load(nullable)[0].schema.classes == (False, True)
        assert release(nullable, review(draft)).absent == 1


def test_columns_named_by_numbers_and_groups_coded_as_numbers(load):
    frame = table(sex=[0, 1, 1, 0, None], who=range(ROWS), spare=[1, 2]).set_axis(range(5), axis=1)
    results = dpnotes.study(frame, label=1, secret=0, group=2, person=3, drop=4, train_size=300, **CHEAP)
    assert set(results.record.groups["group"]) == {"0", "1", "(missing)"}
    dataset, schema_file = load(frame, label=1, person=3, drop=(4,))
    assert dataset.schema.names == ["0", "2"] and isinstance(dataset.schema.columns[1], Numeric)
    assert read_for_prediction(frame, schema_file, keep=[3])[1][3].tolist() == list(range(ROWS))


def test_a_measurement_is_refused_as_a_group_with_a_way_out():
    with pytest.raises(InputError, match=r"'bmi' is numeric.*ranges"):
        dpnotes.study(table(), label="outcome", group="bmi", **CHEAP)

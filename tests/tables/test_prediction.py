import numpy as np
import pandas as pd
import pytest

from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError
from dpnotes.tables.matrix import encode_frame
from dpnotes.tables.new_rows import read_for_prediction


@pytest.mark.parametrize("rows", [1, 60])
@pytest.mark.parametrize("options", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}], ids=str)
def test_a_file_may_be_saved_differently_with_other_columns(rows, options, frame, save, load):
    dataset, schema_file = load(save(frame.to_csv(index=False, sep=";", decimal=",")))
    new = frame[["city", "income", "age"]].assign(ticket="007")[:rows]
    X, kept = read_for_prediction(save(new.to_csv(index=False, **options)), schema_file, keep=["ticket"])
    np.testing.assert_array_equal(X, dataset.X[:rows])
    assert kept.to_dict("list") == {"ticket": ["007"] * rows}


@pytest.mark.parametrize("rows", [1, 60])
@pytest.mark.parametrize("with_label", [True, False])
def test_a_file_with_no_header_is_read_by_position(rows, with_label, frame, save, load):
    frame = frame[["age", "outcome", "income", "city"]]
    dataset, schema_file = load(save(frame.to_csv(index=False, header=False)), label="c2")
    new = frame.assign(outcome=frame.outcome + ".") if with_label else frame.drop(columns="outcome")
    text = "|1x3 Cross validator\n" + new[:rows].to_csv(index=False, header=False).replace(",", ", ")
    X, kept = read_for_prediction(save(text), schema_file, keep=["c4"])
    np.testing.assert_array_equal(X, dataset.X[:rows])
    assert kept.c4.tolist() == frame.city[:rows].tolist()


def test_a_file_with_no_header_and_another_width_is_not_read_in_silence(frame, save, load, capsys):
    _, schema_file = load(save(frame.to_csv(index=False, header=False)), label="c4")
    read_for_prediction(save(frame.to_csv(header=False)), schema_file)
    assert "5 columns and no header; the first 4" in capsys.readouterr().err
    with pytest.raises(InputError, match="needs 'c3'"):
        read_for_prediction(save("40,100\n"), schema_file)


def test_a_blank_last_cell_is_not_taken_for_an_absent_label(frame, save, load):
    _, schema_file = load(save(frame[["outcome", "age", "income"]].to_csv(index=False, header=False)), label="c1")
    np.testing.assert_array_equal(read_for_prediction(save("good,40,\n"), schema_file)[0], [[40, np.nan]])


def test_odd_values_are_counted_by_column_and_every_row_is_kept(frame, save, load, capsys):
    _, schema_file = load(frame)
    X, kept = read_for_prediction(save("age,income,city\n500,lots,Rome\n?,,\n600,,\n"), schema_file)
    assert len(X) == len(kept) == 3
    said = capsys.readouterr().err
    for count in ("clipped: 2 in 'age'", "missing: 1 in 'income'", "unknown category: 1 in 'city'"):
        assert count in said


def test_a_table_of_one_column_is_read(frame, save, load):
    _, schema_file = load(frame[["city", "outcome"]])
    X, _ = read_for_prediction(save("city\nNew York\nNew York\nParis\n"), schema_file)
    assert X.tolist() == [[1], [1], [2]]


def test_an_absent_column_is_named(frame, load):
    _, schema_file = load(frame)
    with pytest.raises(InputError, match="needs 'income'"):
        read_for_prediction(frame.drop(columns="income"), schema_file)
    with pytest.raises(InputError, match="--keep"):
        read_for_prediction(frame, schema_file, keep=["ticket"])


def test_an_ambiguous_date_follows_the_schema(frame, load):
    _, schema_file = load(frame.assign(joined="13/02/1970"))
    assert read_for_prediction(frame[:1].assign(joined="01/02/1970"), schema_file)[0][0, -1] == 31


def test_a_frame_is_encoded_quietly_by_a_plain_schema(capsys):
    schema = Schema((Numeric("flag", 0, 1), Numeric("day", 0, 99), Categorical("size", ("1", "2"))), (0, 1))
    days = pd.to_datetime(["1970-02-01", None, "1970-01-02"])
    frame = pd.DataFrame({"size": [2, None, 7], "day": days, "flag": [True, False, None]})
    np.testing.assert_array_equal(encode_frame(frame, schema), [[1, 31, 1], [0, np.nan, 2], [np.nan, 1, 3]])
    assert not capsys.readouterr().err


@pytest.mark.parametrize("column", [Numeric("x", 0, 1, closed=True), Categorical("x", ("0", "1"), closed=True)])
def test_a_closed_column_refuses_a_blank(column):
    with pytest.raises(InputError, match="Closed column 'x'"):
        encode_frame(pd.DataFrame({"x": [1, None]}), Schema((column,), (0, 1)))


def test_the_header_settles_the_separator_of_a_short_file(frame, save, load):
    _, schema_file = load(frame[["age", "outcome"]])
    X, _ = read_for_prediction(save('age,remark\n40,"a;b\nc;d\ne;f"\n'), schema_file)
    assert X.tolist() == [[40]]

import csv
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from saved_tables import SAVED, text_of, workbook, zipped

from dpnotes.messages import InputError
from dpnotes.tables import table as limits
from dpnotes.tables.delimited import RowReader


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_reads_as_the_frame_does(form, frame, save, load):
    expected, _ = load(frame)
    dataset, schema_file = load(path := save(SAVED[form](frame)))
    assert dataset.schema == expected.schema
    assert dataset.fingerprint == expected.fingerprint
    assert load(path, schema_file)[0].fingerprint == expected.fingerprint
    np.testing.assert_array_equal(dataset.X[:, :2], frame[["age", "income"]])


def test_a_data_set_is_named_by_its_stem(frame, save, load):
    assert load(save(SAVED["gzip"](frame), "people.csv.gz"))[0].name == "people"
    assert load(frame)[0].name == "table"


def test_columns_without_a_header_are_numbered(frame, save, load):
    path = save("A title\n" + text_of(frame, header=False))
    dataset, _ = load(path, label="c4")
    assert (dataset.schema.names, len(dataset.X)) == (["c1", "c2", "c3"], 60)
    with pytest.raises(InputError, match=r"--label.*c1\.\.c4"):
        load(path, label=None)


def test_one_slip_in_the_first_row_does_not_make_it_a_header(frame, save, load):
    assert len(load(save("about " + text_of(frame, header=False)), label="c4")[0].X) == 60


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("label", ["bad", "good"])
def test_a_class_given_as_the_label_does_not_make_its_row_a_header(header, label, frame, save, load):
    with pytest.raises(InputError, match="Unknown --label"):
        load(save(text_of(frame, header=header)), label=label)


def test_a_header_of_numbers_can_be_pointed_at(frame, save, load):
    path = save("Title\n" + text_of(frame.set_axis(["2019", "2020", "2021", ""], axis=1)))
    assert load(path, label="c4", header="2")[0].schema.names == ["2019", "2020", "2021"]


def test_columns_of_one_name_are_told_apart(frame, load):
    dataset, _ = load(frame.rename(columns={"income": "age"}))
    assert dataset.schema.names == ["age", "age (2)", "city"]
    assert "Several columns are named 'age'" in dataset.notices[0]


def test_a_stored_number_ignores_the_decimal_mark_of_typed_ones(frame, save, load):
    frame["income"] = [1.234, "2,5"] * 30
    assert load(save(workbook(people=frame)))[0].X[:2, 1].tolist() == [1.234, 2.5]


@pytest.mark.parametrize(("pack", "second"), [(workbook, "b"), (zipped, "b.csv")])
def test_several_tables_in_one_file_need_a_choice(pack, second, frame, save, load):
    parts = {"a": frame, "b": frame[:40]}
    path = save(pack(**(parts if pack is workbook else {name: text_of(part) for name, part in parts.items()})))
    with pytest.raises(InputError, match="--sheet"):
        load(path)
    assert len(load(path, sheet=second)[0].X) == 40


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (bytes(range(256)) * 9, "binary"),
        (b"age,outcome\n", "no rows"),
        (b"age,outcome\n1,a\n2,b\n", "Too few rows"),
        (b"age,outcome\n1,a\n2,b,c\n3,a\n", "row 2 has 3 cells, not 2"),
        (b'age,outcome\n1,a\n2,"b\n3,a\n', "quoting of data row 2"),
        (gzip.compress(b"age,outcome\n" * 99, mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_and_no_notice(content, cause, save, load, capsys):
    with pytest.raises(InputError, match=cause) as caught:
        load(save(content))
    assert "\n" not in str(caught.value)
    assert not capsys.readouterr().err


def test_a_path_that_is_no_file_is_refused(tmp_path, load):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="Cannot read"):
            load(path)


@pytest.mark.parametrize("form", ["tabs", "gzip", "zip", "parquet", "xlsx"])
@pytest.mark.parametrize(("limit", "value"), [("BYTES", 1200), ("ROWS", 50), ("COLUMNS", 3), ("CELLS", 200)])
def test_limits_hold_in_each_format(form, limit, value, frame, save, load, monkeypatch):
    monkeypatch.setattr(limits, f"MAX_{limit}", value)
    with pytest.raises(InputError, match=f"limit of {value:,} {limit.lower()}"):
        load(save(SAVED[form](frame)))


@pytest.mark.parametrize("corner", ["CW1000000", "XFD1048576"])
@pytest.mark.parametrize("sheets", [1, 2])
def test_a_stray_cell_in_a_far_corner_is_refused_before_it_is_read(sheets, corner, tmp_path, load):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = "x"
    for _ in range(1, sheets):
        book.create_sheet()
    book.save(tmp_path / "wide.xlsx")
    with pytest.raises(InputError, match=r"limit of 100,000,000 cells.*stray cell"):
        load(tmp_path / "wide.xlsx")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_too_many_cells_are_refused_before_any_row_is_parsed(quoting, frame, save, load, review, release, monkeypatch):
    path, schema_file = save(text_of(frame, quoting=quoting).replace("\n", "\n\n")), review(load(frame)[1])
    monkeypatch.setattr(limits, "MAX_CELLS", 240)
    assert len(load(path)[0].X) == len(release(path, schema_file).X) == 60
    monkeypatch.setattr(limits, "MAX_CELLS", 239)
    monkeypatch.delattr(RowReader, "batches")
    for read in (load, lambda path: release(path, schema_file)):
        with pytest.raises(InputError, match="limit of 239 cells"):
            read(path)


@pytest.mark.parametrize("kind", [object, "category"])
def test_a_parquet_file_is_limited_by_its_decoded_size(kind, frame, save, load, monkeypatch):
    frame = pd.concat([frame] * 50).assign(remark="x" * 1_000).astype({"remark": kind, "city": kind})
    path = save(frame.to_parquet(index=False))
    assert load(path)[0].fingerprint == load(frame)[0].fingerprint
    monkeypatch.setattr(limits, "MAX_BYTES", 2_000_000)
    assert path.stat().st_size < 20_000
    with pytest.raises(InputError, match="limit of 2,000,000 bytes"):
        load(path)


@pytest.mark.parametrize("option", ["separator", "decimal", "header", "encoding", "date_order", "layout"])
def test_a_bad_option_is_named(option, frame, load):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        load(frame, **{option: "nonsense"})


@pytest.mark.parametrize("first", ["city", "income"])
def test_a_word_after_a_trailing_separator_does_not_shift_the_columns_in_silence(first, frame, save, load):
    frame = frame[[first, *frame.columns.drop(first)]]
    header, *rows = text_of(frame).splitlines()
    path = save("\n".join([header, f"{rows[0]},late", *(f"{row}," for row in rows[1:])]))
    if first == "income":  # these never repeat, so they could be row names
        assert "--layout trailing-separator" in load(path, label="city")[0].notices[0]
    dataset, draft = load(path, layout="trailing-separator" if first == "income" else None)
    assert (dataset.fingerprint, draft.reading.layout) == (load(frame)[0].fingerprint, "trailing-separator")

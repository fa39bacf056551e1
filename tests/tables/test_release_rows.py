"""What a release makes of ordinary files, and of rows that cannot be read."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from saved_tables import SAVED, text_of, workbook

from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError
from dpnotes.tables import table as limits
from dpnotes.tables.declaration import Declaration, read_schema
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import read_for_release
from dpnotes.tables.schema_file import SchemaFile

SCHEMA = Schema((Numeric("age", 18, 90), Categorical("smoker", ("no", "yes"))), ("ill", "well"), "outcome")
PLAIN = SchemaFile.of(SCHEMA)
HEADER = "age,smoker,outcome,remark"
MORE = {
    "line breaks": lambda frame: text_of(frame.assign(remark='one, "two"\nthree\r\n\nfour')),
    "index": lambda frame: frame.to_csv(),
    "separator after the header": lambda frame: text_of(frame).replace("\n", ",\n", 1),
    "separator after each row": lambda frame: text_of(frame).replace("\n", ",\n").replace(",\n", "\n", 1),
    "no header": lambda frame: text_of(frame, header=False, sep=";"),
    "no header, xlsx": lambda frame: workbook(people=frame.set_axis([""] * 4, axis=1)),
    "unnamed ends, xlsx": lambda frame: workbook(people=frame.set_axis(["", "income", "city", ""], axis=1)),
}


def lines(count=40):
    return [f"{20 + row},{['no', 'yes'][row % 2]},{['ill', 'well'][row % 3 > 0]},seen" for row in range(count)]


@pytest.fixture
def read(save, release):
    def read(rows, top=HEADER, schema_file=PLAIN, **choices):
        return release(save("\n".join([*filter(None, [top]), *rows, ""])), schema_file, **choices)

    return read


@pytest.mark.parametrize("form", SAVED | MORE)
def test_each_way_of_saving_gives_a_release_the_rows_of_a_study(form, frame, save, load, review, release):
    label = "c4" if form.startswith(("no header", "unnamed")) else "outcome"
    path = save((SAVED | MORE)[form](frame))
    studied, draft = load(path, label=label, header="3" if form.startswith("unnamed") else None)
    rows = release(path, review(draft))
    assert (rows.fingerprint, rows.schema_file.reading) == (studied.fingerprint, draft.reading)


@pytest.mark.parametrize("form", ["tabs", "pipes", "spaces", "titles", "separator line", "utf-16", "cr", "xlsx"])
def test_the_header_settles_what_the_schema_leaves_open(form, frame, save, load, review, release):
    studied, draft = load(frame)
    rows = release(save(SAVED[form](frame)), review(draft))
    assert (rows.fingerprint, rows.size, rows.schema_file.reading) == (studied.fingerprint, 60, draft.reading)


@pytest.mark.parametrize(("form", "layout"), [("row names", "row-names"), ("separator after each row", "trailing-")])
def test_a_draft_from_before_layout_still_serves(form, layout, frame, save, load, review, release, capsys):
    studied, draft = load(path := save((SAVED | MORE)[form](frame)))
    assert draft.reading.layout.startswith(layout)
    older = review(draft.with_reading(replace(draft.reading, layout=None)))
    assert release(path, older).fingerprint == studied.fingerprint
    assert f'layout = "{layout}' in capsys.readouterr().err
    assert release(save(text_of(frame)), older).fingerprint == studied.fingerprint


def test_a_version_1_draft_of_a_file_from_r_still_releases_it(review, release):
    fixtures = Path(__file__).parents[1] / "fixtures"
    rows = release(fixtures / "row-names-v1.csv", review(read_schema(fixtures / "row-names-v1.toml")))
    assert rows.X.tolist() == [[20 + 2 * row, row % 2] for row in range(24)]
    assert (rows.y.tolist(), rows.absent) == ([0, 1, 1] * 8, 0)


def test_row_names_that_nothing_declares_are_not_read_shifted(read):
    rows = [f"r{place},{line}" for place, line in enumerate(lines())]
    with pytest.raises(InputError, match="row-names"):
        read(rows)
    assert read(rows, layout="row-names").fingerprint == read(lines()).fingerprint


def test_the_owner_is_told_how_many_rows_are_left_out_and_why(read, capsys):
    rows = lines()
    rows[1:6] = ["30,no", "30,no,,seen", "30,no,cured,seen", "30,often,ill,seen", ",,,"]
    closed = SchemaFile.of(replace(SCHEMA, columns=(SCHEMA.columns[0], replace(SCHEMA.columns[1], closed=True))))
    released = read(["", *rows], schema_file=closed)
    assert released.X[:, 0].tolist() == [20, *range(26, 60)]
    said = capsys.readouterr().err
    for part in ("cells (data row 2)", "2 rows with no label (data row 3, 6)", "classes (data row 4)"):
        assert part in said
    assert "closed column 'smoker' (data row 5)" in said


@pytest.mark.parametrize("place", [0, 20, 39])
@pytest.mark.parametrize("line", ["30", "30,no,ill", "30,no,ill,seen,twice", "1,30,no,ill,seen", "# a remark", " "])
def test_a_ragged_row_is_absent_and_moves_no_other(place, line, read):
    rows = lines()
    without = read(rows[:place] + rows[place + 1 :])
    rows[place] = line
    released = read(rows)
    assert released.fingerprint == without.fingerprint


@pytest.mark.parametrize(("layout", "absent"), [(None, 0), ("plain", 1)])
def test_with_no_header_only_the_layout_says_that_a_row_is_too_long(layout, absent, read, capsys):
    numbered = Schema((Numeric("c1", 18, 90),), ("ill", "well"), "c3")
    rows = read(["30,no,ill,seen,twice", *lines()], None, SchemaFile.of(numbered), drop="c4", layout=layout)
    assert (rows.size, rows.absent) == (41, absent)
    assert ('layout = "plain"' in capsys.readouterr().err) == (layout is None)


@pytest.mark.parametrize("layout", [None, "trailing-separator"])
def test_a_word_after_a_trailing_separator_moves_no_other_row(layout, read):
    rows = [f"{line}," for line in lines()]
    rows[4] += "late"
    kept = lines() if layout else lines()[:4] + lines()[5:]
    assert read(rows, layout=layout).fingerprint == read(kept).fingerprint


@pytest.mark.parametrize("end", ["", ","])
@pytest.mark.parametrize(("later", "remark"), [(30, 'about 5"'), (10, 'about 5"'), (10, '"a, b"'), (30, "seen")])
@pytest.mark.parametrize("separator", ",\t")
def test_a_stray_quote_that_would_swallow_rows_is_refused_by_its_row(separator, later, remark, end, read):
    rows = lines()
    rows[later] = rows[later].replace("seen", remark)

    def released():
        return read([f"{line}{end}".replace(",", separator) for line in rows], HEADER.replace(",", separator))

    assert released().fingerprint == read(lines()).fingerprint
    rows[9] = rows[9].replace("seen", '"seen')
    with pytest.raises(InputError, match=r"quoting of data row 10 \(line 11\)"):
        released()


@pytest.mark.parametrize("remark", ['5" tall', '"5" tall', "x" * 5_000_000, "a\rb"], ids=lambda text: text[:9])
def test_a_cell_that_swallows_nothing_is_read(remark, read):
    rows = lines()
    rows[9] = rows[9].replace("seen", remark)
    assert read(rows).fingerprint == read(lines()).fingerprint


def test_one_missing_code_leaves_the_other_long_codes_known(release):
    schema_file = SchemaFile.of(Schema((Categorical("item", ("50000000033", "50000000044")),), (0, 1)))
    frame = pd.DataFrame({"item": [None, *[50000000033, 50000000044] * 15], "label": 1})
    assert frame.item.dtype == float
    assert release(frame, schema_file).X[:, 0].tolist() == [2, *[0, 1] * 15]


def test_the_rows_do_not_choose_the_decimal_mark_and_the_notice_names_its_key(read, capsys):
    rows = [f'"{row},5",no,ill,seen' for row in range(20, 40)]
    assert np.isnan(read(rows).X[:, 0]).all()
    assert "`decimal` under [reading]" in capsys.readouterr().err
    assert read(rows, decimal="comma").X[0, 0] == 20.5


def test_a_byte_outside_the_encoding_is_refused_by_its_line(save, review, release):
    rows = lines()
    rows[9] += " in Köln"
    path = save("\n".join([HEADER, *rows]).encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 11 .* not valid utf-8") as refusal:
        release(path, PLAIN)
    # Each remedy that it offers works as written.
    option, line = re.search(r"--encoding (\S+) .*(encoding = \".*\")", str(refusal.value)).groups()
    assert len(release(path, PLAIN, encoding=option).y) == len(release(path, review(PLAIN, line)).y) == 40


@pytest.mark.parametrize(("value", "form"), [(5e9, "[h]:mm:ss"), (-1e20, "yyyy-mm-dd")])
def test_an_impossible_time_in_a_workbook_costs_only_its_row(value, form, tmp_path, release, load):
    book = openpyxl.Workbook()
    book.active.append([*HEADER.split(","), "alone", "paired"])
    for row, line in enumerate(lines()):
        book.active.append([*line.split(","), f"P{row}", row // 2])
    book.active["A5"].value, book.active["A5"].number_format = value, form
    book.save(path := tmp_path / "people.xlsx")
    for person in (None, "alone"):
        assert release(path, PLAIN, person=person).X[:, 0].tolist() == [20, 21, 22, *range(24, 60)]
    assert len(release(path, PLAIN, person="paired").y) == 20
    with pytest.raises(InputError, match="Row 5 of sheet"):
        load(path)


def test_a_cell_far_to_the_right_does_not_count_towards_the_columns(tmp_path, release):
    book = openpyxl.Workbook()
    for line in [HEADER, *lines()]:
        book.active.append(line.split(","))
    book.active.cell(9, limits.MAX_COLUMNS + 1, "stray")
    book.save(path := tmp_path / "people.xlsx")
    assert release(path, PLAIN).absent == 0


def read_bare(path, **choices):
    return read_for_release(path, Declaration(), Reading(**choices), np.random.default_rng(0), unit="row")


def test_a_data_row_cannot_choose_the_separator_by_closing_a_quote(save):
    for first in ("", 'secret",y,,\n'):
        rows = read_bare(save('age;"dose,";y\n' + first + "3,5;3,25;b\n" * 30), label="y")
        assert (list(rows.table.columns), len(rows.table)) == (["age", "dose,", "y"], 30)


def test_a_workbook_in_which_no_sheet_has_the_label_is_refused_with_their_names(frame, save):
    with pytest.raises(InputError, match="The sheets are 'people', 'codes'"):
        read_bare(save(workbook(people=frame[:30], codes=frame.add_prefix("x"))), label="outcom")


@pytest.mark.parametrize("label", [None, "outcome"])
def test_an_empty_line_cannot_be_the_header(label, frame, save, load):
    for read in (load, read_bare):
        with pytest.raises(InputError, match=r"empty line|Found no header"):
            read(save("Title\n\n" + text_of(frame)), label=label, header="2")


def test_a_data_row_cannot_mend_or_replace_the_header(read):
    with pytest.raises(InputError, match="needs 'smoker'"):
        read([HEADER, *lines()], "age,smokes,outcome,remark")
    assert len(read([*lines(), HEADER.replace(",", "\t"), HEADER], "age,smoker,outcome,").y) == 40


@pytest.mark.parametrize(
    ("rows", "header", "choices", "cause"),
    [
        (lines(), None, {}, "No row near the top names the schema's columns"),
        (lines(), HEADER, {"separator": ";"}, "split at ';'"),
        (lines(), HEADER, {"header": "2"}, "Row 2 does not name"),
        (lines(), HEADER, {"header": "no"}, "columns are c1, c2"),
        ([], None, {}, "empty"),
        ([], HEADER, {}, "Too few rows: the table has 0"),
        (lines(19), HEADER, {}, "Too few rows: the table has 19"),
        (lines(), HEADER, {"person": "remark"}, "Too few people"),
    ],
)
def test_a_refusal_names_its_cause_and_comes_alone(rows, header, choices, cause, read, capsys):
    with pytest.raises(InputError, match=cause):
        read(rows, header, **choices)
    assert not capsys.readouterr().err


def test_the_limit_is_on_rows_and_not_on_one_rows_line_breaks(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 41)
    assert len(read([*lines(), '30,no,ill,"' + "\n" * 99 + '"']).y) == 41
    assert len(read([*lines(41), *[""] * 99]).y) == 41
    for last in ("30,no,ill,seen", '30,no,ill,"seen"'):
        with pytest.raises(InputError, match="limit of 41 rows"):
            read([*lines(41), last])


def test_a_person_gets_one_of_their_usable_rows_or_is_absent(read, capsys):
    rows = [f"{20 + person},no,ill,P{person}" for person in range(2, 22)]
    rows += ["60,no,,P0", "61,no,ill,P0", "62,no,well,p0", "63,no,,P1", "64,no,ill,P1,extra", "65,no,ill,"]
    draws = [read(rows, person="remark", seed=seed) for seed in range(12)]
    assert {draw.X[20, 0] for draw in draws} == {61, 62}
    assert all((draw.size, draw.absent) == (22, 1) for draw in draws)
    said = capsys.readouterr().err
    assert "Left out 1 row with no 'remark'" in said and "21 people in 22 rows" in said

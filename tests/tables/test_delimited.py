"""Text as studies and predictions read it: encodings, stray quotes and rows of more headings."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from saved_tables import text_of, workbook

from dpnotes.messages import InputError
from dpnotes.tables import delimited
from dpnotes.tables.layout import Layout
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.reading import Reading

QUESTIONS = ["How old are you?", "What do you earn,\nbefore tax?", "Where do you live?", "How did it go?"]
IMPORT_IDS = [f'{{"ImportId":"QID{number}"}}' for number in range(4)]
MORE_HEADINGS = {
    "qualtrics": [QUESTIONS, IMPORT_IDS],
    "labels": [QUESTIONS],
    "surveymonkey": [["Open-Ended Response", "Open-Ended Response", "Response", "Response"]],
    "units": [["years", "EUR", "", ""]],
    "one unit": [["", "EUR", "", ""]],
    "no units": [["-", "-", "", ""]],
    "rules": [["---", "------", "----", "-------"]],
    "types and roles": [["continuous", "continuous", "discrete", "discrete"], ["feature"] * 3 + ["class"]],
}


def under(headings, frame):
    return pd.concat([pd.DataFrame(headings, columns=frame.columns), frame])


@pytest.fixture(params=[35, 500_000], ids=["batches of 7 rows", "one batch"])
def batch_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", request.param)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("word", ["€5", "±½", "25 °C", "Köln"])
def test_symbols_survive_each_encoding(word, encoding, frame, save, load):
    path = save(text_of(frame.assign(city=word)).encode(encoding))
    assert set(read_for_prediction(path, load(frame)[1], keep=["city"])[1].city) == {word}


def test_an_ascii_file_is_recorded_as_utf8(frame, save, load):
    assert load(save(text_of(frame.assign(city="Paris"))))[1].reading.encoding == "utf-8"


@pytest.mark.parametrize("end", ["", " "])  # an even number of bytes can pass for UTF-16
def test_another_encoding_is_asked_for(end, frame, save, load):
    path = save((text_of(frame.assign(city="Besançon")) + end).encode("mac-roman"))
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    assert load(path, encoding="mac-roman")[0].schema.columns[2].categories == ("Besançon",)


@pytest.mark.usefixtures("batch_size")
@pytest.mark.parametrize("closing", ["seen", 'about 5"', '"a\tb"'])
@pytest.mark.parametrize(("row", "later"), [(0, 1), (6, 7), (9, 50), (58, 59)])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_stray_quote_loses_no_rows(place, row, later, closing, frame, save, load):
    clean, schema_file = load(frame)
    remarks = ["seen"] * 60
    remarks[later] = closing

    def saved():
        rows = [list(frame.columns), *frame.astype(str).to_numpy().tolist()]
        for cells, remark in zip(rows, ["remark", *remarks], strict=True):
            cells.insert(place, remark)
        return save("".join("\t".join(cells) + "\n" for cells in rows))

    assert load(saved(), drop="remark")[0].fingerprint == clean.fingerprint
    remarks[row] = '"seen'
    for read in (load, lambda path: read_for_prediction(path, schema_file)):
        with pytest.raises(InputError, match=rf"quoting of data row {row + 1} \(line {row + 2}\)"):
            read(saved())


def test_a_stray_quote_in_the_header_is_refused(frame, save, load, release, review):
    text = text_of(frame.assign(remark="seen")).replace("remark", '"remark')
    path = save(text.replace("good,seen", 'good,5"', 1))
    for read in (load, lambda path: release(path, review(load(frame)[1]))):
        with pytest.raises(InputError, match="quoting of line 1"):
            read(path)


@pytest.mark.usefixtures("batch_size")
def test_among_long_texts_lines_that_look_like_rows_get_a_notice(frame, save, load):
    remarks = ["seen"] * 6 + ["two\nlines"] * 53 + ["so\n1,2,3,4,5"]
    dataset, _ = load(save(text_of(frame.assign(remark=remarks))), drop="remark")
    assert dataset.fingerprint == load(frame)[0].fingerprint
    assert "In 1 row, a quoted cell runs over lines" in dataset.notices[0]


def test_in_a_narrow_table_two_lines_that_look_like_rows_get_a_notice(frame, save, load):
    path = save(text_of(frame[["city", "outcome"]].replace("Paris", "Paris, north\nFrance")))
    dataset, _ = load(path)
    assert len(dataset.X) == 60
    assert "In 20 rows, a quoted cell runs over lines" in dataset.notices[0]


@pytest.mark.usefixtures("batch_size")
def test_both_parsers_give_the_cells_that_were_written():
    rng = np.random.default_rng(0)
    cells = ["a", "", "1,5", '5"', 'a "b"', "x\ny", "x\n", "é\0"]
    rows = rng.choice(np.array(cells, object), (400, 5), p=[0.9, 0.03, 0.03, 0.02, *[0.005] * 4]).tolist()
    csv.writer(stream := io.StringIO(newline="")).writerows(rows)
    for quick in (False, True):
        stream.seek(0)
        reader = delimited.RowReader(Layout(Reading(separator=","), [""] * 5, 0), keep_ragged=False, quick=quick)
        assert [list(row.values()) for table in reader.batches(stream) for row in table.to_pylist()] == rows


def test_a_nul_before_a_closing_quote_loses_no_rows(frame, save, load, review, release):
    """In a long batch of long cells, Arrow misses that quote, and takes the later rows into the cell."""
    frame = pd.concat([frame] * 300).assign(remark="an ordinary remark about this visit of the patient")
    path = save(text_of(frame[:11_000]) + '33,1.5,Paris,bad,"well, okay\0"\n' + text_of(frame[11_000:], header=False))
    dataset, draft = load(path, drop="remark")
    assert len(dataset.X) == len(release(path, review(draft)).X) == 18_001


def test_a_release_keeps_to_one_parser(frame, save, load, review, release, monkeypatch):
    schema_file = review(load(frame)[1])
    monkeypatch.delattr(delimited, "_plain_rows")
    assert len(release(save(text_of(frame)), schema_file).X) == 60


def test_a_cell_of_many_megabytes_is_read(frame, save, load):
    path = save(text_of(frame.assign(remark=["seen"] * 9 + ["x, " * 2_000_000] + ["seen"] * 50)))
    assert load(path, drop="remark")[0].fingerprint == load(frame)[0].fingerprint


@pytest.mark.parametrize("form", MORE_HEADINGS)
@pytest.mark.parametrize(
    ("write", "first"),
    [(text_of, 1), (lambda frame: "Title\n" + text_of(frame), 2), (lambda frame: workbook(survey=frame), 3)],
    ids=["csv", "titled", "xlsx"],
)
def test_more_headings_are_skipped_by_every_command(write, first, form, frame, save, load, review, release):
    clean, extra = load(frame)[0], len(MORE_HEADINGS[form])
    dataset, draft = load(path := save(write(under(MORE_HEADINGS[form], frame))))
    assert (dataset.fingerprint, dataset.schema) == (clean.fingerprint, clean.schema)
    assert any(f"Skipped {extra} row" in notice and "more headings" in notice for notice in dataset.notices)
    assert draft.reading.header == f"{first}-{first + extra}"
    assert load(path, draft)[0].fingerprint == clean.fingerprint
    rows = release(path, review(draft))
    assert (len(rows.y), rows.fingerprint) == (60, clean.fingerprint)
    np.testing.assert_array_equal(read_for_prediction(path, draft)[0], clean.X)


def test_one_response_under_qualtrics_headings_gets_one_prediction(frame, save, load):
    clean, draft = load(frame)
    path = save(text_of(under([QUESTIONS, IMPORT_IDS], frame[:1])))
    np.testing.assert_array_equal(read_for_prediction(path, draft)[0], clean.X[:1])


@pytest.mark.parametrize(
    "first", [["refused", "refused", "Rome", "bad"], ["?", "NA", "Rome", ""], ["old", "12.5", "Rome", "fair"]]
)
def test_an_odd_first_row_is_still_data(first, frame, save, load):
    assert len(read_for_prediction(save(text_of(under([first], frame))), load(frame)[1])[0]) == 61


def test_only_the_schema_makes_a_release_skip_headings(frame, save, load, review, release):
    path = save(text_of(under([QUESTIONS, IMPORT_IDS], frame)))
    assert release(path, review(load(frame)[1])).absent == 2
    assert len(load(path, header="1")[0].X) == 62
    with pytest.raises(InputError, match="first row and then the last"):
        load(path, header="3-1")

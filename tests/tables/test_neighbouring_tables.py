"""Whatever one row or one person holds, and whether or not they are there, a release reads the others alike."""

import csv
import enum
import gzip
import io
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from saved_tables import zipped
from support import quick_properties

from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile

ROWS = 24
NAMES = ["remark", "amount", "joined", "code", "bit", "outcome"]
NUMBERED = [f"c{place}" for place in range(1, 7)]
CODES = (7, 40000000011, 10**16)
TRAPS = [
    *("", " ", "?", '"', '""', '"a', 'a"', '5" tall', ', "', '; "x', ",", ";", "\t", "|", "#", "sep=;", "Total"),
    *("\n", "\r", "\r\n", "a\rb", "a\nb", '"\n"', "\n1,2,3,4,5,6\n1,2,3,4,5,6\n", "\0", "\x1a", "\ufeff", "ÿþ", "é"),
    *("1,5", "1.234", "1.234,5", "1e999", "13/02/2020", "02/13/2020", "true", "ill", "well", "no", "yes", "7.0"),
    *NAMES,
    ",".join(NAMES),
    ";".join(NAMES),
]
texts = st.sampled_from(TRAPS) | st.text(',;\t|"\n\r a1', max_size=8) | st.text(max_size=4)
typed = texts | st.none() | st.booleans() | st.floats() | st.integers() | st.dates() | st.datetimes() | st.times()
anything = typed | st.decimals() | st.binary(max_size=3) | st.timedeltas() | st.lists(st.integers(), max_size=2)
seeds, places = st.integers(0, 99), st.sampled_from([0, 1, ROWS // 2, ROWS - 1])
few = settings(quick_properties, max_examples=20)


def row_of(cells):
    return st.lists(cells, min_size=len(NAMES), max_size=len(NAMES))


def generated(seed):
    """Amounts and dates that either decimal mark, and either date order, can read."""
    rng = np.random.default_rng(seed)
    return [
        [
            str(rng.choice(["seen", "two\nlines", 'said "no", twice', ""])),
            f"{rng.integers(1, 9)},{rng.integers(100, 999)}",
            f"0{rng.integers(1, 9)}/0{rng.integers(1, 9)}/2020",
            CODES[rng.integers(3)],
            str(rng.choice(["no", "yes"])),
            str(rng.choice(["ill", "well"])),
        ]
        for _ in range(ROWS)
    ]


def schema_for(names=NAMES, **choices):
    columns = (
        Numeric(names[1], 0, 9999),
        Numeric(names[2], 18000, 19000),
        Categorical(names[3], tuple(map(str, CODES))),
        Categorical(names[4], ("no", "yes"), closed=True),
    )
    reading = Reading(names[5], date_order="day-first", **choices)
    unit = None if reading.person else "row"
    return SchemaFile(Schema(columns, ("ill", "well"), names[5]), reading, frozenset({names[2]}), stated_unit=unit)


def replaced(rows, place, cells):
    return [*rows[:place], cells, *rows[place + 1 :]]


def as_text(rows, header=NAMES, titles=(), before=(), after=(), **dialect):
    stream = io.StringIO()
    writer = csv.writer(stream, **dialect)
    writer.writerows([*titles, *([header] if header else []), *([*before, *row, *after] for row in rows)])
    return stream.getvalue()


def as_workbook(rows, header=NAMES, titles=(), margin=0):
    def storable(cell):
        if isinstance(cell, str):
            return ILLEGAL_CHARACTERS_RE.sub("", cell).replace("\ufffe", "").replace("\uffff", "")
        return cell

    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [*titles, *([header] if header else []), *rows]:
        book.active.append([None] * margin + [storable(cell) for cell in row])
    if titles:
        book.create_sheet("notes", 0).append(["Read me"])
    book.save(stream)
    return stream.getvalue()


def as_parquet(rows, header=NAMES):
    """A column keeps its type if every cell can have it, and is text otherwise."""

    def column(cells):
        kinds = {type(cell) for cell in cells if cell is not None}
        if len(kinds) == 1 or kinds == {int, float}:  # in other mixtures, Arrow would rewrite the other cells
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(cells)
        return pa.array([None if cell is None else str(cell) for cell in cells])

    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table([column(cells) for cells in zip(*rows, strict=True)], header), stream)
    return stream.getvalue()


TITLES = [["Outcome by amount, joined code bit"], [], ["Clinic", "north"]]
# Each has its writer, the schema's reading choices, and its separator.
TEXT_FILES = {
    "csv": (as_text, {}, ","),
    "line feeds": (lambda rows: as_text(rows, lineterminator="\n"), {}, ","),
    "all quoted": (lambda rows: as_text(rows, lineterminator="\r", quoting=csv.QUOTE_ALL), {}, ","),
    "no line breaks": (lambda rows: as_text(rows).replace("two\nlines", "one"), {}, ","),
    "tabs": (lambda rows: as_text(rows, delimiter="\t"), {}, "\t"),
    "spaces": (lambda rows: as_text(rows, delimiter=" "), {"separator": " "}, " "),
    "titles": (lambda rows: as_text(rows, titles=TITLES, delimiter=";"), {"decimal": ","}, ";"),
    "row names": (lambda rows: as_text(rows, before=["r"]), {"layout": "row-names"}, ","),
    "row names, older schema": (lambda rows: as_text(rows, before=["r"]), {"drop": ("c1",)}, ","),
    "trailing": (lambda rows: as_text(rows, after=[""]), {"layout": "trailing-separator"}, ","),
    "trailing, older schema": (lambda rows: as_text(rows, after=[""]), {}, ","),
    "more headings": (lambda rows: as_text([["Why?"] * 6, *rows]), {"header": "1-2"}, ","),
    "no header": (lambda rows: as_text(rows, header=None), {"names": NUMBERED}, ","),
    "utf-16": (lambda rows: as_text(rows).encode("utf-16"), {}, ","),
    "windows-1252": (
        lambda rows: as_text(rows, header=None).encode("cp1252", errors="replace"),
        {"names": NUMBERED, "encoding": "cp1252"},
        ",",
    ),
    "gzip": (lambda rows: gzip.compress(as_text(rows).encode()), {}, ","),
    "zip": (lambda rows: zipped(people=as_text(rows)), {}, ","),
}
TYPED_FILES = {
    "xlsx": (as_workbook, {}),
    "xlsx with titles": (lambda rows: as_workbook(rows, titles=TITLES, margin=2), {}),
    "xlsx with no header": (lambda rows: as_workbook(rows, None, margin=1), {"names": NUMBERED, "layout": "margin-1"}),
    "xlsx with more headings": (lambda rows: as_workbook([["Why?"] * 6, *rows]), {"header": "1-2"}),
    "parquet": (as_parquet, {}),
}


def assert_only_one_differs(first, second, place, count=ROWS):
    """The second table's row at `place` is another, or is absent."""
    assert len(first.y) == count and not np.isnan(first.X).any()  # or the rest could hold with nothing read
    own = [place] if len(second.y) == count else []
    for part in ("X", "y"):
        np.testing.assert_array_equal(
            np.delete(getattr(first, part), place, 0), np.delete(getattr(second, part), own, 0)
        )
    assert first.schema_file.to_toml() == second.schema_file.to_toml()


@pytest.mark.parametrize("form", [*TEXT_FILES, *TYPED_FILES])
@few
@given(seed=seeds, place=st.integers(0, ROWS - 1))
def test_a_row_that_is_removed_from_anywhere(form, seed, place, save, release):
    write, choices, *_ = (TEXT_FILES | TYPED_FILES)[form]
    rows, schema_file = generated(seed), schema_for(**choices)
    first, second = (release(save(write(each)), schema_file) for each in (rows, rows[:place] + rows[place + 1 :]))
    assert len(second.y) == ROWS - 1
    assert_only_one_differs(first, second, place)


@pytest.mark.parametrize("form", TEXT_FILES)
@few
@given(seed=seeds, place=places, cells=row_of(texts))
@example(seed=0, place=0, cells=NAMES)
@example(seed=0, place=0, cells=NUMBERED)
@example(seed=0, place=0, cells=["ÿþ", "1,5", "13/02/2020", "a\rb", "\0" * 999, "a\nb"])
@example(seed=0, place=ROWS - 1, cells=[""] * 6)
def test_one_row_of_a_text_file(form, seed, place, cells, save, release):
    write, choices, separator = TEXT_FILES[form]
    rows, schema_file = generated(seed), schema_for(**choices)
    first = release(save(write(rows)), schema_file)
    try:
        second = release(save(write(replaced(rows, place, cells))), schema_file)
    except InputError as error:
        assert f"quoting of data row {place + 1} " in str(error)
        lines = as_text([cells], header=None, delimiter=separator).splitlines()
        assert sum(line.count(separator) >= len(NAMES) - 2 for line in lines) >= 2
    else:
        assert_only_one_differs(first, second, place)


@pytest.mark.parametrize("form", TYPED_FILES)
@few
@given(seed=seeds, place=places, cells=row_of(typed))
@example(seed=0, place=0, cells=NAMES)
@example(seed=0, place=0, cells=[None] * 6)
@example(seed=0, place=ROWS - 1, cells=[None] * 6)
@example(seed=0, place=1, cells=[timedelta.max, date.max, datetime.min, 0.5, time(1), 1e308])
def test_one_row_of_a_workbook_or_parquet_file(form, seed, place, cells, save, release):
    write, choices = TYPED_FILES[form]
    rows, schema_file = generated(seed), schema_for(**choices)
    first, second = (release(save(write(each)), schema_file) for each in (rows, replaced(rows, place, cells)))
    assert_only_one_differs(first, second, place)


@quick_properties
@given(seed=seeds, place=places, cells=row_of(anything))
@example(seed=0, place=0, cells=[None] * 6)
@example(seed=0, place=0, cells=["\ud800", Decimal("sNaN"), np.timedelta64(1, "D"), 10**5000, {}, object()])
def test_one_row_of_a_dataframe(seed, place, cells, release):
    def frame(rows):
        columns = {name: pd.Series(cells, dtype=object) for name, *cells in zip(NAMES, *rows, strict=True)}
        for name in NAMES[1:]:
            if all(type(cell) is not int or abs(cell) < 2**63 for cell in columns[name]):
                columns[name] = pd.Series(columns[name].tolist())  # pandas chooses the type, as it does for users
        return pd.DataFrame(columns)

    rows = generated(seed)
    first, second = (release(frame(each), schema_for()) for each in (rows, replaced(rows, place, cells)))
    assert_only_one_differs(first, second, place)


class Answer(str, enum.Enum):  # noqa: UP042, as this kind prints otherwise than its value
    NO, YES = "no", "yes"


@pytest.mark.parametrize(
    "values",
    [
        [40000000011, 10**16],
        [0.00001, 1.5e-7],
        [False, True],
        [datetime(2020, 1, 1), datetime(2020, 1, 2, 3, 4, 5, 600)],
        [datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 2, tzinfo=UTC)],
        [timedelta(hours=-1), timedelta(days=1)],
        [date(2020, 1, 1), date(2020, 1, 2)],
        [b"no", b"yes"],
        list(Answer),
    ],
    ids=str,
)
@pytest.mark.parametrize("other", [None, "word", 0.5, 1j, pd.Timestamp(1), pd.Timedelta(1)], ids=repr)
def test_a_drafted_class_matches_whatever_type_one_cell_gives_its_column(values, other, load, review, release):
    first, second = (
        pd.DataFrame({"x": [0.5, 1.5] * 12, "outcome": [cell, *(values * 12)[1:]]}) for cell in (values[0], other)
    )
    schema_file = review(load(first)[1])
    assert_only_one_differs(release(first, schema_file), release(second, schema_file), 0)


@pytest.mark.parametrize("kind", [pa.timestamp("s"), pa.timestamp("ms", "Europe/Paris"), pa.duration("s")], ids=str)
def test_a_time_past_the_calendar_costs_only_its_cell(kind, save, release):
    def saved(extreme):
        table = pyarrow.parquet.read_table(pa.BufferReader(as_parquet(generated(0))))
        stream = io.BytesIO()
        pyarrow.parquet.write_table(table.append_column("when", pa.array([extreme, *[0] * (ROWS - 1)], kind)), stream)
        return release(save(stream.getvalue()), replace(schema_for(), stated_unit="person"))

    assert_only_one_differs(saved(0), saved(2**52), 0)


WITH_PEOPLE = [*NAMES, "who"]
PEOPLE_FORMS = {
    "csv": lambda rows: as_text(rows, WITH_PEOPLE),
    "xlsx": lambda rows: as_workbook(rows, WITH_PEOPLE),
    "parquet": lambda rows: as_parquet(rows, WITH_PEOPLE),
    "dataframe": lambda rows: pd.DataFrame(rows, columns=WITH_PEOPLE),
}


@pytest.mark.parametrize("form", PEOPLE_FORMS)
@few
@given(seed=seeds, person=places, own=st.lists(row_of(texts.filter(lambda text: "," not in text)), min_size=2))
@example(seed=0, person=0, own=[[None] * 6] * 2)
def test_one_person(form, seed, person, own, save, release):
    def read(theirs, place):
        rows = [[*row, f"P-{number}"] for number, row in enumerate(generated(seed))]
        source = PEOPLE_FORMS[form]([*rows[:place], *([*row, "P-99"] for row in theirs), *rows[place:]])
        return release(source if form == "dataframe" else save(source), schema_for(person="who"), seed=seed)

    usual = read(generated(seed + 1), person)
    for theirs in (own, []):
        assert_only_one_differs(usual, read(theirs, person), person, ROWS + 1)

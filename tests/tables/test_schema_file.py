import tomllib
from pathlib import Path

import numpy as np
import pytest

from dpnotes.core.schema import Categorical, Numeric, bounds_of, unit_cube
from dpnotes.messages import InputError
from dpnotes.tables.declaration import read_schema
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile, checksum

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "schema-v1.toml"


def edited(save, *changes):
    text = VERSION_1.read_text(encoding="utf-8")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return read_schema(save(text, "schema.toml"))


def test_version_1_stays_readable():
    schema_file = read_schema(VERSION_1)
    schema = schema_file.schema
    city = Categorical("city", ("Köln", "Paris"))
    assert schema.columns == (Numeric("age", 10, 90), city, Numeric("joined", 18262, 18628))
    assert (schema.label, schema.classes, schema.public, schema.unit) == ("outcome", ("bad", "good"), False, "person")
    assert schema.from_data == ("bounds of 'age'", "categories of 'city'", "bounds of 'joined'", "classes of 'outcome'")
    assert schema_file.reading == Reading(
        "outcome", ("remark",), (("age", "999"),), "patient", ";", ",", "yes", "utf-8", None, "day-first"
    )


def test_review_alone_clears_no_mark(save):
    changes = [("public = false", "public = true"), ("lower = 10", "lower = 10.0"), ('"bad", "good"', '"good", "bad"')]
    schema = edited(save, *changes).schema
    assert schema.public
    assert schema.from_data == read_schema(VERSION_1).schema.from_data


def test_a_replaced_value_loses_its_mark_and_leaves_no_trace(save):
    draft = tomllib.loads(VERSION_1.read_text(encoding="utf-8"))
    schema_file = edited(save, ("upper = 90", "upper = 120"), ('"Köln", ', ""))
    assert schema_file.schema.from_data == (
        "lower bound of 'age'",
        "categories of 'city'",  # its other drafted values are still there
        "bounds of 'joined'",
        "classes of 'outcome'",
    )
    published = schema_file.to_toml()
    for trace in ("Köln", draft["columns"][0]["from_data"]["upper"], checksum(("Köln",))):
        assert trace not in published
    assert read_schema(save(published, "again.toml")) == schema_file


def test_a_draft_says_nothing_of_the_number_of_rows(frame, load):
    assert load(frame)[1].to_toml() == load(frame.iloc[np.arange(180) % 60])[1].to_toml()


@pytest.mark.parametrize("schema", [unit_cube(2, 3, "a benchmark"), bounds_of(np.eye(2), (False, True))])
def test_a_schema_made_in_python_survives_the_file(schema, save):
    assert read_schema(save(SchemaFile.of(schema).to_toml(), "schema.toml")).schema == schema


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(encoding, save):
    text = VERSION_1.read_text(encoding="utf-8").replace("\n", "\r\n")
    assert read_schema(save(text.encode(encoding), "schema.toml")) == read_schema(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format_version = 1", "format_version = 4\nnovelty = 1", "version 4.*Upgrade"),
        ("public = false", "public = yes", "not valid TOML.*line"),
        ("public = false", 'public = "true"', "`public`.*true or false"),
        ("public = false", "pubic = true", "Did you mean 'public'"),
        ("upper = 90", "uper = 90", "column 'age'.*Did you mean 'upper'"),
        ("upper = 90", "upper = true", "`upper` in column 'age'"),
        ("upper = 90", "upper = 5", "lower < upper"),
        ("upper = 90", "upper = inf", "finite"),
        ("upper = 2021-01-01", "upper = 2021", "must be a date"),
        ('"number"', '"numeric"', "Did you mean 'number'"),
        ('["bad", "good"]', '["1", 1]', "class twice"),
        ('["remark"]', '["age"]', "'age' is in use"),
        ('age = ["999"]', 'agee = ["999"]', "Did you mean 'age'"),
        ('person = "patient"', 'person = "patient"\nunit = "row"', "contradicts"),
    ],
)
def test_a_slip_is_named(old, new, cause, save):
    with pytest.raises(InputError, match=cause):
        edited(save, (old, new))

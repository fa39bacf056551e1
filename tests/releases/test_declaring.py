"""What an owner states and declares, what is discovered in its place, and what must never be published."""

import re
import uuid
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dpnotes
from dpnotes.cli import main

pytestmark = pytest.mark.usefixtures("seeded")

ROWS = 3000


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(18, 90, ROWS), "ward": rng.choice([11, 47, 80], ROWS)})
    return table.assign(illness=np.where(table["ward"] == 47, "flu", "asthma"))


@pytest.fixture
def release(tmp_path):
    def run(table, toml=None, **options):
        table.to_csv(tmp_path / "people.csv", index=False)
        given = {"label": "illness", "unit": "person", "epsilon": 1, "out": tmp_path / "model", "overwrite": True}
        if toml is not None:
            (tmp_path / "schema.toml").write_text(toml)
            given["schema"] = tmp_path / "schema.toml"
        return dpnotes.release(tmp_path / "people.csv", **given | options)

    return run


def published(tmp_path):
    return b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir()).decode(errors="replace")


def called_public(table, **options):
    return dpnotes.schema(table, label="illness", **options).to_toml().replace("public = false", "public = true")


@pytest.mark.parametrize("has_schema", [False, True])
def test_the_unit_must_be_stated_and_no_column_is_suggested(has_schema, people, release):
    table = people.assign(product_id=np.arange(ROWS) % 30)
    with pytest.raises(dpnotes.InputError, match=r"--person COLUMN.*--unit person") as refusal:
        release(table, called_public(table) if has_schema else None, unit=None)
    assert len(str(refusal.value).splitlines()) == 2
    assert "product_id" not in str(refusal.value)


def test_a_schema_may_state_it_and_adult_knows_its_own(people, release):
    toml = '[reading]\nunit = "row"\n[label]\nname = "illness"'
    statement = " ".join(str(release(people, toml, unit=None)).split())
    assert "for one row" in statement and "who is in" not in statement
    with pytest.raises(dpnotes.InputError, match="contradicts"):
        release(people, toml)
    assert "for one person" in str(dpnotes.release("adult", label="income", epsilon=1, dry_run=True))


IDENTIFIERS = {
    "e-mail": lambda n: f"person{n:02}@clinic.example",
    "telephone": lambda n: f"+44 7700 9001{n:02}",
    "American telephone": lambda n: f"(555) 010-99{n:02}",
    "dotted telephone": lambda n: f"555.010.99{n:02}",
    "bare telephone": lambda n: f"077009001{n:02}",
    "worded telephone": lambda n: f"tel: +44 (0)20 7946 01{n:02} ext. 2",
    "address": lambda n: f"10.0.3.{n}",
    "lettered": lambda n: f"P-{n:04}",
    "worded": lambda n: f"user_{n}",
    "uuid": lambda n: str(uuid.uuid5(uuid.NAMESPACE_DNS, str(n))),
}


@pytest.mark.parametrize("shape", IDENTIFIERS)
@pytest.mark.parametrize("drafted", [False, True])
def test_a_busy_persons_identifier_is_never_published(shape, drafted, people, release, tmp_path):
    table = people.assign(sender=[IDENTIFIERS[shape](row % 12) for row in range(ROWS)])
    toml = called_public(table) if drafted else None
    with pytest.raises(dpnotes.InputError, match="'sender' repeats"):
        release(table, toml)
    assert "sender" in release(table, toml, unit="row", epsilon=5).schema_file.reading.drop
    assert not any(cell in published(tmp_path) for cell in set(table["sender"]))


def test_nor_among_other_values_or_under_an_identifiers_name_unless_it_is_named(people, release, tmp_path):
    rows = np.arange(ROWS)
    table = people.assign(contact=np.where(rows % 5, "by post", "ann@clinic.example"), doctor_id=7000 + rows % 3)
    found = release(table, unit="row").schema_file
    assert (found.reading.drop, found.schema.columns[-1].categories) == (("doctor_id",), ("by post",))
    release(table, unit="row", categorical="contact,Doctor ID")
    assert all(cell in published(tmp_path) for cell in ("ann@clinic.example", "7002"))


@pytest.mark.parametrize(
    "values", [["Dec-2015", "Jan-2016"], ["FY2019", "FY2020"], ["10000-19999", "<=50K"], ["V45.81", "A1"]]
)
def test_ordinary_categories_are_not_taken_for_identifiers(values, people, release):
    found = release(people.assign(kind=np.resize(values, ROWS)), epsilon=3).schema_file
    assert "kind" not in found.reading.drop


def test_a_drafts_values_are_discovered_in_its_place(people, release, tmp_path, capsys):
    people.loc[5] = [8_700_000, 47, "porphyria"]
    released = release(people, called_public(people))
    assert released.schema_file.schema.classes == ("asthma", "flu")
    assert released.schema_file.schema.columns[0].upper < 1000
    assert not re.search("porphyria|from_data|WARNING", published(tmp_path))
    assert "'age', 'illness', 'ward', which were read off the rows" in capsys.readouterr().err


def test_what_is_vouched_for_costs_nothing(people, release):
    released = release(people, re.sub("from_data = .*", "", called_public(people)))
    assert [purpose for purpose, _ in released.shares] == ["counting the usable rows", "the model"]


def test_values_from_the_rows_that_cannot_be_discovered_are_refused(people, release):
    schema = replace(dpnotes.schema(people, label="illness").schema, public=True)
    with pytest.raises(dpnotes.InputError, match="came from the private rows"):
        release(people, schema=schema)


def test_options_declare_the_classes_and_categories(people, release):
    released = release(people, classes="flu,asthma,gout", categorical="ward")
    schema = released.schema_file.schema
    assert (schema.classes, schema.columns[1].categories) == (("flu", "asthma", "gout"), ("11", "47", "80"))
    assert "finding the classes" not in dict(released.shares)


def test_a_schema_may_leave_any_item_out(people, release):
    toml = """
    [label]
    name = "ILLNESS"
    [[columns]]
    name = "Age"
    type = "number"
    lower = 16
    [[columns]]
    name = "ward"
    type = "category"
    [[columns]]
    name = "height"
    """
    table = people.assign(height=np.linspace(150, 200, ROWS), secret=1)
    age, ward, height = release(table, toml).schema_file.schema.columns
    assert (age.lower, ward.categories) == (16, ("11", "47", "80"))
    assert 80 < age.upper < 300 and height.lower < 155 < 195 < height.upper
    assert release(table, '[label]\nname = "illness"').schema_file.schema.names == ["age", "ward", "height", "secret"]


def test_a_study_needs_a_whole_schema(people, tmp_path):
    (tmp_path / "schema.toml").write_text('[label]\nname = "illness"')
    with pytest.raises(dpnotes.InputError, match=r"Add `classes`.*Only a release"):
        dpnotes.study(people, schema=tmp_path / "schema.toml")


@pytest.mark.parametrize("name", ["region_code", "product_code", "PIN_CODE", "barcode"])
def test_a_name_that_ends_in_code_makes_a_category_in_a_draft_and_a_release(name, people, release):
    table = people.rename(columns={"ward": name})
    for found in (dpnotes.schema(table, label="illness"), release(table).schema_file):
        assert found.schema.columns[1].categories == ("11", "47", "80")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": "flu"}, "one class"),
        ({"classes": "flu,flu"}, "twice"),
        ({"classes": "1,2", "task": "regression"}, "--classes contradicts"),
        ({"classes": "flu,gout", "positive": "asthma"}, "Unknown --positive"),
        ({"categorical": "wad"}, "Did you mean 'ward'"),
        ({"unit": "people"}, "Choose from: row, person"),
        ({"unit": "row", "person": "age"}, "contradicts"),
        ({"toml": '[label]\nname = "illness"\nclasses = ["a", "b"]', "classes": "flu,gout"}, "--classes contradicts"),
        ({"delta": 1e-3}, r"Give --delta 1e-05"),
        ({"out": None}, "Give --out"),
    ],
)
def test_a_slip_costs_nothing(options, cause, people, release, tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=5)
    with pytest.raises(dpnotes.InputError, match=cause):
        release(people, ledger=tmp_path / "ledger.json", **options)
    assert not dpnotes.ledger(tmp_path / "ledger.json").releases


def test_no_notice_advises_a_value_from_the_rows(people, release, capsys):
    people.loc[:3, "age"], people.loc[4, "ward"] = 888, 90_000
    toml = re.sub("from_data = .*", "", called_public(people))
    capsys.readouterr()
    release(people, toml)
    notes = capsys.readouterr().err
    assert "likely marker" in notes and "far value" in notes
    assert not re.search("888|90000|--missing", notes)


@pytest.mark.parametrize("label", ["spam", "Dead"])
def test_a_label_may_be_named_as_one_of_its_classes(label, people, release):
    table = people.assign(illness=np.where(people["ward"] == 47, label.lower(), "not")).rename(
        columns={"illness": label}
    )
    assert label.lower() in release(table, label=label).schema_file.schema.classes


@pytest.mark.parametrize(
    "first", ["judge,a,b,c,44,flu", "judge,a,b,c,unknown,flu", "judge,a,b,c,,flu", "judge,a,b,c,7,gout"]
)
def test_but_a_first_row_is_not_published_as_the_header(first, tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=5)
    (path := tmp_path / "people.csv").write_text(f"{first}\n" + "clerk,x,y,z,30,flu\nnurse,x,y,z,50,asthma\n" * 1000)
    given = {"unit": "row", "epsilon": 1, "out": tmp_path / "model", "ledger": tmp_path / "ledger.json"}
    with pytest.raises(dpnotes.InputError, match="looks like a row of data"):
        dpnotes.release(path, label=first.rpartition(",")[2], **given)
    assert not dpnotes.ledger(tmp_path / "ledger.json").releases


def test_a_rare_second_class_gets_a_second_look(people, release):
    released = release(people.assign(illness=["gout"] * 80 + ["flu"] * (ROWS - 80)))
    assert released.schema_file.schema.classes == ("flu", "gout")
    assert dict(released.shares)["finding the classes"] > 0.25


def test_a_dry_run_tells_the_plan_and_spends_nothing(people, tmp_path, capsys):
    people.to_csv(tmp_path / "people.csv", index=False)
    dpnotes.ledger(path := tmp_path / "ledger.json", limit=2)
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}

    def told(epsilon):
        command = (
            f"release {tmp_path}/people.csv --label illness --unit row --dry-run --ledger {path} --out {tmp_path}/m"
        )
        assert main([*command.split(), "--epsilon", epsilon]) == 0
        return capsys.readouterr().out

    fitting = told("1")
    assert all(
        part in fitting for part in ("s2-gbt", "% to the model", "A class needs", "A category needs", "admits it")
    )
    assert re.search("refused: .*past its limit", told("3"))
    assert re.search(r"refused: .*too small.* at least \d+,\d00 rows", told("0.05"))
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before
    people[1:].assign(illness="gout").to_csv(tmp_path / "people.csv", index=False)
    assert told("1") == fitting


@pytest.mark.parametrize(("epsilon", "is_printed"), [(0.3, True), (0.1, False)])
def test_advice_prints_a_command_only_if_it_gives_a_model(epsilon, is_printed, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    is_bad = rng.random(8000) < 0.05
    table = pd.DataFrame({"score": rng.normal(50 + 30 * is_bad, 8).round(), "loan": np.where(is_bad, "bad", "good")})
    monkeypatch.chdir(tmp_path)
    table.to_csv("DATA", index=False)
    results = dpnotes.study("./DATA", label="loan", methods="s2-gam", epsilons=epsilon, attacks="none", jobs=1)
    warning = dpnotes.recommend(results, epsilon=epsilon).warnings[-1]
    commands = re.findall("`dpnotes (release DATA .*?)`", warning)
    assert "for a reviewed" in warning
    assert [main(command.split()) for command in commands] == [0] * is_printed
    assert ("--dry-run" in warning) != is_printed


@pytest.mark.parametrize("name", ["staff_code", "visit_code"])
def test_a_name_that_ends_in_code_does_not_excuse_serials(name, people, release):
    table = people.assign(**{name: [f"P-{row % 12:04}" for row in range(ROWS)]})
    with pytest.raises(dpnotes.InputError, match="repeats"):
        release(table)
    assert name in release(table, unit="row").schema_file.reading.drop


def test_nor_does_a_drafts_type_or_being_the_label_excuse_addresses(people, release):
    table = people.assign(sender=np.resize(["ann@clinic.example", "bo@clinic.example"], ROWS))
    toml = re.sub(r"categories = .*\nfrom_data.*", "", called_public(table))
    assert 'type = "category"' in toml
    assert "sender" in release(table, toml, unit="row").schema_file.reading.drop
    with pytest.raises(dpnotes.InputError, match="No class"):
        release(table, label="sender")


def test_a_word_that_others_have_among_numbers_shows_no_header_and_a_repeated_header_hides_none(tmp_path):
    rows = "Leeds,30,dead\nYork,50,alive\n" * 1000
    (path := tmp_path / "people.csv").write_text(f"Ambridge,refused,dead\n{rows}Bath,refused,alive\n")
    with pytest.raises(dpnotes.InputError, match="looks like a row"):
        dpnotes.release(path, label="dead", unit="row", epsilon=1, dry_run=True)
    path.write_text(f"town,age,dead\n{rows}" * 2)
    assert not dpnotes.release(path, label="dead", unit="row", epsilon=1, dry_run=True).refusal


def test_what_the_header_or_the_layout_rules_out_costs_nothing(people, release, tmp_path):
    with pytest.raises(dpnotes.InputError, match="Every column has an identifier's name"):
        release(people.set_axis(["user_id", "doctor_id", "illness"], axis=1), dry_run=True)
    people.to_csv(path := tmp_path / "from_r.csv", index_label=False)
    with pytest.raises(dpnotes.InputError, match="row-names"):
        dpnotes.release(path, label="illness", unit="row", epsilon=1, dry_run=True)


def test_labels_that_are_no_numbers_are_not_counted_while_the_decimal_mark_is_unknown(people, release):
    toml = '[label]\nname = "illness"\ntask = "regression"\nlower = 0\nupper = 200'
    with pytest.raises(dpnotes.InputError, match="By a noisy count"):
        release(people.assign(illness="48 kg"), toml)


def test_classes_may_replace_a_drafts_and_one_far_date_bound_costs_no_model(people, release):
    table = people.assign(seen=pd.date_range("2015-01-01", periods=ROWS))
    toml = re.sub(r"lower = 20\d\d-.*\nupper = .*", "upper = 0900-01-01", called_public(table))
    assert "WARNING" not in str(release(table, toml, classes="flu,asthma"))

import numpy as np
import pandas as pd
import pytest

from dpnotes.messages import InputError


@pytest.fixture
def visits(frame):
    return frame.assign(patient_id=[f"P{row % 25}" for row in range(60)], age=np.arange(60) * 2)


def test_the_schema_overrides_guesses_and_nothing_is_clipped(frame, load):
    _, schema_file = load(frame)
    changed = frame.assign(age=500, income="1,234", city=["Rome", None, "paris"] * 20, extra=1)
    dataset, _ = load(changed[changed.columns[::-1]], schema_file)
    city = schema_file.schema.columns[2]
    assert dataset.X[:3].tolist() == [[500, 1234, code] for code in (city.unknown_code, city.missing_code, 2)]
    assert "'extra'" in dataset.notices[0]


def test_rows_without_a_known_label_are_left_out(frame, load):
    _, schema_file = load(frame)
    frame.loc[:2, "outcome"] = [None, "?", "secret"]
    dataset, _ = load(frame, schema_file)
    assert dataset.y.tolist() == ([0, 1] * 30)[3:]
    assert dataset.notices == ("Left out 2 rows with no label.", "Left out 1 row whose label is none of the classes.")


@pytest.mark.parametrize(
    "flags", [{"label": "city"}, {"decimal": "comma"}, {"drop": ("age",)}, {"person": "age"}], ids=str
)
def test_a_flag_cannot_contradict_the_schema(flags, frame, load):
    with pytest.raises(InputError, match=f"--{next(iter(flags))} .* contradicts the schema"):
        load(frame, load(frame)[1], **flags)


def test_a_flag_that_adds_to_the_schema_is_recorded(visits, load):
    _, schema_file = load(visits, load(visits)[1], person="patient_id", missing=(("age", "0"),))
    assert (schema_file.reading.person, schema_file.reading.missing) == ("patient_id", (("age", "0"),))
    assert schema_file.schema.unit == "person"


def test_a_stray_byte_cannot_change_how_other_rows_are_decoded(frame, save, load):
    text = frame.to_csv(index=False).encode()
    _, schema_file = load(save(text))
    with pytest.raises(InputError, match="not valid utf-8"):
        load(save(text + b"40,1,K\xf6ln,good\n"), schema_file)


def test_a_release_refuses_a_draft(frame, load, review, release):
    _, draft = load(frame)
    with pytest.raises(InputError, match="public = true"):
        release(frame, draft)
    assert release(frame, review(draft)).schema_file.schema.public


def test_one_row_of_each_person_is_kept_at_random(visits, load):
    draws = [load(visits, person="patient_id", seed=seed)[0] for seed in (0, 0, 1)]
    for dataset in draws:
        assert sorted(dataset.X[:, 0] / 2 % 25) == list(range(25))
        assert (dataset.schema.unit, dataset.schema.names) == ("person", ["age", "income", "city"])
    assert draws[0].fingerprint == draws[1].fingerprint != draws[2].fingerprint


def test_a_person_is_one_person_however_spelt_and_nameless_rows_go(visits, load):
    visits.loc[:1, "patient_id"] = [" p0", None]
    dataset, _ = load(visits, person="patient_id")
    assert len(dataset.X) == 25
    assert "Left out 1 row with no 'patient_id'." in dataset.notices


def test_a_category_of_one_person_is_rare_however_many_rows_they_have(visits, load):
    many = pd.concat([visits, visits[:1].assign(city="Tristan da Cunha").iloc[[0] * 10]])
    assert "Tristan" not in load(many, person="patient_id")[1].to_toml()


@pytest.mark.parametrize(("settled", "rows"), [('unit = "row"', 60), ('person = "patient_id"', 25)])
def test_a_repeating_identifier_warns_a_study_and_stops_a_release(settled, rows, visits, load, review, release):
    dataset, draft = load(visits)
    assert any("'patient_id' repeats in 35 rows" in notice for notice in dataset.notices)
    with pytest.raises(InputError, match=r"repeats in 35 rows.*--person patient_id.*--unit row"):
        release(visits, review(draft), unit="person")
    assert len(release(visits, review(draft, settled)).X) == rows


def test_a_named_index_can_identify_people(visits, load):
    assert len(load(visits.set_index(["patient_id", "outcome"]), person="patient_id")[0].X) == 25

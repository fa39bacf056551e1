"""A release with no schema: what it finds, what it refuses, and what it costs."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import SOUND

import dpnotes
from dpnotes.cli import main
from dpnotes.core.attacks.ceiling import plain_risk
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.privacy.release_shares import gaussian_budget, strength
from dpnotes.messages import InputError
from dpnotes.releases import folder
from dpnotes.releases.discovery import kinds
from dpnotes.releases.discovery.bounds import noisy_bounds
from dpnotes.releases.planning import STRENGTH_FOR_TREES, plan_release
from dpnotes.tables.declaration import Declaration, read_schema
from dpnotes.tables.reading import Reading

pytestmark = pytest.mark.usefixtures("seeded")

ROWS = 2000
ABOUT_ALL = pytest.approx(ROWS, abs=60)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    ill = rng.random(ROWS) < 0.3
    return pd.DataFrame(
        {
            "weight": rng.normal(70 + 20 * ill, 8).round(1),
            "colour": rng.choice(["Red", "red ", "red", "blue"], ROWS),
            "outcome": np.where(ill, "ill", "well"),
        }
    )


@pytest.fixture
def release(tmp_path):
    def run(data, **options):
        if isinstance(data, str):
            (tmp_path / "people.csv").write_text(data, encoding="utf-8")
            data = tmp_path / "people.csv"
        return dpnotes.release(
            data, **{"label": "outcome", "unit": "person", "epsilon": 2, "out": tmp_path / "model"} | options
        )

    return run


def words(released):
    return " ".join(str(released).split())


def test_one_command_makes_a_whole_folder_and_explains_it(people, tmp_path, capsys):
    people.assign(remark=[f"note {row}" for row in range(ROWS)]).to_csv(tmp_path / "people.csv", index=False)
    out = tmp_path / "model"
    command = f"release {tmp_path}/people.csv --label outcome --unit=person --epsilon=2 --out {out}".split()
    command += ["--positive", "WELL"]
    assert main(command) == 0
    printed, notes = capsys.readouterr()
    assert {path.name for path in out.iterdir()} == folder.FILES
    assert all(part in " ".join(printed.split()) for part in ("guessing scores 0.500", "does not use 'remark'"))
    assert "Dropped 'remark': it holds identifiers, or no value is shared by about" in notes
    assert len(printed.splitlines()) <= 20 and printed.count("ε = ") == 1
    assert plain_risk(2, 1e-6, "person") in " ".join(printed.split())
    loaded = folder.load(out)
    assert "whether any one person" in loaded.guarantee.lines()["What it hides"]
    assert (out / "privacy-statement.txt").read_text() == f"{loaded}\n"
    assert all(part in words(loaded) for part in ("Where ε went", "Why this method"))
    assert (loaded.rows, loaded.guarantee.epsilon, loaded.guarantee.delta) == (ABOUT_ALL, 2, 1e-6)
    assert (loaded.positive, loaded.quality.positive) == ("well", "well")
    assert sum(share for _, share in loaded.shares) == pytest.approx(1)
    assert json.loads((out / "quality.json").read_text())["roc_auc"]["low"] > 0.75
    assert [name.lower() for name in loaded.schema_file.schema.columns[1].categories] == ["blue", "red"]
    assert (dpnotes.predict(out, people)["prediction"] == people["outcome"]).mean() > 0.85
    assert main([*command, "--overwrite"]) == 0


def test_types_and_formats_are_found(people, release):
    rng = np.random.default_rng(1)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=ROWS), "D")
    table = people.assign(
        seen=days.strftime("%d/%m/%Y"),
        packed=days.strftime("%Y%m%d"),
        took=[f"1:{minute:02}:00" for minute in rng.integers(60, size=ROWS)],
        ward=rng.choice(["01", "02", "17"], ROWS),
        zip=rng.choice([10115, 80331], ROWS),
        patient_id=rng.permutation(ROWS) + 5000,
        serial=np.arange(1, ROWS + 1),
        empty="",
    )
    found = release(table.to_csv(sep=";", decimal=",", index=False), epsilon=5).schema_file
    assert (found.reading.separator, found.reading.decimal, found.reading.date_order) == (";", ",", "day-first")
    assert (found.dates, found.durations) == ({"seen", "packed"}, {"took"})
    assert found.reading.drop == ("empty", "patient_id")
    columns = dict(zip(found.schema.names, found.schema.columns, strict=True))
    assert (columns["ward"].categories, columns["zip"].categories) == (("01", "02", "17"), ("10115", "80331"))
    assert 16_000 < columns["seen"].lower <= 18_262 < 19_261 <= columns["seen"].upper < 21_500


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_workbooks_and_parquet_give_the_schema_that_a_dataframe_gives(kind, people, release, tmp_path):
    path = tmp_path / f"people.{kind}"
    if kind == "parquet":
        people.to_parquet(path)
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"about": ["this"], "by": ["us"]}).to_excel(book, sheet_name="notes", index=False)
            people.to_excel(book, sheet_name="rows", index=False, startrow=2, startcol=1)
    assert release(path).schema_file.schema == release(people, overwrite=True).schema_file.schema


@pytest.mark.parametrize(
    ("labels", "classes"), [((1, 10), (1, 10)), ((1.0, 0.0), (0, 1)), ((True, False), (False, True))]
)
def test_classes_keep_a_plain_type(labels, classes, people, release):
    found = release(people.assign(outcome=np.where(people["outcome"] == "ill", *labels))).schema_file.schema.classes
    assert repr(found) == repr(classes)


def test_a_labels_value_is_a_marker_only_if_its_owner_says_so(people, release, capsys):
    table = people.assign(outcome=np.where(np.arange(ROWS) % 5, 3 * people["weight"], -9999))
    kept = release(table, task="regression", epsilon=4).schema_file
    assert (kept.reading.markers("outcome"), kept.schema.target.lower <= -9999) == ([], True)
    assert "'outcome' has a likely marker of missing values, kept as a real number" in capsys.readouterr().err
    told = release(table, task="regression", epsilon=4, missing="outcome=-9999", overwrite=True)
    assert told.quality.measures["r2"].value > 0.8


def test_statas_codes_for_missing_are_not_found_as_a_category_or_a_class(people, release):
    people.loc[::4, "colour"], people.loc[1::4, "outcome"] = ".a", ".B"
    schema = release(people).schema_file.schema
    assert (set(schema.classes), set(schema.columns[1].categories)) == ({"ill", "well"}, {"red", "blue"})


@pytest.mark.parametrize("usual", [0, 49.99, -250])
def test_a_label_of_which_one_value_shows_is_refused(usual, people, release):
    with pytest.raises(InputError, match="No more than one value of 'outcome' stood out"):
        release(people.assign(outcome=np.where(np.arange(ROWS) % 400, usual, 25_000)), task="regression")


@pytest.mark.parametrize(("values", "width"), [((2019, 2020), 50), ((-1, 0), 1)])
def test_a_label_with_two_close_values_is_not(values, width, people, release):
    target = release(people.assign(outcome=np.resize(values, ROWS)), task="regression").schema_file.schema.target
    assert target.lower <= values[0] < values[1] <= target.upper <= target.lower + width


def test_classes_too_rare_to_find_count_as_wrong_with_a_reused_schema_too(people, release, tmp_path):
    known = np.select([people["weight"] < 66, people["weight"] < 80], ["light", "middling"], "heavy")
    table = people.assign(outcome=np.where(np.arange(ROWS) % 2, known, [f"rare {row // 4}" for row in range(ROWS)]))
    first = release(table, epsilon=4)
    later = release(table, epsilon=4, schema=tmp_path / "model" / "schema.toml", out=tmp_path / "later")
    for quality in (first.quality, later.quality):
        assert quality.measures["accuracy"].high < 0.65 and "have no known class" in quality.headlines()[1]
    assert later.rows == pytest.approx(ROWS / 2, abs=60)
    declared = release(table, epsilon=4, classes="light,middling,heavy", out=tmp_path / "declared").quality
    assert declared.outside is None and "The figures leave out any rows" in " ".join(declared.sentences())


def test_a_code_for_never_is_read_as_missing_and_leaves_the_range_to_the_real_values(people, release, capsys):
    days = np.where(np.arange(ROWS) % 4, -1, np.random.default_rng(1).integers(60, 700, ROWS))
    found = release(people.assign(days=days)).schema_file
    assert found.reading.markers("days") == ["-1"]
    assert 0 <= found.schema.columns[-1].lower <= 60 < 650 < found.schema.columns[-1].upper < 2500
    assert "In 'days', -1 stands apart from the rest, so is read as missing." in capsys.readouterr().err


SPREADS = {
    "a marker": lambda rng: np.where(rng.random(5000) < 0.2, 999, rng.normal(45, 12, 5000)),
    "mostly a marker": lambda rng: np.where(rng.random(5000) < 0.7, 999_999, rng.normal(45, 12, 5000)),
    "a longer code": lambda rng: np.where(rng.random(5000) < 0.1, -888_888, rng.normal(45, 12, 5000)),
    "a long tail": lambda rng: rng.pareto(1.5, 5000),
    "mostly zeros": lambda rng: np.where(rng.random(5000) < 0.85, 0, rng.normal(5000, 1000, 5000)),
    "both signs": lambda rng: rng.normal(1, 1, 5000),
    "far from zero": lambda rng: rng.normal(-93.6, 0.1, 5000),
    "tiny": lambda rng: rng.normal(3e-8, 1e-8, 5000),
}


def bounds_found(values, multiplier, **options):
    mechanism = Mechanism(2, multiplier)
    budgets = (Budget(Cost.of(mechanism), 1, 1e-5, Noise(seed)) for seed in range(100))
    return [noisy_bounds({"x": values}, mechanism, budget, **options)["x"] for budget in budgets]


NINE_IN_TEN = 0.9 - 3 * 0.03  # less three standard errors


@pytest.mark.parametrize("is_label", [False, True])
@pytest.mark.parametrize("far", [5000, -5000, 3e9])
def test_bounds_keep_a_small_group_however_far_it_lies(far, is_label):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(40, 10, 5760), far * rng.lognormal(0, 0.25, 240))
    kept = [
        np.clip(values, each.lower, each.upper)[-240:].sum() / values[-240:].sum()
        for each in bounds_found(values, 15, is_label=is_label)
    ]
    assert np.mean(np.array(kept) > 0.9) > NINE_IN_TEN


@pytest.mark.parametrize("spread", SPREADS)
def test_bounds_hold_most_values_and_little_else(spread):
    values = SPREADS[spread](np.random.default_rng(0))
    real = values[~np.isin(values, [0, 999, 999_999, -888_888])]
    low, high = np.quantile(real, [0.1, 0.9])
    found = bounds_found(values, 30)
    good = [each.lower <= low < high <= each.upper < each.lower + 15 * (high - low) for each in found]
    assert np.mean(good) > NINE_IN_TEN


def test_a_later_release_uses_the_schema_without_paying_and_says_so(people, release, tmp_path):
    first = release(people)
    assert "inside this guarantee" in words(first)
    schema = tmp_path / "model" / "schema.toml"
    assert read_schema(schema) == first.schema_file
    later = release(people, schema=schema, out=tmp_path / "later")
    earlier = f"at ε = {first.schema_file.discovered[0]:g}, δ = 1e-06"
    for text in (words(later), (tmp_path / "later" / "card.html").read_text()):
        assert re.search(f"{earlier}.*in addition to that one", text)
    assert not any("finding" in purpose for purpose, _ in later.shares)


def test_quality_is_measured_unless_both_a_schema_and_a_method_are_given(release_options):
    def measured(**changes):
        return dpnotes.release(**release_options | changes, overwrite=True).quality is not None

    assert [measured(), measured(measure=True), measured(method=None)] == [False, True, True]
    assert not measured(method=None, measure=False)
    assert not (release_options["out"] / "quality.json").exists()
    pure = dpnotes.release(**release_options | {"method": None}, delta=0, overwrite=True)
    assert (pure.guarantee.delta, "measured with Laplace noise" in words(pure)) == (0, True)


def test_a_model_that_is_no_better_than_guessing_gets_a_warning(people, release, capsys):
    release(people.drop(columns="weight"))
    assert "may be no better than guessing" in capsys.readouterr().err


@pytest.mark.parametrize("method", SOUND)
def test_every_sound_method_works_within_a_ledger_of_its_epsilon(method, people, release, tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=4)
    table = people if "classification" in METHODS[method].tasks else people.assign(outcome=people["weight"] * 2)
    released = release(table, method=method, task=METHODS[method].tasks[0], epsilon=4, ledger=tmp_path / "ledger.json")
    assert (released.method, released.method_reason, released.guarantee.epsilon) == (method, "", 4)
    assert released.ledger == {"epsilon": pytest.approx(4), "delta": 1e-6, "limit": 4, "releases": 1}
    assert released.quality.beats_guessing


def test_three_releases_fit_a_limit_of_two_and_a_refused_one_is_recorded(people, release, tmp_path):
    path = tmp_path / "ledger.json"
    dpnotes.ledger(path, limit=2)
    with pytest.raises(dpnotes.InputError, match=r"Only one class.*budget was spent"):
        release(people.assign(outcome=["rare"] * 5 + ["usual"] * (ROWS - 5)), epsilon=1, ledger=path)
    assert not (tmp_path / "model").exists()
    for _ in range(2):
        release(people, epsilon=1, ledger=path, overwrite=True)
    assert 1.8 < dpnotes.ledger(path).epsilon < 1.9
    with pytest.raises(dpnotes.InputError, match="past its limit"):
        release(people, epsilon=1, ledger=path, overwrite=True)


@pytest.mark.parametrize(
    ("change", "options", "advice"),
    [
        (str, {"epsilon": 0.05}, "too small.*at least [0-9,]+ rows"),
        (str, {"delta": 0}, "needs δ above 0"),
        (str, {"label": "outcom"}, "Did you mean 'outcome'.*--header"),
        (str, {"label": None}, "--label.*'weight'"),
        (str, {"study": "runs"}, "--study needs the --schema"),
        (str, {"task": "regression", "positive": "ill"}, "a regression has none"),
        (str, {"task": "regression", "method": "s3-nb"}, "cannot do regression"),
        (str, {"drop": "weight,colour"}, "No column is left"),
        (lambda text: f"Patients,2024\n{text}", {}, "--header names another row"),
        (lambda text: text.split("\n", 1)[1], {"label": "well"}, "looks like a row of data"),
        (lambda text: "", {}, "empty"),
    ],
)
def test_what_is_refused_from_public_facts_costs_nothing(change, options, advice, people, release, tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=5)
    with pytest.raises(dpnotes.InputError, match=advice):
        release(change(people.to_csv(index=False)), ledger=tmp_path / "ledger.json", **options)
    assert not dpnotes.ledger(tmp_path / "ledger.json").releases
    assert not (tmp_path / "model").exists()


def test_an_encoding_is_never_guessed(people, release, tmp_path):
    people.replace("blue", "grün").to_csv(tmp_path / "latin.csv", index=False, encoding="cp1252")
    with pytest.raises(dpnotes.InputError, match="--encoding"):
        release(tmp_path / "latin.csv")
    assert "grün" in release(tmp_path / "latin.csv", encoding="cp1252").schema_file.schema.columns[1].categories


def test_a_row_of_words_that_is_taken_for_the_header_is_not_published(people, release):
    headless = people.drop(columns="weight").to_csv(index=False, header=False)
    with pytest.raises(dpnotes.InputError, match=r"looks like a row of data.*Nothing was spent.*--header"):
        release(headless, label="well")
    assert release(headless, label="c2", header="no").rows == ABOUT_ALL


def test_titles_and_headerless_files_are_read_as_the_options_say(people, release):
    text = people.to_csv(index=False)
    assert release(f"Patients\n\n{text}").rows == ABOUT_ALL
    assert release(f"Patients,2024\n{text}", header=2, overwrite=True).rows == ABOUT_ALL
    first = people[["outcome", "weight", "colour"]].to_csv(index=False, header=False)
    assert release(first, label="c1", header="no", columns=3, overwrite=True).schema_file.schema.names == ["c2", "c3"]


def test_a_repeated_identifier_is_refused_until_the_owner_says_what_to_protect(people, release):
    visits = people.assign(patient_id=np.arange(ROWS) // 2)
    with pytest.raises(dpnotes.InputError, match=r"--person patient_id.*--unit row"):
        release(visits)
    by_row, by_person = release(visits, unit="row"), release(visits, unit=None, person="patient_id", overwrite=True)
    assert [(each.rows, each.guarantee.unit) for each in (by_row, by_person)] == [
        (ABOUT_ALL, "row"),
        (pytest.approx(ROWS // 2, abs=60), "person"),
    ]


def test_an_unknown_positive_class_is_refused_by_a_schema_but_costs_no_discovered_model(
    people, release, release_options
):
    with pytest.raises(dpnotes.InputError, match="Unknown --positive class"):
        dpnotes.release(**release_options, positive="maybe")
    assert release(people, positive="maybe").positive is None


def test_a_card_that_cannot_be_made_costs_no_model(people, release, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(folder, "card_page", lambda release: 1 / 0)
    release(people)
    assert "without card.html" in capsys.readouterr().err
    (tmp_path / "model" / "quality.json").write_text("{")
    with pytest.raises(dpnotes.InputError, match=r"quality\.json"):
        folder.load(tmp_path / "model")


def test_the_method_follows_from_the_shape():
    declared = Declaration(Reading("y"), columns={f"x{place}": {} for place in range(9)})
    plan, rows = (
        plan_release(declared, None, 1, None, measure=True),
        STRENGTH_FOR_TREES / strength(1, 9, gaussian_budget(1, 1e-6)),
    )
    assert [plan.method_for(round(share * rows))[0].name for share in (0.99, 1.01)] == ["s2-gam", "s2-gbt"]


@pytest.mark.parametrize(("deviations", "is_believed"), [(4.5, False), (5, True)])
def test_one_rare_draw_turns_no_numbers_into_codes_and_picks_no_format(deviations, is_believed):
    mechanism, exact = Mechanism(2, 30), SimpleNamespace(add=lambda purpose, mechanism, counts, norm: counts)
    draw = deviations * mechanism.deviation(1)
    counts = np.array([[{kinds.NUMBER: 1000, kinds.CODE: draw}.get(kind, 0) for kind in kinds.KINDS]])
    assert kinds.column_kinds(counts, mechanism, exact) == [kinds.CODE if is_believed else kinds.NUMBER]
    winners = [kinds.winner(np.array([0, draw, 1000]), ".,", mechanism, exact, likely)[0] for likely in ".,"]
    assert winners == ["," if is_believed else None, ","]


def test_a_row_has_norm_one_in_the_votes_however_many_columns_are_in_doubt():
    readings = np.random.default_rng(0).choice([1, 2, np.nan], (4, 2, 200))
    whole = kinds.votes(readings, 200, by_column=True)
    moves = [whole - kinds.votes(np.delete(readings, row, axis=2), 199, by_column=True) for row in range(200)]
    assert np.linalg.norm(moves, axis=1).max() == pytest.approx(1)
    assert np.count_nonzero(np.round(moves, 9), axis=1).max() > 1


def test_dates_whose_order_is_in_doubt_drop_out_alone_and_stop_no_prediction(people, release, capsys):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(1).integers(1000, size=ROWS), "D")
    months = days.strftime("01/%m/%Y")
    table = people.assign(start=months, seen=days.strftime("%Y-%m-%d"), end=months)
    table.loc[:4, "seen"] = "01/02/2021"  # too few to be noticed
    released = release(table)
    assert (released.schema_file.dates, released.schema_file.reading.drop) == ({"seen"}, ("end", "start"))
    assert re.search("Dropped 'start', 'end': .*--date-order", capsys.readouterr().err)
    assert len(dpnotes.predict(released, table)) == ROWS
    assert re.search("count as missing, as in training.*--date-order", capsys.readouterr().err)


def test_advice_suits_a_discovered_schema(people, release, tmp_path, capsys):
    rows = np.arange(ROWS)
    table = people.assign(town=[f"town {row}" if row % 3 else "capital" for row in rows], outcome=rows % 11)
    release(table.to_csv(index=False), epsilon=5, method="s3-nb")
    notes = capsys.readouterr().err
    assert re.search("Most of 'town' is unknown.*threshold", notes)
    assert "11 classes are all numbers. To predict a number, give --task regression" in notes
    with pytest.raises(dpnotes.InputError, match=r"edit its `separator` line under \[reading\]"):
        release(table.to_csv(index=False, sep=";"), schema=tmp_path / "model" / "schema.toml", out=tmp_path / "later")


@pytest.mark.parametrize("method", ["gbt", "sound"])
def test_only_methods_that_can_be_released_are_offered(method, people, release):
    with pytest.raises(dpnotes.InputError) as refusal:
        release(people, method=method)
    assert set(str(refusal.value).partition("Choose from: ")[2].rstrip(".").split(", ")) == set(SOUND)


@pytest.mark.parametrize("epsilon", [1, 500])
def test_too_many_classes_are_refused_before_anything_is_spent(epsilon, release, tmp_path):
    table = pd.DataFrame({"weight": 70.0, "outcome": [f"kind {at}" for at in range(1001)] * 10})
    dpnotes.ledger(path := tmp_path / "spent.json", limit=1000)
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"limit of 1,000 classes\. Nothing was spent.*--classes"):
        release(table, epsilon=epsilon, ledger=path)
    assert path.read_bytes() == before
    assert "go ahead" in repr(release(table, epsilon=epsilon, classes=["kind 1", "kind 2"], dry_run=True))


def test_stray_labels_do_not_count_towards_the_limit(people, release):
    strays = pd.DataFrame({"weight": 70.0, "colour": "red", "outcome": [f"slip {at}" for at in range(1200)]})
    assert release(pd.concat([people, strays])).schema_file.schema.classes == ("ill", "well")


def test_too_many_categories_are_cut_to_the_commonest_with_a_warning(release, capsys):
    towns = [f"town {at}" for at in range(1200) for _ in range(10 if at < 200 else 20)]
    table = pd.DataFrame({"town": towns, "outcome": np.resize(["ill", "well"], len(towns))})
    (column,) = release(table, epsilon=1000, method="s3-nb", measure=False).schema_file.schema.columns
    assert set(column.categories) == {f"town {at}" for at in range(200, 1200)}
    assert "'town' is over the limit of 1,000 categories: noisy counts found 1,200." in capsys.readouterr().err

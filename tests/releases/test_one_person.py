"""One person never shows: with and without them, from anywhere in a table, and in an audit from file to folder."""

import math
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import SOUND

import dpnotes
from dpnotes.core.attacks.audit import evidence_from
from dpnotes.core.methods.base import BudgetedEstimator
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.noise import Noise
from dpnotes.releases import folder, onnx_file
from dpnotes.releases.fitting import run_release
from dpnotes.releases.planning import MOST_HELD_OUT, plan_release
from dpnotes.tables.declaration import Declaration, declaration_of
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import read_for_release

ROWS = 600
rng = np.random.default_rng(0)
CROWD = pd.DataFrame(
    {
        "amount": rng.integers(20, 80, ROWS),
        "share": rng.choice(["1,234", "2,345"], ROWS),
        "seen": rng.choice(["01/02/2024", "2024-03-04"], ROWS),
        "town": rng.choice(["Ayr", "Bath"], ROWS),
        "zip": rng.choice([40_000_000_011, 40_000_000_012], ROWS),
        "packed": rng.choice([20240131, 20230228], ROWS),
        "empty": None,
        "outcome": rng.integers(2, size=ROWS),
    }
)
# What one row might hold, to show itself or to steer how the others are read.
ODD_CELLS = [
    {"town": "Zanzibar"},
    {"town": "AYR."},
    {"outcome": "maybe"},
    {"outcome": 0.5},
    {"outcome": "outcome"},
    {"amount": 123_456_789_012},
    {"amount": -999},
    {"amount": "plenty"},
    {"amount": np.inf},
    {"share": "0,5"},
    {"seen": "31/01/2024"},
    {"zip": 0.5},
    {"packed": "soon"},
    {"empty": "Zanzibar"},
    {"empty": 7},
    {"town": "Z" * 10_000},
]


def with_row(cells, place=0):
    """CROWD and one more row. pandas chooses each column's type afresh, as it would for a user."""
    rows = CROWD.to_dict("records")
    return pd.DataFrame([*rows[:place], rows[0] | cells, *rows[place:]])


def place_of(cells):
    """Where the first row's coin is tossed. Rows whose class is unknown come last."""
    return ROWS if "outcome" in cells else 0


def saved(table, form, tmp_path):
    """For text, any row beyond CROWD's is the first."""
    if form == "frame":
        return table
    if form == "categorical":
        return table.astype("category")
    if form == "parquet":
        mixed = [name for name in table if table[name].dropna().map(type).nunique() > 1]
        table.astype(dict.fromkeys(mixed, "string")).to_parquet(path := tmp_path / "people.parquet")
        return path
    first = pd.DataFrame(table[: len(table) - ROWS], dtype=object).to_csv(index=False)
    (path := tmp_path / "people.csv").write_text(first + CROWD.to_csv(index=False, header=False))
    return path


class Recorder:
    """Stands between discovery and its budget. Given an earlier run's answers, it hands those back instead."""

    def __init__(self, monkeypatch, answers=None, only=("",)):
        self.only = only
        self.queries, self.answers, self.replayed = [], [], answers and iter(answers)
        monkeypatch.setattr(Budget, "add", lambda *given: self.ask(ADD, *given))
        monkeypatch.setattr(Budget, "frequent_keys", lambda *given: self.ask(FREQUENT_KEYS, *given))

    def ask(self, query, budget, purpose, mechanism, *given):
        answer = query(budget, purpose, mechanism, *given)
        if not purpose.startswith(self.only):
            return answer
        if query is ADD:
            values, sensitivity = dict(enumerate(np.ravel(given[0]))), given[1]
        else:
            values = {(at, key): count for at, counts in enumerate(given[1]) for key, count in counts.items()}
            sensitivity = math.sqrt(len(given[1]))
        self.queries.append((purpose, mechanism, sensitivity, values))
        self.answers.append(next(self.replayed) if self.replayed else answer)
        return deepcopy(self.answers[-1])  # a method may work on it in place


ADD, FREQUENT_KEYS = Budget.add, Budget.frequent_keys


def released(source, place=0, is_held_out=False, method=None, declared=None, **choices):
    """Each of CROWD's rows keeps its own coin, whether or not one more row is there, at `place`."""

    def coins(rows, share, rng):
        own = np.random.default_rng(1).random(ROWS) < share
        return np.insert(own, place, is_held_out) if rows > ROWS else own

    reading, unit = Reading(**{"label": "outcome"} | choices), None if "person" in choices else "row"
    rows = read_for_release(source, declared or Declaration(), reading, np.random.default_rng(0), unit=unit)
    plan = plan_release(rows.declared, METHODS.get(method), 8.0, None, measure=True)
    with mock.patch("dpnotes.releases.measuring.held_out", coins):
        return plan, run_release(plan, rows, Noise(0))[0]


def published(release):
    """Every byte of its folder, and what an export adds."""
    return folder._files(release), onnx_file._metadata(release)


def moves(one, other, monkeypatch, only=("",), **choices):
    """How far each query moves, in its stated sensitivity, when both tables get the same noisy answers.

    With those answers the plans and the folders must be equal: nothing else of the rows may reach them.
    """
    first = Recorder(monkeypatch, only=only)
    plan, release = released(one, **choices)
    second = Recorder(monkeypatch, first.answers, only)
    other_plan, other_release = released(other, **choices)
    assert (plan, published(release)) == (other_plan, published(other_release))
    distances = Counter()
    for (*asked, values), (*also_asked, others) in zip(first.queries, second.queries, strict=True):
        assert asked == also_asked
        gap = math.hypot(*(values.get(key, 0) - others.get(key, 0) for key in {*values, *others}))
        distances[asked[0]] = max(distances[asked[0]], gap / asked[2])
    return distances


@pytest.mark.parametrize("form", ["text", "frame"])
@pytest.mark.parametrize("cells", ODD_CELLS, ids=lambda cells: str(cells)[:30])
def test_one_row_moves_each_query_within_its_sensitivity_and_nothing_else(cells, form, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    one, other = saved(with_row(cells), form, tmp_path), saved(CROWD, form, tmp_path / "other")
    distances = moves(one, other, monkeypatch, place=place_of(cells))
    assert distances["counting the usable rows"] == distances["finding the classes"] == 1
    assert max(distances.values()) <= 1 + 1e-9


@pytest.mark.parametrize("form", ["categorical", "parquet"])
@pytest.mark.parametrize("cells", [{"town": "Zanzibar"}, {"zip": 0.5}, {"outcome": "maybe"}], ids=str)
def test_nor_does_a_stored_type_or_list_of_categories_matter(cells, form, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    one, other = saved(with_row(cells), form, tmp_path), saved(CROWD, form, tmp_path / "other")
    assert 0 < max(moves(one, other, monkeypatch, place=place_of(cells)).values()) <= 1 + 1e-9


def test_a_held_out_row_of_an_unknown_class_moves_the_measuring_and_not_the_training(monkeypatch):
    distances = moves(with_row({"outcome": "maybe"}), CROWD, monkeypatch, place=ROWS, is_held_out=True)
    assert (distances["quality"], distances["gradients"]) == (1, 0)


@pytest.mark.parametrize("is_held_out", [False, True])
@pytest.mark.parametrize("label", [1e12, -9999, "3,5"])
def test_nor_does_a_regressions_label(label, is_held_out, monkeypatch):
    choices = {"label": "amount", "task": "regression", "is_held_out": is_held_out}
    distances = moves(with_row({"amount": label}), CROWD, monkeypatch, **choices)
    assert 0 < max(distances.values()) <= 1 + 1e-9


@pytest.mark.parametrize("place", [0, 9, ROWS])
def test_nor_does_a_rows_place_beside_a_running_number(place, monkeypatch):
    one = with_row({}, place).assign(seq=np.arange(ROWS + 1) + 1)
    assert 0 < max(moves(one, one.drop(index=place), monkeypatch, place=place).values()) <= 1 + 1e-9


def test_nor_does_a_draft_of_each_table_that_was_only_called_public(monkeypatch):
    tables = [each[["amount", "town", "outcome"]] for each in (with_row({"amount": 10**7, "outcome": 2}), CROWD)]
    drafts = [replace(declaration_of(dpnotes.schema(each, label="outcome").to_toml()), public=True) for each in tables]
    assert drafts[0] != drafts[1]
    first = Recorder(monkeypatch)
    one = published(released(tables[0], declared=drafts[0])[1])
    Recorder(monkeypatch, first.answers)
    assert one == published(released(tables[1], declared=drafts[1])[1])


@pytest.mark.parametrize("method", SOUND)
@pytest.mark.parametrize(("place", "rows", "person"), [(0, 1, None), (ROWS, 1, None), (300, 500, "who")])
def test_every_method_gets_the_same_settings_and_the_same_other_rows(method, place, rows, person, monkeypatch):
    """What a method does with one row more, under the same settings, is in its own tests on neighbouring tables."""
    given, train = [], BudgetedEstimator.train

    def training(estimator, task, X, y, noise):
        """The second table gets the first one's model, as it gets its other noisy answers."""
        given.append((task, np.c_[X, y], given[0][2] if given else train(estimator, task, X, y, Noise(1))))
        return given[0][2]

    monkeypatch.setattr(BudgetedEstimator, "train", training)
    other = CROWD[["amount", "town", "outcome"]].assign(who=range(ROWS))
    one = pd.concat([other[:place], other[:rows].assign(who=-1), other[place:]])
    choices = {"method": method, "place": place} | ({"person": person} if person else {"drop": "who"})
    assert 0 < max(moves(one, other, monkeypatch, ("counting", "finding", "quality"), **choices).values()) <= 1 + 1e-9
    (task, more, _), (same_task, fewer, _) = given
    at = np.count_nonzero(np.random.default_rng(1).random(ROWS)[:place] >= MOST_HELD_OUT)
    assert task == same_task
    np.testing.assert_array_equal(np.delete(more, at, axis=0), fewer)


def test_a_folder_that_holds_the_exact_count_is_caught(monkeypatch):
    monkeypatch.setattr("dpnotes.releases.fitting._noisy_count", lambda plan, rows, budget: len(rows.table))
    with pytest.raises(AssertionError):
        moves(with_row({}), CROWD, monkeypatch)


@pytest.mark.parametrize("line", ["1,2", "a,b,c,d,e,f,g,0,extra", "amount;share;outcome;a;b;c;d;e;f;g"])
def test_a_ragged_first_row_is_absent_and_decides_no_layout(line, tmp_path, monkeypatch):
    header, rest = CROWD.to_csv(index=False).split("\n", 1)
    (tmp_path / "one.csv").write_text(f"{header}\n{line}\n{rest}")
    assert max(moves(tmp_path / "one.csv", saved(CROWD, "text", tmp_path), monkeypatch).values()) == 0


def test_after_discovery_a_held_out_row_meets_only_the_measuring_and_a_trained_one_never_does(monkeypatch):
    def later(**choices):
        moved = +moves(with_row({}), CROWD, monkeypatch, **choices)
        return {purpose for purpose in moved if not purpose.startswith(("counting", "finding"))}

    assert later(is_held_out=True) == {"quality"}
    assert later() and "quality" not in later()


def test_a_person_whose_500_rows_share_a_rare_category_counts_once(monkeypatch):
    other = CROWD.assign(who=range(ROWS))
    one = pd.concat([other[:500].assign(who=-1, town="Zanzibar"), other])
    assert 0 < max(moves(one, other, monkeypatch, person="who").values()) <= 1 + 1e-9
    monkeypatch.undo()
    assert "Zanzibar" not in released(one, person="who")[1].schema_file.to_toml()


@pytest.mark.parametrize("is_held_out", [False, True])
@pytest.mark.parametrize("method", ["s2-gam", "s2-gbt"])
def test_a_person_with_10000_rows_is_wholly_trained_on_or_wholly_held_out(method, is_held_out, monkeypatch):
    other = CROWD[["amount", "town", "outcome"]].assign(who=range(ROWS))
    one = pd.concat([other.sample(10_000, replace=True, random_state=0).assign(who=-1), other])
    distances = moves(one, other, monkeypatch, person="who", method=method, is_held_out=is_held_out)
    assert max(distances.values()) <= 1 + 1e-9
    assert (distances["gradients"] > 0, distances["quality"] > 0) == (not is_held_out, is_held_out)


def exact_keys(budget, purpose, mechanism, delta, columns):
    FREQUENT_KEYS(budget, purpose, mechanism, delta, columns)
    return [dict(sorted(counts.items())) for counts in columns]


def test_the_neighbours_catch_spellings_that_depend_on_a_columns_type(monkeypatch):
    monkeypatch.setattr("dpnotes.releases.discovery.search.value_key", str)
    with pytest.raises(AssertionError):
        assert max(moves(with_row({"zip": 0.5}), CROWD, monkeypatch).values()) <= 1 + 1e-9


def audited(runs, tmp_path, monkeypatch):
    """The ε that is proved by reading whole folders. The canary has a town of its own, and an extreme amount."""
    crowd = CROWD[["amount", "town", "outcome"]].to_csv(index=False)
    canary = pd.DataFrame({"amount": [10**9], "town": ["Zanzibar"]})
    for name, line in (("present.csv", f"{10**9},Zanzibar,1\n"), ("absent.csv", "")):
        (tmp_path / name).write_text(crowd + line)
    coins, signals, out = np.random.default_rng(0).random((runs, 1)) < 0.5, [], tmp_path / "model"
    for seed, (is_present,) in enumerate(coins):
        monkeypatch.setattr("dpnotes.api.releasing.SecureNoise", lambda seed=seed: Noise(seed))
        path = tmp_path / ("present.csv" if is_present else "absent.csv")
        dpnotes.release(path, label="outcome", unit="row", epsilon=1, out=out, overwrite=True)
        files, loaded = [file.read_bytes() for file in sorted(out.iterdir())], folder.load(out)
        bounds = [getattr(column, "upper", 0) for column in loaded.schema_file.schema.columns]
        chance = dpnotes.predict(loaded, canary).iloc[0, -1]
        named, auc = any(b"Zanzibar" in file for file in files), loaded.quality.measures["roc_auc"].value
        signals.append([[named, max(bounds), chance, auc, loaded.rows, *map(len, files)]])
    return evidence_from(np.array(signals, dtype=float), coins, 1e-6, 0.95)


@pytest.mark.parametrize("runs", [90, pytest.param(900, marks=pytest.mark.slow)])
def test_an_audit_from_file_to_folder_proves_no_more_than_is_claimed(runs, tmp_path, monkeypatch):
    evidence = audited(runs, tmp_path, monkeypatch)
    assert evidence.bound <= 1 < evidence.ceiling


def test_the_audit_catches_a_release_that_reads_categories_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "frequent_keys", exact_keys)
    evidence = audited(240, tmp_path, monkeypatch)
    assert evidence.bound > 1


def test_a_first_row_with_no_label_is_not_published_as_the_header(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("judge,Little Snoring,\n" + "clerk,Leeds,yes\nnurse,York,no\n" * 1000)
    with pytest.raises(dpnotes.InputError, match="looks like a row of data"):
        dpnotes.release(path, label="c3", unit="row", epsilon=1, out=tmp_path / "model")


def test_a_schema_that_was_discovered_by_row_is_refused_for_a_person(tmp_path):
    table = CROWD[["amount", "outcome"]].assign(who=np.arange(ROWS))
    dpnotes.release(table[["amount", "outcome"]], label="outcome", unit="row", epsilon=10, out=tmp_path / "first")
    (schema := tmp_path / "schema.toml").write_text(
        (tmp_path / "first" / "schema.toml").read_text().replace('\nunit = "row"', "")
    )
    with pytest.raises(dpnotes.InputError, match="discovered row by row"):
        dpnotes.release(table, schema=schema, person="who", epsilon=1, out=tmp_path / "new")


def test_one_persons_number_of_rows_does_not_change_the_columns(tmp_path):
    table = CROWD[["amount", "outcome"]].assign(who=np.arange(ROWS), order=np.arange(ROWS))
    releases = [
        dpnotes.release(each, label="outcome", person="who", epsilon=30, out=tmp_path / str(len(each)))
        for each in (table, pd.concat([table[:1]] * 4 + [table]))
    ]
    assert releases[0].schema_file.schema.names == releases[1].schema_file.schema.names


@pytest.mark.parametrize("dtype", [int, float, object])
def test_a_marker_of_missing_labels_is_known_whatever_the_columns_type(dtype):
    table = pd.DataFrame({"x": 1, "y": np.array([99_999_999_999, 5] * 20, dtype)})
    rows = read_for_release(table, Declaration(), Reading(label="y", missing=(("y", "99999999999"),)), rng, unit="row")
    assert rows.table.columns["y"].numbers(".").tolist() == [5] * 20

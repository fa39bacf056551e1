"""With no schema, one person never shows: on neighbouring tables, and in an audit from file to folder."""

import math
from collections import Counter
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

import dpnotes
from dpnotes.core.attacks.audit import evidence_from
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.noise import Noise
from dpnotes.releases import folder
from dpnotes.releases.planning import plan_release
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import read_undeclared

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


def with_first_row(cells):
    """None blanks it. pandas chooses each column's type afresh, as it would for a user."""
    first = dict.fromkeys(CROWD) if cells is None else CROWD.iloc[0].to_dict() | cells
    return pd.DataFrame([first, *CROWD[1:].to_dict("records")])


def saved(table, form, tmp_path):
    if form == "frame":
        return table
    if form == "categorical":
        return table.astype("category")
    if form == "parquet":
        mixed = [name for name in table if table[name].dropna().map(type).nunique() > 1]
        table.astype(dict.fromkeys(mixed, "string")).to_parquet(path := tmp_path / "people.parquet")
        return path
    first = pd.DataFrame(table[:1], dtype=object).to_csv(index=False)
    (path := tmp_path / "people.csv").write_text(first + CROWD[1:].to_csv(index=False, header=False))
    return path


class Recorder:
    """Stands between discovery and its budget. Given an earlier run's answers, it hands those back instead."""

    def __init__(self, monkeypatch, answers=None):
        self.queries, self.answers, self.replayed = [], [], answers and iter(answers)
        monkeypatch.setattr(Budget, "add", lambda *given: self.ask(ADD, *given))
        monkeypatch.setattr(Budget, "frequent_keys", lambda *given: self.ask(FREQUENT_KEYS, *given))

    def ask(self, query, budget, purpose, mechanism, *given):
        answer = query(budget, purpose, mechanism, *given)
        if query is ADD:
            values, sensitivity = dict(enumerate(np.ravel(given[0]))), given[1]
        else:
            values = {(at, key): count for at, counts in enumerate(given[1]) for key, count in counts.items()}
            sensitivity = math.sqrt(len(given[1]))
        self.queries.append((purpose, mechanism, sensitivity, values))
        self.answers.append(next(self.replayed) if self.replayed else answer)
        return deepcopy(self.answers[-1])  # a method may work on it in place


ADD, FREQUENT_KEYS = Budget.add, Budget.frequent_keys


def released(source, seed=0, **choices):
    noise = Noise(seed)
    rows = read_undeclared(source, Reading(**{"label": "outcome"} | choices), noise.rng)
    planned = plan_release(rows, None, 8.0, None, noise, measure=True)
    return planned, planned.run(noise)[0]


def moves(one, other, monkeypatch, seed=0, **choices):
    """How far each query moves, in its stated sensitivity, when both tables get the same noisy answers.

    With those answers the plans and the folders must be equal: nothing else of the rows may reach them.
    """
    first = Recorder(monkeypatch)
    plan, release = released(one, seed, **choices)
    second = Recorder(monkeypatch, first.answers)
    other_plan, other_release = released(other, seed, **choices)
    assert plan.cost == other_plan.cost
    assert len({(each.schema_file.to_toml(), each.checksum, str(each)) for each in (release, other_release)}) == 1
    assert release.quality == other_release.quality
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
    one, other = saved(with_first_row(cells), form, tmp_path), saved(with_first_row(None), form, tmp_path / "other")
    distances = moves(one, other, monkeypatch)
    assert distances["classes"] == 1  # so the row was not held out
    assert max(distances.values()) <= 1 + 1e-9


@pytest.mark.parametrize("form", ["categorical", "parquet"])
@pytest.mark.parametrize("cells", [{"town": "Zanzibar"}, {"zip": 0.5}, {"outcome": "maybe"}], ids=str)
def test_nor_does_a_stored_type_or_list_of_categories_matter(cells, form, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    one, other = saved(with_first_row(cells), form, tmp_path), saved(with_first_row(None), form, tmp_path / "other")
    assert 0 < max(moves(one, other, monkeypatch).values()) <= 1 + 1e-9


@pytest.mark.parametrize("label", [1e12, -9999, "3,5"])
def test_nor_does_a_regressions_label(label, monkeypatch):
    one, other = (with_first_row(cells) for cells in ({"amount": label}, None))
    assert 0 < max(moves(one, other, monkeypatch, label="amount", task="regression").values()) <= 1 + 1e-9


@pytest.mark.parametrize("line", ["1,2", "a,b,c,d,e,f,g,0,extra", "amount;share;outcome;a;b;c;d;e;f;g"])
def test_a_ragged_first_row_is_a_blank_and_decides_no_layout(line, tmp_path, monkeypatch):
    header, _, rest = CROWD.to_csv(index=False).split("\n", 2)
    for name, first in (("one.csv", line), ("other.csv", "," * 7)):
        (tmp_path / name).write_text(f"{header}\n{first}\n{rest}")
    assert max(moves(tmp_path / "one.csv", tmp_path / "other.csv", monkeypatch).values()) == 0


def test_a_held_out_row_meets_only_the_measuring_and_a_trained_one_never_does(monkeypatch):
    seed = next(seed for seed in range(99) if Noise(seed).rng.permutation(ROWS)[0] < 0.1 * ROWS)
    tables = with_first_row({}), with_first_row(None)
    assert set(+moves(*tables, monkeypatch, seed)) == {"quality"}
    assert "quality" not in +moves(*tables, monkeypatch)


def test_a_person_whose_500_rows_share_a_rare_category_counts_once(monkeypatch):
    crowd = CROWD.assign(who=range(ROWS))
    theirs = crowd[:500].assign(who=-1, town="Zanzibar")
    one, other = (pd.concat([rows, crowd]) for rows in (theirs, theirs[["who"]]))
    assert 0 < max(moves(one, other, monkeypatch, person="who").values()) <= 1 + 1e-9
    monkeypatch.undo()
    assert "Zanzibar" not in released(one, person="who")[1].schema_file.to_toml()
    assert "Zanzibar" in released(one.drop(columns="who"))[1].schema_file.to_toml()


def exact_keys(budget, purpose, mechanism, delta, columns):
    FREQUENT_KEYS(budget, purpose, mechanism, delta, columns)
    return [dict(sorted(counts.items())) for counts in columns]


def test_the_neighbours_catch_spellings_that_depend_on_a_columns_type(monkeypatch):
    monkeypatch.setattr("dpnotes.releases.discovery.search.value_key", str)
    with pytest.raises(AssertionError):
        assert max(moves(with_first_row({}), with_first_row(None), monkeypatch).values()) <= 1 + 1e-9


def audited(runs, tmp_path, monkeypatch):
    """The ε that is proved by reading whole folders. The canary has a town of its own, and an extreme amount."""
    crowd = CROWD[["amount", "town", "outcome"]].to_csv(index=False)
    canary = pd.DataFrame({"amount": [10**9], "town": ["Zanzibar"]})
    for name, line in (("present.csv", f"{10**9},Zanzibar,1\n"), ("blank.csv", ",,\n")):
        (tmp_path / name).write_text(crowd + line)
    coins, signals, out = np.random.default_rng(0).random((runs, 1)) < 0.5, [], tmp_path / "model"
    for seed, (is_present,) in enumerate(coins):
        monkeypatch.setattr("dpnotes.api.releasing.SecureNoise", lambda seed=seed: Noise(seed))
        path = tmp_path / ("present.csv" if is_present else "blank.csv")
        dpnotes.release(path, label="outcome", epsilon=1, out=out, overwrite=True)
        files, loaded = [file.read_bytes() for file in sorted(out.iterdir())], folder.load(out)
        bounds = [getattr(column, "upper", 0) for column in loaded.schema_file.schema.columns]
        chance = dpnotes.predict(loaded, canary).iloc[0, -1]
        named, auc = any(b"Zanzibar" in file for file in files), loaded.quality.measures["roc_auc"].value
        signals.append([[named, max(bounds), chance, auc, loaded.rows, *map(len, files)]])
    return evidence_from(np.array(signals, dtype=float), coins, 1e-5, 0.95)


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
        dpnotes.release(path, label="c3", epsilon=1, out=tmp_path / "model")


def test_a_schema_that_was_discovered_by_row_is_refused_for_a_person(tmp_path):
    table = CROWD[["amount", "outcome"]].assign(who=np.arange(ROWS))
    dpnotes.release(table[["amount", "outcome"]], label="outcome", epsilon=10, out=tmp_path / "first")
    with pytest.raises(dpnotes.InputError, match="discovered row by row"):
        dpnotes.release(table, schema=tmp_path / "first" / "schema.toml", person="who", epsilon=1, out=tmp_path / "new")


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
    rows = read_undeclared(table, Reading(label="y", missing=(("y", "99999999999"),)), rng)
    assert rows.blank.tolist() == [True, False] * 20

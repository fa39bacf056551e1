"""The journal, under any history of additions, crashes and damage."""

import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from support import quick_properties

from dpnotes.studies.store import JOURNAL, Store

values = st.one_of(st.none(), st.integers(), st.floats(allow_nan=False, allow_infinity=False), st.text(max_size=6))
measures = st.dictionaries(st.sampled_from(["utility r1", "a r1", "ε\n\u2028 r2"]), st.dictionaries(st.text(), values))
trials = st.lists(st.tuples(st.sampled_from("abcd"), measures), max_size=5)
any_json = st.recursive(
    values, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner), max_leaves=3
)
junk = st.one_of(
    st.binary(max_size=20),
    any_json.map(json.dumps).map(str.encode),
    st.fixed_dictionaries({"key": st.just("a") | any_json, "measures": values | st.lists(values, max_size=2)})
    .map(json.dumps)
    .map(str.encode),
)


def merged(added):
    expected = {}
    for key, measured in added:
        expected.setdefault(key, {}).update(measured)
    return expected


def add_all(folder, added):
    store = Store(folder)
    for key, measured in added:
        store.add(key, "a trial at ε = 1", measured)
    return store


@quick_properties
@given(st.lists(trials, max_size=3))
def test_what_several_runs_added_reads_back_whole(runs):
    with tempfile.TemporaryDirectory() as name:
        expected = []
        for added in runs:
            expected += added
            assert add_all(Path(name), added).trials == Store(Path(name)).trials == merged(expected)


@quick_properties
@given(st.lists(st.tuples(trials, st.integers(0, 150)), min_size=1, max_size=4))
def test_a_crash_at_any_byte_loses_only_the_unfinished_trial(runs):
    with tempfile.TemporaryDirectory() as name:
        journal, finished = Path(name, JOURNAL), []
        for added, lost_bytes in runs:
            if not added:
                continue
            add_all(Path(name), added)
            content = journal.read_bytes()
            lost_bytes = min(lost_bytes, len(content.splitlines(keepends=True)[-1]))
            journal.write_bytes(content[: len(content) - lost_bytes])
            finished += added if lost_bytes <= 1 else added[:-1]  # a line that lacks only its end is whole
            assert Store(Path(name)).trials == merged(finished)


@quick_properties
@given(trials, junk, trials)
def test_a_damaged_line_changes_no_other_trial(before, line, after):
    with tempfile.TemporaryDirectory() as name:
        add_all(Path(name), before)
        with Path(name, JOURNAL).open("ab") as journal:
            journal.write(line)
        add_all(Path(name), after)
        assert Store(Path(name)).trials == merged(before + after)

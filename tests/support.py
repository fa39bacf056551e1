"""Small tables and helpers that several test folders share."""

import ast
import html
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings

from dpnotes.core.methods.registry import METHODS
from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema
from dpnotes.releases.fitting import run_release
from dpnotes.releases.planning import plan_release
from dpnotes.tables.declaration import declaration_of
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import encode_for_release, read_for_release
from dpnotes.tables.schema_file import SchemaFile

quick_properties = settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
SOUND = [name for name, method in METHODS.items() if method.group == "sound"]
MIXED = Schema(
    (
        Numeric("wide", 0, 100),
        Numeric("far", 1000, 1001),
        Numeric("constant", -1, 1),
        Categorical("colour", ("red", "green", "blue")),
        Categorical("bit", ("no", "yes"), closed=True),
    ),
    classes=(0, 1, 2),
)


def mixed_table(rows=600, seed=0):
    """Three classes that the numbers and the colour both give away, in part."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    colour = np.where(rng.random(rows) < 0.7, y, rng.integers(5, size=rows))
    wide, far = rng.normal(30 + 20 * y, 8), 1000.5 + rng.normal(0.1 * (y == 1), 0.1)
    wide[rng.random(rows) < 0.02] = np.nan
    X = np.column_stack([wide, far, np.full(rows, 0.3), colour, rng.integers(2, size=rows)])
    return Dataset("mixed", X, y, MIXED)


def unchecked(data, **changes):
    """Rows that a `Dataset` would refuse, and that an estimator may still be given."""
    return SimpleNamespace(**{"X": data.X, "y": data.y, "schema": data.schema} | changes)


def fit(name, data, epsilon=1.0, noise=0, blank=None, delta=None, **changes):
    estimator = METHODS[name].make(epsilon, delta, data.schema, noise).set_params(**changes)
    return estimator.fit(data.X, data.y, blank)


def commands_in(page):
    """As a reader would copy them."""
    blocks = re.findall("<pre>(.*?)</pre>", page.read_text())
    return [html.unescape(re.sub("</?span>", "", block)) for block in blocks]


def untimed(table):
    return table.drop(columns=["fit_seconds", "attack_seconds"])


def start_command(*arguments, **environment):
    """`dpnotes`, in a process of its own that can import this folder's modules."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    command = [sys.executable, "-m", "dpnotes", *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def trials_stored(folder):
    journal = folder / "trials.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def definitions_in(chapter):
    """A notebook's imports, functions and constants, without running its experiments."""

    def is_definition(node):
        is_constant = isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "").isupper()
        return is_constant or isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)

    path, names = Path(__file__).parents[1] / "notebooks" / f"{chapter}.py", {}
    definitions = [node for node in ast.parse(path.read_text()).body if is_definition(node)]
    exec(compile(ast.Module(definitions, []), path, "exec"), names)
    return SimpleNamespace(**names)


def vouched(schema_file):
    """All of it declared, as after its owner has deleted the `from_data` lines."""
    return replace(declaration_of(schema_file.to_toml()), drafted=frozenset())


def rows_for_release(source, schema_file, seed=0, unit=None, **choices):
    """The encoded rows, with how many the file has in all, and how many of those are absent."""
    declared, reading = vouched(schema_file), Reading(**choices)
    if not (unit or declared.unit or declared.reading.person or reading.person):
        unit = "row"
    rows = read_for_release(source, declared, reading, np.random.default_rng(seed), unit=unit)
    data, _ = encode_for_release(rows, whole := rows.declared.schema_file())
    facts = {"size": rows.size, "absent": rows.size - len(data.y), "schema_file": whole}
    return SimpleNamespace(X=data.X, y=data.y, fingerprint=data.fingerprint, **facts)


def released(name, data, epsilon, noise, blank=None, delta=1e-5):
    """A release of encoded rows, from which those that are `blank` have been removed."""
    table = pd.DataFrame(data.X, columns=data.schema.names).assign(**{data.schema.label: data.y})
    for column in data.schema.columns:
        if isinstance(column, Categorical):
            table[column.name] = table[column.name].map(dict(enumerate(column.categories)))
    table = table if blank is None else table[~blank]
    rows = read_for_release(table, vouched(SchemaFile.of(data.schema)), Reading(), np.random.default_rng(0), unit="row")
    plan = plan_release(rows.declared, METHODS[name], epsilon, delta, measure=False)
    # No coins are drawn, so that both of two neighbours get the same public randomness.
    with mock.patch("dpnotes.releases.measuring.held_out", lambda rows, *_: np.zeros(rows, dtype=bool)):
        return run_release(plan, rows, noise)[0]

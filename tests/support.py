"""Small tables and helpers that several test folders share."""

import ast
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from hypothesis import HealthCheck, settings

from dpnotes.core.methods.registry import METHODS
from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema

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

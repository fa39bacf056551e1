"""The boosted methods' speed and memory. DP-EBM joins in if `interpret-core` is installed."""

import importlib.util
import warnings
from functools import partial

from timing import interleaved, machine

# isort: split
import numpy as np

from dpbook import dp_ebm
from dpbook.costs import peak_megabytes
from dpbook.plans import ADULT_TRAINING_ROWS, BOOSTED
from dpnotes import dataset, make_method
from dpnotes.core.methods.base import Task
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.guarantee import default_delta
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import unit_cube


def fit_on_adult() -> None:
    adult = dataset("adult")
    X, y, schema = adult.X[:ADULT_TRAINING_ROWS], adult.y[:ADULT_TRAINING_ROWS], adult.schema.coded()
    models = {name: make_method(name, schema=schema, delta=1e-5, random_state=0) for name in BOOSTED}
    if importlib.util.find_spec("interpret"):
        models["DP-EBM"] = dp_ebm.estimator(schema, 1, 1e-5, 0)
    seconds = interleaved({name: partial(model.fit, X, y) for name, model in models.items()})
    print(f"\nA fit on {len(y):,} rows of Adult, at ε = 1")
    for name, taken in seconds.items():
        ratio = f"{seconds['DP-EBM'] / taken:6.1f} times as fast as DP-EBM" if "DP-EBM" in seconds else ""
        print(f"  {name:10}{1000 * taken:8.0f} ms{ratio}")


def fit_and_rounds(rows: int) -> tuple[partial, int]:
    """A fit on random rows, and its number of rounds, which grows with the rows too."""
    X, schema = np.random.default_rng(0).random((rows, 50)), unit_cube(50, 2, "random")
    y, model = 1 * (X[:, 0] + X[:, 1] * X[:, 2] > 0.7), make_method("s2-gbt", schema=schema, random_state=0)
    task = Task(schema, rows, 1, default_delta(rows))
    budget = Budget(model.plan(task), task.epsilon, task.delta, Noise(0))
    model.learn(task, X, y, budget)
    return partial(model.fit, X, y), sum(note.purpose == "gradients" for note in budget.notes)


def growth() -> None:
    print("\nThe time for a round of s2-gbt on 50 columns, with binning spread over the rounds")
    for few in (10_000, 100_000):
        (small, small_rounds), (large, large_rounds) = fit_and_rounds(few), fit_and_rounds(10 * few)
        seconds = interleaved({"small": small, "large": large}, 3 if few < 100_000 else 1)
        ratio = seconds["large"] / large_rounds / (seconds["small"] / small_rounds)
        print(f"  from {few:,} to {10 * few:,} rows: {ratio:.1f} times, and {seconds['large']:.1f} s a fit", flush=True)
    print(f"The peak, with a million rows: {peak_megabytes():,.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    fit_on_adult()
    growth()

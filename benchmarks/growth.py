"""How time grows with rows, and a worker's memory with width and with the number of trials."""

from dataclasses import replace
from functools import partial

from timing import interleaved, machine

# isort: split
import numpy as np
import psutil

from dpbook.costs import peak_megabytes
from dpbook.plans import PAPER, SOUND
from dpnotes import Dataset, make_method
from dpnotes.core.attacks import membership
from dpnotes.core.attacks.registry import ATTACKS, DEFAULT_ATTACKS, find_attacks
from dpnotes.core.attacks.target import References, Target
from dpnotes.core.methods.registry import METHODS, find_methods
from dpnotes.core.schema import unit_cube
from dpnotes.studies.description import PAPER_EPSILONS, Settings
from dpnotes.studies.scores import UTILITY
from dpnotes.studies.trial import Tables, Trial, run_trial
from dpnotes.studies.workers import local_workers


def table(rows: int, features: int, classes: int) -> Dataset:
    rng = np.random.default_rng(0)
    X = rng.random((rows, features), np.float32)
    return Dataset("random", X, (X[:, 0] * classes).astype(int), unit_cube(features, classes, "random"))


def work_on(rows: int) -> dict[str, object]:
    data, rng = table(2 * rows, 50, 10), np.random.default_rng(0)
    network = make_method("paper-s2-nn", schema=data.schema, random_state=0).set_params(epochs=2)
    model = make_method("s3-nb", schema=data.schema, random_state=0).fit(data.X[:rows], data.y[:rows]).model_
    log_proba = model.log_proba(data.X)
    signals = membership.signals(log_proba, data.y)
    inside = np.array([np.arange(2 * rows) % 2 == at % 2 for at in range(8)])
    pool = References(inside, signals + rng.normal(size=(8, *signals.shape)))
    target = Target(model, data.schema, data.X, data.y, log_proba, (1,), rows, pool)
    attacks = {name: partial(attack.run, target, rng) for name, attack in ATTACKS.items()}
    return {"an epoch of DP-SGD": partial(network.fit, data.X[:rows], data.y[:rows]), **attacks}


def time_growth() -> None:
    print("\nTime at 100,000 training rows over time at 10,000, with every row attacked")
    small, large = work_on(10_000), work_on(100_000)
    for name in small:
        seconds = interleaved({"small": small[name], "large": large[name]}, 1 if name == "impute-ai" else 3)
        print(f"  {name:20}{seconds['large'] / seconds['small']:6.1f}", flush=True)


def trial_of(method: object, epsilon: float, rows: int, classes: int, repeat: int = 0) -> Trial:
    attacks, settings = find_attacks(DEFAULT_ATTACKS["classification"]), Settings(0, 1e-5, rows, rows)
    measures = {name: name for name in (UTILITY, *attacks)}
    return Trial("", settings, classes, method, epsilon, repeat, measures, attacks, rows, 0)


def largest_shape() -> None:
    """The worker holds a table of Netflix's size. The paper's networks run 2 epochs, which need as much as 100."""
    print("\nA worker's peak, so far, at 10,000 + 10,000 rows of 100,000, 1,000 columns, 100 classes")
    with local_workers(Tables({100: table(100_000, 1000, 100)}), 1) as workers:
        for name in (*PAPER, *SOUND):
            method = METHODS[name]
            if name in ("paper-s1-nn", "paper-s2-nn"):
                method = find_methods([("short", make_method(name).set_params(epochs=2))])[0]
            workers.executor.submit(run_trial, workers.tables, trial_of(method, 100.0, 10_000, 100), []).result()
            print(f"  after {name:14}{workers.executor.submit(peak_megabytes).result():6.0f} MB", flush=True)


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 2**20


def many_trials() -> None:
    print("\nA worker's memory over 240 trials of the four sound methods, on 1,000 + 1,000 rows")
    with local_workers(Tables({10: table(5000, 20, 10)}), 1) as workers:
        for count in range(1, 241):
            trial = trial_of(METHODS[SOUND[count % 4]], PAPER_EPSILONS[count % 11], 1000, 10)
            workers.executor.submit(run_trial, workers.tables, replace(trial, repeat=count), []).result()
            if count % 48 == 0:
                print(f"  after {count:3}{workers.executor.submit(resident_megabytes).result():6.0f} MB", flush=True)


if __name__ == "__main__":
    print(machine())
    time_growth()
    largest_shape()
    many_trials()

"""Our speed beside each peer's, in one run, on one core each, with turns interleaved.

Usage: python benchmarks/speed.py [steps] [fit] [attacks] [start] [jobs] [groups]. Opacus joins in if it is installed.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor

from timing import interleaved, machine

# isort: split
from functools import partial

import numpy as np
import peers
from sklearn.naive_bayes import GaussianNB

from dpnotes import make_method, release
from dpnotes.core.attacks.attribute import Puzzle, yeom
from dpnotes.core.attacks.target import Target
from dpnotes.core.methods.training import Clipping, Schedule, shuffled_batches, train_network
from dpnotes.core.privacy.dpsgd import DpSgd
from dpnotes.core.privacy.noise import Noise
from dpnotes.datasets import load_named
from dpnotes.datasets.adult import adult_frame

BARE = "matrix products alone"


def report(work: str, seconds: dict[str, float], per: int = 1) -> None:
    ours, bare = seconds.pop("ours"), seconds.pop(BARE, None)
    ratio = min(seconds.values()) / ours
    print(f"\n{work}: {ratio:.2f} times as fast as the best peer")
    for name, taken in {"ours": ours, **seconds, **({BARE: bare} if bare else {})}.items():
        print(
            f"  {name:46}{1000 * taken / per:10.2f} ms" + (f"{taken / bare:7.2f} x the products" if bare else ""),
            flush=True,
        )


def network_step(inputs: int, *, private: bool) -> None:
    rng, sizes = np.random.default_rng(0), (inputs, 256, 256, 100)
    X, y = rng.random((peers.ROWS, inputs), np.float32), rng.integers(100, size=peers.ROWS)
    schedule = Schedule(hidden=sizes[1:-1], steps=peers.STEPS, batch_size=peers.BATCH, learning_rate=0.01)

    def ours() -> None:
        poisson = DpSgd(rate=peers.BATCH / peers.ROWS, steps=peers.STEPS).batches(peers.ROWS, rng)
        batches = poisson if private else shuffled_batches(peers.ROWS, peers.BATCH, rng)
        train_network(X, y, 100, schedule, batches, Noise(0), Clipping(noise_multiplier=1) if private else None)

    others = peers.private_runs(sizes, X, y) if private else peers.keras_runs("Keras fit", sizes, X, y, None)
    if not others:
        return print("\nNeither TensorFlow Privacy nor Opacus is installed, so a private step has no peer.")
    work = f"A {'DP-SGD' if private else 'non-private'} step, {'-'.join(map(str, sizes))}"
    report(work, interleaved({"ours": ours, **others, BARE: peers.bare_products(sizes)}), peers.STEPS)


def steps() -> None:
    network_step(50, private=True)
    network_step(599, private=True)
    network_step(50, private=False)


def fit() -> None:
    from diffprivlib import BudgetAccountant, models

    data = load_named("synthetic", [100])[0]
    X, y = data.X[:10_000], data.y[:10_000]
    contenders = {
        "ours": lambda: make_method("s3-nb", schema=data.schema, random_state=0).fit(X, y),
        "diffprivlib's GaussianNB": (
            lambda: models.GaussianNB(epsilon=1, bounds=(0, 1), random_state=0, accountant=BudgetAccountant()).fit(X, y)
        ),
    }
    report("An s3-nb fit, 10,000 x 50, 100 classes, ε = 1", interleaved(contenders, 3))


def attribute_inference(work: str, method: str) -> None:
    """Three columns of ten values, on 2,500 members and as many others."""
    data = load_named("synthetic", [100])[0]
    estimator = make_method(method, schema=data.schema, random_state=0).fit(data.X[:10_000], data.y[:10_000])
    X, y = data.X[7500:12_500], data.y[7500:12_500]
    attacked = Target(estimator.model_, data.schema, X, y, estimator.model_.log_proba(X), secrets=(0, 1, 2))
    candidates = Puzzle(attacked).candidates

    def one_at_a_time(model):
        for position, values in candidates.items():
            changed = X.copy()
            for value in values:
                changed[:, position] = value
                np.log(model.predict_proba(changed)[np.arange(len(y)), y] + 1e-300)

    contenders = {"ours": lambda: yeom(attacked, np.random.default_rng(0))}
    contenders["our own predict_proba, once a candidate"] = lambda: one_at_a_time(estimator)
    if method.endswith("nb"):
        plain = GaussianNB().fit(data.X[:10_000], data.y[:10_000])
        contenders["scikit-learn's predict_proba, once a candidate"] = lambda: one_at_a_time(plain)
    report(work, interleaved(contenders))


def forest_against_naive_bayes(name: str, classes: int) -> None:
    """As in a default study: ε = 1, and up to 20 columns on 2,500 members and as many others."""
    data, contenders = load_named(name, [classes])[0], {}
    X, y, schema = data.X[7500:12_500], data.y[7500:12_500], data.schema.coded()
    for method in ("s3-rf", "s3-nb"):
        model = make_method(method, schema=schema, random_state=0).fit(data.X[:10_000], data.y[:10_000]).model_
        attacked = Target(model, schema, X, y, model.log_proba(X), secrets=tuple(range(X.shape[1]))[:20])
        contenders[method] = partial(yeom, attacked, np.random.default_rng(0))
    forest, bayes = interleaved(contenders).values()
    print(f"\nyeom-ai on {name}, {classes} classes: s3-rf takes {forest:.2f} s, {forest / bayes:.1f} times s3-nb")


def attacks() -> None:
    for name, classes in (("adult", 2), ("synthetic", 10), ("synthetic", 100)):
        forest_against_naive_bayes(name, classes)
    attribute_inference("yeom-ai on Naive Bayes, 100 classes", "s3-nb")
    attribute_inference("yeom-ai on our network", "s2-nn")
    attribute_inference("yeom-ai on the paper's network", "paper-s2-nn")


def start() -> None:
    """`predict` on one row is nearly all imports. It is set against the same after importing what training needs."""
    with tempfile.TemporaryDirectory() as folder:
        release("adult", label="income", epsilon=1, out=f"{folder}/model")
        adult_frame()[:1].to_csv(f"{folder}/row.csv", index=False)
        predict = f"from dpnotes.cli import main; main(['predict', '{folder}/model', '{folder}/row.csv'])"
        scripts = {
            "ours": predict,
            "with the libraries that train loaded too": f"import dpnotes.core.methods.base; {predict}",
            "importing pandas alone": "import pandas",
        }
        runs = {name: partial(subprocess.run, [sys.executable, "-c", script], check=True, capture_output=True)
                for name, script in scripts.items()}  # fmt: skip
        seconds = interleaved(runs, clock=lambda: sum(os.times()[2:4]))
    print("\npredict on one row, in CPU seconds")
    for name, taken in seconds.items():
        print(f"  {name:46}{taken:7.2f}{seconds['ours'] / taken:7.2f} is ours over this")


def default_study(*options: str) -> tuple[float, float]:
    """Wall and CPU seconds of the whole command, from start-up to report, with nothing cached."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "dpnotes", "study", "adult", "--out", folder, *options]
        before = os.times()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | {"DPNOTES_CACHE": f"{folder}/cache"})
        after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def jobs() -> None:
    seconds = {name: default_study("--jobs", count)[0] for name, count in (("--jobs 1", "1"), ("ours", "2"))}
    report("The default study of Adult, with --jobs 2", seconds)
    # Two cores of a virtual machine may share one real one. Studies that share no work show what it allows.
    with ThreadPoolExecutor(2) as threads:
        side_by_side = max(wall for wall, _ in threads.map(default_study, ["--jobs=1"] * 2))
    print(f"  Two separate studies at once reach {2 * seconds['--jobs 1'] / side_by_side:.2f}, the most to expect here")


def groups() -> None:
    without, grouped = default_study()[1], default_study("--group", "sex,race")[1]
    print(f"\nThe same with --group sex,race: {grouped / without:.2f} times the CPU time, of {without:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    print(machine())
    parts = {part.__name__: part for part in (steps, fit, attacks, start, jobs, groups)}
    for name in sys.argv[1:] or parts:
        parts[name]()

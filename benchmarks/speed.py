"""Our speed beside each peer's, in one run, on one core each, with turns interleaved.

Usage: python benchmarks/speed.py [steps] [fit] [attacks] [jobs]. Opacus joins in if it is installed.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings

from timing import interleaved, machine

# isort: split
import numpy as np
import peers
from sklearn.naive_bayes import GaussianNB

from dpnotes import make_method
from dpnotes.attacks.attribute import Puzzle, yeom
from dpnotes.attacks.target import Target
from dpnotes.data.named import load_named
from dpnotes.methods.training import Clipping, Schedule, shuffled_batches, train_network
from dpnotes.privacy.dpsgd import DpSgd
from dpnotes.privacy.noise import Noise

BARE = "matrix products alone"


def report(work: str, seconds: dict[str, float], target: float, per: int = 1) -> None:
    ours, bare = seconds.pop("ours"), seconds.pop(BARE, None)
    ratio = min(seconds.values()) / ours
    print(
        f"\n{work}: {ratio:.2f} times as fast as the best peer (target {target:g}:"
        f" {'met' if ratio >= target else 'MISSED'})"
    )
    for name, taken in {"ours": ours, **seconds, **({BARE: bare} if bare else {})}.items():
        print(
            f"  {name:46}{1000 * taken / per:10.2f} ms" + (f"{taken / bare:7.2f} x the products" if bare else ""),
            flush=True,
        )


def network_step(inputs: int, *, private: bool, target: float) -> None:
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
    report(work, interleaved({"ours": ours, **others, BARE: peers.bare_products(sizes)}), target, peers.STEPS)


def steps() -> None:
    network_step(50, private=True, target=3)
    network_step(599, private=True, target=2)
    network_step(50, private=False, target=2.5)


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
    report("An s3-nb fit, 10,000 x 50, 100 classes, ε = 1", interleaved(contenders, 3), 100)


def attribute_inference(work: str, method: str, target: float) -> None:
    """Three columns of ten values, on 2,500 members and as many others."""
    data = load_named("synthetic", [100])[0]
    estimator = make_method(method, schema=data.schema, random_state=0).fit(data.X[:10_000], data.y[:10_000])
    X, y = data.X[7500:12_500], data.y[7500:12_500]
    attacked = Target(estimator.model_, data.schema, X, y, estimator.model_.log_proba(X), secrets=(0, 1, 2))
    candidates = Puzzle.of(attacked).candidates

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
    report(work, interleaved(contenders), target)


def attacks() -> None:
    attribute_inference("yeom-ai on Naive Bayes, 100 classes", "s3-nb", 15)
    attribute_inference("yeom-ai on our network", "s2-nn", 1.5)
    attribute_inference("yeom-ai on the paper's network", "paper-s2-nn", 1.5)


def jobs() -> None:
    """Wall time of the whole command, from start-up to report."""
    seconds = {}
    for name, count in (("--jobs 1", 1), ("ours", 2)):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            command = [sys.executable, "-m", "dpnotes", "study", "adult", "--out", folder, "--jobs", str(count)]
            cold = os.environ | {"DPNOTES_CACHE": f"{folder}/cache"}
            subprocess.run(command, check=True, capture_output=True, env=cold)
            seconds[name] = time.perf_counter() - started
    report("The default study of Adult, with --jobs 2", seconds, 1.8)


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    print(machine())
    parts = {part.__name__: part for part in (steps, fit, attacks, jobs)}
    for name in sys.argv[1:] or parts:
        parts[name]()

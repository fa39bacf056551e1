"""Time and memory of one fit, each in a process of its own."""

import math
import sys
import time
from collections.abc import Sequence

import loky
import pandas as pd

from dpbook.plans import PUBLISHED_METHODS
from dpnotes.core.methods.registry import METHODS, find_methods
from dpnotes.datasets import load_named
from dpnotes.studies.workers import WORKER_ENVIRONMENT

EPSILONS = (0.1, 1, 10, math.inf)


def peak_megabytes() -> float:
    """Linux's `ru_maxrss` starts from the parent's size, so there the kernel's own record is read."""
    if sys.platform == "linux":
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _cost(name: str, epsilon: float, rows: int, classes: int) -> tuple[float, float]:
    data = load_named("synthetic", [classes])[0]
    # A tiny fit first, so that imports and tracing are not timed. Calibration for the real size still is.
    METHODS[name].make(1e3 if math.isfinite(epsilon) else epsilon, None, data.schema, 0).fit(data.X[:50], data.y[:50])
    started = time.process_time()
    METHODS[name].make(epsilon, None, data.schema, 0).fit(data.X[:rows], data.y[:rows])
    return time.process_time() - started, peak_megabytes()


def measure_costs(
    methods: Sequence[str] = PUBLISHED_METHODS,
    epsilons: Sequence[float] = EPSILONS,
    rows: int = 10_000,
    classes: int = 10,
) -> pd.DataFrame:
    """CPU seconds on one core, and the whole process's peak memory, on the synthetic data."""
    costs = []
    for method in find_methods(methods):
        for epsilon in epsilons:
            with loky.ProcessPoolExecutor(1, env=WORKER_ENVIRONMENT) as process:
                seconds, megabytes = process.submit(_cost, method.name, epsilon, rows, classes).result()
            costs.append(
                (
                    method.name,
                    method.stage,
                    epsilon,
                    rows,
                    classes,
                    round(seconds, 4),
                    round(megabytes),
                    method.revision,
                )
            )
    return pd.DataFrame(
        costs, columns=["method", "stage", "epsilon", "rows", "classes", "seconds", "megabytes", "revision"]
    )

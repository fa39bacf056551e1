"""Timing for the benchmarks. Import this first: it holds every library to one thread."""

import os
import platform
import statistics
import time
from collections.abc import Callable
from pathlib import Path

for variable in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""


def interleaved(
    contenders: dict[str, Callable[[], object]], turns: int = 5, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Median CPU seconds of each, taking turns, after a turn to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + turns):
        for name, work in contenders.items():
            started = clock()
            work()
            seconds[name].append(clock() - started)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"

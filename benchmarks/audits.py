"""CPU seconds of each method's default audit, on one core: `python benchmarks/audits.py [METHOD ...]`."""

import sys
import time

import dpnotes
from dpnotes.core.methods.registry import METHODS

if __name__ == "__main__":
    for name in sys.argv[1:] or METHODS:
        started = time.process_time()
        runs = dpnotes.audit(name, epsilon=1, jobs=1).runs
        print(f"{name:16}{runs:6} fits {time.process_time() - started:6.1f} s", flush=True)

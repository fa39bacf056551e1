"""Time and peak memory to read, draft and encode a large CSV: `python benchmarks/load_table.py`."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dpnotes.tables.loading import load_table
from dpnotes.tables.reading import Reading

BATCH_ROWS = 50_000


def batch(start: int, rows: int, columns: int, decimals: int) -> pa.Table:
    """An identifier, a label, and features of which a fifth are categories. 1% of numbers are blank."""
    rng = np.random.default_rng(start)
    table = {"id": np.arange(start, start + rows), "label": rng.choice(["no", "yes"], rows)}
    for position in range(columns - 2):
        if position % 5 == 4:
            table[f"x{position}"] = rng.choice(["north", "south", "east", "west", "?"], rows)
        else:
            values = rng.normal(500, 100, rows).round(decimals)
            table[f"x{position}"] = pa.array(values, mask=rng.random(rows) < 0.01)
    return pa.table(table)


def write(path: Path, rows: int, columns: int, decimals: int) -> None:
    with path.open("wb") as stream:
        for start in range(0, rows, BATCH_ROWS):
            part = batch(start, min(BATCH_ROWS, rows - start), columns, decimals)
            pyarrow.csv.write_csv(part, stream, pyarrow.csv.WriteOptions(include_header=start == 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--decimals", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        # Written by another process, so that the peak memory is the reader's alone.
        writer = multiprocessing.Process(target=write, args=(path, options.rows, options.columns, options.decimals))
        writer.start()
        writer.join()
        start, start_cpu = time.perf_counter(), time.process_time()
        dataset, _ = load_table(path, Reading(label="label"), rng=np.random.default_rng(0))
        seconds, cpu = time.perf_counter() - start, time.process_time() - start_cpu
        size = path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(dataset.X):,} rows by {options.columns} columns, {size / 1e6:.0f} MB")
    print(f"{seconds:.1f} s ({cpu:.1f} s of processor time), {peak / 1e9:.2f} GB at the peak")


if __name__ == "__main__":
    main()

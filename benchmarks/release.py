"""CPU seconds to release Adult with no schema, against a release with one: `python benchmarks/release.py`."""

import timing  # isort: skip

import contextlib
import io
import tempfile
from functools import partial
from pathlib import Path

import dpnotes
from dpnotes.datasets.adult import adult_frame


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
        adult_frame().to_csv(path := Path(scratch, "adult.csv"), index=False)
        release = partial(dpnotes.release, path, unit="person", epsilon=1, out=Path(scratch, "model"), overwrite=True)
        schema = dpnotes.schema("adult")
        seconds = timing.interleaved(
            {
                "no schema": partial(release, label="income"),
                "a schema, and s2-gbt": partial(release, schema=schema, method="s2-gbt"),
                "a schema, and s3-nb": partial(release, schema=schema, method="s3-nb"),
            }
        )
    print(f"From a CSV file to a folder, without imports, on {timing.machine()}")
    for name, taken in seconds.items():
        print(f"{name:<22}{taken:5.2f} s; no schema takes {seconds['no schema'] / taken:.2f} times as long")


if __name__ == "__main__":
    main()

"""Remake the published audits, and time each: `python benchmarks/audits.py`."""

import argparse
import time
from pathlib import Path

from dpnotes.experiment.audit import suite
from dpnotes.methods.table import METHODS

PUBLISHED = Path(__file__).parents[1] / "book" / "results" / "audits.json"
OTHER_BUDGETS = (0.3, 3.0)


def published_cases() -> list[suite.Case]:
    cheap = [suite.CONTROLS[0], *(METHODS[name] for name in suite.CHEAP)]
    others = [case for epsilon in OTHER_BUDGETS for case in suite.cases(cheap, epsilon)]
    return suite.cases([*suite.CONTROLS, *METHODS.values()], 1.0) + others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="rerun only these, and keep the file's other results")
    parser.add_argument("--jobs", type=int, help="processes (default: every core)")
    parser.add_argument("--out", type=Path, default=PUBLISHED)
    arguments = parser.parse_args()
    cases = published_cases()
    if unknown := set(arguments.methods) - {case.method.name for case in cases}:
        parser.error(f"no published audit of {', '.join(sorted(unknown))}")

    earlier = suite.load(arguments.out) if arguments.methods else []
    results = []
    for case in cases:
        result = None if case.method.name in arguments.methods else next(filter(case.matches, earlier), None)
        if result is None:
            wall, cpu = time.perf_counter(), time.process_time()
            result = case.run(seed=0, jobs=arguments.jobs)
            print(
                f"{result.method:30} {case.design:13} {result.runs:5} fits  "
                f"claims {result.claimed_epsilon:3g}  proved {result.shown_bound:.2f} "
                f"of {result.largest_provable_epsilon:.2f}  {time.perf_counter() - wall:5.1f} s"
                + (f", {time.process_time() - cpu:.1f} s of CPU" if arguments.jobs == 1 else ""),
                flush=True,
            )
        results.append(result)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    suite.save(arguments.out, results)


if __name__ == "__main__":
    main()

"""The audits that the book reports, and the file that holds their results."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dpnotes.experiment.audit.controls import BROKEN, LAPLACE_COUNT
from dpnotes.experiment.audit.result import AuditResult
from dpnotes.experiment.audit.runs import plan_for, run_audit
from dpnotes.files import write_text
from dpnotes.messages import InputError, progress_bar
from dpnotes.methods.table import METHODS, Method, find_methods

FORMAT = 1
CONTROLS = find_methods([LAPLACE_COUNT, *BROKEN.items()])
# Each isolates one suspected flaw that the method's usual design would hide, or mix with others.
FURTHER_DESIGNS = {"paper-s3-nb": ("equal-counts",), "diffprivlib-nb": ("rare-label",)}
# The methods that are audited in seconds.
CHEAP = ("s1-nb", "s3-nb", "s3-lr", "s3-rf", "paper-s1-nb", "paper-s3-nb")
QUICK_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    method: Method
    epsilon: float
    design: str

    def run(self, seed: int, jobs: int | None, share_of_runs: float = 1.0) -> AuditResult:
        runs = round(share_of_runs * plan_for(self.method)[1])
        return run_audit(self.method, self.epsilon, runs=runs, seed=seed, jobs=jobs, design=self.design, progress=False)

    def matches(self, result: AuditResult) -> bool:
        return (result.method, result.epsilon, result.design) == (self.method.name, self.epsilon, self.design)


def cases(methods: Iterable[Method], epsilon: float) -> list[Case]:
    return [
        Case(method, epsilon, design)
        for method in methods
        for design in (plan_for(method)[0], *FURTHER_DESIGNS.get(method.name, ()))
    ]


def save(path: Path, results: Sequence[AuditResult]) -> None:
    lines = ",\n".join(json.dumps(result.to_json(), allow_nan=False) for result in results)
    write_text(path, f'{{"format": {FORMAT}, "audits": [\n{lines}\n]}}\n')


def load(path: Path) -> list[AuditResult]:
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored.get("format") != FORMAT:
        raise InputError(f"{path} has format {stored.get('format')!r}, and this version reads {FORMAT}.")
    return [AuditResult.from_json(audit) for audit in stored["audits"]]


def results_for(
    profile: str, methods: str | Sequence[str] | None, epsilon: float, seed: int, published: Path
) -> list[AuditResult]:
    """A chapter's audits of the controls and of `methods`: read from `published`, or run now."""
    quick = profile == "quick"
    names = methods.split(",") if isinstance(methods, str) else methods or (CHEAP if quick else [*METHODS])
    controls = [control for control in CONTROLS if not (quick and control.name.startswith("s2-nn"))]
    wanted = cases([*controls, *find_methods(names)], epsilon)
    if profile != "published":
        results = []
        with progress_bar(len(wanted), "audit") as bar:
            for case in wanted:
                # Starting workers would take longer than a quick audit does.
                results.append(case.run(seed, 1, QUICK_SHARE) if quick else case.run(seed, None))
                bar.update()
        return results
    stored = load(published)
    results = [result for case in wanted for result in stored if case.matches(result)]
    if {result.method for result in results} <= {control.name for control in CONTROLS}:
        raise InputError(f"No audit of these methods is published at ε = {epsilon:g}. Use the full profile.")
    return results

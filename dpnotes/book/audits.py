"""The audits that the book reports, and the file that holds their results."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dpnotes.book.audit_controls import BROKEN, LAPLACE_COUNT
from dpnotes.book.profiles import published_path
from dpnotes.experiment.audit.result import AuditResult
from dpnotes.experiment.audit.runs import plan_for, run_audit
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify, progress_bar
from dpnotes.methods.table import METHODS, Method, find_methods

FILE, FORMAT = "audits.json", 1
CONTROLS = find_methods([LAPLACE_COUNT, *BROKEN.items()])
# Each isolates one suspected flaw that the method's usual design would hide, or mix with others.
FURTHER_DESIGNS = {"paper-s3-nb": ("equal-counts",), "diffprivlib-nb": ("rare-label",)}
# The methods that are audited in seconds.
CHEAP = ("s1-nb", "s3-nb", "s3-lr", "s3-rf", "paper-s1-nb", "paper-s3-nb")
FURTHER_BUDGETS = (0.3, 3.0)  # for the cheap methods; every method is audited at 1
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
        own = (self.method.name, self.method.fingerprint, self.epsilon, self.design)
        return (result.method, result.revision, result.epsilon, result.design) == own


def cases(methods: Iterable[Method], epsilon: float) -> list[Case]:
    return [
        Case(method, epsilon, design)
        for method in methods
        for design in (plan_for(method)[0], *FURTHER_DESIGNS.get(method.name, ()))
    ]


def published_cases() -> list[Case]:
    cheap = [CONTROLS[0], *(METHODS[name] for name in CHEAP)]
    further = [case for epsilon in FURTHER_BUDGETS for case in cases(cheap, epsilon)]
    return cases([*CONTROLS, *METHODS.values()], 1.0) + further


def remake(path: Path, jobs: int | None) -> None:
    """Run the published audits that the file lacks, or holds for an outdated revision."""
    stored, wanted = load(path) if path.exists() else [], published_cases()
    for case in wanted:
        if not any(map(case.matches, stored)):
            notify(f"Auditing {case.method.name} at ε = {case.epsilon:g}.")
            stored.append(case.run(0, jobs))
            _save(path, _matching(wanted, stored))


def _matching(wanted: Sequence[Case], stored: Sequence[AuditResult]) -> list[AuditResult]:
    return [result for case in wanted for result in stored if case.matches(result)]


def _save(path: Path, results: Sequence[AuditResult]) -> None:
    lines = ",\n".join(json.dumps(result.to_json(), allow_nan=False) for result in results)
    write_text(path, f'{{"format": {FORMAT}, "audits": [\n{lines}\n]}}\n')


def load(path: Path) -> list[AuditResult]:
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored.get("format") != FORMAT:
        raise InputError(f"{path} has format {stored.get('format')!r}, and this version reads {FORMAT}.")
    return [AuditResult.from_json(audit) for audit in stored["audits"]]


def audits_for(
    profile: str, methods: str | Sequence[str] | None = None, epsilon: float = 1.0, seed: int = 0
) -> list[AuditResult]:
    """A chapter's audits of the controls and of `methods`: read from the published file, or run now."""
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
    results = _matching(wanted, load(published_path(FILE)))
    if {result.method for result in results} <= {control.name for control in CONTROLS}:
        raise InputError(f"No audit of these methods is published at ε = {epsilon:g}. Use the full profile.")
    return results

"""The audits that the book reports, and the file that holds their results."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from dpbook.audit_controls import BROKEN, CONTROLS_REVISION, LAPLACE_COUNT
from dpbook.plans import PUBLISHED_METHODS
from dpbook.profiles import published_path
from dpnotes.core.methods.registry import METHODS, Method, find_methods
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify, progress_bar
from dpnotes.studies.audit_designs import DESIGNS
from dpnotes.studies.auditing import AuditResult, audit

FILE, FORMAT = "audits.json", 1
CONTROLS = find_methods([LAPLACE_COUNT, *BROKEN.items()])
# Each isolates one suspected flaw that the usual design would hide or mix with others, or tries its regression.
FURTHER_DESIGNS = {
    "paper-s3-nb": ("equal-counts",), "diffprivlib-nb": ("rare-label",), "s1-lr": ("lone-number",),
    **dict.fromkeys(("s1-gbt", "s2-gbt", "s2-gam", "s3-lr"), ("number-crowd",)),
}  # fmt: skip
# The methods that are audited in seconds.
CHEAP = ("s1-nb", "s3-nb", "s3-lr", "s3-rf", "paper-s1-nb", "paper-s3-nb")
FURTHER_BUDGETS = (0.3, 3.0)  # for the cheap methods; every method is audited at 1
QUICK_SHARE = 0.2
VIOLATED, NOT_CAUGHT, TOO_FEW = "violated", "not caught", "too few fits to tell"


@dataclass(frozen=True)
class Case:
    method: Method
    epsilon: float
    design: str

    def run(self, seed: int, jobs: int | None, share_of_runs: float = 1.0) -> AuditResult:
        runs = round(share_of_runs * self.method.audit_plan[1])
        options: dict[str, Any] = {"runs": runs, "seed": seed, "jobs": jobs, "design": self.design, "progress": False}
        return replace(audit(self.method, self.epsilon, **options), revision=self.revision)

    @property
    def revision(self) -> str:
        """A control's fingerprint starts with its file's checksum, which even a new comment would change."""
        fingerprint = self.method.fingerprint(DESIGNS[self.design].schema.task)
        if self.method not in CONTROLS:
            return fingerprint
        return ".".join([f"control {CONTROLS_REVISION}", *fingerprint.split(".")[1:]])

    def matches(self, result: AuditResult) -> bool:
        own = (self.method.name, self.revision, self.epsilon, self.design)
        return (result.method, result.revision, result.epsilon, result.design) == own


def cases(methods: Iterable[Method], epsilon: float) -> list[Case]:
    return [
        Case(method, epsilon, design)
        for method in methods
        for design in (method.audit_plan[0], *FURTHER_DESIGNS.get(method.name, ()))
    ]


def published_cases() -> list[Case]:
    cheap = [CONTROLS[0], *(METHODS[name] for name in CHEAP)]
    further = [case for epsilon in FURTHER_BUDGETS for case in cases(cheap, epsilon)]
    return cases([*CONTROLS, *find_methods(PUBLISHED_METHODS)], 1.0) + further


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


def result_from_json(stored: dict[str, Any]) -> AuditResult:
    return AuditResult(**{field.name: stored[field.name] for field in fields(AuditResult)})


def load(path: Path) -> list[AuditResult]:
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored.get("format") != FORMAT:
        raise InputError(f"{path} has format {stored.get('format')!r}, and this version reads {FORMAT}.")
    return [result_from_json(each) for each in stored["audits"]]


def load_audits(
    profile: str,
    methods: str | Sequence[str] | None = None,
    epsilon: float = 1.0,
    seed: int = 0,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Audits of the controls and of `methods`, a row each: read from the published file, or run now."""
    quick = profile == "quick"
    names = methods.split(",") if isinstance(methods, str) else methods or (CHEAP if quick else PUBLISHED_METHODS)
    controls = [control for control in CONTROLS if not (quick and control.name.startswith("s2-nn"))]
    wanted = cases([*controls, *find_methods(names)], epsilon)
    if profile != "published":
        results = []
        with progress_bar(len(wanted), "audit") as bar:
            for case in wanted:
                # Starting workers would take longer than a quick audit does.
                results.append(case.run(seed, 1, QUICK_SHARE) if quick else case.run(seed, jobs))
                bar.update()
        return _as_table(results)
    results = _matching(wanted, load(published_path(FILE)))
    if {result.method for result in results} <= {control.name for control in CONTROLS}:
        raise InputError(f"No audit of these methods is published at ε = {epsilon:g}. Use the full profile.")
    return _as_table(results)


def _as_table(results: Sequence[AuditResult]) -> pd.DataFrame:
    groups = {name: method.group for name, method in METHODS.items()}
    groups |= {control.name: "control" for control in CONTROLS}
    return pd.DataFrame(
        {
            "audit": f"{result.method} ({result.design})" if result.method in FURTHER_DESIGNS else result.method,
            "method": result.method,
            "group": groups.get(result.method, "own"),
            "design": result.design,
            "fits": result.runs,
            "claimed": result.claimed_epsilon,
            "proved": result.shown_bound,
            "provable": result.largest_provable_epsilon,
            "verdict": VIOLATED if result.violated else TOO_FEW if result.inconclusive else NOT_CAUGHT,
        }
        for result in results
    )

"""Audits: train on neighbouring tables many times, and prove a lower bound on ε by telling them apart."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dpnotes.checks import checked_delta, checked_epsilon, whole_number
from dpnotes.core.attacks.audit import evidence_from
from dpnotes.core.methods.registry import Method, find_method
from dpnotes.core.privacy.guarantee import DECLARED, Guarantee
from dpnotes.core.schema import Array
from dpnotes.messages import InputError, progress_bar, unknown_name
from dpnotes.studies.audit_designs import DESIGNS, signals_of
from dpnotes.studies.description import seed_of
from dpnotes.studies.trial import Tables, one_thread
from dpnotes.studies.workers import local_workers

# Exact samplers are many times slower, so an audit with secure noise takes this share of the runs.
SECURE_SHARE = 0.25
FEWEST_RUNS = 6
CONFIDENCE = 0.95
PIECES = 50


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    """A lower bound on a method's ε. It can refute a guarantee, and can never confirm one.

    Attributes:
        epsilon: The ε that was asked for.
        claimed_epsilon: The same, or what a user's method declares. It is doubled where the design replaces a row.
        delta: The δ that the fitted models claim, at which both bounds hold.
        largest_provable_epsilon: What an attack that never errs would have proved with this many runs.
        runs: How many models were trained. A third of them chose the attack, and the rest scored it.
        design: The neighbouring tables, as a key of `DESIGNS`.
        guesses, correct: How many of the scored canaries the attack guessed on, and guessed rightly.
        revision: The method's revision or, for a user's method, a checksum of its source.
    """

    method: str
    epsilon: float
    claimed_epsilon: float
    epsilon_lower_bound: float
    largest_provable_epsilon: float
    delta: float
    confidence: float
    runs: int
    design: str
    guesses: int
    correct: int
    secure: bool
    seed: int
    revision: str

    @property
    def violated(self) -> bool:
        return self.epsilon_lower_bound > self.claimed_epsilon

    @property
    def inconclusive(self) -> bool:
        """Whether even an attack that never errs would have failed to refute the claim."""
        return self.largest_provable_epsilon <= self.claimed_epsilon

    @property
    def shown_bound(self) -> float:
        """Two decimals, never above the bound: rounding must not add to what was proved."""
        return math.floor(100 * self.epsilon_lower_bound) / 100

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"violated": self.violated}

    def __repr__(self) -> str:
        if self.violated:
            verdict = f"VIOLATED: {self.method} leaks more than it claims."
        elif self.inconclusive:
            verdict = f"Inconclusive: with so few runs, no attack could have refuted the claim of {self.method}."
        else:
            verdict = (
                f"No violation found in {self.method}. That does not show that it is private: "
                "a stronger attack may exist."
            )
        return "\n".join(
            [
                verdict,
                f"Claimed: ε = {self.claimed_epsilon:g}, δ = {self.delta:g}",
                f"Proved, with {100 * self.confidence:g}% confidence: ε is at least {self.shown_bound:.2f}",
                f"The most that this audit could have proved: {self.largest_provable_epsilon:.2f}",
                f"Tables: {DESIGNS[self.design].summary}",
                f"Evidence: {self.runs:,} fits with {'secure' if self.secure else 'seeded'} noise; "
                f"{self.correct:,} of {self.guesses:,} scored guesses were right",
            ]
        )


Fits = list[tuple[Array, int | None]]  # each fit's coins, and its seed or None for secure noise
Found = tuple[list[Array], Guarantee]  # each fit's signals, and what the fitted models claim


def audit(
    method: Any,
    epsilon: float,
    *,
    delta: float | None = None,
    runs: int | None = None,
    design: str | None = None,
    secure: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> AuditResult:
    """A 95% lower bound on a method's ε, from training it many times on neighbouring tables.

    Args:
        method: A name, `module:name`, or your own estimator or factory.
        runs: How many times to train. More runs can prove more.
        design: Which neighbouring tables to use. By default, those that suit the method.
        secure: Use a release's noise source in place of a study's. The result then differs from call to call.
        jobs: Worker processes. By default, one a core. It does not change the result.
        progress: Show a progress bar.
    """
    method = find_method(method)
    epsilon, delta = checked_epsilon(epsilon), None if delta is None else checked_delta(delta)
    if not math.isfinite(2 * epsilon):
        raise InputError("An audit needs a finite ε: with no privacy there is no claim to test.")
    planned_design, planned_runs = method.audit_plan
    design = planned_design if design is None else design
    if design not in DESIGNS:
        raise unknown_name("audit design", design, DESIGNS)
    tables = DESIGNS[design]
    method.check_can_run(tables.schema.task, epsilon)
    if runs is None:
        runs = round(planned_runs * (SECURE_SHARE if secure else 1))
    runs, seed = whole_number("runs", runs, FEWEST_RUNS), whole_number("seed", seed, 0)
    jobs = None if jobs is None else whole_number("jobs", jobs, 1)

    present = np.random.default_rng(seed_of(seed, "coins")).random((runs, tables.canaries)) < 0.5
    fits = [(coins, None if secure else seed_of(seed, method.name, "audit", run)) for run, coins in enumerate(present)]
    signals, guarantee = _fit_all(partial(_fit_each, method, epsilon, delta, design), fits, jobs, progress)
    # The paper's methods know that they have no guarantee. What is on trial is the ε that they state.
    declares = guarantee.standing == DECLARED and math.isfinite(guarantee.epsilon)
    stated = guarantee if declares else replace(guarantee, epsilon=epsilon)
    claimed, delta = (stated.epsilon, stated.delta) if tables.stand_in is None else stated.under_replacement
    with one_thread():
        evidence = evidence_from(np.array(signals), present, delta, CONFIDENCE)
    return AuditResult(
        method=method.name,
        epsilon=epsilon,
        claimed_epsilon=claimed,
        epsilon_lower_bound=evidence.bound,
        largest_provable_epsilon=evidence.ceiling,
        delta=delta,
        confidence=CONFIDENCE,
        runs=runs,
        design=design,
        guesses=evidence.guesses,
        correct=evidence.correct,
        secure=bool(secure),
        seed=seed,
        revision=method.fingerprint(tables.schema.task),
    )


def _fit_all(train: Callable[[Fits], Found], fits: Fits, jobs: int | None, progress: bool) -> Found:
    size = math.ceil(len(fits) / PIECES)
    pieces = [fits[start : start + size] for start in range(0, len(fits), size)]
    signals: list[Array] = []
    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(len(fits), "fit")) if progress else None
        each = map if jobs == 1 else stack.enter_context(local_workers(Tables({}), jobs)).executor.map
        for found in each(train, pieces):
            signals += found[0]
            if bar is not None:
                bar.update(len(found[0]))
    return signals, found[1]


def _fit_each(method: Method, epsilon: float, delta: float | None, design: str, fits: Fits) -> Found:
    tables, signals = DESIGNS[design], []
    with one_thread():
        for present, noise in fits:
            fitted = method.make(epsilon, delta, tables.schema, noise).fit(*tables.table(present))
            signals.append(signals_of(fitted.model_, tables))
    return signals, fitted.guarantee_

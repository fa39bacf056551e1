"""Run whatever a study's folder still lacks, storing each trial as it ends."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from dpnotes.data.dataset import Dataset
from dpnotes.experiment.description import Study
from dpnotes.experiment.manifest import Manifest, extended
from dpnotes.experiment.store import Store
from dpnotes.experiment.trial import GROUP, GUARANTEE, UTILITY, Tables, Trial, run_reference, run_trial
from dpnotes.experiment.workers import Workers, cluster_workers, local_workers
from dpnotes.messages import in_one_line, notify, progress_bar


@dataclass(frozen=True, eq=False)
class Job:
    """A trial, or one of its reference models."""

    trial: Trial
    reference: int | None = None


def run_study(
    study: Study, datasets: Sequence[Dataset], store: Store, jobs: int | None, scheduler: str | None
) -> list[str]:
    """Extend the folder's study by this one. Returns a line for each trial that failed."""
    manifest = extended(store.manifest, study, datasets)
    for method in study.methods:
        if study.epsilons and not method.takes_epsilon:
            notify(f"{method.name} has no `epsilon` parameter, so it runs without privacy only.")
    tables = Tables({data.classes: data for data in datasets})
    trials = missing_trials(study, list(tables.by_classes), manifest, store)
    if not trials:
        store.save_manifest(manifest)
        return []
    with cluster_workers(tables, scheduler) if scheduler else local_workers(tables, jobs) as workers:
        store.save_manifest(manifest)
        return run_trials(trials, store, workers)


def missing_trials(study: Study, classes: Sequence[int], manifest: Manifest, store: Store) -> list[Trial]:
    """Repeat by repeat, so that a sweep that is stopped early has whole repeats. A shared twin comes once."""
    trials: dict[str, Trial] = {}
    for repeat, count, method, epsilon in product(
        range(study.repeats), classes, study.methods, (math.inf, *study.epsilons)
    ):
        key = manifest.key(count, method.name, epsilon, repeat)
        stamps = {name: manifest.stamp(name, method.name) for name in _measures(study, epsilon, repeat)}
        lacking = {name: stamp for name, stamp in stamps.items() if stamp not in store.trials.get(key, {})}
        if lacking and key not in trials and (method.takes_epsilon or math.isinf(epsilon)):
            attacks = {name: attack for name, attack in study.attacks.items() if name in lacking}
            references = study.references * any(attack.needs_references for attack in attacks.values())
            trials[key] = Trial(
                key, study.settings, count, method, epsilon, repeat, lacking, attacks, study.attack_rows, references
            )
    return list(trials.values())


def _measures(study: Study, epsilon: float, repeat: int) -> Iterator[str]:
    yield UTILITY
    if repeat == 0:  # it depends on no row, so every repeat has the same
        yield GUARANTEE
    yield from (name for name, attack in study.attacks.items() if attack.uses_model or math.isinf(epsilon))
    yield from (GROUP + group for group in study.groups)


def run_trials(trials: Sequence[Trial], store: Store, workers: Workers) -> list[str]:
    """Returns a line for each trial that failed. A failure is not stored, so the next run tries it again."""
    queue: deque[Job] = deque()
    awaited: Counter[str] = Counter()
    for trial in trials:
        lacking = [at for at in range(trial.references) if store.reference(trial.key, at) is None]
        awaited[trial.key] = len(lacking)
        queue.extend([Job(trial, at) for at in lacking] or [Job(trial)])
    if awaited.total():
        notify(f"Training {len(trials):,} target models and {awaited.total():,} reference models.")

    failures: dict[str, str] = {}
    with progress_bar(len(trials) + awaited.total(), "model") as progress:
        for job, future in _finished(queue, store, workers):
            trial = job.trial
            try:
                result = future.result()
            except Exception as error:
                if trial.key not in failures:
                    failures[trial.key] = f"{trial} failed: {_cause(error)}"
                    notify(failures[trial.key])
            else:
                if job.reference is None:
                    store.add(trial.key, str(trial), result)
                    store.drop_references(trial.key)
                else:
                    store.add_reference(trial.key, job.reference, result)
                    awaited[trial.key] -= 1
                    if not awaited[trial.key]:
                        queue.appendleft(replace(job, reference=None))
            progress.update()
    return list(failures.values())


def _finished(queue: deque[Job], store: Store, workers: Workers) -> Iterator[tuple[Job, Future[Any]]]:
    """Feed the queue, which may grow meanwhile, to the workers.

    A dying worker takes every running job with it. Each is then run again alone, so that only a job
    that itself kills its worker counts as failed.
    """
    running: dict[Future[Any], Job] = {}
    suspects: deque[Job] = deque()
    while queue or running or suspects:
        if suspects and not running:
            job = suspects.popleft()
            wait([alone := _submit(job, store, workers)])
            yield job, alone
            continue
        while queue and not suspects and len(running) < 2 * workers.size:
            job = queue.popleft()
            running[_submit(job, store, workers)] = job
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            if not future.cancelled() and isinstance(future.exception(), BrokenExecutor):
                if not suspects:
                    notify("A worker died. Its trials will run again.")
                suspects.append(job)
            else:
                yield job, future


def _submit(job: Job, store: Store, workers: Workers) -> Future[Any]:
    trial = job.trial
    if job.reference is not None:
        return workers.executor.submit(run_reference, workers.tables, trial, job.reference)
    signals = [store.reference(trial.key, at) for at in range(trial.references)]
    return workers.executor.submit(run_trial, workers.tables, trial, signals)  # type: ignore[arg-type]


def _cause(error: Exception) -> str:
    return "its worker died, perhaps for lack of memory" if isinstance(error, BrokenExecutor) else in_one_line(error)

"""Run whatever a study's folder still lacks, storing each trial as it ends."""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import product
from typing import Any, NamedTuple

from dpnotes.core.methods.registry import METHODS, Method
from dpnotes.messages import in_one_line, notify, progress_bar
from dpnotes.studies.description import Study
from dpnotes.studies.manifest import Manifest, extended
from dpnotes.studies.scores import GROUP, GUARANTEE, SCORING, UTILITY
from dpnotes.studies.store import Store
from dpnotes.studies.trial import Tables, Trial, run_reference, run_trial
from dpnotes.studies.workers import Workers, cluster_workers, local_workers
from dpnotes.studies.yardstick import YARDSTICK, gets_yardstick

SECONDS_BETWEEN_CHECKS = 2
WORKER_DIED = "its worker died, perhaps for lack of memory"


class Job(NamedTuple):
    """A trial, or one of its reference models."""

    trial: Trial
    reference: int | None = None


def run_study(study: Study, store: Store, jobs: int | None, scheduler: str | None) -> list[str]:
    """Extend the folder's study by this one. Returns a line for each trial that failed."""
    manifest = extended(store.manifest, study)
    for method in study.methods:
        if study.epsilons and not method.takes_epsilon:
            notify(f"{method.name} has no `epsilon` parameter, so it runs without privacy only.")
    trials = missing_trials(study, manifest, store)
    if not trials:
        store.save_manifest(manifest)
        return []
    tables = Tables(study.datasets)
    with cluster_workers(tables, scheduler) if scheduler else local_workers(tables, jobs) as workers:
        store.save_manifest(manifest)
        return run_trials(trials, store, workers)


def missing_trials(study: Study, manifest: Manifest, store: Store) -> list[Trial]:
    """The fits that are due: of this run's grid, of older trials that are to be remeasured, and of the yardstick.

    They come repeat by repeat, so that a sweep that is stopped early has whole repeats. A fit that methods share comes
    once. If the study now gains a yardstick, that is noted in `manifest`.
    """
    trials: dict[str, Trial] = {}
    scores = SCORING[manifest.task].stored

    def ask_for(measures: Sequence[str], classes: int, method: Method, epsilon: float, repeat: int) -> None:
        key = manifest.key(classes, method.name, epsilon, repeat)
        # All scores come with a fit that is due anyway, but older trials stay finished without the newer ones.
        stamps = {name: manifest.stamp(name, method.name) for name in (*measures, *scores)}
        lacking = {name: stamp for name, stamp in stamps.items() if stamp not in store.trials.get(key, {})}
        if lacking.keys() & measures and key not in trials:
            attacks = {name: attack for name, attack in study.attacks.items() if name in lacking}
            references = study.references * any(attack.needs_references for attack in attacks.values())
            trials[key] = Trial(
                key, study.settings, classes, method, epsilon, repeat, lacking, attacks, study.attack_rows, references
            )

    for repeat, classes, method in product(range(study.repeats), study.datasets, study.methods):
        for epsilon in (math.inf, *study.epsilons) if method.takes_epsilon else (math.inf,):
            ask_for(list(_measures(study, epsilon, repeat)), classes, method, epsilon, repeat)
    if study.remeasure:
        methods = METHODS | {method.name: method for method in study.methods}
        for classes, name, epsilon, repeat in manifest.grid():
            is_stored = manifest.key(classes, name, epsilon, repeat) in store.trials
            if is_stored and classes in study.datasets and name in methods:
                ask_for(scores, classes, methods[name], epsilon, repeat)
    # An older study that is finished stays so, and keeps its advice, unless more is asked of it.
    if study.remeasure or (trials and gets_yardstick(study.data)):
        manifest.data["yardstick"] = True
    if manifest.data.get("yardstick"):
        for repeat, classes in product(range(manifest.repeats), study.datasets):
            ask_for(scores, classes, YARDSTICK, math.inf, repeat)
    return sorted(trials.values(), key=lambda trial: trial.repeat)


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
        for (trial, reference), future in _finished(queue, store, workers):
            try:
                result = future.result()
            except Exception as error:
                if trial.key not in failures:
                    cause = WORKER_DIED if isinstance(error, workers.deaths) else in_one_line(error)
                    failures[trial.key] = f"{trial} failed: {cause}"
                    notify(failures[trial.key])
            else:
                if reference is None:
                    store.add(trial.key, str(trial), result)
                    store.drop_references(trial.key)
                else:
                    store.add_reference(trial.key, reference, result)
                    awaited[trial.key] -= 1
                    if not awaited[trial.key]:
                        queue.appendleft(Job(trial))
            progress.update()
    return list(failures.values())


def _finished(queue: deque[Job], store: Store, workers: Workers) -> Iterator[tuple[Job, Future[Any]]]:
    """Feed the queue, which may grow meanwhile, to the workers.

    A dying worker takes every running job with it. Each is then run again alone, so that only a job
    that itself kills its worker counts as failed. A job that was cancelled, as all are when a cluster's scheduler is
    lost, has not failed: it raises `CancelledError`, which ends the run.
    """
    running: dict[Future[Any], Job] = {}
    suspects: deque[Job] = deque()
    while queue or running or suspects:
        is_alone = bool(suspects) and not running
        waiting, room = (suspects, int(is_alone)) if suspects else (queue, 2 * workers.size)
        while waiting and len(running) < room:
            job = waiting.popleft()
            running[_submit(job, store, workers)] = job
        for future in _first_done(running, workers):
            job = running.pop(future)
            if isinstance(future.exception(), workers.deaths) and not is_alone:
                if not suspects:
                    notify("A worker died. Its trials will run again.")
                suspects.append(job)
            else:
                yield job, future


def _first_done(futures: Collection[Future[Any]], workers: Workers) -> set[Future[Any]]:
    had_workers = True
    while not (done := wait(futures, SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done):
        has_workers = bool(workers.any_left())
        if had_workers and not has_workers:
            notify("No worker is left, so the study is waiting. Start one with `dask worker`, or stop with Ctrl-C.")
        had_workers = has_workers
    return done


def _submit(job: Job, store: Store, workers: Workers) -> Future[Any]:
    trial, reference = job
    if reference is not None:
        return workers.executor.submit(run_reference, workers.tables, trial, reference)
    signals = [store.reference(trial.key, at) for at in range(trial.references)]
    return workers.executor.submit(run_trial, workers.tables, trial, signals)  # type: ignore[arg-type]

"""Where trials run: this machine's processes, or a Dask cluster. Either way, an `Executor`."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any

import loky

from dpnotes.messages import InputError
from dpnotes.plugins import check_extra
from dpnotes.studies.trial import ONE_THREAD, Tables

CONNECT_SECONDS = 5
SILENT_SECONDS = 60  # a scheduler that gives no answer for this long is lost; a busy one may take several seconds
WORKER_ENVIRONMENT = {
    **ONE_THREAD,
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc hands large arrays back at once, and faulting them in again took a third of a wide trial's time.
    "MALLOC_MMAP_THRESHOLD_": str(2**26),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    # loky would take TensorFlow's import for a leak, and restart the worker again and again.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",
}
_worker_state: dict[str, Tables] = {}


@dataclass(frozen=True)
class Workers:
    """An executor whose workers already hold the data.

    Attributes:
        tables: Stands for the data as an argument to `executor.submit`, without sending it again.
        any_left: Not 0 while there is a worker. A cluster can lose all of its own.
        deaths: The errors with which a job ends when its worker dies.
    """

    executor: Executor
    size: int
    tables: Any
    any_left: Callable[[], int] = lambda: 1
    deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)


class _HeldTables:
    """Unpickles, on a worker, as the data that the worker was given when it started."""

    def __reduce__(self) -> tuple[Callable[[], Tables], tuple[()]]:
        return _held_tables, ()


def _held_tables() -> Tables:
    return _worker_state["tables"]


def _start_worker(tables: Tables, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    _worker_state["tables"] = tables
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()


class _LocalPool(Executor):
    """loky's pool, started afresh when a worker dies."""

    def __init__(self, jobs: int, tables: Tables) -> None:
        self._new_pool = partial(
            loky.ProcessPoolExecutor,
            jobs,
            initializer=_start_worker,
            initargs=(tables, os.getpid()),
            env=WORKER_ENVIRONMENT,
        )
        self._pool = self._new_pool()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._pool = self._new_pool()
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.shutdown(wait=wait, kill_workers=True)


@contextmanager
def local_workers(tables: Tables, jobs: int | None) -> Iterator[Workers]:
    jobs = jobs or loky.cpu_count()
    with _LocalPool(jobs, tables) as pool:
        yield Workers(pool, jobs, _HeldTables())


@contextmanager
def cluster_workers(tables: Tables, address: str) -> Iterator[Workers]:
    """The workers of a running Dask scheduler. It, and each of them, is sent the private rows.

    Raises:
        ConnectionError: If the scheduler ends, or stops answering, while they are in use.
    """
    check_extra("cluster", "--scheduler")
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None

    def threads() -> int:
        return sum(client.nthreads(callback_timeout=SILENT_SECONDS).values())

    try:
        _check_workers(client, address)
        # Scattered data dies with its worker. A task's result is made again, from the copy that the scheduler keeps
        # for as long as this client is connected.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(Tables, pure=False, by_classes=tables.by_classes)
        yield Workers(client.get_executor(pure=False), threads(), held, threads, (KilledWorker,))
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError | TimeoutError):
            raise
        raise ConnectionError(f"Lost the Dask scheduler at {address}: it has ended, or does not answer.") from error
    finally:
        # Dask would log its own attempt to reconnect, with a traceback.
        with silence_logging_cmgr(logging.CRITICAL), suppress(TimeoutError):
            client.close()


def _check_workers(client: Any, address: str) -> None:
    ours = metadata.version("dpnotes")
    try:
        client.wait_for_workers(1, timeout=2 * CONNECT_SECONDS)
        versions = set(client.run(metadata.version, "dpnotes").values())
    except TimeoutError:
        raise InputError(f"The scheduler at {address} has no workers. Start one with `dask worker`.") from None
    except metadata.PackageNotFoundError:
        versions = {"none"}
    if versions != {ours}:
        raise InputError(f"Every worker needs dpnotes {ours}; found {', '.join(sorted(versions))}.")

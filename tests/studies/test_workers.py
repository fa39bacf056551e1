"""Real worker processes, and real interruptions."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from support import start_command, trials_stored, untimed, wait_until

import dpnotes
from dpnotes.studies.trial import Tables
from dpnotes.studies.workers import cluster_workers, local_workers

GRID = ("--methods", "own_parts:slow,s3-nb", "--epsilons", "0.1,1,10", "--repeats", 3)


def results(folder):
    return untimed(pd.read_csv(folder / "results.csv"))


def start(folder, *options, **environment):
    return start_command("study", "own_parts:table", "--out", folder, *GRID, *options, **environment)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    process = start(folder, "--jobs", 1)
    _, progress = process.communicate()
    assert process.returncode == 0, progress
    assert "27/27" in progress
    return results(folder)


def test_after_kill_9_and_ctrl_c_the_same_command_finishes_the_same_table(tmp_path, unbroken):
    process = start(tmp_path, "--jobs", 2)
    wait_until(lambda: trials_stored(tmp_path) >= 3)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))

    stored = trials_stored(tmp_path)
    process = start(tmp_path, "--jobs", 1)
    wait_until(lambda: trials_stored(tmp_path) > stored)
    process.send_signal(signal.SIGINT)
    _, message = process.communicate()
    assert process.returncode == 1
    assert "Finished trials are kept" in message
    assert "Traceback" not in message

    start(tmp_path, "--jobs", 2).communicate()
    assert trials_stored(tmp_path) == 27, "no finished trial ran twice"
    assert_frame_equal(results(tmp_path), unbroken)


def test_a_trial_that_kills_its_worker_fails_alone():
    done = dpnotes.study("own_parts:table", methods="own_parts:fatal", epsilons=[0.1, 1, 10], repeats=1, jobs=2)
    assert [failure.split(",")[0] for failure in done.failures] == ["own_parts:fatal at ε = 1"]
    assert len(done.table) == 3


def test_loky_reads_our_limit_on_a_workers_growth():
    """Before 3.7 it ignored the setting, and restarted each worker that had imported TensorFlow."""

    def limit():
        from loky.process_executor import _MAX_MEMORY_LEAK_SIZE

        return _MAX_MEMORY_LEAK_SIZE

    with local_workers(Tables({}), 1) as workers:
        assert workers.executor.submit(limit).result() == 2e9


def test_a_naive_bayes_trial_never_imports_tensorflow():
    script = """
import sys, dpnotes
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dpnotes.studies import runner, workers
runner.local_workers = lambda tables, jobs: nullcontext(workers.Workers(ThreadPoolExecutor(1), 1, tables))
methods = "s1-nb,s3-nb,paper-s1-nb,paper-s3-nb,diffprivlib-nb"
done = dpnotes.study("adult", methods=methods, epsilons=5, repeats=1, train_size=200)
print(len(done.table), "tensorflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "10 False\n"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback. The workers start in another folder than the client."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "SLOW_LOG": str(tmp_path / "fits")}
    (tmp_path / "far").mkdir()

    def dask(*arguments):
        options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, "-m", "dask", *arguments, *options]
        return subprocess.Popen(command, env=environment, cwd=tmp_path / "far", stderr=subprocess.DEVNULL)

    found = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0", "--scheduler-file", str(found))]
    try:
        wait_until(lambda: found.exists() and found.read_text().endswith("}"))
        address = json.loads(found.read_text())["address"]

        def add_worker():
            processes.append(dask("worker", address, "--nthreads", "1", "--no-nanny"))

        add_worker()
        add_worker()
        with pytest.importorskip("distributed").Client(address) as client:
            client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(
                client=client, address=address, scheduler=processes[0], workers=processes[1:], add_worker=add_worker
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_table_when_it_loses_the_datas_holder_and_then_every_worker(
    tmp_path, cluster, unbroken
):
    def holders():
        return [held for key, held in cluster.client.who_has().items() if "Tables" in key and held]

    process_ids = cluster.client.run(os.getpid)
    process = start(tmp_path / "study", "--scheduler", cluster.address)
    wait_until(holders)
    first = process_ids[holders()[0][0]]
    holder, other = sorted(cluster.workers, key=lambda worker: worker.pid != first)
    holder.kill()
    wait_until(lambda: trials_stored(tmp_path / "study") >= 5)
    other.kill()
    assert any("No worker is left" in line for line in process.stderr)
    cluster.add_worker()
    _, message = process.communicate()
    assert process.returncode == 0, message
    assert_frame_equal(results(tmp_path / "study"), unbroken)
    assert len(set((tmp_path / "fits").read_text().split())) == 12, (
        "the fits ran on the cluster, each with its own seed"
    )
    assert not list((tmp_path / "far").iterdir()), "workers write nothing"
    wait_until(lambda: not cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


@pytest.mark.slow
def test_a_lost_scheduler_is_named_and_the_study_goes_on_from_there(tmp_path, cluster, unbroken):
    folder = tmp_path / "study"
    process = start(folder, "--scheduler", cluster.address)
    wait_until(lambda: trials_stored(folder) >= 3)
    cluster.client.close()
    cluster.scheduler.kill()
    _, message = process.communicate(timeout=120)
    (error,) = [line for line in message.splitlines() if line.strip() and "model" not in line]  # and the progress bar
    assert process.returncode == 1
    assert error.startswith(f"error: Lost the Dask scheduler at {cluster.address}")
    assert "Finished trials are kept" in error

    start(folder, "--jobs", 1).communicate()
    assert trials_stored(folder) == 27, "no finished trial ran twice"
    assert_frame_equal(results(folder), unbroken)


@pytest.mark.slow
def test_a_scheduler_that_stops_answering_is_lost(cluster, monkeypatch):
    monkeypatch.setattr("dpnotes.studies.workers.SILENT_SECONDS", 3)
    cluster.client.close()
    with pytest.raises(ConnectionError, match=cluster.address), cluster_workers(Tables({}), cluster.address) as workers:
        cluster.scheduler.send_signal(signal.SIGSTOP)
        workers.any_left()


@pytest.mark.slow
def test_an_unreachable_scheduler_is_a_clear_error(tmp_path):
    with socket.socket() as unused:  # ours, and never listening
        unused.bind(("127.0.0.1", 0))
        process = start(tmp_path, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
        _, message = process.communicate()
    assert process.returncode == 2
    assert message.startswith("error: Cannot reach a Dask scheduler")
    assert message.count("\n") == 1

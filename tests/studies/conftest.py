from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from dpnotes.studies import runner
from dpnotes.studies.workers import Workers


@pytest.fixture
def ran(monkeypatch):
    """Run trials in this process, draw no page, and list each job that runs."""
    jobs = []

    class Listing(ThreadPoolExecutor):
        def submit(self, function, tables, trial, extra):
            jobs.append((function.__name__, trial))
            return super().submit(function, tables, trial, extra)

    @contextmanager
    def workers(tables, _):
        with Listing(1) as executor:
            yield Workers(executor, 1, tables)

    monkeypatch.setattr(runner, "local_workers", workers)
    monkeypatch.setattr("dpnotes.studies.report.page.study_page", lambda *_: "")
    return jobs

"""Lets small jobs past long ones.

A job is never interrupted. So while one runs long, its worker starts a side process for the small jobs of
projects that have nothing running, and for results that a request waits for. In a process of its own, such a
job has its own limits and cannot take the long one down.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from billiard import current_process  # type: ignore[import-untyped]
from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import SQLAlchemyError

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import Job, job_kinds
from recaudit_service.platform.logs import configure_logs
from recaudit_workers.runtime.fair_queue import Work
from recaudit_workers.runtime.lease import Lease, run_job

LONG_SECONDS = 1
PATIENCE = timedelta(seconds=0.5)
"""An idle worker would have taken the job by then."""
POLL_SECONDS = 0.25
IDLE_SECONDS = 20
MOST_SIDE_PROCESSES = 2
"""Small inputs can still make a long job, so the first side process may start a second."""

Small = Mapping[type[Job], ColumnElement[bool]]
"""Which rows of each kind may pass. Earlier kinds go first."""


def in_idle_project(kind: type[Job]) -> ColumnElement[bool]:
    tables = [each.__table__.alias() for each in job_kinds()]
    project, idle = kind.__table__.c.project_id, kind.status == "queued"
    for table in tables:
        idle &= project.not_in(select(table.c.project_id).where(table.c.status == "running"))
    return idle


class ExpressLane:
    """`command` must run `serve` on a lane that has its last argument as `depth`."""

    def __init__(self, backend: Backend, small: Small, command: list[str], depth: int = 0) -> None:
        self.backend, self.small, self.command, self.depth = backend, small, command, depth
        self._process: subprocess.Popen[bytes] | None = None

    def beside(self, work: Work) -> Work:
        """The same work, during which small jobs may pass."""
        if self.depth >= MOST_SIDE_PROCESSES:
            return work
        return {kind: partial(self._watched, run) for kind, run in work.items()}

    def _watched(self, run: Callable[[Lease[Any]], None], lease: Lease[Any]) -> None:
        done = threading.Event()
        threading.Thread(target=self._watch, args=[done], daemon=True).start()
        try:
            run(lease)
        finally:
            done.set()

    def _watch(self, done: threading.Event) -> None:
        done.wait(LONG_SECONDS)
        while not done.wait(POLL_SECONDS):
            if self._process is None or self._process.poll() is not None:
                with suppress(SQLAlchemyError, OSError):
                    if self.next_job():
                        command = [*self.command, str(self.depth + 1)]
                        self._process = subprocess.Popen(command, stdin=subprocess.PIPE)

    def next_job(self) -> tuple[type[Job], str] | None:
        with self.backend.database.read() as session:
            for kind, is_small in self.small.items():
                waiting = select(kind.id).where(kind.status == "queued", kind.created_at < now() - PATIENCE)
                if job_id := session.scalar(
                    waiting.where(kind.startable(), is_small).order_by(kind.id).limit(1)
                ):
                    return kind, job_id
        return None

    def serve(self, work: Work) -> None:
        """The side process. It hands its job back and ends when the process that started it does."""
        configure_logs(self.backend.settings.log_level)
        # Under any other name than this default, a job that will not stop ends its process.
        current_process().name = "Express"
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        work, last_job = self.beside(work), time.monotonic()
        with suppress(SQLAlchemyError), self.backend.storage.scratch() as tempfile.tempdir:
            while time.monotonic() - last_job < IDLE_SECONDS:
                if chosen := self.next_job():
                    run_job(self.backend, *chosen, work[chosen[0]])
                    last_job = time.monotonic()
                else:
                    time.sleep(POLL_SECONDS)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)

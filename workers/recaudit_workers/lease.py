"""Runs one job under a lease, and records how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic

from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session

from recaudit.errors import InputError
from recaudit_service.backend import Backend
from recaudit_service.jobs import Claim, Kind, claim, lease_end
from recaudit_service.problems import Problem, problem

BEAT_SECONDS = 0.5

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was cancelled, deleted or given to another worker."""


class Lease(Generic[Kind]):
    def __init__(self, backend: Backend, claim: Claim[Kind]) -> None:
        self.backend, self.claim = backend, claim
        self._progress: tuple[str | None, float] = (None, 0.0)
        self._lost, self._done = threading.Event(), threading.Event()

    def progress(self, stage: str, fraction: float) -> None:
        """Notes progress for the next beat, and stops work that is no longer wanted."""
        if self._lost.is_set():
            raise LeaseLost
        self._progress = (stage, fraction)

    @contextmanager
    def locked(self) -> Iterator[tuple[Session, Kind]]:
        """A transaction on the job's row. Raises `LeaseLost` if this attempt no longer holds it."""
        with self.backend.database.write() as session:
            job = self.claim.lock(session)
            if job is None:
                raise LeaseLost
            yield session, job

    @contextmanager
    def renewed(self) -> Iterator[None]:
        thread = threading.Thread(target=self._beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._done.set()
            thread.join()

    def _beat(self) -> None:
        while not self._done.wait(BEAT_SECONDS):
            try:
                with self.locked() as (_, job):
                    job.stage, job.fraction = self._progress
                    job.lease_expires_at = lease_end(self.backend)
            except LeaseLost:
                self._lost.set()
                return
            except SQLAlchemyError:
                log.warning("Could not renew the lease of %s", self.claim.id)


def run_job(backend: Backend, kind: type[Kind], job_id: str, work: Callable[[Lease[Kind]], None]) -> None:
    """Claims the job and runs `work`, which settles or requeues it inside `lease.locked()`."""
    claimed = claim(backend, kind, job_id)
    if claimed is None:
        return
    lease, started = Lease(backend, claimed), time.monotonic()
    try:
        with lease.renewed():
            work(lease)
        log.info("Finished %s in %.1f s", job_id, time.monotonic() - started)
    except LeaseLost:
        log.info("Dropped %s, which is no longer this worker's", job_id)
    except OperationalError:
        log.warning("The database is down; %s will be run again", job_id)
    except Exception as error:
        with backend.database.write() as session:
            if job := claimed.lock(session):
                job.settle(session, "failed", _problem_of(error))


def _problem_of(error: Exception) -> Problem:
    if isinstance(error, InputError):
        return problem(422, error.code, error.message)
    if isinstance(error, MemoryError):
        return problem(507, "out_of_memory", "The worker ran out of memory.")
    log.error("A job failed", exc_info=error)
    return problem(
        500, "internal_error", f"The audit hit a {type(error).__name__}. The worker's log has the cause."
    )

"""Runs one job under a lease, and records how it ended."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Generic

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session
from structlog.contextvars import bound_contextvars

from recaudit.core.errors import InputError
from recaudit_service.health.load import record_stage_times
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.hooks import Hook
from recaudit_service.platform.jobs import Claim, Job, Kind, claim, lease_end, lose_attempt
from recaudit_service.platform.outages import store_down
from recaudit_service.platform.problems import ApiError, Problem, outage_error, problem
from recaudit_workers.runtime.job_limits import leave_if_stuck, passed_limit

BEAT_SECONDS = 0.5

log = logging.getLogger(__name__)
job_starting: Hook[[type[Job]]] = Hook()
"""Lets go of what is kept for jobs of another kind, whose memory would count against this one."""


class LeaseLost(Exception):
    """The job was cancelled, deleted or given to another worker, or it passed a limit."""


class Lease(Generic[Kind]):
    def __init__(self, backend: Backend, claim: Claim[Kind]) -> None:
        self.backend, self.claim = backend, claim
        self._progress: tuple[str | None, float] = (None, 0.0)
        self._lost, self._done, self._released = threading.Event(), threading.Event(), threading.Event()
        self._started = self._stage_started = time.monotonic()
        self.stage_seconds: dict[str, float] = defaultdict(float)

    def progress(self, stage: str, fraction: float) -> None:
        """Notes progress for the next beat, and stops work that is no longer wanted."""
        if self._lost.is_set():
            raise LeaseLost
        self._time_stage()
        self._progress = (stage, fraction)

    def _time_stage(self) -> None:
        began, self._stage_started = self._stage_started, time.monotonic()
        if stage := self._progress[0]:
            self.stage_seconds[stage] += self._stage_started - began

    @contextmanager
    def locked(self) -> Iterator[tuple[Session, Kind]]:
        """A transaction on the job's row. Raises `LeaseLost` if this attempt no longer holds it.

        It waits for a database that is down, so that finished work is not done again.
        """
        self.wait_for(self.backend.database.check)
        with self._locked_now() as (session, job):
            yield session, job
        if job.status != "running":
            self._released.set()

    @contextmanager
    def _locked_now(self) -> Iterator[tuple[Session, Kind]]:
        with self.backend.database.write() as session:
            job = self.claim.lock(session)
            if job is None:
                raise LeaseLost
            yield session, job

    def wait_for(self, check: Callable[[], None]) -> bool:
        """Returns once a store's `check` passes, and says whether the store was down."""
        was_down = False
        while True:
            try:
                check()
                return was_down
            except Exception as error:
                if not store_down(error):
                    raise
            was_down = True
            if self._lost.wait(BEAT_SECONDS):
                raise LeaseLost

    @contextmanager
    def renewed(self) -> Iterator[None]:
        thread = threading.Thread(target=copy_context().run, args=[self._beat], daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._time_stage()
            self._done.set()
            thread.join()

    def _beat(self) -> None:
        while not self._done.wait(BEAT_SECONDS):
            try:
                if not self._renew():
                    break
            except SQLAlchemyError:
                log.debug("Could not renew the lease of %s", self.claim.id)
        self._lost.set()
        leave_if_stuck(self._done, self._released)

    def _renew(self) -> bool:
        with suppress(LeaseLost), self._locked_now() as (session, job):
            if reason := passed_limit(self.backend.settings, time.monotonic() - self._started):
                log.warning("Stopping %s: %s", job.id, reason.detail)
                job.settle(session, "failed", reason)
                return False
            job.stage, job.fraction = self._progress
            job.lease_expires_at = lease_end(self.backend)
            return True
        return False


def run_job(backend: Backend, kind: type[Kind], job_id: str, work: Callable[[Lease[Kind]], None]) -> bool:
    """Claims the job and runs `work`, which settles or requeues it inside `lease.locked()`.

    Says whether the job was there to claim.
    """
    claimed = claim(backend, kind, job_id)
    if claimed is None:
        return False
    job_starting(kind)
    lease = Lease(backend, claimed)
    with bound_contextvars(**_ids(backend, claimed), attempt=claimed.attempt):
        log.info("Started %s", job_id)
        try:
            with lease.renewed():
                _attempt(lease, work)
        except LeaseLost:
            log.info("Dropped %s, which is no longer this worker's", job_id)
        except SystemExit:
            with suppress(SQLAlchemyError), backend.database.write() as session:
                if job := claimed.lock(session):
                    job.requeue()
                    log.info("Handed %s back", job_id)
            raise
        else:
            log.info("Left %s", job_id, extra={"fields": {"stage_seconds": lease.stage_seconds}})
            with suppress(SQLAlchemyError):
                record_stage_times(backend, lease.stage_seconds)
    return True


def _ids(backend: Backend, claimed: Claim[Kind]) -> dict[str, str]:
    """A job that is part of an audit logs that audit's id too."""
    ids = {f"{claimed.kind.__name__.lower()}_id": claimed.id}
    with suppress(SQLAlchemyError), backend.database.read() as session:
        job = session.get(claimed.kind, claimed.id)
        ids |= {name: getattr(job, name) for name in ("project_id", "audit_id") if hasattr(job, name)}
    return ids


def _attempt(lease: Lease[Kind], work: Callable[[Lease[Kind]], None]) -> None:
    backend = lease.backend
    try:
        work(lease)
    except LeaseLost:
        raise
    except Exception as error:
        reason, store = _problem_of(error), store_down(error)
        check = backend.storage.check if store == "storage" else backend.database.check
        outage = lease.wait_for(check)
        with lease.locked() as (session, job):
            if not store:
                job.settle(session, "failed", reason)
            elif outage:
                job.requeue()
            else:
                # A store that is up and still refuses this job must not keep it circling for ever.
                lose_attempt(backend, session, job, reason)


def _problem_of(error: Exception) -> Problem:
    if isinstance(error, InputError):
        return problem(422, error.code, error.message)
    if isinstance(error, ApiError):
        return error.problem
    log.error("A job failed", exc_info=error)
    if isinstance(error, MemoryError):
        return problem(507, "out_of_memory", "The worker ran out of memory.")
    if isinstance(error, FileNotFoundError):
        return problem(
            500, "file_missing", "A file that it needs is missing. `recaudit verify` checks storage."
        )
    if outage := outage_error(error):
        return outage.problem
    return problem(
        500, "internal_error", f"The job hit a {type(error).__name__}. The worker's log has the cause."
    )

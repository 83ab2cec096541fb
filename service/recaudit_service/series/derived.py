"""Has a worker do what is too heavy for a request, once, while the request waits for the result."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, undefer

from recaudit.core.build import build_key
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import Base, new_id, now
from recaudit_service.platform.jobs import UNFINISHED, publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.turns import out_of_turn
from recaudit_service.series.tables import Derivation

KEPT_FOR = timedelta(days=7)
KEPT_FOR_AN_AUDIT = 20
POLL_SECONDS = 0.1
UNTAKEN_SECONDS = 30
LONGEST_WAIT_SECONDS = 100

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Subject:
    backend: Backend
    audit: Audit
    baseline: Audit | None = None


Recipe = Callable[..., str]
"""Takes a `Subject`, and keywords that are JSON. Workers list them in `jobs/derivation.py`."""


def derive(recipe: Recipe, subject: Subject, **arguments: Any) -> str:
    """`recipe(subject, **arguments)`. With no worker to do it, this process does, one result at a time."""
    backend, audits = subject.backend, [audit for audit in (subject.audit, subject.baseline) if audit]
    for audit in audits:
        audit.require_succeeded()
    digest = build_key(recipe.__name__, arguments, [(each.id, each.user_rows_removed_by) for each in audits])
    same = select(Derivation).filter_by(audit_id=subject.audit.id, digest=digest)
    started = time.monotonic()
    while (waited := time.monotonic() - started) < LONGEST_WAIT_SECONDS:
        with backend.database.read() as session:
            job = session.scalar(same.options(undefer(Derivation.result)))
            has_worker = (job and job.status != "queued") or _has_worker(backend, session)
        if job is None:
            added = _add(subject, same, recipe=recipe.__name__, arguments=arguments, digest=digest)
            if added and has_worker:
                publish(backend, Derivation, added.id)
        elif job.result is not None:
            return job.result
        elif job.error:
            _forget(backend, job)
            raise ApiError(job.error["status"], job.error["code"], job.error["detail"])
        elif (
            job.status == "queued"
            and (not has_worker or waited > UNTAKEN_SECONDS)
            and _one_at_a_time.acquire(blocking=False)
        ):
            try:
                if _is_queued(backend, job):
                    return _here(recipe, subject, job)
            finally:
                _one_at_a_time.release()
        else:
            with out_of_turn():
                time.sleep(POLL_SECONDS + waited / 50)
    raise ApiError(503, "still_working", "A worker is still working this out. Ask again.", retry_after=10)


def _has_worker(backend: Backend, session: Session) -> bool:
    beats = Base.metadata.tables["heartbeats"].c
    silence = timedelta(seconds=max(backend.settings.lease_seconds, 3 * backend.settings.sweep_seconds))
    return bool(
        session.scalar(select(beats.host).where(beats.role == "worker", beats.seen_at > now() - silence))
    )


def _add(subject: Subject, same: Select[Any], **columns: Any) -> Derivation | None:
    """None if another request has just added it. Raises 404 if either audit has been deleted."""
    audit, baseline_id = subject.audit, subject.baseline.id if subject.baseline else None
    with subject.backend.database.write() as session:
        for audit_id in sorted({audit.id, baseline_id or audit.id}):
            Audit.of_project(session, audit.project_id, audit_id, with_for_update={"key_share": True})
        if session.scalar(same):
            return None
        ended = select(Derivation.id).where(
            Derivation.audit_id == audit.id, Derivation.status.not_in(UNFINISHED)
        )
        oldest = session.scalars(ended.order_by(Derivation.id.desc()).offset(KEPT_FOR_AN_AUDIT)).all()
        session.execute(delete(Derivation).where(Derivation.id.in_(oldest)))
        owner = {"project_id": audit.project_id, "audit_id": audit.id, "baseline_id": baseline_id}
        job = Derivation(id=new_id("drv"), **owner, **columns)
        session.add(job)
    return job


def _is_queued(backend: Backend, job: Derivation) -> bool:
    """The request that held the lock last may have done this job since it was read."""
    with backend.database.read() as session:
        return session.scalar(select(Derivation.status).filter_by(id=job.id)) == "queued"


def _here(recipe: Recipe, subject: Subject, job: Derivation) -> str:
    try:
        result = recipe(subject, **job.arguments)
    except Exception:
        _forget(subject.backend, job)
        raise
    with subject.backend.database.write() as session:
        locked = session.get(Derivation, job.id, with_for_update=True)
        if locked and locked.status == "queued":
            locked.result = result
            locked.settle(session, "succeeded")
    return result


def _forget(backend: Backend, job: Derivation) -> None:
    """So that the next request tries afresh."""
    with backend.database.write() as session:
        session.execute(delete(Derivation).where(Derivation.id == job.id))


def prune_derivations(backend: Backend) -> None:
    with backend.database.write() as session:
        session.execute(delete(Derivation).where(Derivation.created_at < now() - KEPT_FOR))

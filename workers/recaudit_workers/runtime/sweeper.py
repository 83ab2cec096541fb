"""Recovers jobs that lost their worker or their message."""

import logging
from datetime import timedelta

from sqlalchemy import select

from recaudit_service.health.readiness import send_heartbeat
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import Job, job_kinds, lose_attempt, publish
from recaudit_service.platform.problems import problem

BATCH = 100

log = logging.getLogger(__name__)


def sweep_jobs(backend: Backend) -> None:
    # Live workers could renew nothing while the database was down, so they get a lease's time to do so.
    leases_count = backend.database.seconds_since_outage() > backend.settings.lease_seconds
    idle = backend.broker.waiting() == 0
    for kind in job_kinds():
        if leases_count:
            _take_back_expired(backend, kind)
        publish_waiting(backend, kind, again=idle)
    send_heartbeat(backend, "scheduler")


def _take_back_expired(backend: Backend, kind: type[Job]) -> None:
    expired = select(kind).where(kind.status == "running", kind.lease_expires_at < now())
    detail = (
        f"Its worker died {backend.settings.max_attempts} times while running it, perhaps for lack of memory."
    )
    with backend.database.read() as session:
        job_ids = session.scalars(expired.with_only_columns(kind.id)).all()
    for job_id in job_ids:
        with contained(job_id), backend.database.write() as session:
            if job := session.scalar(
                expired.where(kind.id == job_id).with_for_update(of=kind, skip_locked=True)
            ):
                log.warning("The worker of %s is lost", job_id)
                lose_attempt(backend, session, job, problem(500, "worker_lost", detail))


def publish_waiting(backend: Backend, kind: type[Job], again: bool) -> None:
    """Any message starts the next job, so none is sent `again` while the broker still holds some."""
    due = kind.published_at.is_(None)
    stale = kind.published_at < now() - timedelta(seconds=backend.settings.republish_seconds)
    waiting = select(kind.id).where(kind.status == "queued", kind.startable(), due | stale if again else due)
    with backend.database.read() as session:
        job_ids = session.scalars(waiting.order_by(kind.id).limit(BATCH)).all()
    if job_ids:
        publish(backend, kind, *job_ids)

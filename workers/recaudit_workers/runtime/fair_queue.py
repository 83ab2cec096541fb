"""Chooses the job to run. Projects take turns, so one project's backlog never holds up another's.

A message only says that there is work: a worker may run a job other than the one that it names.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlalchemy import func, select, update

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import UNFINISHED, Job
from recaudit_service.tenancy.tables import Project
from recaudit_workers.runtime.lease import Lease, run_job
from recaudit_workers.runtime.sweeper import publish_waiting

Work = Mapping[type[Job], Callable[[Lease[Any]], None]]
"""How to run each kind of job. Within a project, earlier kinds go first."""


def run_next(backend: Backend, work: Work) -> None:
    while chosen := _choose(backend, work):
        project_id, kind, job_id = chosen
        with backend.database.write() as session:
            session.execute(update(Project).where(Project.id == project_id).values(last_served_at=now()))
        if run_job(backend, kind, job_id, work[kind]):
            # Its end may be what another job waited for.
            publish_waiting(backend, kind, again=False)
            return
    _note_spent_messages(backend, work)


def _note_spent_messages(backend: Backend, kinds: Iterable[type[Job]]) -> None:
    """A job that is held back has used up its message, and needs another once it can start."""
    for kind in kinds:
        held = select(kind.id).where(
            kind.status == "queued", kind.published_at.is_not(None), ~kind.startable()
        )
        with backend.database.read() as session:
            ids = session.scalars(held).all()
        for job_id in ids:
            with backend.database.write() as session:
                session.execute(update(kind).where(kind.id == job_id).values(published_at=None))


def _choose(backend: Backend, kinds: Iterable[type[Job]]) -> tuple[str, type[Job], str] | None:
    """The oldest job of the project with the fewest jobs running, and then the longest wait for a turn."""
    running: Counter[str] = Counter()
    first: dict[str, tuple[type[Job], str]] = {}
    with backend.database.read() as session:
        for kind in kinds:
            project = kind.__table__.c.project_id
            unfinished = select(project, kind.status, func.count(), func.min(kind.id))
            unfinished = unfinished.where(
                kind.status.in_(UNFINISHED), (kind.status == "running") | kind.startable()
            )
            unfinished = unfinished.group_by(project, kind.status)
            for project_id, status, count, oldest in session.execute(unfinished):
                if status == "running":
                    running[project_id] += count
                else:
                    first.setdefault(project_id, (kind, oldest))
        waiting = select(Project.id).where(Project.id.in_(first))
        by_wait = session.scalars(waiting.order_by(Project.last_served_at.nulls_first(), Project.id)).all()
    chosen = min(by_wait, key=running.__getitem__, default=None)
    return (chosen, *first[chosen]) if chosen else None

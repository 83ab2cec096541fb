"""A project's limits: its own where an operator has set one, else the service's."""

import math
import threading
import time
from dataclasses import dataclass, field
from typing import Literal, get_args

from sqlalchemy import case
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.outages import is_disk_full
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.tables import Project, RequestCount

Limit = Literal["max_requests_per_minute", "max_queued_audits", "max_storage_bytes"]
LIMITS: tuple[Limit, ...] = get_args(Limit)
BATCHES_A_MINUTE = 100


def limit_of(project: Project, settings: Settings, limit: Limit) -> int:
    return int(getattr(project, limit) or getattr(settings, limit))


def lock_project(session: Session, project_id: str) -> Project:
    """Makes a project's writers take turns, so that limits are exact. Take it before any other lock."""
    return session.get_one(Project, project_id, with_for_update={"key_share": True})


@dataclass
class _Allowance:
    minute: int = 0
    requests: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class RateLimiter:
    """Counts each project's requests a minute across all API processes.

    A process reserves 1% of the limit at a time in the database, so few requests cost a write.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._allowances: dict[str, _Allowance] = {}

    def admit(self, project: Project) -> None:
        limit = limit_of(project, self._backend.settings, "max_requests_per_minute")
        allowance = self._allowances.setdefault(project.id, _Allowance())
        with allowance.lock:
            minute, second = divmod(time.time(), 60)
            if allowance.minute != minute or not allowance.requests:
                allowance.requests = self._reserve(project.id, int(minute), limit)
                allowance.minute = int(minute)
            if not allowance.requests:
                detail = (
                    f"This project may make {limit:,} requests a minute (RECAUDIT_MAX_REQUESTS_PER_MINUTE)."
                )
                raise ApiError(429, "rate_limited", detail, retry_after=math.ceil(60 - second))
            allowance.requests -= 1

    def _reserve(self, project_id: str, minute: int, limit: int) -> int:
        database, batch = self._backend.database, max(1, limit // BATCHES_A_MINUTE)
        is_new = RequestCount.minute < minute
        reserve = database.upsert(RequestCount).values(project_id=project_id, minute=minute, reserved=batch)
        reserve = reserve.on_conflict_do_update(
            index_elements=["project_id"],
            set_={
                "minute": case((is_new, minute), else_=RequestCount.minute),
                "reserved": case((is_new, 0), else_=RequestCount.reserved) + batch,
            },
            where=is_new | (RequestCount.reserved < limit),
        )
        try:
            with database.write() as session:
                reserved = session.scalar(reserve.returning(RequestCount.reserved))
        except DBAPIError as error:
            if is_disk_full(error):
                return batch  # Reports can still be read.
            raise
        return 0 if reserved is None else min(batch, batch + limit - reserved)

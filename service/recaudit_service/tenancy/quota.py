"""The storage that a project uses, and its limit."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.limits import limit_of
from recaudit_service.tenancy.tables import Project

STORED_BYTES: dict[str, InstrumentedAttribute[Any]] = {}
"""For each feature that stores files, the column of their sizes. `wiring.connect` fills it."""


def stored_bytes(session: Session, project_id: str) -> int:
    totals = (select(func.sum(size)).filter_by(project_id=project_id) for size in STORED_BYTES.values())
    return sum(int(session.scalar(total) or 0) for total in totals)


def check_storage(session: Session, project_id: str, settings: Settings, adding: int = 0) -> None:
    limit = limit_of(session.get_one(Project, project_id), settings, "max_storage_bytes")
    total = stored_bytes(session, project_id) + adding
    if total > limit:
        detail = (
            f"This project would store {total:,} bytes, over its limit of {limit:,} "
            "(RECAUDIT_MAX_STORAGE_BYTES). Delete audits, snapshots or files."
        )
        raise ApiError(507, "storage_limit_exceeded", detail)

"""The storage that a project uses, and its limit."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.limits import limit_of
from recaudit_service.tenancy.tables import Project
from recaudit_service.uploads.files.tables import File


def stored_bytes(session: Session, project_id: str) -> int:
    uploads = session.scalar(select(func.sum(File.size)).where(File.project_id == project_id))
    outputs = session.scalar(select(func.sum(Audit.stored_bytes)).where(Audit.project_id == project_id))
    return int(uploads or 0) + int(outputs or 0)


def check_storage(session: Session, project_id: str, settings: Settings, adding: int = 0) -> None:
    limit = limit_of(session.get_one(Project, project_id), settings, "max_storage_bytes")
    total = stored_bytes(session, project_id) + adding
    if total > limit:
        detail = (
            f"This project would store {total:,} bytes, over its limit of {limit:,} "
            "(RECAUDIT_MAX_STORAGE_BYTES). Delete audits, snapshots or files."
        )
        raise ApiError(507, "storage_limit_exceeded", detail)

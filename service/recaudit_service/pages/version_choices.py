"""Audits as the entries of a list, each of which can be told from the others."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.render.html import wording
from recaudit_service.audits.tables import Audit
from recaudit_service.series.versions import series

MOST_CHOICES = 50


def baseline_choices(session: Session, project_id: str, model: str, *also: Audit | None) -> dict[str, str]:
    """The model's own versions, then the project's newest audits."""
    newest = select(Audit).filter_by(project_id=project_id, status="succeeded").order_by(Audit.id.desc())
    audits: Iterable[Audit | None] = [
        *session.scalars(series(project_id, model).limit(MOST_CHOICES)),
        *session.scalars(newest.limit(MOST_CHOICES)),
        *also,
    ]
    return {audit.id: _label(audit) for audit in audits if audit}


def version_name(audit: Audit) -> str:
    return audit.version or f"Unnamed {audit.snapshot_id[-6:]}"


def _label(audit: Audit) -> str:
    name = f"{wording.short(audit.model, 40)} {wording.short(audit.version or 'unnamed', 40)}"
    return f"{name} · {wording.moment(audit.data_as_of)} · {audit.verdict or 'no policy'} · {audit.id[-6:]}"

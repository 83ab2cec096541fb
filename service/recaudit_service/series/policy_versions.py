"""Every policy that a model has had."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from recaudit.gate.policy import Policy, parse_policy
from recaudit.report.rules import PolicySource
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.paging import PageQuery, View
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.decision_tables import PolicyVersion
from recaudit_service.series.versions import get_model
from recaudit_service.tenancy.events import PersonName


class PolicyVersionView(View):
    version: int = Field(validation_alias="number")
    policy: dict[str, Any] | None = Field(description="Null where the policy was removed.")
    text: str | None = Field(description="As it was sent.")
    key: str | None = Field(validation_alias="key_id")
    person: PersonName
    reason: str | None
    created_at: datetime


def policy_versions(project_id: str, name: str) -> Select[Any]:
    """Newest first."""
    versions = select(PolicyVersion).filter_by(project_id=project_id, model=name)
    return versions.order_by(PolicyVersion.number.desc())


def latest_policy_version(session: Session, project_id: str, name: str) -> PolicyVersion | None:
    latest: PolicyVersion | None = session.scalar(policy_versions(project_id, name).limit(1))
    return latest


def find_policy_versions(session: Session, project_id: str, name: str, query: PageQuery) -> dict[str, Any]:
    get_model(session, project_id, name)
    versions = policy_versions(project_id, name)
    if query.cursor:
        if not (query.cursor.isdecimal() and len(query.cursor) < 10):
            raise ApiError(422, "invalid_request", "cursor is not the next_cursor of a page of this list.")
        versions = versions.where(PolicyVersion.number < int(query.cursor))
    found = session.scalars(versions.limit(query.limit + 1)).all()
    shown = found[: query.limit]
    return {
        "data": [PolicyVersionView.of(version) for version in shown],
        "next_cursor": str(shown[-1].number) if len(found) > len(shown) else None,
    }


def judging_policy(
    session: Session, audit: Audit, own: Policy | None
) -> tuple[Policy | None, PolicySource | None]:
    """The audit's own policy, else the model's. Rules and number come from one row, so they agree."""
    latest = latest_policy_version(session, audit.project_id, audit.model)
    stored = parse_policy(latest.policy) if latest and latest.policy else None
    number = latest.number if latest and stored else None
    if own and not (stored and stored.digest() == own.digest()):
        return own, PolicySource(source="monitor" if audit.monitor_id else "options", replaced_version=number)
    return own or stored, PolicySource(source="model", version=number) if stored else None

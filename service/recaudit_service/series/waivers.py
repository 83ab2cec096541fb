"""Accepts a known failure of one model, for a time."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import Field, field_validator
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from recaudit.core.records import StrictModel
from recaudit.gate.policy import MetricName, Name
from recaudit.inputs.window import Time
from recaudit.report import rules
from recaudit.report.rows import Group
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.paging import PageQuery, View, page
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.decision_tables import Waiver, WaiverState
from recaudit_service.series.versions import Decision, decided, get_model, lock_model
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import PersonName, Reason, record, record_keyless
from recaudit_service.tenancy.tables import ApiKey

LONGEST = timedelta(days=366)
MOST_ACTIVE = 200


class WaiverRequest(StrictModel):
    metric: MetricName
    group: dict[Name, Name | None] | None = Field(
        None, max_length=10, description="Covers this group and those within it. Default: every group."
    )
    reason: Reason
    until: Time = Field(description="At most a year ahead. A date means its start, in UTC.")
    limit: float | None = Field(None, description="A check whose `value` is worse than this is not covered.")

    @field_validator("until")
    @classmethod
    def _within_a_year(cls, until: datetime) -> datetime:
        if not now() < until <= now() + LONGEST:
            raise ValueError("it must be in the future, and at most a year ahead")
        return until


class WaiverView(View):
    id: str
    model: str
    metric: str
    group: Group | None
    reason: str
    until: datetime
    limit: float | None
    state: WaiverState
    key: str = Field(validation_alias="key_id", description="The key that granted it.")
    person: PersonName
    created_at: datetime
    ended_at: datetime | None


class WaiverQuery(PageQuery):
    state: WaiverState | None = None


def waivers_of(project_id: str, name: str, state: WaiverState | None = None) -> Select[Any]:
    waivers = select(Waiver).filter_by(project_id=project_id, model=name)
    conditions = {
        "active": Waiver.ended_at.is_(None) & (Waiver.until > now()),
        "expired": (func.coalesce(Waiver.ended_at, Waiver.until) == Waiver.until) & (Waiver.until <= now()),
        "withdrawn": Waiver.ended_at < Waiver.until,
    }
    return waivers.where(conditions[state]) if state else waivers


def terms_of(waiver: Waiver) -> rules.Waiver:
    return rules.Waiver.model_validate(waiver, from_attributes=True)


def active_waivers(session: Session, project_id: str, name: str) -> list[rules.Waiver]:
    """The longest lasting first, so that a renewal takes over at once."""
    active = waivers_of(project_id, name, "active").order_by(Waiver.until.desc(), Waiver.id)
    return [terms_of(waiver) for waiver in session.scalars(active)]


def find_waivers(session: Session, project_id: str, name: str, query: WaiverQuery) -> dict[str, Any]:
    get_model(session, project_id, name)
    return page(session, waivers_of(project_id, name, query.state), Waiver.id, query, WaiverView.of)


def add_waiver(session: Session, key: ApiKey, name: str, request: WaiverRequest) -> Waiver:
    require_approval(key, "Granting a waiver")
    model = lock_model(session, key.project_id, name)
    if len(active_waivers(session, key.project_id, name)) >= MOST_ACTIVE:
        raise ApiError(409, "limit_exceeded", f"A model may have {MOST_ACTIVE} active waivers.")
    terms = request.model_dump() | {"group": request.group or None, "person": key.person}
    waiver = Waiver(id=new_id("wvr"), project_id=key.project_id, model=name, key_id=key.id, **terms)
    session.add(waiver)
    session.flush()
    record(session, key, "waiver.created", waiver.id, model=name, reason=waiver.reason, **_details(waiver))
    decided(session, model, Decision("The check was waived", key, waiver.reason))
    return waiver


def withdraw_waiver(
    session: Session, key: ApiKey, name: str, waiver_id: str, reason: str | None = None
) -> None:
    """One that has already ended is left as it is."""
    waiver = Waiver.of_project(session, key.project_id, waiver_id)
    if waiver.model != name:
        raise Waiver.absence(session, key.project_id, waiver_id)
    require_approval(key, "Withdrawing a waiver")
    model = lock_model(session, key.project_id, name)
    session.refresh(waiver)
    moment = now()
    if waiver.ended_at is None and moment < waiver.until:
        waiver.ended_at = moment
        record(session, key, "waiver.withdrawn", waiver.id, model=name, reason=reason, **_details(waiver))
        decided(session, model, Decision("A waiver was withdrawn", key, reason))


def expire_waivers(backend: Backend) -> None:
    """Tells of waivers that have run out. Their cover ends at `until` whether or not this has run."""
    with backend.database.read() as session:
        due = session.scalars(select(Waiver).where(Waiver.ended_at.is_(None), Waiver.until <= now())).all()
    for seen in due:
        with contained(seen.id), backend.database.write() as session:
            model = lock_model(session, seen.project_id, seen.model)
            waiver = session.get_one(Waiver, seen.id)
            if waiver.ended_at is None:
                waiver.ended_at = waiver.until
                details = _details(waiver)
                record_keyless(
                    session, model.project_id, "waiver.expired", waiver.id, model=model.name, **details
                )
                decided(session, model, Decision("A waiver ended"))


def _details(waiver: Waiver) -> dict[str, Any]:
    return terms_of(waiver).model_dump(mode="json", exclude={"id", "reason"})

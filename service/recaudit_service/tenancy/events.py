"""The event log: who decided what, and why. Rows are added in the transaction of their change."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Index, Select, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from recaudit.inputs.window import Time
from recaudit_service.platform.database import Base, new_id, now
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import PageQuery, View, page
from recaudit_service.tenancy.tables import ApiKey, InProject

EventType = Literal[
    "alert.resolved",
    "audit.accepted",
    "audit.deleted",
    "baseline.pinned",
    "baseline.unpinned",
    "benchmark.deleted",
    "erasure.requested",
    "file.deleted",
    "key.created",
    "key.revoked",
    "monitor.changed",
    "monitor.created",
    "monitor.deleted",
    "monitor.paused",
    "monitor.resumed",
    "person.admitted",
    "person.removed",
    "policy.removed",
    "policy.set",
    "project.changed",
    "share_link.created",
    "share_link.withdrawn",
    "snapshot.deleted",
    "waiver.created",
    "waiver.expired",
    "waiver.withdrawn",
    "webhook.created",
    "webhook.deleted",
    "webhook.enabled",
    "webhook.rotated",
]
PersonName = Annotated[str | None, Field(description="Who, if they signed in through the provider.")]
Reason = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]


class Event(InProject, Base):
    """It outlives whatever it names."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "project_id", "model", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    type: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    key_id: Mapped[str | None]
    key_name: Mapped[str | None]
    person: Mapped[str | None]
    model: Mapped[str | None]
    subject: Mapped[str | None]
    reason: Mapped[str | None]
    details: Mapped[dict[str, Any]]


class EventView(View):
    id: str
    type: str = Field(description="Such as `policy.set`. Later releases may add types.")
    at: datetime
    key: str | None = Field(
        validation_alias="key_id", description="Null for a command on the server, or for the scheduler."
    )
    key_name: str | None
    person: PersonName
    model: str | None
    subject: str | None = Field(description="The id of what changed.")
    reason: str | None
    details: dict[str, Any]


class EventQuery(PageQuery):
    model: Text | None = None
    type: list[EventType] = Field([], max_length=100)
    since: Time | None = None
    until: Time | None = None


class Why(BaseModel):
    """Ignores other parameters, as the routes that take it always have."""

    reason: Reason | None = Field(None, description="Kept in the event log.")


def record(
    session: Session,
    key: ApiKey,
    type: EventType,
    subject: str | None = None,
    *,
    model: str | None = None,
    reason: str | None = None,
    **details: Any,
) -> None:
    """Any key that may read sees `details`, so they take no secret, address or user id."""
    event = record_keyless(session, key.project_id, type, subject, model=model, reason=reason, **details)
    event.key_id, event.key_name, event.person = key.id, key.name, key.person


def record_keyless(
    session: Session,
    project_id: str,
    type: EventType,
    subject: str | None = None,
    *,
    model: str | None = None,
    reason: str | None = None,
    **details: Any,
) -> Event:
    """For commands on the server, and for the scheduler."""
    what = {"type": type, "subject": subject, "model": model, "reason": reason, "details": details}
    session.add(event := Event(id=new_id("evt"), project_id=project_id, **what))
    return event


def events_of(project_id: str, query: EventQuery) -> Select[Any]:
    events = select(Event).filter_by(project_id=project_id)
    if query.model:
        events = events.filter_by(model=query.model)
    if query.type:
        events = events.where(Event.type.in_(query.type))
    if query.since:
        events = events.where(Event.at >= query.since)
    if query.until:
        events = events.where(Event.at <= query.until)
    return events


def find_events(session: Session, project_id: str, query: EventQuery) -> dict[str, Any]:
    return page(session, events_of(project_id, query), Event.id, query, EventView.of)

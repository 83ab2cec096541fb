"""Queues events in the transaction of their cause, so that neither exists without the other."""

from typing import Any, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.database import new_id, now

Event = Literal["audit.finished", "alert.firing", "alert.updated", "alert.resolved", "model.state_changed"]
USUAL_EVENTS: list[Event] = ["audit.finished", "alert.firing", "alert.updated", "alert.resolved"]
TEST_EVENT = "webhook.test"


def announce(session: Session, project_id: str, event: Event, thread: str, data: dict[str, Any]) -> None:
    """Queues the event for each webhook that wants it. `data` names its model."""
    # The lock keeps a webhook from being deleted before this commits.
    webhooks = select(Webhook).filter_by(project_id=project_id, disabled_at=None)
    for webhook in session.scalars(webhooks.with_for_update(read=True, key_share=True)).all():
        if event in webhook.events and webhook.model in (None, data["model"]):
            enqueue(session, webhook, event, thread, data)


def enqueue(session: Session, webhook: Webhook, event: str, thread: str, data: dict[str, Any]) -> Delivery:
    delivery = Delivery(
        id=new_id("msg"),
        project_id=webhook.project_id,
        webhook_id=webhook.id,
        event=event,
        thread=thread,
        payload={"type": event, "timestamp": now().isoformat().replace("+00:00", "Z"), "data": data},
    )
    session.add(delivery)
    return delivery

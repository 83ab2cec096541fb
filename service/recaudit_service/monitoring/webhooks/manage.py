"""Adds, tests, enables and removes webhooks."""

from pydantic import Field
from sqlalchemy import func, select

from recaudit.core.records import StrictModel
from recaudit_service.monitoring.webhooks.addresses import check_url
from recaudit_service.monitoring.webhooks.formats import Format
from recaudit_service.monitoring.webhooks.outbox import TEST_EVENT, USUAL_EVENTS, Event, enqueue
from recaudit_service.monitoring.webhooks.signing import new_secret
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.events import record
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.snapshots.requests import ModelName

MAX_WEBHOOKS = 100


class WebhookRequest(StrictModel):
    url: str = Field(max_length=2000, pattern=r"^[^\x00-\x20]+$")
    events: list[Event] = Field(USUAL_EVENTS, min_length=1, max_length=20)
    format: Format = "json"
    model: ModelName | None = Field(None, description="Default: every model.")


def add_webhook(
    backend: Backend, key: ApiKey, body: WebhookRequest, webhook_id: str | None = None
) -> Webhook:
    check_url(body.url, backend.settings.allow_private_webhooks)
    webhook = Webhook(
        id=webhook_id or new_id("whk"), project_id=key.project_id, secret=new_secret(), **body.model_dump()
    )
    with backend.database.write() as session:
        count = session.scalar(select(func.count()).where(Webhook.project_id == key.project_id)) or 0
        if count >= MAX_WEBHOOKS:
            raise ApiError(409, "limit_exceeded", f"A project may have {MAX_WEBHOOKS} webhooks.")
        session.add(webhook)
        record(session, key, "webhook.created", webhook.id, model=webhook.model)
    return webhook


def remove(backend: Backend, key: ApiKey, webhook_id: str, reason: str | None = None) -> None:
    with backend.database.write() as session:
        webhook = Webhook.of_project(session, key.project_id, webhook_id, with_for_update=True)
        session.delete(webhook)
        record(session, key, "webhook.deleted", webhook.id, model=webhook.model, reason=reason)


def enable(backend: Backend, key: ApiKey, webhook_id: str) -> Webhook:
    with backend.database.write() as session:
        webhook = Webhook.of_project(session, key.project_id, webhook_id, with_for_update=True)
        webhook.disabled_at = webhook.held_until = None
        record(session, key, "webhook.enabled", webhook.id, model=webhook.model)
    return webhook


def send_test(backend: Backend, key: ApiKey, webhook_id: str) -> Delivery:
    with backend.database.write() as session:
        webhook = Webhook.of_project(session, key.project_id, webhook_id, with_for_update=True)
        return enqueue(session, webhook, TEST_EVENT, TEST_EVENT, {"message": "This webhook works."})

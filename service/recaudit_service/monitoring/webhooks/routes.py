from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit_service.monitoring.webhooks import manage
from recaudit_service.monitoring.webhooks.health import health_of
from recaudit_service.monitoring.webhooks.manage import WebhookRequest
from recaudit_service.monitoring.webhooks.signing import rotate
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.monitoring.webhooks.views import (
    DeliveryQuery,
    DeliveryView,
    NewWebhookView,
    WebhookView,
)
from recaudit_service.platform.bodies import Reply, documented_body, json_body
from recaudit_service.platform.paging import Page, PageQuery, Query, page
from recaudit_service.platform.web import current_backend, warn
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.tenancy.events import Why, record

api = resource("webhooks")


class WebhookPath(BaseModel):
    webhook_id: str


class RotationQuery(Query):
    overlap_seconds: int = Field(
        86_400, ge=0, le=30 * 86_400, description="How long messages are signed with the old secret too."
    )


@api.post("/webhooks", responses={201: NewWebhookView}, openapi_extensions=documented_body(WebhookRequest))
def create_webhook() -> Reply:
    """Register a receiver of finished audits and alerts"""
    webhook = manage.add_webhook(current_backend(), current_key(), json_body(WebhookRequest))
    with current_backend().database.read() as session:
        health = health_of(session, webhook)
    warn([health.why] if health.why else [])
    return NewWebhookView.of(webhook), 201, {"Location": f"/v1/webhooks/{webhook.id}"}


@api.get("/webhooks", responses={200: Page[WebhookView]})
def list_webhooks(query: PageQuery) -> Reply:
    """List webhooks"""
    webhooks = select(Webhook).filter_by(project_id=current_key().project_id)
    with current_backend().database.read() as session:
        return page(session, webhooks, Webhook.id, query, WebhookView.of)


@api.get("/webhooks/<webhook_id>", responses={200: WebhookView})
def get_webhook(path: WebhookPath) -> Reply:
    """Describe a webhook"""
    with current_backend().database.read() as session:
        return WebhookView.of(owned(session, Webhook, path.webhook_id))


@api.delete("/webhooks/<webhook_id>", responses={204: None})
def delete_webhook(path: WebhookPath, query: Why) -> Reply:
    """Delete a webhook with its log and its unsent messages"""
    manage.remove(current_backend(), current_key(), path.webhook_id, query.reason)
    return "", 204


@api.post("/webhooks/<webhook_id>/rotate", responses={200: NewWebhookView})
def rotate_webhook_secret(path: WebhookPath, query: RotationQuery) -> Reply:
    """Make a new secret; during the overlap, messages carry a signature by each"""
    with current_backend().database.write() as session:
        webhook = owned(session, Webhook, path.webhook_id, with_for_update=True)
        rotate(webhook, query.overlap_seconds)
        record(session, current_key(), "webhook.rotated", webhook.id, model=webhook.model)
    return NewWebhookView.of(webhook)


@api.post("/webhooks/<webhook_id>/enable", responses={200: WebhookView})
def enable_webhook(path: WebhookPath) -> Reply:
    """Send again to a webhook that a 410 turned off, or that Retry-After holds back"""
    return WebhookView.of(manage.enable(current_backend(), current_key(), path.webhook_id))


@api.post("/webhooks/<webhook_id>/test", responses={202: DeliveryView})
def test_webhook(path: WebhookPath) -> Reply:
    """Queue a test message; it is tried once, and the delivery log has the outcome"""
    delivery = manage.send_test(current_backend(), current_key(), path.webhook_id)
    return DeliveryView.of(delivery), 202, {"Location": f"/v1/webhooks/{delivery.webhook_id}/deliveries"}


@api.get("/webhooks/<webhook_id>/deliveries", responses={200: Page[DeliveryView]})
def list_deliveries(path: WebhookPath, query: DeliveryQuery) -> Reply:
    """List a webhook's messages of the last 30 days, with each try"""
    with current_backend().database.read() as session:
        deliveries = select(Delivery).filter_by(webhook_id=owned(session, Webhook, path.webhook_id).id)
        if query.status:
            deliveries = deliveries.filter_by(status=query.status)
        return page(session, deliveries, Delivery.id, query, DeliveryView.of)

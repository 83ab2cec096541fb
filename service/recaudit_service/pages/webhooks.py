"""Webhooks, and what became of their messages."""

from typing import Any, get_args

from flask import abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from recaudit_service.monitoring.webhooks import manage
from recaudit_service.monitoring.webhooks.health import health_of
from recaudit_service.monitoring.webhooks.outbox import USUAL_EVENTS, Event
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.monitoring.webhooks.views import DeliveryQuery, WebhookView
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import Faults, collecting, filled_in, row_id, typed
from recaudit_service.platform.paging import page
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import models_of
from recaudit_service.tenancy.access import current_key, owned

DELIVERIES_A_PAGE = 25
MOST_MODELS = 1000
ACTIONS = {"test": manage.send_test, "enable": manage.enable}

pages = guarded("webhook")


@pages.get("/webhooks")
def index() -> str:
    return _listing({}, {})


def _listing(values: Any, faults: Faults) -> str:
    own = {"project_id": current_key().project_id}
    failed = select(Delivery.webhook_id, func.count()).filter_by(**own, status="failed")
    with current_backend().database.read() as session:
        webhooks = session.scalars(select(Webhook).filter_by(**own).order_by(Webhook.id.desc())).all()
        failures = dict(session.execute(failed.group_by(Delivery.webhook_id)).all())
        health = {webhook.id: health_of(session, webhook) for webhook in webhooks}
        models = [model.name for model in session.scalars(models_of(own["project_id"]).limit(MOST_MODELS))]
    return render_template(
        "pages/webhooks.html",
        webhooks=list(map(WebhookView.of, webhooks)),
        failures=failures,
        health=health,
        models=models,
        usual_events=USUAL_EVENTS,
        events=get_args(Event),
        values=values,
        faults=faults,
    )


@pages.post("/webhooks")
def create() -> ResponseReturnValue:
    faults: Faults = {}
    webhook_id = row_id("whk")
    with collecting(faults):
        fields = typed("url", "format", "model") | {"events": request.form.getlist("events")}
        body = manage.WebhookRequest.model_validate(fields)
        try:
            webhook = manage.add_webhook(current_backend(), current_key(), body, webhook_id)
        except IntegrityError:
            return redirect(url_for(".show", webhook_id=webhook_id), 303)
        return show(webhook.id, webhook.secret)
    return _listing(request.form, faults), 422


@pages.get("/webhooks/<webhook_id>")
def show(webhook_id: str, secret: str | None = None) -> str:
    query = filled_in(DeliveryQuery, request.args).model_copy(update={"limit": DELIVERIES_A_PAGE})
    with current_backend().database.read() as session:
        webhook = owned(session, Webhook, webhook_id)
        wanted = query.model_dump(include={"status"}, exclude_none=True)
        sent = select(Delivery).filter_by(webhook_id=webhook.id, **wanted)
        deliveries = page(session, sent, Delivery.id, query, lambda delivery: delivery)
        health = health_of(session, webhook)
    return render_template(
        "pages/webhook.html",
        webhook=WebhookView.of(webhook),
        deliveries=deliveries,
        query=query,
        secret=secret,
        health=health,
        held_until=webhook.held_until,
    )


@pages.post("/webhooks/<webhook_id>")
def steer(webhook_id: str) -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    action(current_backend(), current_key(), webhook_id)
    return redirect(url_for(".show", webhook_id=webhook_id), 303)


@pages.post("/webhooks/<webhook_id>/delete")
def delete(webhook_id: str) -> ResponseReturnValue:
    manage.remove(current_backend(), current_key(), webhook_id)
    return redirect(url_for(".index"), 303)

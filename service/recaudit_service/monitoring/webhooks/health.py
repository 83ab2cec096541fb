"""Whether a webhook's messages are getting through."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from recaudit.render.html.wording import moment
from recaudit_service.monitoring.webhooks.sending import Attempt
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.database import now
from recaudit_service.uploads.snapshots.models import Model

RECENT_DELIVERIES = 25


@dataclass(frozen=True)
class Health:
    status: Literal["active", "failing", "waiting", "turned_off", "no_such_model"]
    why: str = ""


def health_of(session: Session, webhook: Webhook) -> Health:
    if webhook.disabled_at:
        since = moment(webhook.disabled_at)
        return Health(
            "turned_off", f"The receiver said that it is gone, so nothing has been sent since {since}."
        )
    if webhook.held_until and webhook.held_until > now():
        return Health(
            "waiting", f"The receiver asked us to wait. Nothing is sent until {moment(webhook.held_until)}."
        )
    tried = (
        select(Delivery.attempts)
        .filter_by(webhook_id=webhook.id)
        .where(cast(Delivery.attempts, Text) != "[]")
    )
    recent = session.scalars(tried.order_by(Delivery.id.desc()).limit(RECENT_DELIVERIES))
    last = max((Attempt.model_validate(each[-1]) for each in recent), key=lambda each: each.at, default=None)
    if last and last.error:
        return Health("failing", f"The last try, at {moment(last.at)}, failed. {last.error}")
    if webhook.model and not session.get(Model, {"project_id": webhook.project_id, "name": webhook.model}):
        names = session.scalars(select(Model.name).filter_by(project_id=webhook.project_id)).all()
        nearest = "".join(f" Did you mean “{name}”?" for name in get_close_matches(webhook.model, names, 1))
        return Health(
            "no_such_model", f"No model is named “{webhook.model}”, so nothing is sent until one is.{nearest}"
        )
    return Health("active")

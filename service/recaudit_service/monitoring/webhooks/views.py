"""A webhook and its deliveries, as callers see them."""

from datetime import datetime
from typing import Any, Literal, Self

import httpx
from pydantic import Field, model_validator

from recaudit_service.monitoring.webhooks.formats import Format
from recaudit_service.monitoring.webhooks.outbox import Event
from recaudit_service.monitoring.webhooks.sending import Attempt
from recaudit_service.platform.paging import PageQuery, View

DeliveryStatus = Literal["pending", "delivered", "failed"]


class WebhookView(View):
    id: str
    url: str = Field(description="For Slack, whose path is a secret, only the host.")
    events: list[Event]
    format: Format
    model: str | None
    disabled_at: datetime | None = Field(description="When a 410 turned it off.")
    created_at: datetime

    @model_validator(mode="after")
    def _hide_a_secret_path(self) -> Self:
        if self.format == "slack":
            self.url = str(httpx.URL(self.url).copy_with(raw_path=b"/", fragment=None))
        return self


class NewWebhookView(WebhookView):
    secret: str = Field(description="Verifies signatures. It is shown only this once.")


class DeliveryView(View):
    id: str = Field(description="Sent as the webhook-id header, the same on every try.")
    event: str
    payload: dict[str, Any]
    status: DeliveryStatus
    attempts: list[Attempt]
    next_attempt_at: datetime | None
    created_at: datetime


class DeliveryQuery(PageQuery):
    status: DeliveryStatus | None = None

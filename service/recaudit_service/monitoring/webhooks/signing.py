"""A webhook's secrets, and the signatures made with them."""

import base64
import secrets
from datetime import datetime

import standardwebhooks

from recaudit_service.monitoring.webhooks.tables import Webhook
from recaudit_service.platform.database import now

MOST_OLD_SECRETS = 4


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def rotate(webhook: Webhook, overlap_seconds: int) -> None:
    """No earlier secret outlasts the overlap, so an overlap of 0 retires them all."""
    end = now().timestamp() + overlap_seconds
    old = {secret: min(until, end) for secret, until in _old_secrets(webhook).items()} | {webhook.secret: end}
    webhook.old_secrets, webhook.secret = dict(list(old.items())[-MOST_OLD_SECRETS:]), new_secret()


def signatures(webhook: Webhook, message_id: str, time: datetime, body: str) -> str:
    """One for each secret in use, apart by spaces. A receiver accepts the message if any is right."""
    in_use = [webhook.secret, *_old_secrets(webhook)]
    return " ".join(standardwebhooks.Webhook(secret).sign(message_id, time, body) for secret in in_use)


def _old_secrets(webhook: Webhook) -> dict[str, float]:
    return {
        secret: until for secret, until in (webhook.old_secrets or {}).items() if until > now().timestamp()
    }

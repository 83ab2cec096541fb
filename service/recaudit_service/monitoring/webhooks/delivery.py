"""Empties the outbox. A delivery is marked after it is sent, so a crash may repeat it but never loses it."""

import asyncio
import time
from datetime import timedelta
from http import HTTPStatus

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import aliased

from recaudit_service.monitoring.webhooks.outbox import TEST_EVENT
from recaudit_service.monitoring.webhooks.sending import TIMEOUT_SECONDS, Attempt, send
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now

RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
CLAIM = timedelta(seconds=3 * TIMEOUT_SECONDS)
KEPT_FOR = timedelta(days=30)
AT_ONCE = 100
AT_ONCE_TO_ONE_WEBHOOK = 5
ROUND_SECONDS = 3


def deliver_webhooks(backend: Backend) -> None:
    with backend.database.read() as session:
        if not session.scalar(select(Delivery.id).where(Delivery.next_attempt_at <= now()).limit(1)):
            return
    deadline = time.monotonic() + ROUND_SECONDS
    while time.monotonic() < deadline and (claimed := _claim(backend)):
        asyncio.run(_send_all(backend, claimed))


def prune_deliveries(backend: Backend) -> None:
    old = select(Delivery.id).where(Delivery.created_at < now() - KEPT_FOR, Delivery.status != "pending")
    with backend.database.read() as session:
        ids = session.scalars(old.limit(1000)).all()
    if ids:
        with backend.database.write() as session:
            session.execute(delete(Delivery).where(Delivery.id.in_(ids)))


def _claim(backend: Backend) -> list[tuple[Webhook, Delivery]]:
    """Puts off the due deliveries while this process sends them, so that no other does."""
    earlier, is_due = aliased(Delivery), Delivery.next_attempt_at <= now()
    waits = exists().where(
        earlier.status == "pending",
        earlier.webhook_id == Delivery.webhook_id,
        earlier.thread == Delivery.thread,
        earlier.id < Delivery.id,
    )
    # Webhooks take turns, so one receiver's backlog does not hold up the others.
    turn = func.row_number().over(partition_by=Delivery.webhook_id, order_by=Delivery.id).label("turn")
    due = select(Delivery.id, turn).where(is_due, ~waits).subquery()
    first = select(due.c.id).where(due.c.turn <= AT_ONCE_TO_ONE_WEBHOOK).order_by(due.c.turn, due.c.id)
    with backend.database.read() as session:
        ids = session.scalars(first.limit(AT_ONCE)).all()
    if not ids:
        return []
    still_due = select(Webhook, Delivery).join(Delivery).where(Delivery.id.in_(ids), is_due)
    with backend.database.write() as session:
        rows = session.execute(still_due.with_for_update(of=Delivery, skip_locked=True))
        claimed = [(webhook, delivery) for webhook, delivery in rows]
        for _, delivery in claimed:
            delivery.next_attempt_at = now() + CLAIM
    return claimed


async def _send_all(backend: Backend, claimed: list[tuple[Webhook, Delivery]]) -> None:
    async def send_one(webhook: Webhook, delivery: Delivery) -> None:
        attempt = await send(webhook, delivery, backend.settings)
        await asyncio.to_thread(_record, backend, delivery.id, attempt)

    async with asyncio.TaskGroup() as tasks:
        for webhook, delivery in claimed:
            tasks.create_task(send_one(webhook, delivery))


def _record(backend: Backend, delivery_id: str, attempt: Attempt) -> None:
    with backend.database.write() as session:
        delivery = session.get(Delivery, delivery_id, with_for_update=True)
        if delivery is None or delivery.status != "pending":
            return
        tries = len(delivery.attempts)
        delivery.attempts = [*delivery.attempts, attempt.model_dump(mode="json")]
        last = (
            tries >= len(RETRY_SECONDS)
            or delivery.event == TEST_EVENT
            or attempt.status_code == HTTPStatus.GONE
        )
        if attempt.error and not last:
            delivery.next_attempt_at = now() + timedelta(seconds=RETRY_SECONDS[tries])
        else:
            delivery.status, delivery.next_attempt_at = "failed" if attempt.error else "delivered", None

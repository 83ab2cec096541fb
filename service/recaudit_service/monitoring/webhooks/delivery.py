"""Empties the outbox. A delivery is marked after it is sent, so a crash may repeat it but never loses it."""

import asyncio
import logging
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http import HTTPStatus

from sqlalchemy import delete, exists, func, or_, select, update
from sqlalchemy.orm import aliased

from recaudit_service.monitoring.webhooks.outbox import TEST_EVENT
from recaudit_service.monitoring.webhooks.sending import TIMEOUT_SECONDS, Attempt, send
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now

RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
CLAIM = timedelta(seconds=3 * TIMEOUT_SECONDS)
KEPT_FOR = timedelta(days=30)
AT_ONCE = 400
AT_ONCE_TO_ONE_PROJECT = 40
AT_ONCE_TO_ONE_WEBHOOK = 5
POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


def deliver_webhooks(backend: Backend, stopping: threading.Event | None = None) -> None:
    """Returns once nothing is due or under way. No delivery waits for another webhook's answer."""
    with backend.database.read() as session:
        if not session.scalar(select(Delivery.id).where(Delivery.next_attempt_at <= now()).limit(1)):
            return
    asyncio.run(_keep_sending(backend, stopping or threading.Event()))


def prune_deliveries(backend: Backend) -> None:
    old = select(Delivery.id).where(Delivery.created_at < now() - KEPT_FOR, Delivery.status != "pending")
    with backend.database.read() as session:
        ids = session.scalars(old.limit(1000)).all()
    if ids:
        with backend.database.write() as session:
            session.execute(delete(Delivery).where(Delivery.id.in_(ids)))


async def _keep_sending(backend: Backend, stopping: threading.Event) -> None:
    # Names are resolved in these threads, and a name server may hang too.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(AT_ONCE))
    under_way: dict[asyncio.Task[None], Webhook] = {}
    try:
        while not stopping.is_set():
            for webhook, delivery in await asyncio.to_thread(_claim, backend, list(under_way.values())):
                under_way[asyncio.create_task(_deliver(backend, webhook, delivery))] = webhook
            if not under_way:
                return
            done, _ = await asyncio.wait(under_way, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                del under_way[task]
                if error := task.exception():
                    log.error("Could not record a delivery, which will be sent again", exc_info=error)
    finally:
        await asyncio.gather(*under_way, return_exceptions=True)


async def _deliver(backend: Backend, webhook: Webhook, delivery: Delivery) -> None:
    try:
        attempt = await send(webhook, delivery, backend.settings)
    except Exception as error:
        log.exception("Could not send %s", delivery.id)
        attempt = Attempt(at=now(), error=f"Could not send: {type(error).__name__}")
    await asyncio.to_thread(_record, backend, delivery, attempt)


def _claim(backend: Backend, under_way: list[Webhook]) -> list[tuple[Webhook, Delivery]]:
    """Puts off the due deliveries while this process sends them, so that no other does."""
    if not (ids := _next_in_turn(backend, under_way)):
        return []
    still_due = select(Webhook, Delivery).join(Delivery)
    still_due = still_due.where(Delivery.id.in_(ids), Delivery.next_attempt_at <= now())
    with backend.database.write() as session:
        rows = session.execute(still_due.with_for_update(of=Delivery, skip_locked=True))
        claimed = [(webhook, delivery) for webhook, delivery in rows]
        for _, delivery in claimed:
            delivery.next_attempt_at = now() + CLAIM
    return claimed


def _next_in_turn(backend: Backend, under_way: list[Webhook]) -> list[str]:
    """Webhooks take turns, and neither one of them nor one project can fill all the places."""
    earlier = aliased(Delivery)
    waits = exists().where(
        earlier.status == "pending",
        earlier.webhook_id == Delivery.webhook_id,
        earlier.thread == Delivery.thread,
        earlier.id < Delivery.id,
    )
    turn = func.row_number().over(partition_by=Delivery.webhook_id, order_by=Delivery.id).label("turn")
    due = (
        select(Delivery.id, Delivery.webhook_id, Delivery.project_id, turn)
        .join(Webhook, Webhook.id == Delivery.webhook_id)
        .where(Delivery.next_attempt_at <= now(), ~waits)
        .where(or_(Webhook.held_until.is_(None), Webhook.held_until <= now()))
        .subquery()
    )
    first = select(due).where(due.c.turn <= AT_ONCE_TO_ONE_WEBHOOK).order_by(due.c.turn, due.c.id)
    busy = Counter(owner for webhook in under_way for owner in (webhook.id, webhook.project_id))
    ids = []
    with backend.database.read() as session:
        for delivery_id, webhook_id, project_id, _ in session.execute(first):
            if busy[webhook_id] < AT_ONCE_TO_ONE_WEBHOOK and busy[project_id] < AT_ONCE_TO_ONE_PROJECT:
                busy.update([webhook_id, project_id])
                ids.append(delivery_id)
    return ids[: AT_ONCE - len(under_way)]


def _record(backend: Backend, sent: Delivery, attempt: Attempt) -> None:
    gone = attempt.status_code == HTTPStatus.GONE
    with backend.database.write() as session:
        # The webhook before its deliveries, the order in which deleting it locks them.
        webhook = session.get(Webhook, sent.webhook_id, with_for_update=True if gone else {"key_share": True})
        delivery = session.get(Delivery, sent.id, with_for_update=True)
        if webhook is None or delivery is None or delivery.status == "delivered":
            return
        tries = len(delivery.attempts)
        delivery.attempts = [*delivery.attempts, attempt.model_dump(mode="json")]
        if attempt.retry_after:
            webhook.held_until = max(attempt.retry_after, webhook.held_until or attempt.retry_after)
        last = tries >= len(RETRY_SECONDS) or delivery.event == TEST_EVENT or delivery.status == "failed"
        if attempt.error and not last and not gone:
            backed_off = now() + timedelta(seconds=RETRY_SECONDS[tries])
            delivery.next_attempt_at = max(backed_off, attempt.retry_after or backed_off)
        else:
            delivery.status, delivery.next_attempt_at = "failed" if attempt.error else "delivered", None
        if gone:
            webhook.disabled_at = webhook.disabled_at or now()
            unsent = update(Delivery).filter_by(webhook_id=webhook.id, status="pending")
            session.execute(unsent.values(status="failed", next_attempt_at=None))

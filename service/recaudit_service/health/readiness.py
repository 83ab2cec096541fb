"""Which parts of the service are up."""

import socket
from datetime import timedelta
from typing import Literal, get_args

from sqlalchemy import delete, false, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from recaudit_service.health.tables import Heartbeat
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.platform.migrate import needs_migrating
from recaudit_service.platform.outages import StorageUnavailable, is_disk_full

Role = Literal["scheduler", "worker"]
ROLES: tuple[Role, ...] = get_args(Role)


def send_heartbeat(backend: Backend, role: Role) -> None:
    beat = backend.database.upsert(Heartbeat).values(role=role, host=socket.gethostname(), seen_at=now())
    with backend.database.write() as session:
        session.execute(beat.on_conflict_do_update(index_elements=["role", "host"], set_={"seen_at": now()}))


def live_hosts(backend: Backend, session: Session, role: Role) -> list[str]:
    silence = timedelta(seconds=max(backend.settings.lease_seconds, 3 * backend.settings.sweep_seconds))
    recent = select(Heartbeat.host).where(Heartbeat.role == role, Heartbeat.seen_at > now() - silence)
    return list(session.scalars(recent))


def forget_old_hosts(backend: Backend) -> None:
    with backend.database.write() as session:
        session.execute(delete(Heartbeat).where(Heartbeat.seen_at < now() - timedelta(days=1)))


def parts_down(backend: Backend) -> list[str]:
    down: set[str] = set()
    try:
        if needs_migrating(backend.database):
            return ["schema"]
        with backend.database.read() as session:
            down |= {role for role in ROLES if not live_hosts(backend, session, role)}
        with backend.database.write() as session:
            # It changes nothing, but a standby refuses it.
            session.execute(delete(Heartbeat).where(false()))
    except SQLAlchemyError as error:
        down.add("disk" if is_disk_full(error) else "database")
    try:
        backend.storage.check()
    except (StorageUnavailable, OSError) as error:
        down.add("disk" if is_disk_full(error) else "storage")
    if backend.broker.waiting() is None:
        down.add("broker")
    return sorted(down)

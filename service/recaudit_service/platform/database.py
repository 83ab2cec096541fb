"""Connections, and the base of every table."""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    Dialect,
    Double,
    MetaData,
    TypeDecorator,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import DeclarativeBase, Session

from recaudit_service.platform.postgres import postgres_engine

LEAST_IDLE_SECONDS = 10


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """Ids sort by creation time, so an id is also a paging cursor."""
    return f"{prefix}_{int(now().timestamp() * 1e6):014x}{secrets.token_hex(6)}"


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite drops time zones, so times are stored in UTC and marked as such when read."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcDateTime,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
    }


class Database:
    def __init__(self, url: str, idle_seconds: float = 60) -> None:
        """PostgreSQL ends a write that idles for `idle_seconds`, or a frozen process would keep its locks."""
        self._idle_milliseconds = int(1000 * max(idle_seconds, LEAST_IDLE_SECONDS))
        if url.startswith("sqlite"):
            address = make_url(url)
            Path(address.database or "").parent.mkdir(parents=True, exist_ok=True)
            self.engine = create_engine(
                address, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None}
            )
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            self.engine = postgres_engine(url)
        self._failed_at = -math.inf
        event.listen(self.engine, "handle_error", self._note_outage)

    def _note_outage(self, context: ExceptionContext) -> None:
        if context.is_disconnect or isinstance(context.sqlalchemy_exception, OperationalError):
            self._failed_at = time.monotonic()

    def seconds_since_outage(self) -> float:
        """As far as this process has seen."""
        return time.monotonic() - self._failed_at

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine.execution_options(only_reads=True), expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed on leaving. Keep it short: on SQLite it holds the only write lock."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.engine.name == "postgresql":
                limit = f"SET LOCAL idle_in_transaction_session_timeout = {self._idle_milliseconds}"
                session.connection().exec_driver_sql(limit)
            yield session

    def upsert(self, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_update`."""
        return postgresql.insert(table) if self.engine.name == "postgresql" else sqlite.insert(table)

    def check(self) -> None:
        with self.engine.connect().execution_options(only_reads=True) as connection:
            connection.exec_driver_sql("SELECT 1")


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    # Deleted rows may have held the ids of erased users.
    connection.execute("PRAGMA secure_delete = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A read followed by a write fails at once if another wrote in between, so writers lock first.
    connection.exec_driver_sql(
        "BEGIN" if connection.get_execution_options().get("only_reads") else "BEGIN IMMEDIATE"
    )

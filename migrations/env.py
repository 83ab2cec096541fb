"""Alembic's entry point. `recaudit migrate` passes a connection; the `alembic` command uses the settings."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection

from recaudit_service.platform.database import Base, UtcDateTime
from recaudit_service.wiring import connect


def render_item(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """Keeps migrations free of imports from the service, which changes under them."""
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(item, UtcDateTime) else False


def run(connection: Connection) -> None:
    context.configure(
        connection, target_metadata=Base.metadata, render_as_batch=True, render_item=render_item
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with connect().database.engine.begin() as own:
        run(own)

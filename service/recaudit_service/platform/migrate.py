"""Brings a database to the current schema."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from recaudit_service.platform.database import Database

MIGRATION_LOCK = 0x72656361


def alembic_config(connection: Connection | None) -> Config:
    package = Path(__file__).parents[1]
    # A wheel carries the migrations; an editable install finds them at the root of the checkout.
    folder = (
        package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database, revision: str = "head") -> None:
    with database.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            # SQLite alters a table by dropping it for a copy, which would cascade to other tables.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            connection.detach()
        with connection.begin():
            if connection.dialect.name == "postgresql":
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            command.upgrade(alembic_config(connection), revision)


def needs_migrating(database: Database) -> bool:
    """False for a schema newer than this code too, as during a rolling upgrade."""
    with database.read() as session:
        applied = set(MigrationContext.configure(session.connection()).get_current_heads())
    known, heads = _revisions()
    return applied != heads and applied <= known


@cache
def _revisions() -> tuple[set[str], set[str]]:
    scripts = ScriptDirectory.from_config(alembic_config(None))
    return {script.revision for script in scripts.walk_revisions()}, set(scripts.get_heads())

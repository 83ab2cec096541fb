"""Clears deleted and overwritten rows out of the database's own files."""

from collections.abc import Collection
from contextlib import closing

from recaudit_service.platform.database import Database
from recaudit_service.platform.problems import ApiError

CHECKPOINT_TRIES = 3


def clear_remnants(database: Database, changed_tables: Collection[str]) -> None:
    """Writers wait while it runs, so call it outside any transaction."""
    if database.engine.name == "sqlite":
        _clear_sqlite(database, bool(changed_tables))
    elif changed_tables:
        _clear_postgresql(database, changed_tables)


def _clear_sqlite(database: Database, changed: bool) -> None:
    # SQLAlchemy would begin a transaction, in which neither statement works.
    with closing(database.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute("PRAGMA freelist_count")
        if cursor.fetchall()[0][0] or changed:
            cursor.execute("VACUUM")
        for _ in range(CHECKPOINT_TRIES):
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if not cursor.fetchall()[0][0]:
                return
    detail = "A reader, such as a backup, keeps SQLite from emptying its log. Send the erasure again."
    raise ApiError(503, "database_busy", detail)


def _clear_postgresql(database: Database, tables: Collection[str]) -> None:
    """A plain VACUUM frees a dead row's space and leaves its bytes."""
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # Every other query of the table would queue behind a VACUUM that waits for its lock.
        connection.exec_driver_sql("SET lock_timeout = '5s'")
        try:
            for table in sorted(tables):
                connection.exec_driver_sql(
                    f"VACUUM FULL {connection.dialect.identifier_preparer.quote(table)}"
                )
        finally:
            connection.invalidate()

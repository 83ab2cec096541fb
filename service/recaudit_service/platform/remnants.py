"""Clears deleted and overwritten rows out of the database's own files."""

import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import Connection, text
from sqlalchemy.exc import OperationalError

from recaudit_service.platform.database import Database

READER_SECONDS = 2.0
LOCK_NOT_AVAILABLE = "55P03"
STATISTICS = "pg_statistic"
# A transaction that writes, in any database, holds back every snapshot.
OLDER_READERS = text(
    """
    SELECT count(*) FROM (
        SELECT backend_xid FROM pg_stat_activity WHERE pid <> pg_backend_pid()
        UNION ALL SELECT backend_xmin FROM pg_stat_activity
            WHERE pid <> pg_backend_pid() AND (datname IS NULL OR datname = current_database())
        UNION ALL SELECT xmin FROM pg_replication_slots
        UNION ALL SELECT transaction FROM pg_prepared_xacts
    ) AS readers (oldest) WHERE age(oldest) >= age(CAST(CAST(:barrier AS xid8) AS xid))
    """
)
SAMPLED_TEXT = text(
    """
    SELECT a.attname, format_type(a.atttypid, a.atttypmod) FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid
    JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (current_schema(), c.relname, a.attname)
    WHERE c.oid = to_regclass(:table) AND pg_has_role(c.relowner, 'USAGE')
        AND a.atttypid IN ('text'::regtype, 'varchar'::regtype)
    """
)


@dataclass(frozen=True)
class Remnant:
    """Old rows that may still be in the database's files."""

    cause: str
    passes: bool
    """Whether trying again later is all that it takes."""
    barrier: str | None = None
    """For that try: only transactions older than this one of PostgreSQL's can see the old rows."""


def clear_remnants(
    database: Database, tables: Collection[str], changed: bool, barrier: str | None
) -> Remnant | None:
    """Returns what it could not clear. Writers wait while it runs, so call it outside any transaction."""
    if database.engine.name == "sqlite":
        return _clear_sqlite(database, changed)
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # Every other query of a table would queue behind a statement that waits for its lock.
        connection.exec_driver_sql("SET lock_timeout = '5s'")
        try:
            return _clear_postgresql(connection, sorted(tables), barrier)
        except OperationalError as error:
            if getattr(error.orig, "sqlstate", None) != LOCK_NOT_AVAILABLE:
                raise
            return Remnant("A transaction, such as a backup's, keeps a table of PostgreSQL locked.", True)
        finally:
            connection.invalidate()


def _clear_sqlite(database: Database, changed: bool) -> Remnant | None:
    # SQLAlchemy would begin a transaction, in which neither statement works.
    with closing(database.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute("PRAGMA freelist_count")
        if cursor.fetchall()[0][0] or changed:
            cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if cursor.fetchall()[0][0]:
            return Remnant("A reader, such as a backup, keeps SQLite from emptying its log.", True)
    return None


def _clear_postgresql(connection: Connection, tables: list[str], barrier: str | None) -> Remnant | None:
    """A plain VACUUM leaves a dead row's bytes. A full one keeps the rows that a snapshot can still see."""
    if barrier is None:
        for table in tables:
            _renew_statistics(connection, table)
        barrier = str(connection.scalar(text("SELECT pg_current_xact_id()::text")))
    if not _outwait_readers(connection, barrier):
        cause = "A transaction, backup or replica that began earlier keeps PostgreSQL's old rows."
        return Remnant(cause, True, barrier)
    skipped = [table for table in (*tables, STATISTICS) if not _rewrite(connection, table)]
    cause = (
        f"The service's role may not rewrite {', '.join(skipped)}. As the database's owner, "
        f"run VACUUM (FULL, ANALYZE) and then VACUUM FULL {STATISTICS}."
    )
    return Remnant(cause, False) if skipped else None


def _renew_statistics(connection: Connection, table: str) -> None:
    """They hold samples of values. ANALYZE keeps those of an empty table, and setting a type drops them."""
    quote = connection.dialect.identifier_preparer.quote
    connection.exec_driver_sql(f"ANALYZE {quote(table)}")
    if connection.exec_driver_sql(f"SELECT 1 FROM {quote(table)} LIMIT 1").first() is None:
        for column, kind in connection.execute(SAMPLED_TEXT, {"table": table}).all():
            connection.exec_driver_sql(f"ALTER TABLE {quote(table)} ALTER {quote(column)} TYPE {kind}")


def _outwait_readers(connection: Connection, barrier: str) -> bool:
    started = time.monotonic()
    while connection.scalar(OLDER_READERS, {"barrier": barrier}):
        if time.monotonic() > started + READER_SECONDS:
            return False
        time.sleep(0.1)
    return True


def _rewrite(connection: Connection, table: str) -> bool:
    """Says whether it got a new file: PostgreSQL skips a table that the role does not own, with no error."""
    file = text("SELECT pg_relation_filenode(to_regclass(:table))").bindparams(table=table)
    before = connection.scalar(file)
    connection.exec_driver_sql(f"VACUUM FULL {connection.dialect.identifier_preparer.quote(table)}")
    return bool(connection.scalar(file) != before)

"""Puts aliases for users' ids in a project's rows: reports, labels, names of files, alerts and messages.

It goes by the tables' definitions, so a new table is searched without a change here.
"""

import json
import re
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Table, Text, cast, select, update
from sqlalchemy.orm import Session

from recaudit_service.lifecycle.erasures.ids import ErasedUsers, names_users
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.platform.database import Base, Database
from recaudit_service.tenancy.events import Event
from recaudit_service.uploads.snapshots.tables import Snapshot

WORDED = {"version", "message", "reason", "text", "accepted_reason", "group_key"}
WRITTEN_ONCE = {"reports", "metrics"}
"""They are large, and their rows go only with an audit."""
FILE_NAMES = {"files", "snapshot_inputs"}
# What the service needs as it is, in order to work.
SETTINGS = {
    "api_keys.scopes",
    "erasures.user_ids",
    "monitors.inputs",
    "monitors.seen_files",
    "webhooks.events",
    "webhooks.old_secrets",
}
Key = tuple[Any, ...]
_NAME = re.compile(r'(\w+)(?:": ?[\["]| ?=)')


def searched_tables() -> list[Table]:
    """Those whose rows belong to a project. Derivations are deleted instead."""
    return [
        table
        for table in Base.metadata.tables.values()
        if {"project_id", "snapshot_id"} & set(table.c.keys())
        and table.name != "derivations"
        and _columns(table)
    ]


def tables_with_remnants(session: Session, erasure: Erasure) -> set[str]:
    """Those whose files may hold the project's text in rows that were deleted or overwritten."""
    tables = {"derivations", *(table.name for table in searched_tables())}
    own = select(Erasure).filter_by(project_id=erasure.project_id).where(Erasure.id != erasure.id)
    last = session.scalar(own.order_by(Erasure.id.desc()).limit(1))
    if last and last.receipt.get("complete"):
        deletions = (
            select(Event.id).filter_by(project_id=erasure.project_id).where(Event.at >= last.created_at)
        )
        if not session.scalar(
            deletions.where(Event.type.in_(("audit.deleted", "benchmark.deleted"))).limit(1)
        ):
            tables -= WRITTEN_ONCE
    return tables | set(erasure.receipt.get("tables_changed", ()))


def rows_that_hold(database: Database, table: Table, project_id: str, users: ErasedUsers) -> list[Key]:
    columns, width = _columns(table), len(table.primary_key)
    rows = select(*table.primary_key, *(cast(column, Text).label(None) for column in columns))
    rows = rows.where(_of_project(table, project_id))
    found: list[Key] = []
    with database.read() as session:
        # A report is one row, and may be megabytes.
        batches = session.execute(rows.execution_options(yield_per=4 if table.name == "reports" else 500))
        for batch in batches.partitions():
            if _may_hold("\n".join(text for row in batch for text in row[width:] if text), users):
                found += [
                    tuple(row[:width])
                    for row in batch
                    if _may_hold("\n".join(filter(None, row[width:])), users)
                ]
    return found


def _may_hold(text: str, users: ErasedUsers) -> bool:
    if users.distinct.finds(text):
        return True
    if len(users.distinct.ids) == len(users.ids):
        return False
    has_user_columns = users.meanings.user_columns or any(map(names_users, set(_NAME.findall(text))))
    return bool(has_user_columns) and users.every.finds(text)


def hide_in_row(session: Session, table: Table, key: Key, users: ErasedUsers) -> bool:
    """Says whether the row changed."""
    columns, same = _columns(table), [a == b for a, b in zip(table.primary_key, key, strict=True)]
    row = session.execute(select(*columns).where(*same).with_for_update(key_share=True)).first()
    changes = {
        column.name: hidden
        for column, value in zip(columns, row or (), strict=False)
        if value and (hidden := _hidden(column, value, users)) != value
    }
    if changes:
        session.execute(update(table).where(*same).values(changes))
    return bool(changes)


def _hidden(column: Column[Any], value: Any, users: ErasedUsers) -> Any:
    if column.name == "group_key":
        return json.dumps(users.hidden_in_json(json.loads(value), "group"), sort_keys=True)
    return users.hidden_in_json(value, column.name)


def _columns(table: Table) -> list[Column[Any]]:
    return [
        column
        for column in table.columns
        if column.name in WORDED
        or (column.name == "name" and table.name in FILE_NAMES)
        or (isinstance(column.type, JSON) and f"{table.name}.{column.name}" not in SETTINGS)
    ]


def _of_project(table: Table, project_id: str) -> ColumnElement[bool]:
    if "project_id" in table.c:
        return table.c.project_id == project_id
    return table.c.snapshot_id.in_(select(Snapshot.id).filter_by(project_id=project_id))

"""Puts aliases for users' ids in a project's rows: reports, labels, names of files, alerts and messages.

It goes by the tables' definitions, so a new table is searched without a change here.
"""

import json
import re
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Table, Text, cast, select, update
from sqlalchemy.orm import Session

from recaudit_service.lifecycle.erasures.ids import ErasedUsers, names_users
from recaudit_service.platform.database import Base, Database
from recaudit_service.uploads.snapshots.tables import Snapshot

WORDED = {"version", "message", "reason", "text", "accepted_reason", "group_key"}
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
    if users.telling.finds(text):
        return True
    has_short_ids = len(users.telling.ids) < len(users.ids)
    return has_short_ids and any(map(names_users, set(_NAME.findall(text)))) and users.every.finds(text)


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

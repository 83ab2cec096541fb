"""Recovers jobs that lost their worker or their message."""

import sqlite3
from contextlib import closing

from recaudit_service.backend import Backend
from recaudit_service.jobs import job_kinds, sweep


def sweep_jobs(backend: Backend) -> None:
    for kind in job_kinds():
        sweep(backend, kind)
    if path := backend.broker.sqlite_path:
        # The embedded transport only hides the messages that it has delivered.
        with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
            connection.execute("DELETE FROM kombu_message WHERE NOT visible")

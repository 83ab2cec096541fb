"""A kombu transport for one machine: a table in a SQLite file, named by the transport option `path`.

Kombu's own SQL transport keeps delivered messages, and leaks a connection with each write to a full disk.
"""

import logging
import sqlite3
from contextlib import closing
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

log = logging.getLogger(__name__)


def create_queue(path: str) -> None:
    _run(path, "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, queue, body)")


def _run(path: str, statement: str, *values: str) -> list[Any]:
    with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
        return connection.execute(statement, values).fetchall()


class Channel(virtual.Channel):  # type: ignore[misc]
    """These methods are what kombu asks of a virtual transport."""

    @property
    def _path(self) -> str:
        return str(self.connection.client.transport_options["path"])

    def _new_queue(self, queue: str, **_: Any) -> None:
        create_queue(self._path)

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        _run(self._path, "INSERT INTO messages (queue, body) VALUES (?, ?)", queue, dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                oldest = "SELECT id, body FROM messages WHERE queue = ? ORDER BY id LIMIT 1"
                found = connection.execute(oldest, [queue]).fetchall()
                # Another worker may have taken it meanwhile.
                if found and connection.execute("DELETE FROM messages WHERE id = ?", found[0][:1]).rowcount:
                    return loads(found[0][1])
        except sqlite3.OperationalError as error:
            log.debug("Could not take a message: %s", error)
        raise Empty

    def _size(self, queue: str) -> int:
        return int(_run(self._path, "SELECT count(*) FROM messages WHERE queue = ?", queue)[0][0])

    def _purge(self, queue: str) -> int:
        waiting = self._size(queue)
        _run(self._path, "DELETE FROM messages WHERE queue = ?", queue)
        return waiting


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type, driver_name = "sql", "sqlite3"
    polling_interval = 0.2
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)

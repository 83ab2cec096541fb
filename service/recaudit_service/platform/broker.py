"""Nudges workers. SQL holds the jobs, so a lost message only delays one."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport

QUEUE = "recaudit"
SQLITE_PREFIX = "sqla+sqlite:///"
TIMEOUT_SECONDS = 1
PAUSE_SECONDS = 3
"""After a failure, how long publishing is skipped, so that requests do not each wait for the timeout."""

log = logging.getLogger(__name__)
# As a transport option, this would be passed on to SQLAlchemy and refused.
sql_transport.Transport.polling_interval = 0.2


class Broker:
    def __init__(self, url: str) -> None:
        self.sqlite_path = Path(url.removeprefix(SQLITE_PREFIX)) if url.startswith(SQLITE_PREFIX) else None
        self._paused_until = 0.0
        redis_options = {
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "max_retries": 0,
            # An acknowledgement that fails on its way to Redis keeps the worker's only slot for good.
            "ack_emulation": False,
        }
        self.celery = Celery("recaudit", broker=url, set_as_current=False)
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_timeout=TIMEOUT_SECONDS,
            broker_connection_max_retries=None,
            broker_transport_options={} if self.sqlite_path else redis_options,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
            # A busy worker leaves messages to idle ones.
            worker_disable_prefetch=url.startswith("redis"),
            # It touches only late acknowledgements, which are not used. Unset, it logs a warning.
            worker_cancel_long_running_tasks_on_connection_loss=True,
            # Forking after OpenMP has started hangs `implicit`.
            worker_pool_start_method="spawn",
            worker_proc_alive_timeout=120,
        )

    def declare(self) -> None:
        """Creates the embedded queue, whose first use from several processes would race."""
        if self.sqlite_path:
            self.sqlite_path.parent.mkdir(parents=True, exist_ok=True)
            with self.celery.connection_for_write() as connection:
                connection.default_channel.queue_declare(QUEUE)

    def nudge(self, task: str, job_id: str) -> bool:
        """Says whether the message went out. If not, the sweeper sends it later."""
        if time.monotonic() < self._paused_until:
            return False
        try:
            self.celery.send_task(task, args=[job_id])
        except Exception as error:  # Each transport raises its own kinds.
            log.warning("Could not publish %s: %s", job_id, type(error).__name__)
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            return False
        return True

    def waiting(self) -> int | None:
        """How many messages no worker has taken, or None if the broker is down."""
        try:
            if self.sqlite_path:
                # The embedded transport counts delivered messages too.
                return int(self._run_sql("SELECT count(*) FROM kombu_message WHERE visible")[0][0])
            with self.celery.connection_for_write() as connection:
                return int(connection.default_channel.queue_declare(QUEUE, durable=True).message_count)
        except Exception:
            return None

    def forget_delivered(self) -> None:
        """The embedded transport only hides the messages that it has delivered."""
        if self.sqlite_path:
            self._run_sql("DELETE FROM kombu_message WHERE NOT visible")

    def _run_sql(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(str(self.sqlite_path), timeout=30)) as connection, connection:
            return connection.execute(statement).fetchall()

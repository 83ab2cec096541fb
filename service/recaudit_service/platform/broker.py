"""Nudges workers. SQL holds the jobs, so a lost message only delays one."""

import fcntl
import logging
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy.exc import OperationalError

from recaudit_service.platform.settings import with_tls_defaults

QUEUE = "recaudit"
SQLITE_PREFIX = "sqla+sqlite:///"
TIMEOUT_SECONDS = 1
PAUSE_SECONDS = 3
"""After a failure, how long publishing is skipped, so that requests do not each wait for the timeout."""
CELERY_COMMAND_VARIABLES = ("BROKER_URL", "RESULT_BACKEND", "LOADER", "CONFIG_MODULE")

log = logging.getLogger(__name__)


class _EmbeddedChannel(sql_transport.Channel):  # type: ignore[misc]
    """Kombu's keeps its connection after a failed write. On a full disk a worker would run out and end."""

    def _get(self, queue: str) -> Any:
        try:
            return super()._get(queue)
        except OperationalError as error:
            self.session.close()
            log.debug("Could not take a message: %s", error.orig)
            raise Empty from None

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._session:
                self._session.close()


sql_transport.Transport.Channel = _EmbeddedChannel
# As a transport option, this would be passed on to SQLAlchemy and refused.
sql_transport.Transport.polling_interval = 0.2


def _forget_celery_variables() -> None:
    """Celery lets them overrule any configuration, here and in the processes that this one starts.

    They are meant for some other application on the host.
    """
    for name in list(os.environ):
        if name.startswith("CELERY_") or name in CELERY_COMMAND_VARIABLES:
            del os.environ[name]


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
        _forget_celery_variables()
        # Left to itself, kombu accepts any certificate.
        verified = with_tls_defaults(url, ssl_cert_reqs="required", ssl_check_hostname="true")
        self.celery = Celery("recaudit", broker=verified, set_as_current=False, fixups=[])
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_timeout=TIMEOUT_SECONDS,
            broker_connection_max_retries=None,
            # A Redis that has become a replica answers READONLY, and a new connection finds the primary.
            broker_channel_error_retry=True,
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
            with self.sqlite_path.with_suffix(".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                with self.celery.connection_for_write() as connection:
                    connection.default_channel.queue_declare(QUEUE)

    def nudge(self, task: str, *job_ids: str) -> bool:
        """Says whether all the messages went out. If not, the sweeper sends them later."""
        if time.monotonic() < self._paused_until:
            return False
        try:
            # A pooled connection would stay with a former primary.
            with self.celery.connection_for_write() as connection:
                for job_id in job_ids:
                    self.celery.send_task(task, args=[job_id], connection=connection)
        except Exception as error:  # Each transport raises its own kinds.
            log.warning("Could not publish %s: %s", job_ids[0], type(error).__name__)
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

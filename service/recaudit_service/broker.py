"""Nudges workers. SQL holds the jobs, so a lost message only delays one."""

import logging
from pathlib import Path

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport

QUEUE = "recaudit"
SQLITE_PREFIX = "sqla+sqlite:///"
TIMEOUT_SECONDS = 2

log = logging.getLogger(__name__)
# As a transport option, this would be passed on to SQLAlchemy and refused.
sql_transport.Transport.polling_interval = 0.2


class Broker:
    def __init__(self, url: str) -> None:
        self.sqlite_path = Path(url.removeprefix(SQLITE_PREFIX)) if url.startswith(SQLITE_PREFIX) else None
        timeouts = {
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "max_retries": 0,
        }
        self.celery = Celery("recaudit", broker=url, set_as_current=False)
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_timeout=TIMEOUT_SECONDS,
            broker_connection_max_retries=None,
            broker_transport_options={} if self.sqlite_path else timeouts,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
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
        try:
            self.celery.send_task(task, args=[job_id])
        except Exception as error:  # Each transport raises its own kinds.
            log.warning("Could not publish %s: %s", job_id, type(error).__name__)
            return False
        return True

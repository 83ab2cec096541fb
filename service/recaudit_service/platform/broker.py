"""Nudges workers. SQL holds the jobs, so a lost message only delays one."""

import logging
import os
import time
from pathlib import Path

from celery import Celery

from recaudit_service.platform import embedded_queue
from recaudit_service.platform.settings import with_tls_defaults

QUEUE = "recaudit"
SQLITE_PREFIX = "sqla+sqlite:///"
TIMEOUT_SECONDS = 1
PAUSE_SECONDS = 3
"""After a failure, how long publishing is skipped, so that requests do not each wait for the timeout."""
CELERY_COMMAND_VARIABLES = ("BROKER_URL", "RESULT_BACKEND", "LOADER", "CONFIG_MODULE")

log = logging.getLogger(__name__)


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
            broker_transport_options=redis_options,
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
        if self.sqlite_path:
            self.celery.conf.update(
                broker_url="embedded",
                broker_transport=f"{embedded_queue.__name__}:Transport",
                broker_transport_options={"path": str(self.sqlite_path)},
            )

    def declare(self) -> None:
        if self.sqlite_path:
            self.sqlite_path.parent.mkdir(parents=True, exist_ok=True)
            embedded_queue.create_queue(str(self.sqlite_path))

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
            with self.celery.connection_for_write() as connection:
                return int(connection.default_channel.queue_declare(QUEUE, durable=True).message_count)
        except Exception:
            return None

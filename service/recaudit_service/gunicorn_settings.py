"""Gunicorn's configuration. It must not import prometheus_client, which reads its folder when imported."""

import logging
import os
import shutil
import threading
import time
from tempfile import mkdtemp
from typing import Any

from recaudit_service.platform.logs import configure_logs
from recaudit_service.platform.scratch import remove_abandoned
from recaudit_service.platform.settings import Settings

wsgi_app = "recaudit_service.app:create_app()"
worker_class = "gthread"
threads = 8
timeout = 120
graceful_timeout = 25
# Longer than a load balancer's usual 60 s, so that it never sends on a connection that is closing.
keepalive = 75
control_socket_disable = True
loglevel = "warning"


def on_starting(server: Any) -> None:
    configure_logs(Settings().log_level)
    own_log = logging.getLogger("gunicorn.error")
    own_log.handlers, own_log.propagate = [], True
    # The server's processes pool their request metrics here.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = mkdtemp(prefix="recaudit-metrics-")


def post_worker_init(worker: Any) -> None:
    """With storage on S3, only this host can remove the uploads that a killed process left."""
    backend = worker.wsgi.extensions["recaudit"]

    def keep_clean() -> None:
        while True:
            remove_abandoned(backend.storage.scratch_root)
            time.sleep(backend.settings.sweep_seconds)

    threading.Thread(target=keep_clean, daemon=True).start()


def on_exit(server: Any) -> None:
    shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"], ignore_errors=True)

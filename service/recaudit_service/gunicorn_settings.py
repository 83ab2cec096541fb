"""Gunicorn's configuration. It must not import prometheus_client, which reads its folder when imported."""

import logging
import os
import resource
import shutil
import threading
import time
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from recaudit_service.platform.logs import configure_logs
from recaudit_service.platform.scratch import remove_abandoned
from recaudit_service.platform.settings import Settings

METRICS_BYTES = 2**21
"""Room for about 1,500 combinations of method, route and status."""

wsgi_app = "recaudit_service.app:create_app()"
worker_class = "recaudit_service.platform.http_worker.HttpWorker"
threads = 8
worker_connections = 1000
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
    # An upload holds three descriptors, and the usual allowance is 1,024.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(allowed, 8 * worker_connections), most), most))


def post_fork(server: Any, worker: Any) -> None:
    """prometheus_client maps this file. If it were sparse, a new count on a full disk would be a SIGBUS."""
    counts = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"], f"histogram_{os.getpid()}.db")
    if not counts.exists():
        counts.write_bytes(bytes(METRICS_BYTES))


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

"""Gunicorn's configuration. It must not import prometheus_client, which reads its folder when imported."""

import logging
import os
import shutil
from tempfile import mkdtemp
from typing import Any

from recaudit_service.logs import configure_logs
from recaudit_service.settings import Settings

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


def on_exit(server: Any) -> None:
    shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"], ignore_errors=True)

"""Sets up a Celery worker: its tasks, logs, heartbeat and shutdown."""

import gc
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress

from billiard import active_children  # type: ignore[import-untyped]
from celery import Celery, signals
from sqlalchemy.exc import SQLAlchemyError

from recaudit.core.build import build_key
from recaudit.core.kernels.cache import cache_root
from recaudit_service.health.readiness import send_heartbeat
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.logs import configure_logs
from recaudit_service.platform.scratch import remove_abandoned
from recaudit_workers.runtime.fair_queue import Work, run_next
from recaudit_workers.runtime.job_limits import memory_limit

log = logging.getLogger(__name__)


def worker_app(backend: Backend, work: Work) -> Celery:
    app, settings = backend.broker.celery, backend.settings

    def take_a_turn(job_id: str) -> None:
        try:
            # Temporary files hold users' data too, and in scratch they do not outlive a kill.
            with backend.storage.scratch() as tempfile.tempdir:
                run_next(backend, work)
        except Exception:
            log.exception("Could not run a job; the scheduler will offer it again")
        finally:
            tempfile.tempdir = None

    for kind in work:
        app.task(name=kind.task)(take_a_turn)
    # Memory that one job left behind must not count against the next.
    app.conf.worker_max_memory_per_child = memory_limit(settings) // 2 // 1024
    # For a job that holds the GIL, and so keeps its own limit from being checked.
    app.conf.task_time_limit = settings.max_job_seconds + settings.lease_seconds

    # Whether to run as root is the operator's choice, and Celery's warning is not a line of the log.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    signals.setup_logging.connect(lambda **_: configure_logs(settings.log_level), weak=False)
    # The libraries' objects live as long as the process, and each full collection would walk them all.
    signals.worker_process_init.connect(lambda **_: gc.freeze(), weak=False)
    signals.worker_ready.connect(lambda **_: _in_background(_keep_house, backend), weak=False)
    signals.worker_ready.connect(lambda **_: _in_background(_compile_kernels, backend), weak=False)
    signals.worker_shutting_down.connect(lambda **_: _in_background(_hand_back, backend), weak=False)
    return app


def _compile_kernels(_: Backend) -> None:
    """Fills the kernel cache once a build, so that the first audit does not wait for the compiler.

    In a process of its own: a child forked while Numba's lock is held would never get it.
    """
    if (root := cache_root()) is None:
        return
    mark = root / f"warmed-{build_key(sys.version, __file__)}"
    with suppress(OSError, subprocess.CalledProcessError):
        if not mark.exists():
            subprocess.run([sys.executable, "-m", "recaudit.pipeline.warming"], check=True)
            mark.touch()


def _in_background(duty: Callable[[Backend], None], backend: Backend) -> None:
    threading.Thread(target=duty, args=[backend], daemon=True).start()


def _keep_house(backend: Backend) -> None:
    while True:
        with suppress(SQLAlchemyError):
            send_heartbeat(backend, "worker")
        remove_abandoned(backend.storage.scratch_root)
        time.sleep(backend.settings.sweep_seconds)


def _hand_back(backend: Backend) -> None:
    """Celery would wait for running jobs however long they take. SIGTERM makes each requeue its job."""
    time.sleep(backend.settings.drain_seconds)
    for child in active_children():
        with suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGTERM)

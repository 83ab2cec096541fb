"""The time and memory limits of a job."""

import logging
import os
import threading

import psutil
from billiard import current_process  # type: ignore[import-untyped]

from recaudit.core.memory import usable_memory
from recaudit_service.platform.problems import Problem, problem
from recaudit_service.platform.settings import Settings

GRACE_SECONDS = 2

log = logging.getLogger(__name__)


def memory_limit(settings: Settings) -> int:
    return settings.max_job_memory_bytes or int(0.8 * usable_memory())


def passed_limit(settings: Settings, seconds: float) -> Problem | None:
    if seconds > settings.max_job_seconds:
        detail = f"It ran for over {settings.max_job_seconds:,g} s (RECAUDIT_MAX_JOB_SECONDS)."
        return problem(504, "time_limit_exceeded", detail)
    memory = psutil.Process().memory_info()
    # Pages of mapped files do not count: the system takes them back when it needs them.
    held, limit = memory.rss - getattr(memory, "shared", 0), memory_limit(settings)
    if held > limit:
        detail = (
            f"It held {held:,} bytes of memory, over the limit of {limit:,} (RECAUDIT_MAX_JOB_MEMORY_BYTES)."
        )
        return problem(507, "memory_limit_exceeded", detail)
    return None


def leave_if_stuck(done: threading.Event, released: threading.Event) -> None:
    """Ends a pool process whose unwanted job goes on, as inside a long native call. Celery starts another.

    A job that `released` its own row is only cleaning up.
    """
    in_pool = current_process().name != "MainProcess"
    if in_pool and not done.wait(GRACE_SECONDS) and not released.is_set():
        log.warning("Ending this process, whose job did not stop")
        os._exit(1)

"""Runs the periodic duties, outside the compute pool so that long audits never delay them."""

import logging
import signal
import threading
from collections.abc import Callable

from recaudit_service.monitoring.monitors.runs import start_due_runs
from recaudit_service.monitoring.sync import check_due_models
from recaudit_service.monitoring.webhooks.delivery import deliver_webhooks, prune_deliveries
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.logs import configure_logs
from recaudit_service.series.waivers import expire_waivers
from recaudit_service.wiring import connect
from recaudit_workers.jobs.housekeeping import expire_old_data, tidy_storage
from recaudit_workers.runtime.sweeper import sweep_jobs

Duty = Callable[[Backend], None]

_stopping = threading.Event()


def send_webhooks(backend: Backend) -> None:
    deliver_webhooks(backend, _stopping)


DUTIES: list[Duty] = [
    sweep_jobs,
    tidy_storage,
    expire_old_data,
    start_due_runs,
    check_due_models,
    expire_waivers,
    send_webhooks,
    prune_deliveries,
]

log = logging.getLogger(__name__)


def _repeat(duty: Duty, backend: Backend, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            duty(backend)
        except Exception:
            log.exception("%s failed, and will run again", duty.__name__)
        stopping.wait(backend.settings.sweep_seconds)


def main() -> None:
    backend, stopping = connect(), _stopping
    configure_logs(backend.settings.log_level)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    threads = [threading.Thread(target=_repeat, args=(duty, backend, stopping)) for duty in DUTIES]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main()

"""The Celery application. A message carries only a job's id."""

from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.monitoring.monitors.tables import MonitorRun
from recaudit_service.wiring import connect
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.runtime.fair_queue import Work
from recaudit_workers.runtime.worker import worker_app

WORK: Work = {
    Erasure: run_erasure_job,
    MonitorRun: run_monitor_job,
    Shard: run_shard_job,
    Audit: run_audit_job,
}

app = worker_app(connect(), WORK)
# Spawned children rebuild the app from its settings, and find the tasks through this.
app.conf.imports = [__name__]

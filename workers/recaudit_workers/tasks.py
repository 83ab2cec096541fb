"""The Celery application. A message carries only a job's id."""

from recaudit_service.audits.tables import Audit
from recaudit_service.backend import connect
from recaudit_service.erasures.tables import Erasure
from recaudit_service.monitors.tables import MonitorRun
from recaudit_service.shards.tables import Shard
from recaudit_workers.audit_job import run_audit_job
from recaudit_workers.erasure_job import run_erasure_job
from recaudit_workers.monitor_job import run_monitor_job
from recaudit_workers.shard_job import run_shard_job
from recaudit_workers.turns import Work
from recaudit_workers.worker import worker_app

WORK: Work = {
    Erasure: run_erasure_job,
    MonitorRun: run_monitor_job,
    Shard: run_shard_job,
    Audit: run_audit_job,
}

app = worker_app(connect(), WORK)
# Spawned children rebuild the app from its settings, and find the tasks through this.
app.conf.imports = [__name__]

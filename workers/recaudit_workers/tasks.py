"""The Celery application. A message carries only a job's id. As a script, it is a worker's side process."""

import sys

from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.monitoring.monitors.tables import MonitorRun
from recaudit_service.series.tables import Derivation
from recaudit_service.wiring import connect
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.jobs.derivation import run_derivation_job
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.jobs.sizes import small_jobs
from recaudit_workers.runtime.express import ExpressLane
from recaudit_workers.runtime.fair_queue import Work
from recaudit_workers.runtime.worker import worker_app

WORK: Work = {
    Derivation: run_derivation_job,
    Erasure: run_erasure_job,
    MonitorRun: run_monitor_job,
    Shard: run_shard_job,
    Audit: run_audit_job,
}
SIDE_PROCESS = [sys.executable, "-m", "recaudit_workers.tasks"]

backend = connect()
if __name__ == "__main__":
    ExpressLane(backend, small_jobs(), SIDE_PROCESS, depth=int(sys.argv[1])).serve(WORK)
else:
    app = worker_app(backend, ExpressLane(backend, small_jobs(), SIDE_PROCESS).beside(WORK))
    # Spawned children rebuild the app from its settings, and find the tasks through this.
    app.conf.imports = [__name__]

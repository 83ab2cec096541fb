"""The Celery application. A message carries only a job's id."""

from recaudit_service.audits.tables import Audit
from recaudit_service.backend import connect
from recaudit_workers.audit_job import run_audit_job
from recaudit_workers.lease import run_job

backend = connect()
app = backend.broker.celery


def audit(audit_id: str) -> None:
    run_job(backend, Audit, audit_id, run_audit_job)


app.task(name=Audit.task)(audit)
# Spawned children rebuild the app from its settings, and find the tasks through this.
app.conf.imports = [__name__]

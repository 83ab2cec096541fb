import subprocess
import sys

from recaudit_service.processes import worker_command
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import wait_for
from tests.support.service import LocalService, environment

# The real worker, but an audit of the model "stuck" never returns and never reports progress.
TASKS = """
import threading

from recaudit_service.audits.tables import Audit
from recaudit_service.wiring import connect
from recaudit_workers.runtime.worker import worker_app

def work(lease):
    with lease.locked() as (session, audit):
        if audit.model != "stuck":
            return audit.settle(session, "cancelled")
    threading.Event().wait()

app = worker_app(connect(), {Audit: work})
app.conf.imports = [__name__]
"""


def test_a_job_that_never_yields_is_ended_and_its_worker_goes_on(tmp_path):
    (tmp_path / "stuck_tasks.py").write_text(TASKS)
    service, files = LocalService(tmp_path), as_csv(small_snapshot())
    stuck, following = (service.post_audit(files, model=model).json()["id"] for model in ("stuck", "next"))
    command = [word.replace("recaudit_workers.tasks", "stuck_tasks") for word in worker_command()]
    settings = environment(data_dir=tmp_path, max_job_seconds=2, lease_seconds=600) | {
        "PYTHONPATH": ":".join([str(tmp_path), *sys.path])
    }
    with subprocess.Popen(command, env=settings, cwd=tmp_path) as worker:
        try:
            wait_for(lambda: service.get(f"/v1/audits/{following}")["finished_at"])
        finally:
            worker.kill()
    assert service.get(f"/v1/audits/{stuck}")["error"]["code"] == "time_limit_exceeded"

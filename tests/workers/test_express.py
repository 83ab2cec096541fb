from datetime import timedelta

from sqlalchemy import update

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_workers.jobs import sizes
from recaudit_workers.runtime.express import ExpressLane
from tests.support.gates import GOOD


def test_only_a_small_job_of_a_project_with_nothing_running_may_pass(any_service, monkeypatch):
    service = any_service

    def passing():
        with service.backend.database.write() as session:
            session.execute(update(Audit).values(created_at=now() - timedelta(seconds=5)))
        return ExpressLane(service.backend, sizes.small_jobs(), []).next_job()

    running, _ = (service.post_audit(GOOD).json()["id"] for _ in range(2))
    claim(service.backend, Audit, running)
    assert passing() is None
    service.http = service.client(service.new_key("other"))
    waiting = service.post_audit(GOOD).json()["id"]
    assert passing() == (Audit, waiting)
    monkeypatch.setattr(sizes, "SMALL_BYTES", sum(map(len, GOOD.values())) - 1)
    assert passing() is None

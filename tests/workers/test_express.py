from datetime import timedelta
from itertools import count
from unittest.mock import Mock

from sqlalchemy import update

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_workers.jobs import sizes
from recaudit_workers.runtime import express
from recaudit_workers.runtime.express import ExpressLane
from tests.support.gates import GOOD


def test_a_worker_has_at_most_two_side_processes_and_an_idle_one_ends(service, monkeypatch):
    work = {Audit: print}
    lanes = [ExpressLane(service.backend, sizes.small_jobs(), [], depth) for depth in range(3)]
    assert [lane.beside(work) is not work for lane in lanes] == [True, True, False]
    clock = count(0, 7)
    monkeypatch.setattr(express, "time", Mock(monotonic=lambda: next(clock)))
    for name in ("signal", "threading", "current_process", "configure_logs", "tempfile"):
        monkeypatch.setattr(express, name, Mock())
    lanes[2].serve(work)
    assert next(clock) == 28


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

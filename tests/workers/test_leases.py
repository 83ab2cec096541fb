import threading
import time
from datetime import timedelta

import psutil
import pytest
from sqlalchemy import update

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.runtime.fair_queue import run_next
from recaudit_workers.runtime.lease import Lease, LeaseLost, run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import wait_for
from tests.support.service import LocalService

FILES = as_csv({"item_embeddings": small_snapshot()["item_embeddings"]})


def queue(service):
    return service.post_audit(FILES).json()["id"]


def row(service, audit_id):
    with service.backend.database.read() as session:
        return session.get(Audit, audit_id)


def backdate(service, column):
    with service.backend.database.write() as session:
        session.execute(update(Audit).values({column: now() - timedelta(hours=1)}))


def abandon(service, audit_id):
    """Claims an audit as a worker that then dies, and sweeps."""
    claimed = claim(service.backend, Audit, audit_id)
    backdate(service, "lease_expires_at")
    sweep_jobs(service.backend)
    return claimed


def until_stopped(lease):
    wait_for(lambda: lease.progress("working", 0.5), 60)


def test_a_job_is_claimed_once_and_a_live_lease_is_left_alone(any_service):
    audit_id = queue(any_service)
    assert claim(any_service.backend, Audit, audit_id).attempt == 1
    sweep_jobs(any_service.backend)
    assert claim(any_service.backend, Audit, audit_id) is None


def test_a_worker_that_lost_its_lease_changes_nothing(any_service):
    audit_id = queue(any_service)
    stale = abandon(any_service, audit_id)
    current = claim(any_service.backend, Audit, audit_id)
    with pytest.raises(LeaseLost):
        run_audit_job(Lease(any_service.backend, stale))
    run_audit_job(Lease(any_service.backend, current))
    assert row(any_service, audit_id).output_key.endswith("/2")


def test_an_audit_that_keeps_killing_its_worker_fails(service):
    audit_id = queue(service)
    for _ in range(service.backend.settings.max_attempts):
        assert row(service, audit_id).status == "queued"
        abandon(service, audit_id)
    assert service.get(f"/v1/audits/{audit_id}")["error"]["code"] == "worker_lost"


def test_a_lost_message_is_sent_again_but_a_backlog_is_not(service):
    broker = service.backend.broker
    queue(service)
    backdate(service, "published_at")
    sweep_jobs(service.backend)
    assert broker.waiting() == 1
    broker.celery.control.purge()
    assert broker.waiting() == 0
    sweep_jobs(service.backend)
    assert broker.waiting() == 1


@pytest.mark.slow
def test_running_work_renews_its_lease_and_stops_when_cancelled(service):
    audit_id = queue(service)
    worker = threading.Thread(target=run_job, args=(service.backend, Audit, audit_id, until_stopped))
    worker.start()
    first = wait_for(lambda: row(service, audit_id).lease_expires_at)
    wait_for(lambda: row(service, audit_id).lease_expires_at > first)
    assert service.get(f"/v1/audits/{audit_id}")["progress"] == {
        "stage": "working",
        "fraction": 0.5,
        "partitions": None,
    }
    service.http.post(f"/v1/audits/{audit_id}/cancel")
    worker.join(30)
    assert not worker.is_alive() and row(service, audit_id).status == "cancelled"


def test_a_job_past_its_time_limit_fails_with_the_reason(tmp_path):
    service = LocalService(tmp_path, max_job_seconds=0.1)
    run_job(service.backend, Audit, audit_id := queue(service), until_stopped)
    assert "RECAUDIT_MAX_JOB_SECONDS" in service.get(f"/v1/audits/{audit_id}")["error"]["detail"]


@pytest.mark.slow
def test_a_job_past_its_memory_limit_fails_with_the_reason(tmp_path):
    service = LocalService(tmp_path, max_job_memory_bytes=psutil.Process().memory_info().rss + 2**25)

    def hoard(lease):
        held = []
        while len(held) < 400:
            held.append(b"x" * 2**22)
            lease.progress("hoarding", 0)
            time.sleep(0.01)
        until_stopped(lease)

    run_job(service.backend, Audit, audit_id := queue(service), hoard)
    assert service.get(f"/v1/audits/{audit_id}")["error"]["code"] == "memory_limit_exceeded"


def test_a_store_that_is_up_but_refuses_a_job_fails_it_in_the_end(service):
    def refused(lease):
        raise StorageUnavailable("AccessDenied")

    audit_id = queue(service)
    runs = sum(run_job(service.backend, Audit, audit_id, refused) for _ in range(5))
    assert (runs, row(service, audit_id).error["code"]) == (3, "storage_unavailable")


def test_a_backlog_does_not_hold_up_another_project(any_service):
    backlog = [queue(any_service) for _ in range(4)]
    any_service.http = any_service.client(any_service.new_key("other"))
    late, order = [queue(any_service) for _ in range(2)], []

    def note(lease):
        order.append(lease.claim.id)
        with lease.locked() as (session, audit):
            audit.settle(session, "cancelled")

    for _ in range(7):
        run_next(any_service.backend, {Audit: note})
    assert order == [backlog[0], late[0], backlog[1], late[1], *backlog[2:]]

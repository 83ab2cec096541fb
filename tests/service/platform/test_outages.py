import io
import logging
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import event, update

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_service.platform.logs import configure_logs
from recaudit_service.uploads.files import store
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.runtime.lease import run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import Postgres, wait_for
from tests.support.service import LocalService

FILES = as_csv(small_snapshot())


@pytest.fixture(scope="module")
def own_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def service_on_postgres(tmp_path, own_postgres):
    return LocalService(tmp_path, database_url=own_postgres.new_database())


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def assert_nothing_is_stored(service):
    assert [service.get(f"/v1/{rows}")["data"] for rows in ("audits", "snapshots", "files")] == [[], [], []]
    assert service.backend.storage.sizes("") == {}


@pytest.mark.slow
def test_with_the_database_down_the_answer_is_503_and_nothing_is_stored(service_on_postgres, own_postgres):
    service = service_on_postgres
    with stopped(own_postgres):
        response, readiness = service.post_audit(FILES), service.http.get("/readyz")
        assert service.http.get("/healthz").status_code == 200
    assert (response.status_code, response.json()["code"]) == (503, "database_unavailable")
    assert response.headers["Retry-After"] == "5"
    assert (readiness.status_code, readiness.json()["detail"]) == (503, "Down: database.")
    assert_nothing_is_stored(service)


@pytest.mark.slow
def test_work_in_hand_outlasts_a_database_restart(service_on_postgres, own_postgres):
    service = service_on_postgres
    audit_id = service.post_audit(FILES).json()["id"]

    def work(lease):
        own_postgres.stop()
        threading.Timer(0.7, own_postgres.start).start()
        run_audit_job(lease)

    run_job(service.backend, Audit, audit_id, work)
    assert service.get(f"/v1/audits/{audit_id}")["status"] == "succeeded"


def test_a_lease_that_ran_out_in_an_outage_is_not_taken_back_at_once(service_on_postgres, own_postgres):
    service = service_on_postgres
    claim(service.backend, Audit, audit_id := service.post_audit(FILES).json()["id"])
    with service.backend.database.write() as session:
        session.execute(update(Audit).values(lease_expires_at=now()))
    with stopped(own_postgres), pytest.raises(Exception, match="connection"):
        sweep_jobs(service.backend)
    sweep_jobs(service.backend)
    assert service.get(f"/v1/audits/{audit_id}")["status"] == "running"


@pytest.mark.slow
def test_a_process_frozen_in_a_transaction_loses_its_locks(tmp_path, own_postgres, monkeypatch):
    monkeypatch.setattr("recaudit_service.platform.database.LEAST_IDLE_SECONDS", 2)
    service = LocalService(tmp_path, database_url=own_postgres.new_database(), lease_seconds=0.1)
    claimed = claim(service.backend, Audit, audit_id := service.post_audit(FILES).json()["id"])

    def requeued():
        sweep_jobs(service.backend)
        return service.get(f"/v1/audits/{audit_id}")["status"] == "queued"

    with (
        pytest.raises(Exception, match=r"idle-in-transaction|closed"),
        service.backend.database.write() as frozen,
    ):
        claimed.lock(frozen)
        wait_for(requeued)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_storage_disk_gets_507_and_nothing_is_stored(service, monkeypatch):
    copy = store._copy
    monkeypatch.setattr(store, "_copy", lambda stream, _: copy(stream, Path("/dev/full")))
    response = service.post_audit(FILES)
    assert (response.status_code, response.json()["code"]) == (507, "disk_full")
    assert_nothing_is_stored(service)


def test_a_full_database_gets_507_and_stores_no_part_of_the_audit(service):
    first = service.post_audit(FILES).json()
    engine = service.backend.database.engine
    event.listen(engine, "checkout", lambda connection, *_: connection.execute("PRAGMA max_page_count = 1"))
    labels = {f"label{number}": "x" * 200 for number in range(50)}
    inputs = service.get(f"/v1/snapshots/{first['snapshot']}")["inputs"]
    response = service.http.post("/v1/audits", json={"inputs": inputs, "labels": labels})
    assert (response.status_code, response.json()["code"]) == (507, "disk_full")
    assert [len(service.get(f"/v1/{rows}")["data"]) for rows in ("audits", "snapshots")] == [1, 1]


def test_readiness_names_what_audits_would_wait_for(service):
    assert service.get("/readyz") == {"status": "degraded", "down": ["scheduler", "worker"]}
    sweep_jobs(service.backend)
    assert service.get("/readyz")["down"] == ["worker"]


def test_a_crash_is_logged_without_the_data_that_it_quotes(service, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr("sys.stderr", log := io.StringIO())
    configure_logs("warning")
    audit_id, user = service.post_audit(FILES).json()["id"], "person-17"
    run_job(service.backend, Audit, audit_id, lambda lease: {}[user])
    assert "KeyError" in log.getvalue() and audit_id in log.getvalue()
    assert user not in log.getvalue() + service.http.get(f"/v1/audits/{audit_id}").text

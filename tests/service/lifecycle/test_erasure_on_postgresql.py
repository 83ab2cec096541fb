"""An erasure clears PostgreSQL's own files, or its receipt says that it has not."""

from contextlib import ExitStack
from datetime import timedelta

import psycopg
import pytest
from sqlalchemy import update

from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.platform import remnants
from recaudit_service.platform.database import now
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.runtime.lease import run_job
from tests.service.lifecycle.test_erasures import USER, erase, request_erasure
from tests.support.gates import BY_GENDER, version
from tests.support.samples import as_csv
from tests.support.service import LocalService
from tests.support.traces import files_that_hold, folder_of


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def service(tmp_path, url):
    service = LocalService(tmp_path, database_url=url)
    frames = version()
    frames["users"] = frames["users"].replace({"F": USER, "M": "u1"})
    service.audits = [service.audit(as_csv(frames), BY_GENDER, version=USER) for _ in range(2)]
    run(url, "ANALYZE")
    assert sampled(url)
    yield service
    service.backend.database.engine.dispose()


def run(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        return [connection.execute(each).rowcount for each in statements][-1]


def sampled(url):
    return run(url, f"SELECT 1 FROM pg_stats s WHERE CAST(s AS text) LIKE '%{USER}%'")


@pytest.mark.parametrize("deleted", [False, True])
def test_no_file_and_no_statistic_keeps_the_id(service, url, deleted):
    assert erase(service, "someone else")["complete"]
    for audit in service.audits if deleted else ():
        service.http.delete(f"/v1/audits/{audit['id']}").raise_for_status()
    assert erase(service, USER)["complete"]
    assert not sampled(url) and files_that_hold(folder_of(url), USER) == []


@pytest.fixture
def reader(url, monkeypatch):
    monkeypatch.setattr(remnants, "READER_SECONDS", 0.1)

    def begin():
        connection = stack.enter_context(psycopg.connect(url))
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.execute("SELECT 1")
        return connection

    with ExitStack() as stack:
        yield begin


def attempt(service, erasure_id, **edits):
    with service.backend.database.write() as session:
        session.execute(update(Erasure).values(stage=None, **edits))
    ran = run_job(service.backend, Erasure, erasure_id, run_erasure_job)
    return ran and service.get(f"/v1/erasures/{erasure_id}")


def test_it_waits_in_the_queue_for_an_older_snapshot_but_not_for_a_newer_one(service, url, reader):
    older, erasure_id = reader(), request_erasure(service, USER)
    erasure = attempt(service, erasure_id)
    assert (erasure["status"], erasure["receipt"]["complete"]) == ("queued", False)
    assert "began earlier" in erasure["receipt"]["remnants"][0] and not attempt(service, erasure_id)
    older.close()
    reader()
    erasure = attempt(service, erasure_id, lease_expires_at=now())
    assert (erasure["status"], erasure["receipt"]["remnants"]) == ("succeeded", [])
    assert erasure["receipt"]["complete"] and files_that_hold(folder_of(url), USER) == []


def test_after_a_day_it_fails_and_finishes_when_sent_again(service, url, reader):
    older = reader()
    erasure = attempt(service, request_erasure(service, USER), created_at=now() - timedelta(days=1))
    assert (erasure["error"]["code"], erasure["receipt"]["complete"]) == ("database_busy", False)
    older.close()
    assert erase(service, USER)["complete"] and files_that_hold(folder_of(url), USER) == []


def test_a_role_that_does_not_own_the_tables_says_what_is_left_to_do(service, url, tmp_path):
    role = url.rpartition("/")[2]
    run(url, f"CREATE ROLE {role} LOGIN", f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    guest = LocalService(tmp_path, database_url=url.replace("//postgres@", f"//{role}@"))
    receipt = erase(guest, USER)
    guest.backend.database.engine.dispose()
    assert receipt["complete"] is False and "may not rewrite" in receipt["remnants"][0]
    assert files_that_hold(folder_of(url), USER)
    run(url, "VACUUM (FULL, ANALYZE)", "VACUUM FULL pg_statistic")
    assert files_that_hold(folder_of(url), USER) == []

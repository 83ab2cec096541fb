from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import update

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.expiry import apply_retention
from recaudit_service.platform.database import now
from recaudit_service.uploads.files.pending_deletes import PendingDelete
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.models import Model
from recaudit_workers.jobs.housekeeping import tidy_storage
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService


def version(number):
    """The files of one version. Only `items` is the same in all."""
    return as_csv(
        small_snapshot(number)
        | {"items": small_snapshot()["items"], "users": small_snapshot()["users"][number:]}
    )


def pass_days(service, days):
    then = now() - timedelta(days=days)
    with service.backend.database.write() as session:
        session.execute(update(File).values(last_used_at=then))
        session.execute(update(Audit).where(Audit.finished_at.is_not(None)).values(finished_at=then))
        session.execute(update(PendingDelete).values(due_at=then))
    apply_retention(service.backend)
    tidy_storage(service.backend)


def stored(service):
    return service.backend.storage.sizes("")


def kept_roles(service, audit):
    inputs = service.get(f"/v1/snapshots/{audit['snapshot']}")["inputs"]
    return {role for role, parts in inputs.items() if parts[0]["file"]}


@pytest.mark.slow
def test_retention_removes_old_data_but_keeps_reports_and_spares_what_is_needed(any_service):
    service, http = any_service, any_service.http
    newest = service.audit(version(0), data_as_of="2024-05-01")
    old, pinned = (service.audit(version(n), data_as_of=f"2024-0{n}-01") for n in (1, 2))
    queued = service.post_audit(version(3), data_as_of="2024-03-01").json()
    unaudited = service.post_audit(version(4), data_as_of="2024-06-01").json()
    http.post(f"/v1/audits/{unaudited['id']}/cancel")
    with service.backend.database.write() as session:
        session.execute(update(Model).values(baseline_id=pinned["id"]))
    address = f"/v1/audits/{old['id']}"
    report = service.get(f"{address}/report")
    ratings = service.get(f"/v1/snapshots/{old['snapshot']}")["inputs"]["ratings"][0]["file"]

    before = stored(service)
    pass_days(service, 89)
    assert stored(service) == before

    pass_days(service, 91)
    assert kept_roles(service, old) == {"items"}
    removed = set(before) - set(stored(service))
    assert len(removed) == 5 and any(key.endswith(f"{old['id']}/1/users.parquet") for key in removed)
    gone = [http.get(f"{address}/users"), http.get(f"/v1/files/{ratings}")]
    gone.append(http.post("/v1/audits", json={"snapshot": old["snapshot"]}))
    assert [response.status_code for response in gone] == [410] * 3
    assert service.get(f"{address}/report") == report and service.get(f"{address}/pairs")["data"]
    assert all(len(kept_roles(service, audit)) == 5 for audit in (newest, pinned, queued, unaudited))
    assert all(service.get(f"/v1/audits/{audit['id']}/users")["data"] for audit in (newest, pinned))
    assert service.finish(queued["id"])["status"] == "succeeded"
    assert http.delete(f"/v1/audits/{pinned['id']}").json()["code"] == "audit_pinned"


@pytest.mark.slow
def test_with_retention_off_only_unused_uploads_go(tmp_path):
    service = LocalService(tmp_path, retention_days=0)
    audits = [service.audit(version(number)) for number in range(2)]
    before = stored(service)
    unused = service.http.post("/v1/files", content=b"never used").headers["Location"]
    pass_days(service, 0.9)
    assert service.http.get(unused).status_code == 200
    pass_days(service, 10_000)
    assert stored(service) == before and service.http.get(unused).status_code == 410
    assert service.get(f"/v1/audits/{audits[0]['id']}/users")["data"]


@pytest.mark.slow
def test_deleting_audits_removes_the_files_that_nothing_else_uses(any_service):
    first = any_service.audit(version(0))
    only_first = stored(any_service)
    second = any_service.audit(version(1))
    again = any_service.http.post("/v1/audits", json={"snapshot": second["snapshot"]}).json()
    any_service.http.delete(f"/v1/audits/{second['id']}")
    assert len(kept_roles(any_service, again)) == 5
    any_service.http.delete(f"/v1/audits/{again['id']}")
    assert stored(any_service) == only_first
    any_service.http.delete(f"/v1/audits/{first['id']}")
    assert stored(any_service) == {} and any_service.get("/v1/snapshots")["data"] == []


@pytest.mark.parametrize("announce", ["upload", "look-up"])
def test_a_file_that_another_caller_is_about_to_use_outlives_a_deletion(service, announce):
    audit = service.post_audit({"ratings": version(0)["ratings"]}).json()
    (file,) = service.get("/v1/files")["data"]
    assert service.http.delete(f"/v1/files/{file['id']}").json()["code"] == "file_in_use"
    if announce == "upload":
        service.http.post("/v1/files", content=version(0)["ratings"])
    else:
        service.get("/v1/files", sha256=file["sha256"])
    service.http.delete(f"/v1/audits/{audit['id']}")
    snapshot = service.http.post("/v1/snapshots", json={"inputs": {"ratings": {"file": file["id"]}}})
    assert service.http.delete(snapshot.headers["Location"]).status_code == 204
    assert stored(service) == {}


@pytest.mark.slow
def test_callers_that_post_and_delete_the_same_files_at_once_never_lose_one(any_service):
    files = {role: version(0)[role] for role in ("ratings", "items")}

    def post_and_delete(_):
        audit = any_service.post_audit(files).raise_for_status().json()
        assert kept_roles(any_service, audit) == set(files)
        inputs = any_service.get(f"/v1/snapshots/{audit['snapshot']}")["inputs"]
        for (part,) in inputs.values():
            assert any(key.endswith(part["file"]) for key in stored(any_service))
        any_service.http.delete(f"/v1/audits/{audit['id']}").raise_for_status()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(post_and_delete, range(18)))
    assert stored(any_service) == {}


def test_files_that_a_crash_left_behind_are_cleared_away(service, monkeypatch):
    audit = service.audit(version(0))
    before, storage = stored(service), service.backend.storage
    with service.backend.database.read() as session, storage.scratch() as scratch:
        Path(scratch, "part").write_text("a lost attempt's")
        storage.put(Path(scratch, "part"), f"{session.get(Audit, audit['id']).storage_key}/11/users.parquet")
    monkeypatch.setattr("recaudit_service.uploads.files.store._record", lambda *_: 1 / 0)
    assert service.http.post("/v1/files", content=b"stored, but never recorded").status_code == 500
    assert len(stored(service)) == len(before) + 2
    pass_days(service, 1)
    assert stored(service) == before


def test_an_audit_can_keep_no_rows_of_users(service):
    audit = service.audit({"ratings": version(0)["ratings"]}, {"store_user_rows": False})
    assert audit["status"] == "succeeded"
    assert not [key for key in stored(service) if "user" in key]
    assert service.http.get(f"/v1/audits/{audit['id']}/users").json()["code"] == "user_rows_not_stored"

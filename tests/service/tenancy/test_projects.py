from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner
from sqlalchemy import update

from recaudit.core.errors import InputError
from recaudit_service.app import create_app
from recaudit_service.audits.tables import Audit
from recaudit_service.cli import main
from recaudit_service.platform.database import now
from recaudit_service.tenancy.keys import ensure_first_key
from recaudit_workers.jobs.housekeeping import tidy_storage
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

FILES = as_csv(small_snapshot())


def recaudit(service, *arguments):
    settings = service.backend.settings
    places = {"RECAUDIT_DATA_DIR": str(settings.data_dir), "RECAUDIT_DATABASE_URL": settings.database_url}
    result = CliRunner().invoke(main, arguments, env=places)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def test_a_key_is_stored_hashed_then_listed_and_revoked(service, tmp_path):
    secret = recaudit(service, "keys", "create", "--project", "ads", "--name", "nightly", "--scope", "read")
    assert service.client(secret).get("/v1/audits").status_code == 200
    assert not any(secret.encode() in path.read_bytes() for path in tmp_path.glob("recaudit.db*"))
    _, listed = recaudit(service, "keys", "list", "--project", "ads").splitlines()
    assert listed.split()[1:4] == ["ads", "nightly", "read"]
    recaudit(service, "keys", "revoke", listed.split()[0])
    assert service.client(secret).get("/v1/audits").status_code == 401
    assert service.http.get("/v1/audits").status_code == 200


def test_a_revoked_first_key_never_comes_back(service, tmp_path):
    first = ensure_first_key(service.backend)
    recaudit(service, "keys", "revoke", first)
    assert service.client(ensure_first_key(service.backend)).get("/v1/audits").status_code == 200
    with pytest.raises(InputError, match="revoked"):
        ensure_first_key(LocalService(tmp_path, api_key=first).backend)
    assert service.client(first).get("/v1/audits").status_code == 401


def test_a_command_on_a_new_database_says_to_migrate(tmp_path):
    result = CliRunner().invoke(main, ["keys", "list"], env={"RECAUDIT_DATA_DIR": str(tmp_path)})
    assert result.exit_code == 2 and "recaudit migrate" in result.output


def test_the_rate_limit_holds_across_api_processes_and_ends_with_the_minute(any_service, monkeypatch):
    clock = SimpleNamespace(time=lambda: 6015.0)
    monkeypatch.setattr("recaudit_service.tenancy.limits.time", clock)
    recaudit(any_service, "projects", "set", "default", "--max-requests-per-minute", "5")
    transport = httpx.WSGITransport(create_app(any_service.backend))
    second = httpx.Client(transport=transport, base_url="http://localhost", headers=any_service.http.headers)
    answers = [client.get("/v1/audits") for client in [any_service.http, second] * 4]
    assert [answer.status_code for answer in answers] == [200] * 5 + [429] * 3
    assert answers[-1].headers["Retry-After"] == "45"
    assert any_service.client(any_service.new_key("other")).get("/v1/audits").status_code == 200
    clock.time = lambda: 6060.0
    assert second.get("/v1/audits").status_code == 200


def test_a_full_queue_refuses_only_its_own_project(tmp_path):
    service = LocalService(tmp_path, max_queued_audits=1)
    assert [service.post_audit(FILES).status_code for _ in range(2)] == [202, 429]
    service.http = service.client(service.new_key("other"))
    assert service.post_audit(FILES).status_code == 202


def test_deleting_makes_room_under_the_storage_limit(any_service):
    recaudit(any_service, "projects", "set", "default", "--max-storage-bytes", "100")
    http = any_service.http
    first = http.post("/v1/files", content=b"a" * 60).headers["Location"]
    for refused in (
        http.post("/v1/files", content=b"b" * 41),
        any_service.post_audit({"ratings": b"b" * 41}),
    ):
        assert (refused.status_code, refused.json()["code"]) == (507, "storage_limit_exceeded")
    assert recaudit(any_service, "projects", "list").splitlines()[1].split()[:2] == ["default", "60"]
    assert http.delete(first).status_code == 204
    assert http.post("/v1/files", content=b"b" * 100).status_code == 201


def test_an_audits_results_count_as_storage_once_its_lease_is_over(service):
    def stored():
        tidy_storage(service.backend)
        return int(recaudit(service, "projects", "list").splitlines()[1].split()[1].replace(",", ""))

    service.audit(FILES)
    uploads = stored()
    with service.backend.database.write() as session:
        session.execute(update(Audit).values(finished_at=now() - timedelta(seconds=61)))
    assert (
        uploads == sum(map(len, FILES.values())) < stored() == sum(service.backend.storage.sizes("").values())
    )


def test_an_upload_or_a_body_past_its_limit_is_refused_by_name(tmp_path):
    service = LocalService(tmp_path, max_upload_bytes=1000)
    for refused in (service.http.post("/v1/files", content=bytes(1001)), service.post_audit(FILES)):
        assert refused.status_code == 413 and "RECAUDIT_MAX_UPLOAD_BYTES" in refused.json()["detail"]
    nested = service.http.post(
        "/v1/audits", content="[" * 99 + "]" * 99, headers={"Content-Type": "application/json"}
    )
    assert "RECAUDIT_MAX_JSON_DEPTH" in nested.json()["detail"]

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from sqlalchemy import update

from recaudit_service.monitoring.alerts.tables import Watch
from recaudit_service.monitoring.monitors.runs import start_due_runs
from recaudit_service.monitoring.monitors.schedule import default_period, next_run
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.sync import check_due_models
from recaudit_service.platform.database import now
from recaudit_service.uploads.snapshots.tables import Snapshot
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.runtime.lease import run_job
from tests.support.gates import BY_GENDER, GOOD, POLICY, WORSE, created, post_snapshot, version
from tests.support.servers import S3
from tests.support.service import LocalService


def monitor(service, **fields):
    body = {"model": "feed", "cron": "0 6 * * *", "options": BY_GENDER, "policy": POLICY} | fields
    return f"/v1/monitors/{created(service, '/v1/monitors', **body)['id']}"


def backdate(service, *columns, days=3):
    with service.backend.database.write() as session:
        for column in (*columns, Watch.due_at):
            session.execute(update(column.class_).values({column: now() - timedelta(days=days)}))


def runs(service, address):
    return service.get(f"{address}/runs")["data"]


def run_now(service, address):
    """The audit that the run led to, or the run itself if it failed."""
    run_job(service.backend, MonitorRun, service.http.post(f"{address}/run").json()["id"], run_monitor_job)
    run = runs(service, address)[0]
    return service.finish(run["audit"]) if run["audit"] else run


def firing(service):
    check_due_models(service.backend)
    return sorted(alert["kind"] for alert in service.get("/v1/alerts", state="firing")["data"])


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("2026-01-10T00:00", "2026-01-10T01:30"),
        ("2026-07-10T00:00", "2026-07-10T00:30"),
        ("2026-03-28T12:00", "2026-03-29T01:00"),  # 02:30 does not exist, so it runs at 03:00.
        ("2026-10-25T00:31", "2026-10-26T01:30"),  # 02:30 comes twice, and it runs once.
        ("2026-10-25T01:10", "2026-10-26T01:30"),
    ],
)
def test_a_schedule_keeps_local_time_through_clock_changes(after, expected):
    after, expected = (datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (after, expected))
    assert next_run("30 2 * * *", "Europe/Stockholm", after) == expected


@pytest.mark.parametrize(
    ("cron", "days"), [("* * * * *", 2), ("@daily", 2), ("0 6 * * 1-5", 6), ("@weekly", 14)]
)
def test_the_default_period_allows_for_the_schedules_longest_pause(cron, days):
    assert default_period(cron) == timedelta(days=days)


def test_a_bad_monitor_is_refused_by_name(service):
    for field, value in [
        ("cron", "daily"),
        ("cron", "0 0 30 2 *"),
        ("cron", "61 * * * *"),
        ("timezone", "Mars/Olympus"),
        ("policy", "rules: []"),
    ]:
        response = service.http.post("/v1/monitors", json={"model": "feed", "cron": "@daily", field: value})
        assert response.status_code == 422 and response.json()["detail"].startswith(field), response.text


def test_many_schedulers_make_one_catch_up_run_of_the_newest_snapshot(any_service):
    service, address = any_service, monitor(any_service)
    newest = post_snapshot(service, WORSE, data_as_of="2026-02-01")
    post_snapshot(service, GOOD, data_as_of="2026-01-01")
    backdate(service, Monitor.next_run_at, days=10)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start_due_runs, [service.backend] * 8))
    (run,) = runs(service, address)
    audit = service.finish(run["audit"])
    assert (audit["snapshot"], audit["verdict"]) == (newest["id"], "fail")
    assert now() < datetime.fromisoformat(service.get(address)["next_run_at"]) <= now() + timedelta(days=1)
    assert firing(service) == ["policy_failed"]
    assert service.http.delete(address).status_code == 204 and firing(service) == []


def test_runs_do_not_pile_up_while_no_worker_takes_them(service):
    address = monitor(service)
    post_snapshot(service, GOOD)
    for _ in range(2):
        backdate(service, Monitor.next_run_at)
        start_due_runs(service.backend)
    (run,) = runs(service, address)
    backdate(service, MonitorRun.created_at)
    assert firing(service) == ["audit_overdue"]
    service.finish(run["audit"])
    start_due_runs(service.backend)
    assert (len(runs(service, address)), firing(service)) == (2, [])


def test_a_paused_monitor_runs_only_when_asked(service):
    address = monitor(service)
    assert service.http.post(f"{address}/run").json()["code"] == "no_snapshot"
    post_snapshot(service, GOOD)
    backdate(service, Monitor.next_run_at, Monitor.watching_since, Snapshot.created_at)
    assert service.http.post(f"{address}/pause").json()["paused"]
    start_due_runs(service.backend)
    assert (runs(service, address), firing(service)) == ([], [])
    assert run_now(service, address)["status"] == "succeeded"
    assert service.http.put(address, json={"model": "feed", "cron": "@weekly"}).json()["paused"]
    assert not service.http.post(f"{address}/resume").json()["paused"]
    start_due_runs(service.backend)
    assert (len(runs(service, address)), firing(service)) == (1, [])


def test_a_monitor_alerts_once_when_snapshots_stop_and_when_its_audit_fails(any_service):
    service, address = any_service, monitor(any_service, expected_period_seconds=3600)
    assert firing(service) == []
    backdate(service, Monitor.watching_since, days=0.1)
    assert firing(service) == firing(service) == ["no_new_snapshot"]
    post_snapshot(service, {"ratings": GOOD["ratings"]})
    assert [run_now(service, address)["status"] for _ in range(2)] == ["failed"] * 2
    assert firing(service) == ["audit_failed"]
    post_snapshot(service, GOOD)
    run_now(service, address)
    assert (firing(service), len(service.get("/v1/alerts")["data"])) == ([], 2)


@pytest.fixture
def exports(tmp_path):
    """A service that may read one folder, which holds a version as Spark would write it."""
    folder, frames = tmp_path / "exports", version(narrow=True)
    (folder / "ratings").mkdir(parents=True)
    for part in range(2):
        frames["ratings"][part::2].to_parquet(folder / "ratings" / f"part-{part}.parquet", index=False)
    for marker in ("_SUCCESS", ".part-0.parquet.crc"):
        (folder / "ratings" / marker).write_text("x")
    frames["users"].to_parquet(folder / "users", partition_cols=["gender"], index=False)
    for role in ("items", "recommendations"):
        frames[role].to_csv(folder / role, index=False)
    inputs = {role: {"uri": f"file://{folder / role}"} for role in frames}
    return LocalService(tmp_path / "data", uri_prefixes=[str(folder)]), folder, inputs


def test_a_plain_audit_reads_files_and_partitioned_folders(exports):
    service, _, inputs = exports
    response = service.http.post(
        "/v1/audits", json={"inputs": inputs, "options": BY_GENDER | {"policy": POLICY}}
    )
    report = service.get(f"/v1/audits/{service.finish(response.json()['id'])['id']}/report")
    assert report["data"]["ratings"] == len(version()["ratings"])
    assert (report["verdict"], report["rules"][0]["group"]) == ("fail", {"gender": "F"})


@pytest.mark.slow
def test_a_pull_makes_a_new_snapshot_only_when_the_files_changed(exports):
    service, folder, inputs = exports
    address = monitor(service, inputs=inputs)
    first, again = run_now(service, address), run_now(service, address)
    (folder / "recommendations").unlink()
    assert run_now(service, address)["error"]["code"] == "missing_file"
    assert firing(service) == ["audit_failed", "policy_failed"]
    (folder / "recommendations").write_bytes(GOOD["recommendations"])
    assert first["snapshot"] == again["snapshot"] != run_now(service, address)["snapshot"]
    assert firing(service) == []


@pytest.mark.server
def test_a_folder_on_s3_is_read_afresh_each_time(service, monkeypatch):
    with S3() as s3:
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        service.backend.settings.uri_prefixes = [prefix := s3.new_bucket()]

        def parts_after_writing(key):
            address = f"{s3.endpoint}/{prefix.removeprefix('s3://')}/{key}"
            headers = {"x-amz-acl": "public-read"}
            httpx.put(address, content=GOOD["ratings"], headers=headers, trust_env=False).raise_for_status()
            snapshot = created(service, "/v1/snapshots", inputs={"ratings": {"uri": f"{prefix}/ratings/"}})
            return [part["name"] for part in snapshot["inputs"]["ratings"]]

        assert (
            parts_after_writing("ratings/a.csv")
            == parts_after_writing("ratings-old/b.csv")
            == ["ratings/a.csv"]
        )
        assert parts_after_writing("ratings/b.csv") == ["ratings/a.csv", "ratings/b.csv"]


def test_a_uri_outside_the_allowed_prefix_or_half_written_is_refused(exports, tmp_path):
    service, folder, _ = exports
    for outside in (tmp_path / "other.csv", tmp_path / "exports-2.csv"):
        outside.write_bytes(GOOD["ratings"])
    (folder / "linked").mkdir()
    (folder / "linked" / "part.csv").symlink_to(tmp_path / "other.csv")
    (folder / "ratings" / "_temporary").mkdir()
    (folder / "ratings" / "_temporary" / "part").write_text("x")

    def code(uri):
        return service.http.post("/v1/audits", json={"inputs": {"ratings": {"uri": uri}}}).json()["code"]

    refused = [
        f"{tmp_path}/other.csv",
        f"{folder}/../other.csv",
        f"{folder}-2.csv",
        f"{folder}/linked",
        "other.csv",
        f"zip://{folder}/items",
    ]
    assert {code(uri) for uri in refused} == {"uri_not_allowed"}
    assert code(f"{folder}/ratings") == "unreadable_uri"
    body = {"model": "feed", "cron": "@daily", "inputs": {"ratings": {"uri": refused[0]}}}
    assert service.http.post("/v1/monitors", json=body).json()["code"] == "uri_not_allowed"

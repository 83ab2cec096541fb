from datetime import timedelta

import pytest

from recaudit.studies.shop import Shop
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.monitoring.monitors.runs import start_due_runs
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.database import now
from recaudit_service.uploads.files import store
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.runtime.lease import run_job
from tests.support.gates import created
from tests.support.service import LocalService


@pytest.mark.slow
def test_runs_copy_what_is_new_compare_windows_that_lie_apart_and_can_be_erased(tmp_path, monkeypatch):
    first, log = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(30), tmp_path / "log"
    for day in (first + timedelta(each) for each in range(8)):
        (log / f"date={day:%Y-%m-%d}").mkdir(parents=True)
        Shop(60).day(day).to_parquet(log / f"date={day:%Y-%m-%d}" / "part-0.parquet")
    service, copied, receive = LocalService(tmp_path, uri_prefixes=[str(log)]), [], store._received
    monkeypatch.setattr(store, "_received", lambda *args: copied.append(args[1]) or receive(*args))
    sources = {"inputs": {"impressions": {"uri": str(log)}}, "options": {"window": {"last": "2d"}}}
    monitor = created(service, "/v1/monitors", model="shop", cron="0 0 * * *", **sources)
    span = {"start": (first + timedelta(3)).isoformat(), "end": (first + timedelta(8)).isoformat()}
    for run in service.http.post(f"/v1/monitors/{monitor['id']}/backfill", json=span).json()["runs"]:
        run_job(service.backend, MonitorRun, run["id"], run_monitor_job)
    audits = [run["audit"] for run in service.get(f"/v1/monitors/{monitor['id']}/runs")["data"]][::-1]
    for audit in audits:
        run_job(service.backend, Audit, audit, run_audit_job)
    assert len(copied) == len(set(copied)) == 8
    baselines = [service.get(f"/v1/audits/{audit}/report")["comparison"]["baseline"] for audit in audits[1:]]
    assert baselines == [audits[0], audits[0], audits[1], audits[2]]

    with service.backend.database.write() as session:
        session.get(Monitor, monitor["id"]).next_run_at = first + timedelta(8)
    start_due_runs(service.backend)
    run = service.get(f"/v1/monitors/{monitor['id']}/runs")["data"][0]
    run_job(service.backend, MonitorRun, run["id"], run_monitor_job)
    live = service.get(f"/v1/monitors/{monitor['id']}/runs")["data"][0]["audit"]
    run_job(service.backend, Audit, live, run_audit_job)
    assert service.get(f"/v1/audits/{live}/report")["comparison"] is None

    erasure = service.http.post("/v1/erasures", json={"user_ids": ["7"]}).json()["id"]
    run_job(service.backend, Erasure, erasure, run_erasure_job)
    removed = service.get(f"/v1/erasures/{erasure}")["receipt"]["files_removed"]
    holding = [day for day in range(8) if (Shop(60).day(first + timedelta(day)).user_id == 7).any()]
    assert len(removed) == len(holding) > 0


def test_a_pull_passes_over_other_days_and_doubts_an_old_window_with_late_rows(tmp_path):
    first, log = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(30), tmp_path / "log"
    for folder, day, name in ((0, 0, "_temporary/0"), (9, 9, "part-0"), (9, 6, "part-1")):
        (path := log / f"date={first + timedelta(folder):%Y-%m-%d}" / name).parent.mkdir(
            parents=True, exist_ok=True
        )
        Shop(60).day(first + timedelta(day)).to_parquet(path)
    service = LocalService(tmp_path, uri_prefixes=[str(log)])
    options = {"window": {"last": "1d"}, "policy": {"rules": [{"metric": "click_rate", "min": 0}]}}
    sources = {"inputs": {"impressions": {"uri": str(log)}}, "options": options}
    monitor = created(service, "/v1/monitors", model="shop", cron="0 0 * * *", **sources)
    span = {"start": (first + timedelta(10)).isoformat(), "end": (first + timedelta(10.5)).isoformat()}
    (run,) = service.http.post(f"/v1/monitors/{monitor['id']}/backfill", json=span).json()["runs"]
    run_job(service.backend, MonitorRun, run["id"], run_monitor_job)
    audit = service.get(f"/v1/monitors/{monitor['id']}/runs")["data"][0]["audit"]
    run_job(service.backend, Audit, audit, run_audit_job)
    report = service.get(f"/v1/audits/{audit}/report")
    assert report["verdict"] == "inconclusive" and "late_rows" in [
        each["code"] for each in report["warnings"]
    ]

import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from recaudit_service.cli.projects import command as projects
from recaudit_service.monitoring.alerts.causes import cause_of
from recaudit_service.monitoring.monitors.runs import start_due_runs
from recaudit_service.monitoring.monitors.schedule import default_period
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.uploads.snapshots.tables import Snapshot
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.runtime.lease import run_job
from tests.service.monitoring import test_monitors
from tests.service.monitoring.test_monitors import backdate, firing, monitor, run_now, runs
from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, POLICY, WORSE, created, post_snapshot

exports = test_monitors.exports
LOOSE = {"rules": [{"metric": "coverage", "min": 0.01}]}


def scheduled_run(service, address):
    backdate(service, Monitor.next_run_at)
    start_due_runs(service.backend)
    run_job(service.backend, MonitorRun, runs(service, address)[0]["id"], run_monitor_job)
    if (run := runs(service, address)[0])["audit"]:
        service.finish(run["audit"])
    return run


def test_a_group_too_small_to_be_shown_to_pass_recovers_once_it_is_clearly_better(service):
    rule = {"metric": "stereotyping", "group": {"gender": "F"}, "max_worsening": 0.005, "unsure": "skip"}
    service.http.put("/v1/models/feed/policy", json={"rules": [rule]}).raise_for_status()
    audits = [service.audit(files, BY_GENDER, model="feed") for files in (GOOD, WORSE, GOOD_AGAIN)]
    (check,) = service.get(f"/v1/audits/{audits[2]['id']}/report")["rules"][0]["checks"]
    assert (audits[1]["verdict"], check["unsure"]) == ("fail", True)
    assert [alert["resolution"] for alert in service.get("/v1/alerts")["data"]] == ["recovered"]


def test_an_alert_gives_the_current_cause_in_words(exports):
    service, folder, inputs = exports
    service.backend.settings.allow_private_webhooks = True
    hook = created(service, "/v1/webhooks", url="http://127.0.0.1/never-sent", events=["alert.updated"])
    address = monitor(service, inputs=inputs)
    (folder / "recommendations").unlink()
    run_now(service, address)
    assert "There is nothing at" in service.get("/v1/alerts")["data"][0]["message"]
    (folder / "recommendations").write_text("user_id,item_id,rank\nu1,1,1\nu2,2,ada-lovelace\n")
    for _ in range(2):
        run_now(service, address)
    (alert,) = service.get("/v1/alerts")["data"]
    assert "is not a number" in alert["message"] and "ada-lovelace" not in json.dumps(alert)
    assert len(service.get(f"/v1/webhooks/{hook['id']}/deliveries")["data"]) == 1


def test_a_cause_keeps_columns_and_leaves_out_values():
    detail = "r.csv, line 3, column 'user': 9007199254740993 has lost digits, as has \"o'neil\"."
    assert (
        cause_of({"status": 422, "detail": detail})
        == "r.csv, line 3, column 'user': a value has lost digits, as has a value."
    )


def test_a_cause_has_no_blanked_examples_and_no_code_names():
    detail = (
        "r.csv has no user_id column; its columns are 'ann', 'x'. Name it in options.read.ratings.columns, "
        'as in {"user_id": "ann"}. If it has no header, set options.read.ratings.names.'
    )
    assert cause_of({"status": 422, "detail": detail}) == "r.csv has no user id column."


@pytest.mark.slow
def test_a_scheduled_run_audits_again_only_when_something_changed(exports):
    service, folder, inputs = exports
    address = monitor(service, inputs=inputs, policy=None)
    first, again = scheduled_run(service, address), scheduled_run(service, address)
    assert (first["unchanged"], again["unchanged"], again["audit"]) == (False, True, first["audit"])
    assert len(service.get("/v1/audits")["data"]) == 1
    changes = [
        lambda: service.http.put("/v1/models/feed/policy", json=POLICY),
        lambda: service.http.put(
            address,
            json={"model": "feed", "cron": "@daily", "inputs": inputs, "options": BY_GENDER | {"k": 4}},
        ),
        lambda: (folder / "recommendations").write_bytes(GOOD["recommendations"]),
    ]
    for change in changes:
        change()
        assert [scheduled_run(service, address)["unchanged"] for _ in range(2)] == [False, True]


@pytest.mark.slow
def test_a_stale_folder_that_breaks_and_is_restored_is_still_stale(exports):
    service, folder, inputs = exports
    address = monitor(service, inputs=inputs, policy=LOOSE)
    first, old = scheduled_run(service, address), (folder / "recommendations").read_bytes()
    backdate(service, Monitor.watching_since, Monitor.fresh_at, Snapshot.created_at)
    assert firing(service) == ["no_new_snapshot"]
    (folder / "recommendations").write_text("nonsense")
    scheduled_run(service, address)
    assert firing(service) == ["audit_failed", "no_new_snapshot"]
    (folder / "recommendations").write_bytes(old)
    assert scheduled_run(service, address)["audit"] == first["audit"]
    assert firing(service) == ["no_new_snapshot"]
    (folder / "recommendations").write_bytes(GOOD["recommendations"])
    scheduled_run(service, address)
    assert firing(service) == []


@pytest.mark.parametrize(
    ("cron", "pause"),
    [
        ("*/10 9-17 * * 1-5", timedelta(hours=63, minutes=10)),
        ("* * * * 1-5", timedelta(hours=48, minutes=1)),
        ("0 * * 1-11 *", timedelta(days=31, hours=1)),
    ],
)
def test_a_busy_schedules_days_off_count_as_a_pause(cron, pause):
    assert default_period(cron) == 2 * pause


def test_a_monitor_shows_its_next_times_and_says_when_days_mean_or(service):
    shown = service.get(monitor(service, cron="0 6 1 * 1"))
    times = [datetime.fromisoformat(time).astimezone(UTC) for time in shown["next_runs"]]
    assert len(set(times)) == 5 and all(time.day == 1 or time.weekday() == 0 for time in times)
    assert " or " in shown["schedule_note"]
    first_mondays = service.get(monitor(service, cron="0 6 * * 1#1"))
    assert first_mondays["schedule_note"] is None
    assert all(datetime.fromisoformat(time).day <= 7 for time in first_mondays["next_runs"])


@pytest.mark.parametrize(
    "damage", [{"options": {"k": "many"}}, {"timezone": "Mars/Olympus"}, {"cron": "0 6 * * x"}]
)
def test_a_monitor_that_raises_alerts_and_the_rest_still_start(service, damage):
    bad, good = monitor(service), monitor(service)
    post_snapshot(service, GOOD)
    with service.backend.database.write() as session:
        session.execute(update(Monitor).filter_by(id=bad.rpartition("/")[2]).values(damage))
    backdate(service, Monitor.next_run_at, Monitor.watching_since, Snapshot.created_at)
    for _ in range(2):
        start_due_runs(service.backend)
    assert [run["status"] for address in (bad, good) for run in runs(service, address)] == [
        "failed",
        "succeeded",
    ]
    assert set(firing(service)) == {"audit_failed", "no_new_snapshot"}
    assert len(service.get("/v1/monitors")["data"]) == 2


def test_a_project_reads_only_its_own_prefixes(exports, tmp_path):
    service, folder, inputs = exports
    service.http = service.client(service.new_key("team"))

    def answers(*prefixes):
        flags = [word for prefix in prefixes for word in ("--uri-prefix", str(prefix))]
        result = CliRunner().invoke(
            projects, ["set", "team", *flags], env={"RECAUDIT_DATA_DIR": str(tmp_path / "data")}
        )
        assert result.exit_code == 0, result.output
        bodies = {
            "snapshots": {"inputs": inputs},
            "monitors": {"model": "m", "cron": "@daily", "inputs": inputs},
        }
        return {
            service.http.post(f"/v1/{path}", json=body).json().get("code") for path, body in bodies.items()
        }

    assert answers(folder / "ratings") == answers("none") == {"uri_not_allowed"}
    assert answers(*folder.iterdir()) == answers("default") == {None}


@pytest.mark.slow
def test_an_export_that_lost_a_part_does_not_pass_until_someone_vouches_for_it(exports):
    service, folder, inputs = exports
    address = monitor(service, inputs=inputs, policy=LOOSE)
    assert run_now(service, address)["verdict"] == "pass"
    (folder / "ratings" / "part-1.parquet").unlink()
    for _ in range(2):
        short = run_now(service, address)
        warnings = service.get(f"/v1/audits/{short['id']}/report")["warnings"]
        assert "rows_fell" in [warning["code"] for warning in warnings] and short["verdict"] == "inconclusive"
    service.http.post(
        f"/v1/audits/{short['id']}/accept", json={"reason": "We left a market."}
    ).raise_for_status()
    assert run_now(service, address)["verdict"] == "pass"


@pytest.mark.slow
def test_a_looser_monitor_does_not_hide_a_failure(service):
    strict, loose = monitor(service), monitor(service, policy=LOOSE)
    post_snapshot(service, WORSE)
    assert [run_now(service, address)["verdict"] for address in (strict, loose)] == ["fail", "pass"]
    assert 'recaudit_model_verdict{model="feed",verdict="fail"} 1.0' in service.http.get("/metrics").text
    assert service.get("/v1/models/feed")["latest"]["verdict"] == "fail"
    post_snapshot(service, GOOD)
    assert [run_now(service, address)["verdict"] for address in (strict, loose)] == ["pass", "pass"]
    assert service.get("/v1/models/feed")["latest"]["verdict"] == "pass"

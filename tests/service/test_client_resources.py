import zipfile
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import recaudit
from recaudit import InputError, Report, ServiceError
from recaudit.client.answers import read
from recaudit.render.text import render_text
from tests.service.test_client import client, front  # noqa: F401
from tests.support.gates import BY_GENDER, POLICY, version
from tests.support.probed import ITEMS, USERS, answers, in_turns, larger_only, report_on
from tests.support.samples import small_snapshot

pytestmark = pytest.mark.slow

# ruff: noqa: F811


def audited(client, model, *args, **kinds):
    audit_id = client.submit(model=model, options=BY_GENDER, **version(*args, **kinds))
    client.wait(audit_id)
    return audit_id


def test_tables_and_certificates_are_those_of_a_local_audit(client):
    audit_id, local = client.submit(model="tables", **small_snapshot()), recaudit.audit(**small_snapshot())
    client.wait(audit_id)
    for name in ("pairs", "items", "users"):
        pd.testing.assert_frame_equal(client.table(audit_id, name), local.table(name))
    blocked = client.table(audit_id, "pairs", exact=False)
    assert len(blocked) == (~local.table("pairs").exact).sum() > 0
    pair = list(blocked.loc[0, ["item_a", "item_b"]])
    assert client.certificate(audit_id, pair) == local.certificate(pair)
    with pytest.raises(ServiceError, match="colour"):
        client.table(audit_id, "pairs", colour="red")


def test_a_models_policy_baseline_history_and_alerts(client, front):
    client.set_policy("feed", POLICY)
    assert client.policy("feed")["rules"][0]["max"] == 0.6
    first, second, worse = (
        audited(client, "feed"),
        audited(client, "feed", 2),
        audited(client, "feed", 1, True),
    )
    front.calls.clear()
    assert [audit["id"] for audit in client.audits(model="feed", limit=1)] == [worse, second, first]
    assert len(front.calls) == 3
    women = list(client.history("feed", metric="stereotyping", group={"gender": "F"}, limit=2))
    assert len(women) == 3 and all(point["group"] == {"gender": "F"} for point in women)
    assert client.comparison(worse).baseline == second
    assert client.comparison(worse, baseline=first).baseline == first
    assert set(client.table(worse, "users", group={"gender": "F"})["group:gender"]) == {"F"}
    assert client.set_baseline("feed", first) == client.baseline("feed")
    alert = next(client.alerts(model="feed", state="firing"))
    assert client.resolve_alert(alert["id"])["state"] == "resolved"
    client.delete_baseline("feed")
    client.delete_policy("feed")
    client.delete_audit(worse)
    for gone in (lambda: client.policy("feed"), lambda: client.report(worse)):
        with pytest.raises(ServiceError) as refusal:
            gone()
        assert refusal.value.status == 404
    assert "feed" in [model["name"] for model in client.models()]


def test_monitors(client):
    audited(client, "watched")
    monitor_id = client.add_monitor("watched", cron="0 6 * * *", policy="starter")["id"]
    assert client.set_monitor(monitor_id, "watched", cron="0 7 * * *")["cron"] == "0 7 * * *"
    assert client.pause_monitor(monitor_id)["paused"] and not client.resume_monitor(monitor_id)["paused"]
    assert [client.run_monitor(monitor_id)["id"]] == [run["id"] for run in client.monitor_runs(monitor_id)]
    assert list(client.monitors(model="watched")) == [client.monitor(monitor_id)]
    client.delete_monitor(monitor_id)
    assert not list(client.monitors(model="watched"))


def test_a_lost_answer_never_makes_a_second_monitor(client, front):
    audited(client, "once")
    front.lose.append(("POST", "/v1/monitors"))
    with pytest.raises(ServiceError, match="502"):
        client.add_monitor("once", cron="0 6 * * *")
    assert len(list(client.monitors(model="once"))) == 1


def test_waivers_events_and_evidence(client, tmp_path):
    client.set_policy("waived", POLICY, reason="First draft")
    audited(client, "waived")
    until = datetime.now(UTC) + timedelta(days=1)
    waiver = client.add_waiver(
        "waived", metric="stereotyping", group={"gender": "F"}, reason="Known", until=until
    )
    assert client.report(audited(client, "waived", narrow=True)).verdict == "pass"
    client.withdraw_waiver("waived", waiver["id"], reason="Mended")
    assert [each["state"] for each in client.waivers("waived")] == ["withdrawn"]
    assert [each["reason"] for each in client.policy_versions("waived")] == ["First draft"]
    events = client.events(model="waived", since=until - timedelta(days=2))
    assert [event["reason"] for event in events] == ["Mended", "Known", "First draft"]
    client.evidence("waived", tmp_path / "evidence.zip")
    assert zipfile.ZipFile(tmp_path / "evidence.zip").testzip() is None


@pytest.mark.parametrize("name", ["", "..", None])
def test_a_name_cannot_lead_to_another_route(client, name):
    with pytest.raises(InputError):
        client.withdraw_waiver("feed", name)


def test_what_a_newer_service_adds_is_read_and_never_passes():
    document = recaudit.audit(**version(), options=BY_GENDER | {"policy": POLICY}).model_dump(mode="json")
    document |= {"verdict": "postponed", "weather": "fine"}
    document["rules"][0] |= {"kind": "max_ratio", "result": "deferred", "severity": "page", "new": 1}
    document["metrics"][0] |= {"name": "happiness", "subject": "sessions"}
    report = read(Report, document)
    assert (report.verdict, report.rules[0].result) == ("inconclusive", "inconclusive")
    assert (report.rules[0].kind, report.metrics[0].subject) == ("max_ratio", "sessions")
    assert "happiness" in render_text(report) and "sessions" in report.model_dump_json()
    with pytest.raises(ServiceError, match="cannot be read at data"):
        read(Report, {"metrics": []})


def test_waiting_goes_on_through_a_status_that_is_new(client, monkeypatch):
    audit_id = audited(client, "newer")
    done = client.audit(audit_id)
    answers = [done | {"status": "archived"}, done | {"status": "paused", "finished_at": None}]
    monkeypatch.setattr(client, "audit", lambda _: answers.pop())
    assert client.wait(audit_id).metrics and not answers


def test_probes_go_up_as_a_frame_and_come_down_as_a_baseline(client, tmp_path):
    asked = answers(in_turns, users=USERS)
    audit_id = client.submit(model="feed", probes=asked, items=ITEMS)
    assert client.wait(audit_id).probes == report_on(asked).probes
    assert client.table(audit_id, "probes").equals(report_on(asked).table("probes"))
    client.download(audit_id, tmp_path / "released")
    later = report_on(recaudit.probe(larger_only, questions=asked), baseline=tmp_path / "released")
    assert [change.paired for change in later.comparison.changes] == [True] * 3

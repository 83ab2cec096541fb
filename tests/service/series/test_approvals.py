"""What a pipeline's key may do once its project requires approval, and what the event log keeps."""

import pytest

from tests.support.decisions import FEED, LEVEL, Team, in_days, waiver
from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, WORSE, created, post_snapshot

pytestmark = pytest.mark.slow
CHANGE = {"rules": [{"metric": "stereotyping", "each": "gender", "max_worsening": 0.3}]}
LOOSE = {"rules": [{"metric": "coverage", "min": 0.01}]}
MONITOR = {"model": "feed", "cron": "0 6 * * *"}


def test_a_pipeline_cannot_pass_itself(tmp_path):
    team = Team(tmp_path, CHANGE, approvals=True)
    good, bad = team.send(GOOD, version="v1"), team.send(WORSE, version="v2")
    granted, http = team.waive(metric="gini"), team.http
    before = team.events()
    answers = [
        http.put(f"{FEED}/policy", json=LOOSE),
        http.delete(f"{FEED}/policy"),
        http.put(f"{FEED}/baseline", json={"audit": bad["id"]}),
        http.delete(f"{FEED}/baseline"),
        http.post(f"{FEED}/waivers", json=waiver()),
        http.delete(f"{FEED}/waivers/{granted['id']}"),
        http.post(f"/v1/audits/{bad['id']}/accept", json={"reason": "Mine."}),
        http.delete(f"/v1/audits/{bad['id']}"),
        http.delete(f"/v1/audits/{good['id']}"),
        http.post("/v1/monitors", json=MONITOR | {"policy": LOOSE}),
        http.post("/v1/monitors", json=MONITOR | {"options": {"k": 1}}),
        team.post_audit(WORSE, BY_GENDER | {"policy": LOOSE}, model="feed"),
        team.post_audit(WORSE, BY_GENDER | {"policy": LOOSE}, model="another-name"),
        team.post_audit(WORSE, BY_GENDER, model="feed", baseline=bad["id"]),
        team.post_audit(WORSE, BY_GENDER, model="feed", data_as_of=in_days(-5)),
        team.post_audit(WORSE, BY_GENDER, model="feed", data_as_of=in_days(40)),
    ]
    assert [(each.status_code, each.json()["code"]) for each in answers] == [(403, "approval_required")] * 16
    assert team.events() == before
    assert team.send(WORSE, version="v1")["verdict"] == "fail"
    assert team.send(GOOD_AGAIN, {"policy": CHANGE})["verdict"] == "pass"
    assert team.reviewer.post("/v1/files", content=b"a").status_code == 403


def test_other_options_cannot_pass_until_they_are_accepted(tmp_path):
    team = Team(tmp_path, approvals=True)
    assert team.send(GOOD)["verdict"] == "pass"
    other = team.send(GOOD, {"seed": 7})
    assert other["verdict"] == "inconclusive" and "seed" in team.report(other)["caveats"][0]
    assert team.send(GOOD, {"seed": 7})["verdict"] == "inconclusive"
    team.reviewer.post(f"/v1/audits/{other['id']}/accept", json={"reason": "A new seed."}).raise_for_status()
    assert team.send(GOOD, {"seed": 7})["verdict"] == "pass"
    assert team.send(GOOD)["verdict"] == "inconclusive"


def test_a_monitor_is_no_way_round(tmp_path):
    team = Team(tmp_path, LOOSE, approvals=True)
    team.send(GOOD)
    monitor = f"/v1/monitors/{created(team, '/v1/monitors', **MONITOR)['id']}"
    answers = [
        team.http.put(monitor, json=MONITOR),
        team.http.post(f"{monitor}/pause"),
        team.http.delete(monitor),
    ]
    assert [each.status_code for each in answers] == [403] * 3
    post_snapshot(team, WORSE, data_as_of=in_days(40))
    audit = team.finish(team.http.post(f"{monitor}/run").json()["audit"])
    assert audit["verdict"] == "inconclusive" and "future" in team.report(audit)["caveats"][0]
    assert team.send(GOOD_AGAIN)["verdict"] == "pass"


def test_without_the_flag_a_write_key_decides_and_the_log_says_so(tmp_path):
    team, why = Team(tmp_path), {"reason": "Because."}
    audit, http, since = team.send(WORSE), team.http, in_days(0)
    http.post(f"/v1/alerts/{team.get('/v1/alerts')['data'][0]['id']}/resolve")
    http.post(f"/v1/audits/{audit['id']}/accept", json=why)
    http.put(f"{FEED}/baseline", json={"audit": audit["id"]} | why)
    assert http.delete(f"/v1/audits/{audit['id']}").status_code == 409
    http.delete(f"{FEED}/baseline", params=why)
    http.put(f"{FEED}/policy", json=LOOSE, params=why)
    monitor = f"/v1/monitors/{created(team, '/v1/monitors', **MONITOR)['id']}"
    http.put(monitor, json=MONITOR | {"policy": LEVEL}), http.post(f"{monitor}/pause")
    http.post(f"{monitor}/resume"), http.delete(monitor)
    http.delete(f"/v1/audits/{audit['id']}", params=why)
    http.post("/v1/erasures", json={"user_ids": ["someone-4711"]})
    events = team.events(since=since)
    assert [event["type"] for event in events] == [
        *("alert.resolved", "audit.accepted", "baseline.pinned", "baseline.unpinned", "policy.set"),
        *(f"monitor.{verb}" for verb in ("created", "changed", "paused", "resumed", "deleted")),
        *("audit.deleted", "erasure.requested"),
    ]
    assert {event["key"] for event in events} == {team.events(type="key.created")[0]["subject"]}
    assert sum(event["reason"] == "Because." for event in events) == 5
    assert "4711" not in str(events) and team.key not in str(team.events())
    assert len(team.events(model="feed", type=["policy.set", "audit.deleted"], until=since)) == 1

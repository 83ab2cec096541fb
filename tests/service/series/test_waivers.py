import pytest

from recaudit import Report
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from tests.support.decisions import FEED, LEVEL, Team, in_days, opened, waiver
from tests.support.gates import GOOD, GOOD_AGAIN, WORSE

pytestmark = pytest.mark.slow


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def test_a_waived_check_keeps_its_result_and_neither_blocks_nor_alerts(team):
    assert team.send(WORSE)["verdict"] == "fail" and team.firing() == ["policy_failed"]
    granted = team.waive(reason="<b>Known</b>")
    audit = team.send(WORSE)
    report = Report.model_validate(team.report(audit))
    assert (audit["verdict"], team.firing()) == ("pass", [])
    assert (report.rules[0].result, report.rules[0].waived) == ("fail", granted["id"])
    assert [each.id for each in report.waivers] == [granted["id"]]
    for text in (render_text(report), render_markdown(report, "feed"), report.to_html()):
        assert "Waived until" in text and "version 1 of the model" in text
    assert "<b>Known" not in report.to_html()
    again = team.http.post(f"/v1/audits/{audit['id']}/verdict", json=LEVEL)
    assert again.json()["verdict"] == "pass"


def test_a_waiver_covers_only_its_model_metric_group_and_limit(team):
    team.waive(group={"gender": "M"}), team.waive(metric="gini", group=None), team.waive(limit=0.7)
    assert team.reviewer.post("/v1/models/unborn/waivers", json=waiver()).status_code == 201
    audit = team.send(WORSE)
    assert (audit["verdict"], team.report(audit)["waivers"]) == ("fail", [])
    team.waive(group=None, limit=1)
    assert team.send(WORSE)["verdict"] == "pass"


@pytest.mark.parametrize(
    "terms",
    [{"until": in_days(-1)}, {"until": in_days(367)}, {"reason": " "}, {"metric": "joy"}, {"groups": {}}],
)
def test_bad_terms_are_refused(team, terms):
    assert team.http.post(f"{FEED}/waivers", json=waiver(**terms)).status_code == 422


def test_an_alert_tells_of_a_waiver_that_ends_while_its_check_fails(team):
    team.waive(), team.waive(group={"gender": "M"}), team.send(WORSE)
    team.let_waivers_end(), team.let_waivers_end()
    assert team.firing() == ["waiver_ended"]
    renewed = team.waive()
    assert team.firing() == []
    assert team.http.delete(f"/v1/models/other/waivers/{renewed['id']}").status_code == 404
    assert team.http.delete(f"{FEED}/waivers/{renewed['id']}").status_code == 204
    assert team.firing() == ["waiver_ended"]
    states = {"active": 0, "expired": 2, "withdrawn": 1}
    for state, count in states.items():
        assert [each["state"] for each in team.get(f"{FEED}/waivers", state=state)["data"]] == [state] * count
    assert team.send(WORSE)["verdict"] == "fail"
    assert (team.send(GOOD)["verdict"], team.firing()) == ("pass", [])


def test_the_anchor_stays_while_a_change_rule_is_waived(tmp_path):
    rule = {"metric": "stereotyping", "each": "gender", "max_worsening": 0.3, "max_drift": 0.3}
    team = Team(tmp_path, {"rules": [rule]})
    good = team.send(GOOD, data_as_of=in_days(-70))
    team.waive()
    shipped = [team.send(WORSE, data_as_of=in_days(-days)) for days in (60, 35, 10)]
    assert [audit["verdict"] for audit in shipped] == ["pass"] * 3
    report = team.report(shipped[2])
    assert (report["comparison"]["baseline"], report["drift"]["baseline"]) == (shipped[1]["id"], good["id"])
    team.let_waivers_end()
    assert team.firing() == ["waiver_ended"]
    failed = team.send(WORSE)
    assert failed["verdict"] == "fail"
    team.reviewer.post(f"/v1/audits/{failed['id']}/accept", json={"reason": "Meant."}).raise_for_status()
    assert (team.send(WORSE)["verdict"], team.firing()) == ("pass", [])


def test_every_policy_is_kept_and_a_report_names_the_one_that_judged(team):
    text = "# Agreed on Monday\nrules:\n  - {metric: coverage, min: 0.1}\n"
    for _ in range(2):
        team.http.put(f"{FEED}/policy", content=text, params={"reason": "Simpler."}).raise_for_status()
    assert team.report(team.send(GOOD))["policy"] == {
        "source": "model",
        "version": 2,
        "replaced_version": None,
    }
    own = Report.model_validate(team.report(team.send(GOOD, {"policy": LEVEL})))
    assert "sent with this audit, which replaced version 2" in render_text(own)
    team.http.delete(f"{FEED}/policy")
    first = team.get(f"{FEED}/policy/versions", limit=2)
    versions = first["data"] + team.get(f"{FEED}/policy/versions", cursor=first["next_cursor"])["data"]
    assert [each["version"] for each in versions] == [3, 2, 1]
    assert (versions[0]["policy"], versions[1]["text"], versions[2]["policy"]) == (None, text, LEVEL)
    assert versions[1]["reason"] == "Simpler."


def test_evidence_holds_the_period_and_no_user(team):
    strangers = {"recommendations": GOOD["recommendations"].replace(b"u11,", b"stranger-4711,")}
    old = team.send(GOOD_AGAIN)
    team.http.put(f"{FEED}/policy", content="rules: [{metric: coverage, min: 0.1}]")
    team.http.put(f"{FEED}/policy", json=LEVEL)
    since = in_days(0)
    new = team.send(GOOD | strangers, version="<i>v2</i>")
    team.send(GOOD, model="other")
    files = opened(team.http.get(f"{FEED}/evidence", params={"since": since}).content)
    assert {name for name in files if "/" in name} == {
        f"reports/{new['id']}.{end}" for end in ("json", "html")
    }
    assert [each["version"] for each in files["policies.json"]] == [3]
    assert team.report(new)["warnings"] and "stranger-4711" not in str(files)
    assert "<i>v2" not in files["index.html"] and "&lt;i&gt;v2" in files["index.html"]
    earlier = opened(team.http.get(f"{FEED}/evidence", params={"until": since}).content)
    assert [audit["id"] for audit in earlier["audits.json"]] == [old["id"]]

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, POLICY, WORSE, created
from tests.support.service import LocalService

YAML = "rules:\n  - {metric: stereotyping, each: gender, max: 0.6, max_worsening: 0.3}\n"


def audit(service, files, version, options=None, **fields):
    return service.audit(files, BY_GENDER | (options or {}), model="feed", version=version, **fields)


def baseline_of(service, audit):
    comparison = service.get(f"/v1/audits/{audit['id']}/report")["comparison"]
    return comparison and comparison["baseline"]


def alerts(service):
    return [(alert["kind"], alert["state"]) for alert in service.get("/v1/alerts")["data"]]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def three_versions(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    service = LocalService(tmp_path_factory.mktemp("gates"), database_url=url)
    assert service.http.put("/v1/models/feed/policy", content=YAML).json() == POLICY
    versions = enumerate((GOOD, WORSE, GOOD_AGAIN), 1)
    yield service, [audit(service, files, str(n), data_as_of=f"2026-01-0{n}") for n, files in versions]
    service.backend.database.engine.dispose()


def test_the_baseline_is_the_latest_earlier_version_that_did_not_fail(three_versions):
    service, audits = three_versions
    assert [each["verdict"] for each in audits] == ["inconclusive", "fail", "pass"]
    assert [baseline_of(service, each) for each in audits] == [None, audits[0]["id"], audits[0]["id"]]
    assert alerts(service) == [("policy_failed", "resolved")]


def test_any_two_audits_can_be_compared(three_versions):
    service, (first, second, third) = three_versions
    address = f"/v1/audits/{third['id']}/comparison"
    assert service.get(address) == service.get(address, baseline=first["id"], pairs=49)
    previous = service.get(address, baseline="previous")
    (women,) = [
        row for row in previous["changes"] if (row["name"], row["group"]) == ("stereotyping", {"gender": "F"})
    ]
    assert (previous["baseline"], women["before"], women["paired"]) == (second["id"], 1, True) and women[
        "worsening"
    ] < -0.8
    assert service.http.get(address, params={"baseline": "pinned"}).json()["code"] == "no_baseline"
    assert service.http.get(f"/v1/audits/{first['id']}/comparison").status_code == 404


def test_a_stored_report_is_judged_by_another_policy_and_keeps_its_own_verdict(three_versions):
    service, (_, worse, _) = three_versions
    address, lenient = f"/v1/audits/{worse['id']}", {"rules": [{"metric": "coverage", "min": 0.1}]}
    assert service.http.post(f"{address}/verdict", json=lenient).json()["verdict"] == "pass"
    assert (
        service.http.post(f"{address}/verdict", content=YAML).json()["rules"]
        == service.get(f"{address}/report")["rules"]
    )
    assert service.http.post(f"{address}/verdict", content="rules: 3").json()["code"] == "invalid_policy"
    assert service.get(address)["verdict"] == "fail"


def test_history_gives_a_metric_and_group_over_time(three_versions):
    service, _ = three_versions
    address = "/v1/models/feed/history"
    women = service.get(address, metric="stereotyping", group="gender=F")["data"]
    assert [(row["version"], row["value"] == 1) for row in women] == [("3", False), ("2", True), ("1", False)]
    page = service.get(address, metric="delta_gap", each="gender", limit=2)
    rest = service.get(address, metric="delta_gap", each="gender", cursor=page["next_cursor"])
    assert ([row["version"] for row in page["data"] + rest["data"]], rest["next_cursor"]) == (
        list("332211"),
        None,
    )
    assert len(service.get(address, metric="gini", since="2026-01-02", until="2026-01-02")["data"]) == 1
    assert service.http.get(address, params={"metric": "ginny"}).status_code == 422
    assert service.http.get("/v1/models/other/history").status_code == 404


def test_prometheus_gets_each_models_latest_results(three_versions):
    service, audits = three_versions
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(service.http.get("/metrics").text)
        for sample in family.samples
    }
    latest = service.get("/v1/models/feed/history", metric="stereotyping", group="gender=F")["data"][0]
    assert samples["recaudit_model_metric", "feed", "gender=F", "stereotyping"] == latest["value"]
    assert (
        samples["recaudit_model_verdict", "feed", "pass"],
        samples["recaudit_model_verdict", "fail", "feed"],
    ) == (1, 0)
    assert samples["recaudit_model_last_success_timestamp_seconds", "feed"] > 1.7e9
    assert service.get("/v1/models")["data"][0]["latest"]["audit"] == audits[-1]["id"]


@pytest.mark.slow
def test_a_named_baseline_beats_a_pinned_one_which_beats_the_previous_version(service):
    first, second = audit(service, GOOD, "1"), audit(service, GOOD_AGAIN, "2")
    assert service.http.put("/v1/models/feed/baseline", json={"audit": first["id"]}).status_code == 200
    assert baseline_of(service, audit(service, GOOD, "3")) == first["id"]
    named = audit(service, GOOD, "4", baseline=second["id"])
    assert baseline_of(service, named) == second["id"]
    service.http.delete("/v1/models/feed/baseline")
    assert baseline_of(service, audit(service, GOOD, "5")) == named["id"]


@pytest.mark.slow
def test_a_version_that_is_sent_again_is_compared_with_the_models_baseline(service):
    first, *again = (audit(service, files, "1", {"policy": POLICY}) for files in (GOOD, WORSE, WORSE))
    assert [baseline_of(service, each) for each in again] == [first["id"]] * 2


def test_of_a_versions_audits_the_baseline_is_one_with_the_same_options(service):
    first = audit(service, GOOD, "1")
    service.finish(
        service.http.post("/v1/audits", json={"snapshot": first["snapshot"], "options": {"k": 2}}).json()[
            "id"
        ]
    )
    assert baseline_of(service, audit(service, GOOD_AGAIN, "2", {"policy": POLICY})) == first["id"]


def test_an_older_version_audited_late_sets_off_no_alert(service):
    newest = audit(service, GOOD, "2", {"policy": POLICY}, data_as_of="2026-02-01")
    late = audit(service, WORSE, "1", {"policy": POLICY}, data_as_of="2026-01-01")
    assert (late["verdict"], baseline_of(service, late), alerts(service)) == ("fail", newest["id"], [])


@pytest.mark.slow
def test_an_alert_is_told_once_and_stands_until_its_checks_pass(service):
    webhook = created(
        service,
        "/v1/webhooks",
        url="https://hooks.example/",
        events=["alert.firing", "alert.updated", "alert.resolved"],
    )

    def after(files, *rules, **options):
        audit(service, files, "1", {"policy": {"rules": list(rules)}} | options)
        return [
            each["event"]
            for each in reversed(service.get(f"/v1/webhooks/{webhook['id']}/deliveries")["data"])
        ]

    narrow, covers = (
        {"metric": "stereotyping", "each": "gender", "max": 0.6},
        {"metric": "coverage", "max": 0.1},
    )
    assert after(WORSE, narrow) == after(WORSE, narrow) == ["alert.firing"]
    assert after(GOOD, narrow, group_by=[]) == ["alert.firing"], (
        "an audit that cannot see the group resolves nothing"
    )
    assert after(WORSE, narrow, covers) == ["alert.firing", "alert.updated"]
    assert after(GOOD, narrow, covers | {"severity": "warn"})[2:] == ["alert.resolved", "alert.firing"]
    assert alerts(service) == [("policy_warned", "firing"), ("policy_failed", "resolved")]
    service.http.post(f"/v1/alerts/{service.get('/v1/alerts', state='firing')['data'][0]['id']}/resolve")
    assert service.get("/v1/alerts", state="firing")["data"] == []

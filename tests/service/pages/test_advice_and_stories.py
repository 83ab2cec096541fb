import re
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from recaudit_client import Client, connection
from recaudit_service.cli import main
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.pages.trends import chart_data, trend_of
from recaudit_service.platform.database import now
from recaudit_service.series.history import HistoryPoint
from recaudit_service.tenancy.tables import Project
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

BY_GENDER = "rules: [{metric: novelty, each: gender, max: 9}]"
DAILY = {"model": "new", "cron": "@daily", "timezone": "UTC"}
VERSIONS = [f"2026.12.{day}-release-vår" for day in (7, 8)]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("advised"), allow_private_webhooks=True)
    options = {"k": 3, "group_by": ["gender"], "policy": {"rules": [{"metric": "gini", "max": 0.01}]}}
    files = as_csv(small_snapshot())
    service.ids = [service.audit(files, options, model="Home-feed", version=name)["id"] for name in VERSIONS]
    return service


@pytest.fixture
def visitor(service):
    return Visitor(service, service.key)


def test_a_monitor_takes_groupings_and_a_period_and_refuses_a_rule_it_cannot_judge(service, visitor):
    refused = visitor.submit("/monitors/new", **DAILY, policy=BY_GENDER)
    assert refused.status_code == 422 and "users are not grouped by gender" in refused.text
    assert "such as 3d" in visitor.submit("/monitors/new", **DAILY, stale_after="soon").text
    fields = {"policy": BY_GENDER, "group_by": "gender, gender + age", "stale_after": "3d"}
    address = visitor.submit("/monitors/new", **DAILY, **fields).url.path
    made = service.get(f"/v1{address}")
    assert made["options"] == {"group_by": ["gender", ["gender", "age"]]}
    assert made["expected_period_seconds"] == 3 * 86_400
    assert 'value="gender, gender + age"' in visitor.get(f"{address}/edit").text
    changed = service.http.put(f"/v1{address}", json=DAILY | {"policy": BY_GENDER})
    (warning,) = changed.json()["warnings"]
    assert "can never be judged" in warning and warning in visitor.read(address)
    assert (made["warnings"], changed.headers["Recaudit-Warning"]) == ([], warning)


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ("{metric: coverage, min: 20}", "For 20%, write 0.2."),
        ("{metric: ndcg, max_worsening: 10, relative: true}", "For 10%, write 0.1."),
        ("{metric: novelty, group: {gender: Female}, max: 9}", "has gender “Female”. The nearest: “F”"),
        ("{metric: novelty, each: country, max: 9}", "not grouped by “country”"),
    ],
)
def test_a_rule_that_cannot_be_meant_gets_a_warning(service, visitor, rule, warning):
    stored = service.http.put("/v1/models/Home-feed/policy", content=f"rules: [{rule}]")
    assert stored.is_success and warning in unquote(stored.headers["Recaudit-Warning"])
    for action in ("preview", "save"):
        page = text_of(
            visitor.submit("/models/Home-feed/policy", action=action, policy=f"rules: [{rule}]").text
        )
        assert warning in page and ("Female" not in rule or "options.group_by" not in page)
        assert action == "save" or "coverage" not in rule or "Coverage is " in page


def test_the_commands_warn_as_the_pages_do(service, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(connection, "http_client", lambda *_, **__: service.client(service.key))
    (policy := tmp_path / "policy.yml").write_text("rules: [{metric: gini, max: 20}]")
    (lists := tmp_path / "lists.csv").write_text("user_id,item_id\na,1\nb,2\n")
    result = CliRunner().invoke(main, ["audit", "--recommendations", str(lists), "--policy", str(policy)])
    assert "For 20%, write 0.2." in result.stderr
    with Client("http://localhost", service.key) as client:
        client.set_policy("other", policy)
    assert "For 20%, write 0.2." in caplog.text
    sent = service.post_audit({"recommendations": lists}, {"policy": policy.read_text()}, model="other")
    assert "For 20%, write 0.2." in unquote(sent.headers["Recaudit-Warning"])
    service.http.delete(sent.headers["Location"])


def test_the_starter_gets_no_warning(service, visitor):
    assert (
        "Recaudit-Warning" not in service.http.put("/v1/models/Home-feed/policy", content="starter").headers
    )
    assert "Rule " not in text_of(
        visitor.submit("/models/Home-feed/policy", action="save", policy="starter").text
    )


def test_a_webhooks_page_says_at_once_why_nothing_arrives(service, visitor):
    fields = {"url": "http://127.0.0.1/never-sent", "events": ["alert.firing"], "model": "Home-fed"}
    assert "Did you mean “Home-feed”?" in visitor.submit("/webhooks", **fields).text
    assert "Home-feed" in service.http.post("/v1/webhooks", json=fields).headers["Recaudit-Warning"]
    address = f"/webhooks/{service.get('/v1/webhooks')['data'][0]['id']}"
    visitor.submit(address, action="test")
    refusal = {"at": now().isoformat(), "error": "The receiver answered 403."}
    for change, words in (
        (update(Delivery).values(attempts=[refusal]), refusal["error"]),
        (update(Webhook).values(held_until=now() + timedelta(hours=1)), "asked us to wait"),
    ):
        with service.backend.database.write() as session:
            session.execute(change)
        assert words in visitor.read(address) and words in visitor.read("/webhooks")
        assert "Active" not in visitor.read("/webhooks")


@pytest.mark.parametrize(
    ("search", "found"), [("hOME", 2), ("VÅR", 2), ("feed 12.8-Rel", 1), ("2026_12", 0), ("(", 0)]
)
def test_audits_are_found_by_any_part_of_a_model_or_version(visitor, search, found):
    assert visitor.read("/audits", search=search).count("Home-feed") == found


def test_a_chart_names_each_version_in_full_and_leads_to_its_report(service, visitor):
    chart = re.search(r"(?s)<svg.*?</svg>", visitor.get("/models/Home-feed?metric=gini").text)[0]
    assert all(f">{name}</text>" in chart for name in VERSIONS)
    assert re.findall(r'href="/audits/(\w+)"', chart) == service.ids


def test_a_group_that_collapsed_once_is_drawn_and_any_other_can_be():
    def point(country, place):
        value = 0.05 if (country, place) == (9, 2) else 0.2 + country / 50
        about = {"audit": str(place), "version": None, "data_as_of": now(), "verdict": None}
        return HistoryPoint(
            name="ndcg", subject="users", group={"c": str(country)}, value=value, n=99, **about
        )

    points = [point(country, place) for country in range(10) for place in range(5)]
    drawn = [line.group["c"] for line in trend_of("ndcg", [], points, [], [{"c": "7"}]).lines]
    assert {"0", "7", "9"} <= set(drawn)


def test_a_group_keeps_its_colour_in_a_chart_with_no_overall_line():
    audit = SimpleNamespace(id="a", version="1", data_as_of=now(), verdict=None)
    about = {"name": "ndcg", "subject": "users", "n": 99, "audit": "a", "version": "1", "verdict": None}
    overall, group = (
        HistoryPoint(group=each, value=0.2, data_as_of=now(), **about) for each in ({}, {"c": "1"})
    )
    charts = [chart_data(trend_of("ndcg", [audit], each, [], []), ()) for each in ([overall, group], [group])]
    assert charts[0]["points"][-1] == charts[1]["points"][-1]


def test_a_reviewers_key_decides_and_the_record_tells_it_in_words(service):
    with service.backend.database.write() as session:
        session.execute(update(Project).values(require_approval=True))
    reviewer, reader = (
        Visitor(service, service.new_key(scopes=["read", *more])) for more in (["approve"], [])
    )
    address = "/models/Home-feed/versions"
    assert "Accept or pin" in reviewer.read(address) and "need a key with the approve" in reader.read(address)
    reviewer.submit(address, action="accept_and_pin", audit=service.ids[1], reason="Meant").raise_for_status()
    record = reviewer.get("/models/Home-feed/events").text
    assert f'Accepted <a href="/audits/{service.ids[1]}">version {VERSIONS[1]}</a>, which failed.' in record
    assert f"Pinned version {VERSIONS[1]} as the baseline" in text_of(record) and "aud_" not in text_of(
        record
    )

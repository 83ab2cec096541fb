import json
from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import delete, event, insert, select, update

from recaudit.studies.shop import Shop
from recaudit_service.monitoring.alerts.tables import Alert, Outcome, Watch
from recaudit_service.monitoring.monitors.runs import start_due_runs
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.monitoring.webhooks.formats import render
from recaudit_service.platform.database import now
from recaudit_service.tenancy.tables import Project
from tests.support.gates import created, post_snapshot
from tests.support.watching import FEED, Watched, floor, lists, ratings

pytestmark = pytest.mark.slow


@pytest.fixture
def feed(tmp_path, monkeypatch):
    return Watched(tmp_path, monkeypatch)


def run_with(feed, monitor, coverage):
    feed.export(coverage)
    return feed.run(monitor)


@pytest.mark.parametrize(
    ("how", "status"), [("delete", "not_monitored"), ("pause", "not_monitored"), ("resolve", "out_of_date")]
)
def test_closing_the_alert_of_a_missing_source_is_no_recovery(feed, how, status):
    monitor = feed.monitor(policy=floor(0.7))
    run_with(feed, monitor, 0.9)
    (feed.exports / "recommendations").unlink()
    feed.wait(30), feed.run(monitor)
    alerts = feed.alerts(state="firing")
    assert (feed.status(), len(alerts)) == ("out_of_date", 2)
    requests = {
        "delete": [("DELETE", monitor)],
        "pause": [("POST", f"{monitor}/pause")],
        "resolve": [("POST", f"/v1/alerts/{alert['id']}/resolve") for alert in alerts],
    }
    for method, address in requests[how]:
        feed.http.request(method, address, params={"reason": "We moved the export."}).raise_for_status()
    feed.wait(30)
    assert (feed.status(), feed.alerts(state="firing")) == (status, [])
    for message in (each for each in feed.messages() if each["type"] == "alert.resolved"):
        slack = json.loads(render(message, "slack", ""))["text"]
        assert "Closed by test" in slack and "We moved the export." in slack and "No longer so" not in slack
    assert feed.visitor.read("/models/feed").count("We moved the export. (by test)") == 2


def test_a_resumed_or_new_monitor_does_not_make_old_data_fresh(feed):
    monitor = feed.monitor(policy=floor(0.7))
    run_with(feed, monitor, 0.9), feed.http.post(f"{monitor}/pause"), feed.wait(30)
    feed.http.post(f"{monitor}/resume")
    assert (feed.status(), feed.alerts()) == ("out_of_date", [])
    feed.http.delete(monitor), feed.run(feed.monitor(policy=floor(0.7)))
    assert feed.status() == "out_of_date"


def test_an_alert_has_the_newest_figure_and_tells_when_it_is_much_worse(feed):
    feed.http.put(f"{FEED}/policy", json=floor(0.7))
    for version, coverage in enumerate([0.68, 0.67, 0.01], 1):
        audit = feed.send(coverage, version=str(version))
        (alert,) = feed.alerts()
        assert alert["audit"] == audit["id"] and alert["message"].startswith(f"Version {version} fails")
        assert f"{coverage:.1%}" in alert["message"]
    told = [each for each in feed.messages() if each["type"].startswith("alert.")]
    assert [each["type"] for each in told] == ["alert.updated", "alert.firing"]
    assert told[0]["data"]["message"] == alert["message"] and "began with version 1" in alert["message"]


def test_a_verdict_goes_with_its_policy_or_monitor(feed):
    monitor = feed.monitor(policy=floor(0.7))
    run_with(feed, monitor, 0.5), feed.http.put(monitor, json=feed.settings())
    assert (feed.status(), feed.alerts()[0]["resolution"]) == ("no_policy", "closed")
    feed.http.delete(monitor), feed.run(feed.monitor(policy=floor(0.2)))
    assert (feed.status(), feed.get(FEED)["latest"]["verdict"]) == ("pass", "pass")


def test_a_loosened_bound_is_no_recovery(feed):
    for bound in (0.7, 0.2):
        feed.http.put(f"{FEED}/policy", json=floor(bound)), feed.send(0.5)
    assert feed.status() == "pass" and "loosened" in feed.alerts()[0]["reason"]


def test_a_pass_by_a_waiver_shows_its_breach_once_that_is_withdrawn(feed):
    feed.http.put(f"{FEED}/policy", json=floor(0.7))
    waiver = feed.waive()
    assert (feed.send(0.5)["verdict"], feed.status()) == ("pass", "waived")
    assert "Pass, waived" in feed.visitor.read("/models/feed/versions")
    feed.http.delete(f"{FEED}/waivers/{waiver}")
    assert feed.status() == "fail" and "50.0%" in feed.alerts()[0]["message"]


def test_lists_that_stop_changing_are_called_stale_though_the_ratings_change(feed):
    monitor = feed.monitor(policy=floor(0.7))
    run_with(feed, monitor, 0.9)
    statuses = []
    for day in (1, 2):
        feed.wait(7)
        (feed.exports / "ratings").write_bytes(ratings(day))
        feed.run(monitor), statuses.append(feed.status())
    assert statuses == ["pass", "out_of_date"]
    assert "the lists is stale" in feed.alerts(state="firing")[0]["message"]
    run_with(feed, monitor, 0.9)
    assert (feed.status(), feed.alerts()[0]["resolution"]) == ("pass", "recovered")


def day(back):
    return now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(back)


def log_days(feed, *days_back):
    for back in days_back:
        (folder := feed.exports / "log" / f"date={day(back):%Y-%m-%d}").mkdir(parents=True)
        Shop(40).day(day(back)).to_parquet(folder / "part-0.parquet")


def weekly_window(feed):
    return feed.monitor(
        inputs={"impressions": {"uri": str(feed.exports / "log")}},
        options={"window": {"last": "7d"}},
        policy={"rules": [{"metric": "click_rate", "max": 0.99}]},
        cron="@monthly",
    )


def test_accepting_a_window_excuses_its_missing_day_and_that_weekday_but_no_other(feed):
    log_days(feed, 1, 2, 4, 5, 6, 7)
    monitor = weekly_window(feed)
    short = feed.run(monitor)
    feed.http.post(f"/v1/audits/{short['id']}/accept", json={"reason": "Closed."}).raise_for_status()
    assert (short["verdict"], feed.status(), feed.alerts(state="firing")) == ("inconclusive", "accepted", [])
    feed.wait(1), log_days(feed, 1)
    assert (feed.run(monitor)["verdict"], feed.status()) == ("pass", "pass")
    # A week on, the same weekday is missing again, and so is the day after it.
    feed.wait(6), log_days(feed, 1, 4, 5, 6)
    assert (feed.run(monitor)["verdict"], feed.status()) == ("inconclusive", "out_of_date")
    assert f"no folder for {day(2):%Y-%m-%d}, so" in feed.alerts()[0]["message"]


def test_a_window_that_lacks_a_day_names_it_and_does_not_pass(feed):
    log_days(feed, *range(2, 9))
    monitor = weekly_window(feed)
    assert (feed.run(monitor)["verdict"], feed.status()) == ("inconclusive", "out_of_date")
    assert f"no folder for {day(1):%Y-%m-%d}," in feed.alerts()[0]["message"]
    log_days(feed, 1)
    whole, again = feed.run(monitor), feed.run(monitor)
    assert (feed.status(), whole["snapshot"]) == ("pass", again["snapshot"])
    feed.wait(1)
    assert feed.run(monitor)["verdict"] == "inconclusive"


def test_running_again_on_the_same_files_is_the_same_version(feed):
    monitor = feed.monitor(policy=floor(0.7))
    run_with(feed, monitor, 0.9), feed.run(monitor)
    assert feed.visitor.read("/models/feed/versions").count("Compare") == 1


def test_where_approval_is_required_only_a_reviewer_closes_an_alert(feed):
    feed.http.put(f"{FEED}/policy", json=floor(0.7)), feed.send(0.5)
    with feed.backend.database.write() as session:
        session.execute(update(Project).values(require_approval=True))
    address = f"/alerts/{feed.alerts()[0]['id']}/resolve"
    assert feed.http.post(f"/v1{address}").json()["code"] == "approval_required"
    assert feed.visitor.submit(address).status_code == 403
    reviewer = feed.client(feed.new_key(scopes=["read", "approve"]))
    assert (reviewer.post(f"/v1{address}").json()["resolution"], feed.status()) == ("dismissed", "fail")


def test_a_new_snapshot_ends_the_wait_for_one_before_the_next_run(feed):
    feed.monitor(inputs={}), feed.wait(3)
    assert [alert["kind"] for alert in feed.alerts(state="firing")] == ["no_new_snapshot"]
    post_snapshot(feed, {"recommendations": lists(0.9)}), feed.wait()
    assert feed.alerts(state="firing") == []


def test_an_upgrade_keeps_a_firing_alert_and_sends_nothing(feed):
    feed.http.put(f"{FEED}/policy", json=floor(0.7))
    feed.send(0.5, version="1"), feed.send(0.4, version="2")
    told = len(feed.messages())
    with feed.backend.database.write() as session:
        released = ("metric", "kind", "bound", "group", "value", "interval", "monitor")
        breach = {name: feed.alerts()[0]["details"]["breaches"][0][name] for name in released}
        session.execute(update(Alert).values(told=None, details={"breaches": [breach]}))
        session.execute(update(Watch).values(status=None, due_at=now()))
        session.execute(delete(Outcome))
    assert feed.get(FEED)["state"]["status"] == feed.status() == "fail"
    assert ([alert["state"] for alert in feed.alerts()], len(feed.messages())) == (["firing"], told)
    with feed.backend.database.read() as session:
        assert len(session.scalars(select(Outcome)).all()) == 1


def test_the_scheduler_asks_no_more_with_a_thousand_monitors_than_with_none(feed):
    asked = []
    event.listen(feed.backend.database.engine, "before_cursor_execute", lambda *_: asked.append(1))

    def queries_of_a_turn():
        feed.wait(), asked.clear()
        start_due_runs(feed.backend), feed.wait()
        return len(asked)

    with_none, _ = queries_of_a_turn(), feed.monitor()
    with feed.backend.database.write() as session:
        row = dict(session.execute(select(Monitor.__table__)).mappings().one())
        session.execute(insert(Monitor), [row | {"id": f"mon_{number}"} for number in range(999)])
    assert queries_of_a_turn() == with_none


def test_many_models_take_as_many_queries_as_one(feed):
    statements = []
    event.listen(
        feed.backend.database.engine, "before_cursor_execute", lambda *args: statements.append(args[2])
    )

    def add(name):
        feed.export(0.5)
        waivers, until = f"/v1/models/{name}/waivers", (now() + timedelta(days=5)).isoformat()
        monitor = feed.monitor(model=name, policy=floor(0.9))
        waiver = created(feed, waivers, metric="coverage", reason="Known.", until=until)
        feed.run(monitor)
        feed.http.delete(f"{waivers}/{waiver['id']}").raise_for_status()

    def queries():
        counts = []
        for get in (
            partial(feed.http.get, "/metrics"),
            partial(feed.http.get, "/v1/models"),
            partial(feed.visitor.get, "/"),
        ):
            statements.clear()
            assert get().status_code == 200
            counts.append(
                sum("models" in each or "audit" in each or "waivers" in each for each in statements)
            )
        return counts

    add("first")
    for_one = queries()
    add("second"), add("third")
    assert queries() == for_one
    assert [model["state"]["status"] for model in feed.get("/v1/models")["data"]] == ["fail"] * 3

import pytest
from sqlalchemy import update

from recaudit_service.monitoring.webhooks.tables import Delivery
from recaudit_service.platform.database import new_id, now
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

DAILY = {"model": "feed", "cron": "0 6 * * *", "timezone": "Asia/Tokyo"}
PASSED = {"rules": [{"metric": "coverage", "min": 0.01}]}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Only the scheduler sends webhooks, so this service connects to nothing."""
    exports = tmp_path_factory.mktemp("exports")
    service = LocalService(
        tmp_path_factory.mktemp("monitored"), uri_prefixes=[str(exports)], allow_private_webhooks=True
    )
    service.exports = exports
    service.audit(as_csv(small_snapshot()), {"k": 3, "policy": PASSED}, model="feed")
    return service


@pytest.fixture
def visitor(service):
    return Visitor(service, service.key)


def test_a_monitor_is_added_once_follows_the_models_policy_and_is_steered(service, visitor):
    monitor_id = new_id("mon")
    for _ in range(2):
        address = visitor.submit("/monitors/new", row_id=monitor_id, **DAILY).url.path
    (monitor,) = service.get("/v1/monitors")["data"]
    assert (monitor["options"], monitor["policy"]) == ({"k": 3}, None)
    assert "21:00 UTC" in visitor.read("/monitors") and "Follows the model's policy" in visitor.read(address)
    assert "The model has none, so runs get no verdict" in visitor.read(address)
    assert "Paused" in text_of(visitor.submit(address, action="pause").text)
    assert "Queued" in text_of(visitor.submit(address, action="run").text)
    assert "No monitors yet" in visitor.submit(f"{address}/delete").text


def test_a_monitors_sources_and_policy_are_edited(service, visitor):
    address = visitor.submit("/monitors/new", **DAILY).url.path
    ratings = str(service.exports / "ratings.csv")
    visitor.submit(f"{address}/edit", **DAILY, ratings=ratings, policy="rules: [{metric: gini, max: 0.5}]")
    monitor = service.get(f"/v1{address}")
    assert monitor["inputs"] == {"ratings": {"uri": ratings}} and monitor["options"] == {"k": 3}
    assert monitor["policy"] == {"rules": [{"metric": "gini", "max": 0.5}]}
    assert ratings in visitor.read(f"{address}/edit") and "metric: gini" in visitor.read(address)
    refused = visitor.submit(f"{address}/edit", **DAILY, ratings=str(service.exports.parent / "other.csv"))
    assert "may not read from there" in refused.text and "RECAUDIT_" not in refused.text


def test_a_monitors_window_is_set_refused_in_plain_words_and_removed(service, visitor):
    fields = DAILY | {"impressions": str(service.exports / "log")}
    address = visitor.submit("/monitors/new", **fields, window=" 7d").url.path
    assert service.get(f"/v1{address}")["options"] == {"k": 3, "window": {"last": "7d"}}
    assert "The 7d before each run" in visitor.read(address)
    assert 'name="window" value="7d"' in visitor.get(f"{address}/edit").text
    refused = visitor.submit(f"{address}/edit", **fields | {"cron": "daily"}, window="a week").text
    assert "such as 7d or 12h" in refused and "Write five parts" in refused and 'value="a week"' in refused
    visitor.submit(f"{address}/edit", **fields, window="")
    assert service.get(f"/v1{address}")["options"] == {"k": 3}


def test_each_bad_field_of_a_monitor_gets_plain_words(visitor):
    refused = visitor.submit(
        "/monitors/new", model="a/b", cron="every day", timezone="Mars", policy="rules: []"
    )
    assert refused.status_code == 422 and 'value="every day"' in refused.text
    for field in ("model", "cron", "timezone", "policy"):
        assert f'id="{field}-fault"' in refused.text
    assert "Write five parts" in refused.text and "pattern" not in refused.text


def test_a_webhook_is_added_once_tested_and_shows_its_failures(service, visitor):
    refused = visitor.submit("/webhooks", url="not an address")
    assert 'id="url-fault"' in refused.text and "Choose at least one event" in refused.text
    fields = {"url": "http://127.0.0.1/never-sent", "events": ["alert.firing"], "row_id": new_id("whk")}
    first, second = (visitor.submit("/webhooks", **fields) for _ in range(2))
    assert "whsec_" in first.text and "whsec_" not in second.text
    assert len(service.get("/v1/webhooks")["data"]) == 1
    assert "Webhook test" in visitor.submit(second.url.path, action="test").text
    attempt = {"at": now().isoformat(), "error": "The receiver answered 500."}
    with service.backend.database.write() as session:
        session.execute(update(Delivery).values(status="failed", attempts=[attempt]))
    assert "1 failed" in visitor.read("/webhooks")
    assert attempt["error"] in visitor.read(second.url.path, status="failed")
    assert "No webhooks yet" in visitor.submit(f"{second.url.path}/delete").text

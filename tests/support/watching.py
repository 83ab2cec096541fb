"""A model that a monitor pulls from a folder, on a clock that the test moves."""

import re
from datetime import datetime, timedelta

from prometheus_client.parser import text_string_to_metric_families

from recaudit_service.monitoring.monitors.tables import MonitorRun
from recaudit_service.monitoring.sync import check_due_models
from recaudit_service.monitoring.webhooks.outbox import USUAL_EVENTS
from recaudit_service.pages import access
from recaudit_service.platform import database
from recaudit_service.series.waivers import expire_waivers
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.runtime.lease import run_job
from tests.support.gates import created
from tests.support.pages import Visitor, text_of
from tests.support.service import LocalService

FEED = "/v1/models/feed"
ITEMS = 100


def floor(coverage):
    return {"rules": [{"metric": "coverage", "min": coverage}]}


def lists(coverage, mark=0):
    """A hundred users' lists of one item. Another `mark` makes another file."""
    rows = (f"u{user},i{(user + mark) % round(ITEMS * coverage)},1\n" for user in range(ITEMS))
    return ("user_id,item_id,rank\n" + "".join(rows) + "\n" * mark).encode()


def ratings(mark=0):
    rows = (f"u{user},i{(user + step) % ITEMS}\n" for user in range(ITEMS) for step in (50, 51 + mark % 40))
    return ("user_id,item_id\n" + "".join(rows)).encode()


class Watched(LocalService):
    """Only the scheduler sends webhooks, so their messages are read from the outbox."""

    def __init__(self, folder, monkeypatch, **settings):
        self.ahead, watched, self.marks = timedelta(), self, iter(range(1, 10**6))

        class Moved(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + watched.ahead

        monkeypatch.setattr(database, "datetime", Moved)
        monkeypatch.setattr(access, "SIGN_IN_LIFETIME", timedelta(days=9999))
        self.exports = folder / "exports"
        self.exports.mkdir()
        super().__init__(folder, uri_prefixes=[str(self.exports)], allow_private_webhooks=True, **settings)
        events = [*USUAL_EVENTS, "model.state_changed"]
        self.webhook = created(self, "/v1/webhooks", url="http://127.0.0.1/never-sent", events=events)["id"]
        self.visitor = Visitor(self, self.key)
        self.inputs = {role: {"uri": str(self.exports / role)} for role in ("ratings", "recommendations")}
        (self.exports / "ratings").write_bytes(ratings())

    def export(self, coverage):
        (self.exports / "recommendations").write_bytes(lists(coverage, next(self.marks)))

    def send(self, coverage, **fields):
        files = {"ratings": ratings(), "recommendations": lists(coverage, next(self.marks))}
        return self.audit(files, model="feed", **fields)

    def settings(self, **fields):
        return {"model": "feed", "cron": "@daily", "inputs": self.inputs} | fields

    def monitor(self, **fields):
        return f"/v1/monitors/{created(self, '/v1/monitors', **self.settings(**fields))['id']}"

    def run(self, monitor):
        """Its audit, or None if it could not start one."""
        run_job(self.backend, MonitorRun, self.http.post(f"{monitor}/run").json()["id"], run_monitor_job)
        audit = self.get(f"{monitor}/runs")["data"][0]["audit"]
        return audit and self.finish(audit)

    def waive(self, days=5):
        until = (database.now() + timedelta(days=days)).isoformat()
        return created(self, f"{FEED}/waivers", metric="coverage", reason="Known.", until=until)["id"]

    def wait(self, days=0):
        self.ahead += timedelta(days=days)
        expire_waivers(self.backend)
        check_due_models(self.backend)

    def alerts(self, **filters):
        return self.get("/v1/alerts", **filters)["data"]

    def messages(self):
        """About the model's state and alerts, newest first."""
        sent = self.get(f"/v1/webhooks/{self.webhook}/deliveries", limit=1000)["data"]
        return [each["payload"] for each in sent if each["event"] != "audit.finished"]

    def status(self):
        """After checking that every place where it can be read says the same."""
        self.wait()
        state = self.get(FEED)["state"]
        home = re.search(r'class="badge [^"]*">([^<]*)', self.visitor.get("/").text)[1]
        heading = text_of(re.search(r"(?s)<h1>.*?</h1>", self.visitor.get("/models/feed?metric=-").text)[0])
        assert (home, heading) == (state["label"], f"feed {state['label']}")
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        gauges = {family.name: [each.labels for each in family.samples if each.value] for family in families}
        assert [each["state"] for each in gauges["recaudit_model_state"]] == [state["status"]]
        verdict = {"waived": "pass"}.get(state["status"], state["status"])
        holds = [verdict] * (verdict in ("pass", "fail", "inconclusive"))
        assert [each["verdict"] for each in gauges["recaudit_model_verdict"]] == holds
        messages, alerts = self.messages(), self.alerts(limit=1000)
        assert (messages[0]["data"]["model_state"]["status"] if messages else "no_report") == state["status"]
        last_told = {each["data"].get("id"): each["data"].get("state") for each in reversed(messages)}
        assert all(last_told[alert["id"]] == alert["state"] for alert in alerts)
        firing = {alert["kind"] for alert in alerts if alert["state"] == "firing"}
        assert {each["kind"] for each in gauges["recaudit_alerts_firing"]} == firing
        return state["status"]

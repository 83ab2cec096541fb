import json
from datetime import timedelta

import pytest
from sqlalchemy import update

from recaudit.studies.shop import Shop
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.database import Database, now
from tests.support.gates import Receiver, created
from tests.support.servers import wait_for
from tests.support.service import Served

POLICY = {
    "rules": [{"metric": "miscalibration", "max_worsening": 0.1, "each": "*", "search": 2, "unsure": "skip"}]
}


@pytest.mark.server
@pytest.mark.soak
def test_harm_to_one_group_in_one_market_gives_one_alert_and_one_resolution(tmp_path):
    shop, lake = Shop(600), tmp_path / "lake"
    first = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(30)
    (lake / "log").mkdir(parents=True)
    inputs = {"impressions": {"uri": str(lake / "log")}}
    for role in ("items", "users", "ratings"):
        getattr(shop, role)().to_parquet(lake / f"{role}.parquet")
        inputs[role] = {"uri": str(lake / f"{role}.parquet")}
    with (
        Receiver() as receiver,
        Served(tmp_path, allow_private_webhooks=True, uri_prefixes=json.dumps([str(lake)])) as service,
    ):
        receiver.start()
        webhook = created(service, "/v1/webhooks", url=receiver.url)
        options = {"window": {"last": "2d"}, "split_by": "market"}
        monitor = created(
            service,
            "/v1/monitors",
            model="shop",
            cron="0 0 * * *",
            options=options,
            policy=POLICY,
            inputs=inputs,
        )
        database, path = Database(f"sqlite:///{tmp_path / 'recaudit.db'}"), f"/v1/monitors/{monitor['id']}"

        def runs():
            return service.get(f"{path}/runs")["data"]

        def audit_after(day):
            before = len(runs())
            with database.write() as session:
                session.execute(update(Monitor).values(next_run_at=first + timedelta(day)))
            wait_for(lambda: len(runs()) > before and runs()[0]["audit"])
            return service.finish(runs()[0]["audit"])

        def alerts():
            return service.get("/v1/alerts")["data"]

        verdicts = []
        for day in range(1, 13):
            start = first + timedelta(day - 1)
            (folder := lake / "log" / f"date={start:%Y-%m-%d}").mkdir()
            shop.day(start, is_broken=day in (9, 10)).to_parquet(folder / "part-0.parquet")
            verdicts += [audit_after(day)["verdict"]] if day > 5 else []
        assert verdicts == ["inconclusive"] + ["pass"] * 2 + ["fail"] * 3 + ["pass"]
        (alert,) = alerts()
        assert alert["state"] == "resolved" and "market = SE, age = 55+" in alert["message"]

        past = {"start": (first + timedelta(5)).isoformat(), "end": (first + timedelta(7)).isoformat()}
        assert len(service.http.post(f"{path}/backfill", json=past).json()["runs"]) == 1
        wait_for(lambda: runs()[0]["audit"])
        assert service.finish(runs()[0]["audit"])["labels"] == {"backfill": "true"}
        wait_for(
            lambda: not service.get(f"/v1/webhooks/{webhook['id']}/deliveries", status="pending")["data"]
        )
        told = [json.loads(body)["type"] for _, _, body in receiver.requests]
        assert [told.count(kind) for kind in ("alert.firing", "alert.resolved", "audit.finished")] == [
            1,
            1,
            7,
        ]

        # The log stops: first half a window is left, then none.
        assert audit_after(13)["verdict"] == "inconclusive"
        assert [each["kind"] for each in alerts() if each["state"] == "firing"] == ["audit_failed"]
        assert audit_after(14)["error"]["code"] == "empty_input"

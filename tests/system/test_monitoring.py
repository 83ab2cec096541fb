from datetime import timedelta

import pytest
import standardwebhooks
from sqlalchemy import update

from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.database import Database, now
from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, POLICY, WORSE, Receiver, created, post_snapshot
from tests.support.servers import wait_for
from tests.support.service import Served


@pytest.mark.soak
def test_one_alert_fires_and_resolves_through_a_dead_receiver_and_a_restart(tmp_path):
    with Receiver() as receiver, Served(tmp_path, allow_private_webhooks=True) as service:
        webhook = created(service, "/v1/webhooks", url=receiver.url)
        monitor = created(
            service, "/v1/monitors", model="feed", cron="0 0 29 2 *", options=BY_GENDER, policy=POLICY
        )
        database = Database(f"sqlite:///{tmp_path / 'recaudit.db'}")

        def scheduled_verdict():
            """Lets the monitor's time come, and waits for the scheduler and a worker to act on it."""
            runs = f"/v1/monitors/{monitor['id']}/runs"
            before = len(service.get(runs)["data"])
            with database.write() as session:
                session.execute(update(Monitor).values(next_run_at=now() - timedelta(days=1)))
            wait_for(lambda: len(service.get(runs)["data"]) > before)
            return service.finish(service.get(runs)["data"][0]["audit"])["verdict"]

        def deliveries(**filters):
            return service.get(f"/v1/webhooks/{webhook['id']}/deliveries", **filters)["data"]

        post_snapshot(service, GOOD, version="1")
        assert scheduled_verdict() == "inconclusive"
        post_snapshot(service, WORSE, version="2")
        assert scheduled_verdict() == "fail"
        wait_for(lambda: any(each["event"] == "alert.firing" and each["attempts"] for each in deliveries()))
        assert {each["status"] for each in deliveries()} == {"pending"}

        service.stop()
        receiver.start()
        service.start()
        assert scheduled_verdict() == "fail"
        post_snapshot(service, GOOD_AGAIN, version="3")
        assert scheduled_verdict() == "pass"
        wait_for(lambda: not deliveries(status="pending"))

    verifier = standardwebhooks.Webhook(webhook["secret"])
    events = [verifier.verify(body, headers) for _, headers, body in receiver.requests]
    firing, resolved = (event for event in events if event["type"] != "audit.finished")
    assert (firing["type"], resolved["type"], len(events)) == ("alert.firing", "alert.resolved", 6)
    assert firing["data"]["id"] == resolved["data"]["id"] and "gender = F" in firing["data"]["message"]

"""History, alerts and waivers are of item groups as they are of user groups."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import as_csv, interactions

pytestmark = pytest.mark.slow
RULE = {"metric": "exposure_share", "each": "provider", "max_worsening": 0.8, "relative": True}
ITEMS = pd.DataFrame({"item_id": range(100), "provider": [f"p{n % 10}" for n in range(100)]})


def test_a_vanished_provider_has_a_history_an_alert_and_a_waiver(service):
    def send(day, banned=None):
        random, offered = np.random.default_rng(day), ITEMS["item_id"][ITEMS["provider"] != banned]
        lists = interactions([random.choice(offered, 5, replace=False) for _ in range(300)])
        files, options = (
            as_csv({"recommendations": lists, "items": ITEMS}),
            {"k": 5, "policy": {"rules": [RULE]}},
        )
        response = service.post_audit(files, options, model="shop", version=f"v{day}")
        return service.finish(response.json()["id"])["verdict"]

    send(0)
    assert [send(1), send(2, "p3")] == ["pass", "fail"]
    alerts = service.get("/v1/alerts", state="firing")["data"]
    assert any("provider = p3" in alert["message"] for alert in alerts)
    rows = service.get("/v1/models/shop/history", metric="exposure_share", each="provider")["data"]
    shares = [row["value"] for row in rows if row["group"] == {"provider": "p3"}]
    assert sorted(share > 0 for share in shares) == [False, True, True]
    grown = service.get("/v1/models/shop/history", metric="exposure_growth", group="provider=p3")["data"]
    assert sorted(row["value"] > 0 for row in grown) == [False, True]
    until = (datetime.now(UTC) + timedelta(7)).isoformat()
    waiver = {"metric": "exposure_share", "group": {"provider": "p3"}, "reason": "Suspended.", "until": until}
    assert service.http.post("/v1/models/shop/waivers", json=waiver).status_code == 201
    assert [send(3, "p4"), send(4, "p3")] == ["fail", "pass"]

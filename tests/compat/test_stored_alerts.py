import pytest

from recaudit_service.monitoring.sync import check_due_models
from tests.compat import test_stored_data

upgraded = test_stored_data.upgraded


@pytest.mark.slow
def test_the_first_look_after_an_upgrade_ends_no_policy_alert_and_raises_none(upgraded, caplog):
    def standing():
        alerts = upgraded.get("/v1/alerts")["data"]
        return {each["id"]: each["state"] for each in alerts if each["kind"].startswith(("policy", "waiver"))}

    before, states = standing(), upgraded.get("/v1/models")["data"]
    check_due_models(upgraded.backend)
    assert before and standing() == before and "Skipped" not in caplog.text
    assert upgraded.get("/v1/models")["data"] == states

"""A per-user metric is one class. Everything else picks it up."""

import numpy as np
import pytest

import recaudit
from recaudit.metrics.metric import UserMetric, register
from recaudit.metrics.registry import METRICS
from recaudit.report.schema import Report
from tests.support.gates import BY_GENDER, GOOD, WORSE, version
from tests.support.pages import Visitor

POLICY = {"rules": [{"metric": "first_item", "each": "gender", "max": 1000, "max_worsening": 1000}]}


class FirstItem(UserMetric):
    """Mean number of the first item of a list."""

    name = "first_item"
    label = "Number of the first item"
    better = "lower"
    chart = ("First items by group", "Further right, lists start with later items.")

    def per_user(self, users):
        return users.lists[:, 0].astype(float)


@pytest.fixture
def toy_metric():
    register(FirstItem)
    yield
    del METRICS[FirstItem.name]


def test_reports_comparisons_policies_charts_prometheus_and_definitions_have_it(toy_metric, service):
    service.audit(GOOD, BY_GENDER)
    audit = service.audit(WORSE, BY_GENDER | {"policy": POLICY})["id"]
    report = Report.model_validate(service.get(f"/v1/audits/{audit}/report"))

    users = service.get(f"/v1/audits/{audit}/users", group="gender=F")["data"]
    row = report.metric("first_item", {"gender": "F"})
    assert row.value == pytest.approx(np.mean([user["first_item"] for user in users])) and row.interval
    changes = [change for change in report.comparison.changes if change.name == "first_item"]
    assert changes and all(change.paired and change.worsening == change.change for change in changes)
    assert [(rule.metric, rule.result) for rule in report.rules] == [("first_item", "pass")] * 2

    html = service.http.get(f"/v1/audits/{audit}/report.html").text
    assert "First items by group" in html and 'aria-label="Number of the first item by group' in html
    assert (
        "Number of the first item over 2 versions"
        in Visitor(service, service.key).get("/models/default").text
    )
    assert 'metric="first_item"' in service.http.get("/metrics").text
    assert {
        "name": "first_item",
        "subject": "users",
        "better": "lower",
        "description": FirstItem.__doc__,
    } in service.get("/v1/metric-definitions")["data"]


def test_a_metric_whose_input_is_lacking_is_skipped_by_name(toy_metric, monkeypatch):
    monkeypatch.setattr(FirstItem, "needs", ("lists", "holdout"))
    report = recaudit.audit(**version())
    assert ("first_item", "Needs holdout.") in [(each.section, each.reason) for each in report.skipped]


def test_a_name_cannot_be_taken_twice(toy_metric):
    with pytest.raises(ValueError, match="first_item"):
        register(FirstItem)

import re

import pytest

from recaudit.gate.comparison.changes import reported_change
from recaudit.render.html.changes import trend
from recaudit.render.html.charts.drawing import fitted_apart
from recaudit.render.html.document import render_body
from recaudit.render.html.summary import groupings_of
from recaudit.report.changes import Cause, Moved
from recaudit.report.experiment import Arm, Experiment
from recaudit.report.rows import MetricRow
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Finding, Report
from tests.support.pages import text_of


def row(name, value, subject="users", **group):
    interval = (value - 0.01, value + 0.01)
    return MetricRow(name=name, subject=subject, group=group, value=value, interval=interval, n=100)


def breach(metric, **fields):
    usual = {"kind": "max_worsening", "bound": 0.1, "value": 0.4, "severity": "fail", "result": "fail"}
    return RuleResult(metric=metric, message="", checks=[], **usual | fields)


def section(name, **fields):
    report = Report(data={"users": 200, "items": 9, "ratings": 900}, **{"metrics": []} | fields)
    return text_of(re.search(rf'(?s)<section[^>]* id="{name}">.*?</section>', render_body(report))[0])


@pytest.mark.parametrize(
    ("metric", "before", "after", "reading"),
    [
        ("exposure_ratio", 3, 1.2, "nearer"),
        ("exposure_ratio", 0.2, 0.9, "nearer"),
        ("exposure_ratio", 1.1, 3, "further"),
        ("gap_profile", 0.5, 0.2, "moved"),
        ("stereotyping", 0.5, 0.2, "better"),
    ],
)
def test_a_change_reads_as_its_metric_means(metric, before, after, reading):
    assert trend(reported_change(row(metric, before), row(metric, after), True)) == reading


@pytest.mark.parametrize(
    "stem", ["Customers of the northern region, tier ", "東京都内の定期購読者のグループ" * 3, "x" * 999]
)
def test_labels_that_differ_only_at_their_ends_stay_apart(stem):
    labels = fitted_apart([f"{stem}1", f"{stem}2", f"{stem}2{stem}3", f"{stem}2{stem}4", "short"], 120)
    assert len(set(labels)) == 5 and labels[-1] == "short"


def test_segments_stand_side_by_side():
    metrics = [row("stereotyping", 0.25, market="Sweden"), row("stereotyping", 0.5, market="Japan")]
    text = section("segments", metrics=metrics, provenance={"options": {"split_by": "market"}})
    assert "Sweden Japan" in text and "0.250 0.500" in text


def test_arms_are_drawn_and_tested_against_the_control():
    control, arm = row("stereotyping", 0.25, arm="old"), row("stereotyping", 0.5, arm="new")
    experiment = Experiment(
        column="arm",
        control="old",
        arms=[Arm(name=name, users=100, lists=100, impressions=900) for name in ("old", "new")],
        users_in_several_arms=0,
        changes=[reported_change(control, arm, True)],
    )
    text = section("arms", metrics=[control, arm], experiment=experiment)
    assert "old new" in text and re.search(r"arm = new 0.250 0.500 \+0.250 \S+ to \S+ Worse", text)
    judged = {"experiment": experiment, "verdict": "fail", "rules": [breach("gini")]}
    assert "is worse than the control by 0.400" in section("verdict", **judged)
    assert "Gini: worsening from the control" in section("rules", **judged)


def test_a_cause_is_drawn_as_the_categories_that_moved():
    moved = [Moved(name="Drama", before=0.4, after=0.1)]
    cause = Cause(
        group={"gender": "F"}, users=80, against="same_users", categories=moved, lines=["Less drama."]
    )
    text = section("wrong", causes=[cause])
    assert "Users with gender = F" in text and "40.0% 10.0%" in text and "Before After" in text


def test_without_a_baseline_a_cause_claims_no_change():
    cause = Cause(group={"gender": "F"}, users=80, against="other_users", lines=["Less drama."])
    assert "changed" not in section("wrong", causes=[cause])


def test_the_opening_tells_each_breach_once_and_a_change_of_shares_in_points():
    rules = [breach("coverage"), breach("coverage", drift=True), breach("ndcg", relative=True)]
    text = section("verdict", verdict="fail", rules=rules)
    assert (
        "Coverage got worse by 40.0 pt. The policy asks for at most 10 pt. NDCG got worse by 40.0%." in text
    )
    assert "And 1 more" in text


def test_the_worst_groups_chart_comes_first_in_whatever_order_it_is_named():
    metrics = [row("stereotyping", 0.1, age="old"), row("stereotyping", 0.9, market="SE", age="old")]
    worst = {"group": {"age": "old", "market": "SE"}, "evidence": {"users": 50}}
    finding = Finding(code="stereotyped_group", severity="warn", metric="stereotyping", message="", **worst)
    report = Report(data={}, metrics=metrics, findings=[finding])
    assert groupings_of(report, "stereotyping")[0].keys == ("market", "age")

import json

import numpy as np
import pytest

import recaudit
from recaudit import InputError, Report, judge
from recaudit.gate.comparison import Audited, compare
from recaudit.gate.policy import parse_policy
from recaudit.metrics.summaries import too_small
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from recaudit.report.rows import MetricRow
from recaudit.stats import intervals
from tests.support.gates import BY_GENDER, POLICY, version


def row(value, reach=None, name="stereotyping", n=1000, **group):
    interval = reach and (value - reach, value + reach)
    subject = "users" if reach else "items"
    return MetricRow(name=name, subject=subject, group=group, value=value, interval=interval, n=n)


def report_of(*rows, baseline=None):
    report = Report(data={}, metrics=list(rows))
    if baseline is None:
        return report
    sides = (Audited(side, lambda name: None) for side in (report, report_of(*baseline)))
    return report.model_copy(update={"comparison": compare(*sides)})


def result(report, metric="stereotyping", **rule):
    return judge(report, {"rules": [{"metric": metric, **rule}]}).rules[0]


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        ({"max": 0.39}, "fail"),
        ({"max": 0.45}, "inconclusive"),
        ({"max": 0.55}, "inconclusive"),
        ({"max": 0.6}, "pass"),
        ({"min": 0.4}, "pass"),
        ({"min": 0.5}, "inconclusive"),
        ({"min": 0.61}, "fail"),
    ],
)
def test_a_rule_is_decided_only_by_a_whole_interval(bound, expected):
    assert result(report_of(row(0.5, 0.1)), **bound).result == expected


def test_the_worst_group_is_named_and_small_groups_are_only_listed():
    small = too_small("stereotyping", {"gender": "X"}, 3, 20)
    rule = result(
        report_of(row(0.9, 0.01), row(0.2, 0.01, gender="F"), row(0.7, 0.01, gender="M"), small),
        each="gender",
        max=0.5,
    )
    assert (rule.result, rule.group, rule.value, rule.bound) == ("fail", {"gender": "M"}, 0.7, 0.5)
    assert [check.result for check in rule.checks] == ["pass", "fail", "not_judged"]


def test_intervals_widen_with_the_number_of_groups_and_rules():
    report = report_of(*(row(0.5, 0.1, region=str(n)) for n in range(10)))
    one = result(report, group={"region": "0"}, max=0.39)
    ten = result(report, each="region", max=0.39)
    twenty = result(report, each="region", max=0.39, min=0)
    assert (one.result, ten.result) == ("fail", "inconclusive")
    reaches = [rule.interval[1] - 0.5 for rule in (one, ten, twenty)]
    assert reaches == pytest.approx(0.1 * np.array([1.96, 2.576, 2.807]) / 1.96, rel=0.002)


@pytest.mark.parametrize("value", [0.0, 0.004, 0.3, 0.5, 0.97, 1.0])
@pytest.mark.parametrize("count", [2, 20, 731.5])
def test_a_widened_share_equals_the_interval_made_at_that_level(value, count):
    widened = intervals.widen_share(value, intervals.wilson(value, count), 0.001)
    assert widened == pytest.approx(intervals.wilson(value, count, 0.001))


def test_a_gap_is_between_the_extreme_groups_of_one_grouping():
    rows = [
        row(0.1, 0.03, age="young"),
        row(0.2, 0.01, age="mid"),
        row(0.4, 0.04, age="old"),
        row(0.9, 0.01, gender="F"),
    ]
    rule = result(report_of(*rows), each="*", max_gap=0.2)
    assert (rule.result, rule.group, rule.versus) == ("fail", {"age": "old"}, {"age": "young"})
    assert rule.value == pytest.approx(0.3) and 0.2 < rule.interval[0] < 0.25
    assert result(report_of(*rows), each="age", max_gap=0.4).result == "pass"


@pytest.mark.parametrize(
    ("rows", "rule"),
    [
        ([], {"max": 1}),
        ([], {"max_worsening": 1}),
        ([row(0.1, 0.01)], {"each": "gender", "max": 1}),
        ([row(0.1, 0.01, gender="F")], {"group": {"gender": "f"}, "max": 1}),
        ([MetricRow(name="stereotyping", subject="users", n=0, reason="No lists.")], {"max": 1}),
        ([MetricRow(name="stereotyping", subject="users", n=1, value=0.1)], {"max": 1}),
        ([too_small("stereotyping", {"gender": "F"}, 3, 20)], {"each": "gender", "max": 1}),
    ],
)
def test_what_was_not_measured_never_passes(rows, rule):
    judged = judge(report_of(*rows), {"rules": [{"metric": "stereotyping", **rule}]})
    assert judged.verdict == "inconclusive" and judged.rules[0].reason


def test_warnings_leave_the_verdict_alone_and_nothing_passes_uncompared():
    rules = [
        {"metric": "coverage", "min": 0.5, "severity": "warn"},
        {"metric": "coverage", "max_worsening": 0},
    ]
    judged = judge(report_of(row(0.1, name="coverage")), {"rules": rules})
    assert (judged.verdict, [rule.result for rule in judged.rules]) == (
        "inconclusive",
        ["fail", "not_judged"],
    )
    rules[1]["severity"] = "warn"
    assert judge(judged, {"rules": rules}).verdict == "pass"


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("stereotyping", 0.2, 0.5, "fail"),
        ("stereotyping", 0.5, 0.2, "pass"),
        ("novelty", 5.0, 4.0, "fail"),
        ("novelty", 4.0, 5.0, "pass"),
        ("delta_gap", 0.2, 0.5, "fail"),
        ("delta_gap", -0.2, -0.5, "fail"),
        ("delta_gap", -0.5, -0.2, "pass"),
        ("delta_gap", 0.5, -0.5, "fail"),
        ("delta_gap", -0.5, 0.3, "fail"),
        ("delta_gap", 0.5, -0.05, "pass"),
        ("delta_gap", 0.2, -0.5, "fail"),
    ],
)
def test_only_changes_for_the_worse_fail(name, before, after, expected):
    report = report_of(row(after, 0.01, name), baseline=[row(before, 0.01, name)])
    assert result(report, name, max_worsening=0.1).result == expected


def test_a_change_that_equals_its_tolerance_passes():
    report = report_of(row(0.75, name="coverage"), baseline=[row(0.8, name="coverage")])
    assert result(report, "coverage", max_worsening=0.05).result == "pass"


@pytest.mark.parametrize("lenient", [{}, {"optional": True, "unsure": "skip"}])
def test_a_metric_that_is_gone_is_inconclusive_and_one_that_is_new_is_not_judged(lenient):
    without, having = [row(0.5, name="coverage")], [row(0.5, name="coverage"), row(0.1, 0.01)]
    for bound in ({"max_worsening": 1}, {"max": 1}):
        assert result(report_of(*without, baseline=having), **bound, **lenient).result == "inconclusive"
    assert result(report_of(*having, baseline=without), max_worsening=1, **lenient).result == "not_judged"


YAML = "# Größe\nrules:\n  - {metric: novelty, group: {country: no, code: 007, age: null}, min: 1e-3}\n"
RULE = {"metric": "novelty", "group": {"country": "no", "code": "007", "age": None}, "min": 0.001}
JSON = json.dumps({"rules": [RULE]}, indent="\t")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [YAML, YAML.replace("\n", "\r\n"), JSON])
def test_a_policy_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "policy").write_bytes(text.encode(encoding))
    (rule,) = parse_policy(tmp_path / "policy").rules
    assert (rule.group, rule.min) == ({"country": "no", "code": "007", "age": None}, 0.001)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules: [{metric: covrage, min: 0}]", "'covrage' is not a metric"),
        ("rules: [{metric: gini, maximum: 1}]", "maximum: unknown name"),
        ("rules: [{metric: gini}]", "needs one of"),
        ("rules: [{metric: gini, max_gap: 1}]", "needs each"),
        ("rules: [{metric: gini, max: nan}]", "finite"),
        ("rules: [{metric: gini, max: 0.5, max: 1}]", "given twice"),
        ('{"rules": [], "rules": []}', "given twice"),
        ("rules: [{metric: gini, each: @activity, max: 1}]", "line 1"),
        ("rules: []", "at least 1"),
        ("policy.yaml", "expected 'starter'"),
        ("[" * 5000, "not valid"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_policy_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_policy(text)


def test_the_starter_policy_leaves_fold_in_out():
    metrics = {rule.metric for rule in parse_policy("starter").rules}
    assert not metrics & {"accessibility_fold_in", "accessibility_fold_in_catalog", "blocked_interest_pairs"}


def test_summaries_name_the_failing_group_and_keep_its_label_as_text():
    inputs = version(narrow=True)
    inputs["users"]["gender"] = inputs["users"]["gender"].replace("F", "<b>@all|[x](y)")
    report = recaudit.audit(**inputs, options=BY_GENDER | {"policy": POLICY})
    assert "! fail: stereotyping for gender = <b>@all|[x](y) is 1.000" in render_text(report)
    markdown = render_markdown(report, "feed")
    assert markdown.startswith("## feed: ❌ fail") and r"\<b\>@&#8288;all\|\[x\](y)" in markdown
    assert "<b>" not in markdown and "@all" not in markdown

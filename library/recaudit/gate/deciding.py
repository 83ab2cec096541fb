"""From a measured audit to its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from recaudit.gate.audited import Audited
from recaudit.gate.causes import explain
from recaudit.gate.comparison import compare
from recaudit.gate.judging import judge_audit
from recaudit.gate.phrases import names_of
from recaudit.gate.policy import Policy
from recaudit.gate.remedying import with_cheapest
from recaudit.gate.windows import failures_by_day
from recaudit.report.rows import Group
from recaudit.report.rules import Waiver
from recaudit.report.schema import Report


def decide(
    current: Audited,
    policy: Policy | None,
    baseline: Audited | None = None,
    anchor: Audited | None = None,
    watched: Sequence[Group] = (),
    waivers: Sequence[Waiver] = (),
) -> Report:
    """The report with its comparisons and, given a policy, its verdict and the causes of any failure.

    The anchor may be the baseline itself. `watched` cells get checks of their own.
    """
    judge = partial(
        _decided, policy=policy, baseline=baseline, anchor=anchor, watched=watched, waivers=waivers
    )
    return with_cheapest(judge(current), current, judge)


def _decided(
    current: Audited,
    policy: Policy | None,
    baseline: Audited | None,
    anchor: Audited | None,
    watched: Sequence[Group],
    waivers: Sequence[Waiver],
) -> Report:
    comparison = compare(current, baseline) if baseline else None
    drift = None
    if anchor and policy and policy.has_drift:
        drift = comparison if anchor is baseline else compare(current, anchor, pairs=0)
    current = replace(
        current, report=current.report.model_copy(update={"comparison": comparison, "drift": drift})
    )
    if policy is None:
        return current.report
    report = judge_audit(current, policy, baseline, anchor, watched, waivers)
    if report.experiment:
        baseline = None
    only_drift = all(rule.drift for rule in report.rules if rule.result == "fail")
    with names_of(report):
        causes = explain(
            report, current, anchor if only_drift else baseline, failures_by_day(current, report, policy)
        )
    return report.model_copy(update={"causes": causes})

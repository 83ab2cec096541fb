"""From a measured audit to its verdict."""

from recaudit.gate.comparison import Audited, compare
from recaudit.gate.judging import judge
from recaudit.gate.policy import Policy
from recaudit.report.schema import Report


def decide(current: Audited, policy: Policy | None, baseline: Audited | None = None) -> Report:
    report = current.report
    if baseline:
        report = report.model_copy(update={"comparison": compare(current, baseline)})
    return judge(report, policy) if policy else report

"""A bound on what a doubt spoils is inconclusive, however lenient its rule."""

from collections.abc import Sequence

from recaudit.gate.audited import Audited
from recaudit.gate.doubts import doubt_about_arms, spoiled_metrics
from recaudit.gate.judging.bounds import Bound
from recaudit.gate.judging.results import result_of
from recaudit.gate.judging.searched import Found
from recaudit.report.rules import Check, RuleResult
from recaudit.report.schema import Report


def doubted_results(
    bounds: Sequence[Bound], report: Report, baseline: Audited | None
) -> dict[Bound, RuleResult]:
    spoiled, of_arms = spoiled_metrics(report), doubt_about_arms(report)
    earlier = spoiled_metrics(baseline.report) if baseline else {}

    def reason(bound: Bound) -> str | None:
        if doubt := spoiled.get(bound.rule.metric) or (of_arms if bound.of_arms else None):
            return doubt.message
        is_against_baseline = bound.kind == "max_worsening" and not (bound.of_arms or bound.drift)
        if is_against_baseline and (doubt := earlier.get(bound.rule.metric)):
            return f"The baseline's value was withheld. {doubt.message}"
        return None

    measured = {row.name for row in report.metrics}
    return {
        bound: result_of(bound, [Check(result="inconclusive", reason=why)], Found())
        for bound in bounds
        if bound.rule.metric in measured and (why := reason(bound))
    }

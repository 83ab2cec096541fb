"""What every form of a report says about rules."""

from collections.abc import Sequence

from recaudit.gate.judging.bounds import WORST_FIRST
from recaudit.gate.phrases import percent
from recaudit.gate.waivers import waived_subject
from recaudit.report.rules import PolicySource, Rate, RuleResult, Waiver
from recaudit.report.schema import Report

MOST_RATES = 12


def worst_first(rules: Sequence[RuleResult]) -> list[RuleResult]:
    return sorted(
        rules, key=lambda rule: (WORST_FIRST.index(rule.result), bool(rule.waived), rule.severity != "fail")
    )


def rate_phrase(rate: Rate) -> str:
    size = f"{rate.value:z.3f} over {rate.users:,} users"
    if rate.count is not None:
        size = f"{rate.count:,} of {rate.users:,} users, {percent(rate.value)}"
    return f"{size}, ratio {rate.ratio:z.2f}"


def decision_lines(report: Report) -> list[str]:
    """What stands beside the verdict: the waivers that it rests on, and whose policy gave it."""
    return [*map(_waiver_line, report.waivers), *([_policy_line(report.policy)] if report.policy else [])]


def _waiver_line(waiver: Waiver) -> str:
    limit = "" if waiver.limit is None else f", while no worse than {waiver.limit:g}"
    until = f"{waiver.until:%Y-%m-%d %H:%M} UTC"
    return f"Waived until {until}: {waived_subject(waiver)}{limit}. Reason: {waiver.reason}"


def _policy_line(policy: PolicySource) -> str:
    if policy.version:
        return f"Judged by version {policy.version} of the model's policy."
    own = "the monitor's own policy" if policy.source == "monitor" else "the policy sent with this audit"
    replaced = f", which replaced version {policy.replaced_version} of the model's policy"
    return f"Judged by {own}{replaced if policy.replaced_version else ''}."

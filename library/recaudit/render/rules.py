"""What every form of a report says about rules."""

from collections.abc import Sequence

from recaudit.gate.judging.bounds import WORST_FIRST
from recaudit.gate.phrases import percent
from recaudit.report.rules import Rate, RuleResult

MOST_RATES = 12


def worst_first(rules: Sequence[RuleResult]) -> list[RuleResult]:
    return sorted(rules, key=lambda rule: (WORST_FIRST.index(rule.result), rule.severity != "fail"))


def rate_phrase(rate: Rate) -> str:
    size = f"{rate.value:z.3f} over {rate.users:,} users"
    if rate.count is not None:
        size = f"{rate.count:,} of {rate.users:,} users, {percent(rate.value)}"
    return f"{size}, ratio {rate.ratio:z.2f}"

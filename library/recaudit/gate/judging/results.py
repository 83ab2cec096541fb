"""Sums up a bound's checks in one result and its sentence."""

import math

from recaudit.gate.judging.bounds import WORST_FIRST, Bound
from recaudit.gate.judging.searched import Found
from recaudit.gate.phrases import group_name, group_of
from recaudit.gate.story import is_likely_harm
from recaudit.report.rules import Check, RuleResult

LARGEST_RELATIVE = 10
"""A change of more times the baseline's value says only that the baseline was near zero."""


def is_from_near_zero(result: RuleResult) -> bool:
    ends = (result.value or 0, *(result.interval or ()))
    has_sides = result.before is not None and result.after is not None
    return result.relative and has_sides and max(map(abs, ends)) > LARGEST_RELATIVE


def result_of(bound: Bound, declared: list[Check], found: Found) -> RuleResult:
    def badness(check: Check) -> tuple[float, ...]:
        """A waived check comes after all that count against the version, and before those that pass."""
        key = unwaived_badness(check)
        return WORST_FIRST.index("pass") - 0.5 if check.waived else key[0], *key

    def unwaived_badness(check: Check) -> tuple[float, int, float]:
        value = -math.inf if check.value is None else -check.value if bound.kind == "min" else check.value
        is_change = bound.kind == "max_worsening"
        if check.result == "fail" and check.searched:
            # These are the cells that explain the failure. A slice of one may be worse by chance alone.
            return 0, -2 + _is_like_everyone(bound, check, found.checks), -value
        if check.result == "fail" and _is_beyond_the_cells(bound, check, found.checks):
            return 0, -3, -value
        if check.result == "fail" and bound.is_of_item_groups:
            return 0, 0, -_places_at_stake(bound, check)
        if is_change and check.result == "not_judged" and is_likely_harm(check, bound.limit):
            return WORST_FIRST.index("pass") - 0.75, 0, -value
        is_clear = is_change and check.result == "pass" and bool(check.interval and check.interval[0] > 0)
        return (
            WORST_FIRST.index(check.result),
            1 - (is_clear or (check.searched and check.value is None)),
            -value,
        )

    checks = found.checks + (sorted(declared, key=badness) if bound.is_of_item_groups else declared)
    worst, rule = min(checks, key=badness), bound.rule
    lenient = rule.optional or rule.unsure == "skip"
    if worst.result == "not_judged" and not lenient and all(row.withheld for row in bound.rows):
        # Nothing was measured, and that never passes.
        worst = worst.model_copy(update={"result": "inconclusive"})
    skipped = [check for check in declared if check.unsure]
    ends = [check.interval[bound.kind != "min"] for check in skipped if check.interval]
    skips = rule.unsure == "skip"
    furthest = (min if bound.kind == "min" else max)(ends + found.could_miss * skips, default=None)
    result = RuleResult(
        **dict(worst),
        metric=rule.metric,
        each=rule.each,
        kind=bound.kind,
        bound=bound.limit,
        severity=rule.severity,
        drift=bound.drift,
        anchor_is_baseline=bound.anchor_is_baseline,
        relative=bound.relative,
        skipped=len(skipped) + found.unsure * skips,
        could_miss=furthest,
        cells=found.cells if rule.search else None,
        message="",
        checks=checks,
    )
    counted = [
        check for check in (found.checks if found.failed else checks) if worst.waived or not check.waived
    ]
    failures = sum(check.result == "fail" for check in counted)
    return result.model_copy(update={"message": _message(result, failures, bool(found.failed))})


def _is_like_everyone(bound: Bound, check: Check, checks: list[Check]) -> bool:
    """Whether all users together fail, and this group is not clearly worse off than they are."""
    everyone = [each.value for each in checks if each.result == "fail" and not (each.group or each.waived)]
    _, least, _ = bound.excess((check.value, *(check.interval or (check.value, check.value))))
    return bool(check.group) and any(least <= bound.excess((value,) * 3)[0] for value in everyone)


def _is_beyond_the_cells(bound: Bound, check: Check, cells: list[Check]) -> bool:
    """Whether a group is clearly worse off than every failing cell. No cell of users holds a log's device."""
    failed = [bound.excess((each.value or 0,) * 3)[0] for each in cells if each.result == "fail"]
    if not (failed and check.interval) or all(key[:1] == "@" for key in check.group):
        return False
    return bool(bound.excess((check.value, *check.interval))[1] > max(failed))


def _places_at_stake(bound: Bound, check: Check) -> float:
    """The share of all places that an item group lost, or lacks of its due."""
    if check.before is not None and check.after is not None:
        return check.before - check.after
    return float(bound.excess((check.value or 0, 0, 0))[0]) * bound.dues.get(
        frozenset(check.group.items()), 1.0
    )


def _amount(result: RuleResult, value: float) -> str:
    """A value in the units of the rule's bound."""
    return f"{value:z.1%}" if result.relative else f"{value:z.3f}"


def _limit_of(result: RuleResult) -> str:
    return f"{100 * result.bound:g}%" if result.relative else f"{result.bound:g}"


def _skipped_note(result: RuleResult) -> str | None:
    if not result.skipped:
        return None
    count = f"{result.skipped:,} group{' was' if result.skipped == 1 else 's were'} too unsure to judge"
    if result.could_miss is None:
        return f"{count}."
    if result.relative and result.could_miss > LARGEST_RELATIVE:
        return f"{count}; the least sure starts near zero, and could hide any worsening."
    what = {"min": "a value as low as", "max": "a value of up to", "max_gap": "a gap of up to"}
    hidden = f"{what.get(result.kind, 'a worsening of up to')} {_amount(result, result.could_miss)}"
    return f"{count}; the least sure could hide {hidden}."


def _message(result: RuleResult, failures: int, by_search: bool) -> str:
    metric, limit = result.metric, _limit_of(result)
    subject = f"{metric} for {group_of(metric, result.group)}" if result.group else metric
    if result.value is None:
        return f"{metric if result.result == 'not_judged' else subject}: {result.reason}"
    if result.searched:
        subject += f" ({result.users:,} users)"
    span = f" [{', '.join(_amount(result, end) for end in result.interval)}]" if result.interval else ""
    size = _amount(result, result.value) + span
    versus = group_name(result.versus) if result.versus else "the other users"
    since = " since the anchor" if result.drift and not result.anchor_is_baseline else ""
    moved = f"worsened{since} by {size}"
    if result.value <= 0:
        # The interval is of the worsening, so it turns round with the value.
        ends = [_amount(result, -end) for end in reversed(result.interval or ())]
        gain = _amount(result, -result.value) + (f" [{', '.join(ends)}]" if ends else "")
        moved = f"improved{since} by {gain}" if result.value else f"did not change{since}"
    if is_from_near_zero(result):
        moved = f"went from {result.before:z.3f} to {result.after:z.3f}{since}"
    elif result.before is not None and result.after is not None and result.result == "fail":
        moved += f", from {result.before:z.3f} to {result.after:z.3f}"
    sentence = {
        "min": f"{subject} is {size}; the minimum is {limit}.",
        "max": f"{subject} is {size}; the maximum is {limit}.",
        "max_gap": f"{subject} is {size} away from {versus}; the largest gap allowed is {limit}.",
        "max_worsening": f"{subject} {moved}; the tolerance is {limit}.",
    }[result.kind]
    if failures > 1 and by_search:
        others = f"{failures - 1} other group{' fails' if failures == 2 else 's fail'} too."
    else:
        others = f"{failures} groups fail in all." * (failures > 1 and result.kind != "max_gap")
    skipped = None if result.result == "fail" else _skipped_note(result)
    return " ".join(filter(None, (sentence, None if result.unsure else result.reason, others, skipped)))

"""Compares each arm of an experiment with its control."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from recaudit.accessibility.pool import pair_count
from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.core.sums import total
from recaudit.gate.audited import row_key
from recaudit.gate.comparison.changes import measured_change, reported_change
from recaudit.gate.comparison.item_groups import GROWTH, NOTABLE_SHARE, SHARE
from recaudit.gate.comparison.left_out import left_out_shares
from recaudit.gate.doubts import doubt_about_arms
from recaudit.gate.phrases import group_name
from recaudit.metrics.families.exposure import spread_rows
from recaudit.metrics.registry import METRICS
from recaudit.pipeline.aligning.arms import IN_SEVERAL
from recaudit.pipeline.measuring.step import Sums
from recaudit.pipeline.planning.arms import FOLDS, ArmSizes, Folds
from recaudit.pipeline.planning.pairs import LISTED
from recaudit.pipeline.planning.plan import Plan
from recaudit.report.changes import Change
from recaudit.report.experiment import Arm, Experiment
from recaudit.report.rows import Group, MetricRow
from recaudit.report.schema import Finding, Report
from recaudit.stats.groups import GroupKey
from recaudit.stats.intervals import TAIL, Estimate
from recaudit.stats.search.thresholds import is_threshold

SAMPLED = ("coverage", "gini", LISTED)
"""These grow with traffic."""
ON_SAMPLES = "Measured on seeded samples with equally many users."


def experiment_of(plan: Plan, report: Report, sums: Sums, sizes: ArmSizes) -> Experiment:
    assert plan.options.experiment
    column, control = plan.options.experiment.column, plan.options.experiment.control
    arms = [
        Arm(
            name=name,
            users=sums.sizes[own],
            lists=sums.traffic[own][0],
            impressions=sums.traffic[own][1],
        )
        for name in sorted(filter(None, plan.labels[column].names), key=lambda name: name != control)
        if (own := ((column, name),)) in sums.traffic
    ]
    if len(arms) < 2 or arms[0].name != control:
        raise InputError("one_arm", f"options.experiment needs lists of {control!r} and of another arm.")
    by_key, changes = {row_key(row.name, row.group): row for row in report.metrics}, list[Change]()
    controls = [row for row in report.metrics if row.group.get(column) == control and row.name not in SAMPLED]
    pairs = [(row, row.group | {column: arm.name}) for row in controls for arm in arms[1:]]
    lacking = [(row, group) for row, group in pairs if row_key(row.name, group) not in by_key]
    by_key |= left_out_shares(report, [row.model_copy(update={"group": group}) for row, group in lacking])
    changes += [_change(row, by_key.get(row_key(row.name, group)), group) for row, group in pairs]
    for scope, name in sorted(sums.folds, key=lambda pair: (str(pair[0]) * bool(pair[0]), pair[1])):
        if (*scope, (column, name)) in sums.traffic:
            group, size = {**dict(scope), column: name}, min(sizes[scope, name])
            sampled = _sampled_changes(plan, scope, group, size, *sums.folds[scope, name])
            changes += [change for change in sampled if row_key(change.name, change.group) in by_key]
    if doubt := doubt_about_arms(report):
        changes = [_incomparable(change, doubt.message) for change in changes]
    several = sum(warning.count for warning in report.warnings if warning.code == IN_SEVERAL)
    return Experiment(
        column=column, control=control, arms=arms, users_in_several_arms=several, changes=changes
    )


def growth_rows(experiment: Experiment) -> Iterator[MetricRow]:
    """How many times its share in the control each item group has in an arm."""
    # A small control may by chance hold no place of a group that is not rare.
    unseen = 3 / max(experiment.arms[0].users, 1)
    for each in experiment.changes:
        if each.name != SHARE or each.before is None or each.after is None or not each.interval:
            continue
        if max(each.before, each.after) >= NOTABLE_SHARE and not any(map(is_threshold, each.group.values())):
            (least, most), (low, high) = each.before_interval or (0, 1), each.after_interval or (0, 1)
            interval = low / max(most, unseen, NOTABLE_SHARE), high / max(least, NOTABLE_SHARE)
            value = each.after / max(each.before, NOTABLE_SHARE)
            yield MetricRow(
                name=GROWTH, subject="items", group=each.group, value=value, interval=interval, n=each.n
            )


def _incomparable(change: Change, reason: str) -> Change:
    cleared = dict.fromkeys(("change", "interval", "worsening"))
    return change.model_copy(update=cleared | {"status": "incomparable", "reason": reason})


def _change(control: MetricRow, arm: MetricRow | None, group: Group) -> Change:
    change = reported_change(control, arm, True).model_copy(update={"group": group})
    if control.name == "amplification" and change.status == "compared":
        return _incomparable(change, "Each arm's users choose their own signature category.")
    reworded = change.reason and change.reason.replace("baseline", "control").replace("now", "in this arm")
    return change.model_copy(update={"reason": reworded})


def _sampled_changes(
    plan: Plan, scope: GroupKey, group: Group, size: int, control: Folds, arm: Folds
) -> Iterator[Change]:
    segment = plan.segments[plan.number_of(scope)]
    catalog, pairs = (
        segment.audience.snapshot.catalog,
        pair_count(len(segment.counting.pool) if segment.counting else 0),
    )

    def spread(counts: Ints, listed: Sparse) -> Floats:
        rows = spread_rows(counts[catalog], plan.options.gini_variant)
        return np.array([*(row.value for row in rows), listed.count_nonzero() / max(pairs, 1)], float)

    values, variances = [], []
    for folds in (control, arm):
        counts, listed = total(folds)
        values.append(spread(counts, listed))
        others = [spread(counts - own_counts, listed - own_listed) for own_counts, own_listed in folds]
        variances.append((FOLDS - 1) * np.var(others, axis=0))
    reaches = -stdtrit(FOLDS - 1, TAIL) * np.sqrt(np.sum(variances, axis=0))
    for name, before, after, reach in zip(SAMPLED, *values, reaches, strict=True):
        if size < max(FOLDS, plan.options.min_group_size) or np.isnan(before + after + reach):
            reason = "An arm has too few users to compare."
            yield Change(
                name=name,
                subject=METRICS[name].subject,
                group=group,
                status="incomparable",
                n=size,
                reason=reason,
            )
        else:
            interval = float(after - before - reach), float(after - before + reach)
            sides = Estimate(float(before), None), Estimate(float(after), None)
            change = measured_change(name, group, *sides, interval, size, False)
            yield change.model_copy(update={"reason": ON_SAMPLES})


def with_arm_findings(findings: list[Finding], experiment: Experiment) -> list[Finding]:
    """Those about the arms come first, and the others say that they pool them."""
    others = [
        each.model_copy(update={"message": f"In all arms together: {each.message}"})
        if each.metric and experiment.column not in each.group
        else each
        for each in findings
    ]
    return [*_arm_findings(experiment), *others]


def _arm_findings(experiment: Experiment) -> Iterator[Finding]:
    """The clicks of each arm, claiming no more than the interval does."""
    for change in experiment.changes:
        if change.name == "click_rate" and len(change.group) == 1 and change.interval:
            low, high = change.interval
            claim = (
                "no difference is shown" if low <= 0 <= high else f"it is {'higher' if low > 0 else 'lower'}"
            )
            message = (
                f"The click rate is {change.after:.2%} for {group_name(change.group)} and "
                f"{change.before:.2%} for the control: {claim}. The 95% interval of the difference is "
                f"{100 * low:+.3f} to {100 * high:+.3f} points."
            )
            yield Finding(
                code="arm_click_rate",
                severity="warn" if high < 0 else "info",
                metric=change.name,
                group=change.group,
                message=message,
                evidence={"value": change.change, "interval": change.interval, "n": change.n},
            )

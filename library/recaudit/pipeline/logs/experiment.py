"""Compares each arm of an experiment with its control."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from recaudit.accessibility.pool import pair_count
from recaudit.accessibility.served import listed_together
from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.sums import Sums, add
from recaudit.gate.audited import row_key
from recaudit.gate.comparison.changes import measured_change, reported_change
from recaudit.gate.phrases import group_name
from recaudit.inputs.columns.log_values import Keys
from recaudit.metrics.families.exposure import spread_rows
from recaudit.metrics.registry import METRICS
from recaudit.pipeline.logs.access import LISTED
from recaudit.pipeline.logs.plan import LogPlan
from recaudit.report.changes import Change
from recaudit.report.experiment import Arm, Experiment
from recaudit.report.rows import Group, MetricRow
from recaudit.report.schema import Finding
from recaudit.stats.groups import GroupKey
from recaudit.stats.intervals import TAIL, Estimate

FOLDS = 20
"""Of users, for the jackknife."""
SAMPLED = ("coverage", "gini", LISTED)
"""These grow with traffic."""
ON_SAMPLES = "Measured on seeded samples with equally many users."
Folds = tuple[tuple[Ints, Sparse], ...]


def count_arms(plan: LogPlan, items: Ints, users: Ints, keys: Keys, segments: Ints, arms: Ints) -> Sums:
    """Items and pairs by fold, for as many of an arm's users as of the control's. Partitions are random."""
    options = plan.options
    assert options.experiment
    names, item_count = plan.contexts[options.experiment.column].names, len(plan.whole.snapshot.item_ids)
    is_armed = np.array([name is not None for name in names])[arms]
    pairs = np.unique(users[is_armed].astype(np.int64) * len(names) + arms[is_armed])
    sums: Sums = {"several": int((np.bincount(pairs // len(names)) > 1).sum())}
    scopes: dict[GroupKey, Ints] = {(): np.arange(len(users))}
    for code, label in enumerate(plan.contexts[options.split_by].names if options.split_by else ()):
        scopes[((str(options.split_by), label),)] = np.flatnonzero(segments == code)

    def counted(rows: Ints, members: Ints, size: int, pool: Ints) -> Folds:
        folds = np.full(len(keys), -1)
        folds[members[np.argsort(keys[members], kind="stable")[:size]]] = np.arange(size) % FOLDS
        fold_of = folds[users[rows]]
        return tuple(
            (
                np.bincount(some[some >= 0], minlength=item_count).astype(np.int32),
                listed_together(some, pool, item_count),
            )
            for some in (items[rows[fold_of == fold]] for fold in range(FOLDS))
        )

    control = names.index(options.experiment.control)
    for scope, inside in scopes.items():
        for arm in (code for code, name in enumerate(names) if code != control and name is not None):
            sides = [inside[arms[inside] == code] for code in (control, arm)]
            members = [np.unique(users[rows]) for rows in sides]
            size = min(map(len, members))
            both = (counted(*side, size, plan.pool_in(scope)) for side in zip(sides, members, strict=True))
            sums[scope, names[arm]] = (size, *both)
    return sums


def experiment_of(plan: LogPlan, rows: list[MetricRow], sums: Sums, notes: Notes) -> Experiment:
    assert plan.options.experiment
    column, control = plan.options.experiment.column, plan.options.experiment.control
    arms = [
        Arm(
            name=name,
            users=sums["views"][scope, ()]["sizes"][()],
            lists=sums["scopes"][scope]["lists"],
            impressions=int(sums["scopes"][scope]["exposure"][0].sum()),
        )
        for name in sorted(filter(None, plan.contexts[column].names), key=lambda name: name != control)
        if (scope := ((column, name),)) in sums["scopes"]
    ]
    if len(arms) < 2 or arms[0].name != control:
        raise InputError("one_arm", f"options.experiment needs lists of {control!r} and of another arm.")
    by_key, changes = {row_key(row.name, row.group): row for row in rows}, list[Change]()
    for row in rows:
        if row.group.get(column) == control and row.name not in SAMPLED:
            for arm in arms[1:]:
                group = row.group | {column: arm.name}
                changes.append(_change(row, by_key.get(row_key(row.name, group)), group))
    samples = {key: counts for key, counts in sums["arms"].items() if key != "several"}
    for (scope, name), counts in samples.items():
        if (*scope, (column, name)) in sums["scopes"]:
            sampled = _sampled_changes(plan, scope, {**dict(scope), column: name}, *counts)
            changes += [change for change in sampled if row_key(change.name, change.group) in by_key]
    several = sums["arms"]["several"]
    message = "Some users have lists in several arms. They count in each, which blurs the comparison."
    notes.warn("users_in_several_arms", several, message)
    return Experiment(
        column=column, control=control, arms=arms, users_in_several_arms=several, changes=changes
    )


def _change(control: MetricRow, arm: MetricRow | None, group: Group) -> Change:
    change = reported_change(control, arm, True).model_copy(update={"group": group})
    if control.name == "amplification" and change.status == "compared":
        reason = "Each arm's users choose their own signature category."
        cleared = dict.fromkeys(("change", "interval", "worsening"))
        return change.model_copy(update=cleared | {"status": "incomparable", "reason": reason})
    reworded = change.reason and change.reason.replace("baseline", "control").replace("now", "in this arm")
    return change.model_copy(update={"reason": reworded})


def _sampled_changes(
    plan: LogPlan, scope: GroupKey, group: Group, size: int, control: Folds, arm: Folds
) -> Iterator[Change]:
    catalog, pairs = plan.audience_in(scope).snapshot.catalog, pair_count(len(plan.pool_in(scope)))

    def spread(counts: Ints, listed: Sparse) -> Floats:
        rows = spread_rows(counts[catalog], plan.options.gini_variant)
        return np.array([*(row.value for row in rows), listed.count_nonzero() / max(pairs, 1)], float)

    values, variances = [], []
    for folds in (control, arm):
        counts, listed = reduce(add, folds)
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


def arm_findings(experiment: Experiment) -> Iterator[Finding]:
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

"""How one audit differs from its baseline."""

from collections import Counter

from recaudit.core.notes import Notes
from recaudit.gate.audited import Audited, RowKey, row_key
from recaudit.gate.comparison.blind_spots import blind_spots
from recaudit.gate.comparison.changes import reported_change
from recaudit.gate.comparison.item_groups import SHARE
from recaudit.gate.comparison.item_labels import ItemLabels
from recaudit.gate.comparison.left_out import item_key, left_out_shares
from recaudit.gate.comparison.lists import list_changes
from recaudit.gate.comparison.newcomers import with_unserved_newcomers
from recaudit.gate.comparison.obstacles import NOTABLE_SIZE_CHANGE, obstacles
from recaudit.gate.comparison.pool import ON_SHARED_PAIRS, pool_changes
from recaudit.gate.comparison.probes import OTHER_QUESTIONS, is_of_probes, probe_changes
from recaudit.gate.comparison.users import user_changes
from recaudit.gate.doubts import withhold
from recaudit.gate.phrases import names_of
from recaudit.metrics.registry import METRICS, user_metrics
from recaudit.report.changes import Change, Comparison
from recaudit.report.rows import MetricRow

__all__ = ["SHOWN_PAIRS", "Audited", "compare"]

SHOWN_PAIRS = 50
STAND_IN = "stand_in_model"


def compare(current: Audited, baseline: Audited, pairs: int = SHOWN_PAIRS) -> Comparison:
    """A change for each row of either report: paired where the tables allow, else from the reports alone."""
    before, after = (
        {row_key(row.name, row.group): row for row in withhold(side.report).metrics}
        for side in (baseline, current)
    )
    in_both = {name for name, _ in before} & {name for name, _ in after}
    # An older release's report has no such rows, but its lists are enough.
    in_both |= {name for name, _ in after if name == SHARE}
    users, pool = user_changes(current, baseline), pool_changes(current, baseline, pairs)
    rescored = user_changes(current, baseline, on_new_holdout=True)
    with names_of(current.report):
        items = ItemLabels.of(current, baseline)
        lists = list_changes(current, baseline, items)
        spots = blind_spots(current, baseline, items, lists.changes)
    if items:
        lacking = [row for key, row in before.items() if key not in after and key[0] == SHARE]
        offered = [row for row in lacking if items.offers(row.group, item_key(row.group, current.report))]
        after |= left_out_shares(current.report, offered)
    measured = [*(users.changes if users else []), *(pool.changes if pool else []), *lists.changes]
    spoiled = {row.name for row in (*before.values(), *after.values()) if row.doubt}
    measured += probe_changes(current, baseline)
    paired = {row_key(change.name, change.group): change for change in measured if change.name not in spoiled}

    notes, changes = Notes(), []
    for key in (reported := after | before):
        row = after.get(key)
        # Shared users must not hide that a group now has no value at all.
        if key in paired and key[0] in in_both and not (row and row.value is None and not row.n):
            changes.append(paired[key])
        elif key[0] in METRICS and METRICS[key[0]].is_compared:
            changes.append(reported_change(before.get(key), row, key[0] in in_both))
    changes += [each for each in lists.changes if row_key(each.name, each.group) not in reported]
    changes = with_unserved_newcomers(changes, current.report, baseline.report)
    changes = _without_incomparable(changes, current, baseline, notes)
    _note_limits(changes, current, baseline, users is not None, notes)
    on_new_holdout = [
        each for each in (rescored.changes if rescored else ()) if row_key(each.name, each.group) in reported
    ]
    return Comparison(
        baseline=baseline.id,
        baseline_version=baseline.version,
        shared_users=users.shared if users else None,
        shared_pool_items=pool.items if pool else None,
        changes=changes,
        pairs=pool.pairs if pool and _is_compared(changes, "accessibility_exact") else None,
        warnings=notes.warnings,
        everyone=_on_everyone(changes, before, after, current, baseline),
        blind_spots=spots,
        metrics=[row for row in lists.metrics if _is_comparable(row, current, baseline)],
        on_new_holdout=_without_incomparable(on_new_holdout, current, baseline, Notes()),
        new_categories=lists.new_categories,
    )


def _is_comparable(row: MetricRow, current: Audited, baseline: Audited) -> bool:
    return all(current.option(name) == baseline.option(name) for name in METRICS[row.name].defined_by)


def _on_everyone(
    changes: list[Change],
    before: dict[RowKey, MetricRow],
    after: dict[RowKey, MetricRow],
    current: Audited,
    baseline: Audited,
) -> list[Change]:
    """Pairing leaves out users who are new, or have lost their value. The two reports' own rows have them."""
    found, wider = list(obstacles(current, baseline)), []
    for change in changes:
        old, new = (side.get(row_key(change.name, change.group)) for side in (before, after))
        if change.paired and change.subject == "users" and old and new and max(old.n, new.n) > change.n:
            whole = reported_change(old, new, True)
            if whole.status == "compared" and not any(each.applies(whole) for each in found):
                wider.append(whole)
    return wider


def _is_compared(changes: list[Change], name: str) -> bool:
    return any(change.name == name and change.status == "compared" for change in changes)


def _without_incomparable(
    changes: list[Change], current: Audited, baseline: Audited, notes: Notes
) -> list[Change]:
    found, kept, reasons = list(obstacles(current, baseline)), [], Counter[str]()
    for change in changes:
        if change.status == "compared" and (
            causes := [each.reason for each in found if each.applies(change)]
        ):
            reasons.update(causes)
            cleared = dict.fromkeys(("change", "interval", "worsening"))
            change = change.model_copy(
                update=cleared | {"status": "incomparable", "reason": " ".join(causes)}
            )
        kept.append(change)
    for reason, count in reasons.items():
        notes.warn("incomparable", count, reason)
    return kept


def _note_limits(
    changes: list[Change], current: Audited, baseline: Audited, has_users: bool, notes: Notes
) -> None:
    unpaired = [change for change in changes if change.status == "compared" and not change.paired]
    of_users = user_metrics()
    names = ", ".join(dict.fromkeys(change.name for change in unpaired if change.name in of_users))
    cause = "Too few users have a value in both audits" if has_users else "A per-user table is missing"
    notes.warn(
        "unpaired_users",
        sum(change.name in of_users for change in unpaired),
        f"{cause}, so changes in {names if has_users else 'metrics of users'} use each report's own users "
        "and groups, with wider intervals.",
    )
    notes.warn(
        "unpaired_pool",
        sum(change.name in ON_SHARED_PAIRS for change in unpaired),
        "These accessibility changes are between each report's own pool, not on shared items.",
    )
    notes.warn("unpaired_probes", sum(is_of_probes(change.name) for change in unpaired), OTHER_QUESTIONS)
    is_stand_in = [
        any(each.code == STAND_IN for each in side.report.warnings) for side in (current, baseline)
    ]
    notes.warn(
        "stand_in_on_one_side",
        is_stand_in[0] != is_stand_in[1],
        f"{'This audit' if is_stand_in[0] else 'The baseline'} is of a stand-in model, and the other is not.",
    )
    for what in ("users", "items"):
        old, new = (side.report.data.get(what, 0) for side in (baseline, current))
        if abs(new - old) > NOTABLE_SIZE_CHANGE * old and _is_compared(changes, "coverage"):
            message = f"There are {new:,} {what}, against {old:,}. That alone moves coverage and Gini."
            notes.warn(f"{what}_changed", abs(new - old), message)

"""Says how a group's lists changed, and whether the inputs did. It names no user."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.gate.audited import Audited
from recaudit.gate.catalogues import catalogue_mismatch
from recaudit.gate.comparison.probes import is_of_probes
from recaudit.gate.item_causes import item_causes
from recaudit.gate.paired_lists import count_items, numbered
from recaudit.gate.phrases import percent, users_named
from recaudit.gate.story import failures
from recaudit.gate.user_table import Pairing, Part, UserTable, label_columns, members_of
from recaudit.gate.windows import places_of
from recaudit.metrics.registry import METRICS
from recaudit.report import outputs
from recaudit.report.changes import ByDay, Cause, Moved
from recaudit.report.rows import CHANGED_MOST, NEW_USERS, Group, users_of
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report

MOST_GROUPS = 3
MOST_MOVED = 5
MOST_QUOTED = 3
LEAST_MOVE = 0.002
Against = Literal["same_users", "baseline_users", "other_users"]


@dataclass
class _Lists:
    """Some users' lists, summed."""

    users: int = 0
    empty: int = 0
    places: Counter[str] = field(default_factory=Counter)

    def add(self, lists: pa.ChunkedArray) -> None:
        ids, (matrix,) = numbered(lists)
        self.add_numbered(matrix, ids)

    def add_numbered(self, lists: Ints, ids: pa.Array) -> None:
        self.users += len(lists)
        self.empty += int((lists[:, 0] < 0).sum())
        self.places.update(count_items(lists, ids))

    def shares(self) -> pd.Series:
        return pd.Series(self.places, dtype=float) / max(self.places.total(), 1)


@dataclass
class _Sums:
    before: _Lists = field(default_factory=_Lists)
    after: _Lists = field(default_factory=_Lists)
    replaced: float = 0.0
    others: int = 0
    others_replaced: float = 0.0


def _failed(report: Report) -> list[RuleResult]:
    return failures(report) or [rule for rule in report.rules if rule.result == "fail"]


def failing_groups(report: Report) -> list[Group]:
    """The user groups that the failed rules name, in their order. If all are about items, everyone."""
    failed = _failed(report)
    groups = [users_of(rule.group) for rule in failed if METRICS[rule.metric].subject == "users"]
    groups = groups or [{}] * any(not is_of_probes(rule.metric) for rule in failed)
    return [group for place, group in enumerate(groups) if group not in groups[:place]][:MOST_GROUPS]


def explain(
    report: Report, current: Audited, baseline: Audited | None, by_day: Sequence[ByDay] = ()
) -> list[Cause]:
    """The causes of a judged report's failures, in the order of its rules."""
    of_users = causes_of(current, baseline, failing_groups(report))
    if by_day:
        whole = Cause(users=report.data["users"], against="other_users", lines=[])
        of_users = of_users or [whole]
        lines = [
            *(each.message for each in by_day[:1]),
            *of_users[0].lines,
            *(each.message for each in by_day[1:]),
        ]
        of_users[0] = of_users[0].model_copy(update={"by_day": list(by_day), "lines": lines})
    inputs = list(_input_changes(report, baseline.report)) if baseline else []
    of_items = item_causes(report, inputs) if baseline and not catalogue_mismatch(current, baseline) else []
    failed = _failed(report)
    are_of_users = any(METRICS[rule.metric].subject == "users" for rule in failed)
    of_users = of_users if are_of_users or by_day or not of_items else []
    return (
        of_items + of_users
        if failed and METRICS[failed[0].metric].subject == "items"
        else of_users + of_items
    )


def causes_of(current: Audited, baseline: Audited | None, groups: Sequence[Group]) -> list[Cause]:
    """Against the baseline's lists or, without them, the other users'. Small groups get none."""
    if groups and baseline and catalogue_mismatch(current, baseline):
        baseline = None
    after, before = UserTable.of(current), baseline and UserTable.of(baseline)
    inputs = list(_input_changes(current.report, baseline.report)) if baseline else []
    if not groups or after is None or "items" not in after.columns:
        return []
    catalog, causes = _catalog(current, baseline), []
    smallest = max(side.option("min_group_size") for side in (current, baseline) if side)
    for group in groups:
        against: Against = "other_users"
        if whole := _of_windows(current, baseline, group):
            against, sums = whole
        elif before and "items" in before.columns:
            against, sums = _against_baseline(before, after, group)
        else:
            sums = _against_others(after, group)
        if min(sums.before.users, sums.after.users) >= smallest:
            causes.append(_cause(group, against, sums, catalog, inputs))
    return causes


def _columns(table: UserTable, group: Group) -> set[str]:
    return {"items", *(name for key in group for name in label_columns(table.columns, key))}


def _of_windows(current: Audited, baseline: Audited | None, group: Group) -> tuple[Against, _Sums] | None:
    """The per-user table has only each user's latest list, which may be of a clean day."""
    if not (after := places_of(current, group)):
        return None
    own = _Lists(after[0], places=after[1])
    if baseline:
        before = places_of(baseline, group)
        return before and ("baseline_users", _Sums(_Lists(before[0], places=before[1]), own))
    users, places = places_of(current, {}) or after
    return "other_users", _Sums(_Lists(users - own.users, places=places - own.places), own)


def _against_others(table: UserTable, group: Group) -> _Sums:
    sums = _Sums()
    for batch in table.batches(_columns(table, group)):
        inside = members_of(rows := pa.Table.from_batches([batch]), group)
        sums.after.add(rows["items"].filter(inside))
        sums.before.add(rows["items"].filter(~inside))
    return sums


def _against_baseline(before: UserTable, after: UserTable, group: Group) -> tuple[Against, _Sums]:
    paired, apart, sizes = _Sums(), _Sums(), np.zeros(2)
    with Pairing(before, after, _columns(before, group) | _columns(after, group)) as pairing:
        for part in pairing if group != NEW_USERS else ():
            _add_shared(part, group, paired)
            sizes += [members_of(side, group).sum() for side in (part.before, part.after)]
        if paired.after.users and paired.after.users >= sizes.min() / 2:
            return "same_users", paired
        for part in pairing:
            old, new = (members_of(side, group) for side in (part.before, part.after))
            if group == NEW_USERS:
                old, new = np.ones(len(old), bool), ~np.isin(np.arange(len(new)), part.places)
            apart.before.add(part.before["items"].filter(old))
            apart.after.add(part.after["items"].filter(new))
    return "baseline_users", apart


def _add_shared(part: Part, group: Group, sums: _Sums) -> None:
    lists, (old, new) = part.lists, part.shared(without="items")
    inside = np.ones(len(old), bool)
    for key, label in group.items():
        if {key: label} == CHANGED_MOST:
            inside &= lists.changed_most
        else:
            inside &= members_of(old if label_columns(old.schema.names, key) else new, {key: label})
    sums.before.add_numbered(lists.before[inside], lists.ids)
    sums.after.add_numbered(lists.after[inside], lists.ids)
    replaced = lists.replaced
    sums.replaced += replaced[inside].sum()
    sums.others_replaced += replaced[~inside].sum()
    sums.others += int((~inside).sum())


def _catalog(current: Audited, baseline: Audited | None) -> pd.DataFrame:
    columns = ["item_id", "title", "categories"]
    tables = [side.table(outputs.ITEMS, columns) for side in (current, baseline) if side]
    joined = pd.concat([table for table in tables if table is not None] or [pd.DataFrame()])
    return joined.reindex(columns=columns).drop_duplicates("item_id").set_index("item_id")


def _most_moved(shares: pd.DataFrame, titles: pd.Series | None = None) -> list[Moved]:
    moves = (shares["after"] - shares["before"]).abs().sort_index().round(12)
    return [
        Moved(
            name=name,
            title=title if titles is not None and isinstance(title := titles.get(name), str) else None,
            **shares.loc[name].to_dict(),
        )
        for name in moves[moves >= LEAST_MOVE].nlargest(MOST_MOVED).index
    ]


def _cause(group: Group, against: Against, sums: _Sums, catalog: pd.DataFrame, inputs: list[str]) -> Cause:
    shares = pd.DataFrame({"before": sums.before.shares(), "after": sums.after.shares()}).fillna(0.0)
    shares = shares if sums.before.places and sums.after.places else shares[:0]
    by_category = shares.join(catalog["categories"]).explode("categories").groupby("categories").sum()
    categories, items = _most_moved(by_category), _most_moved(shares, catalog["title"])
    who = f"{users_named(group) if group else 'all users'} ({sums.after.users:,} of them)"
    change = sums.replaced / sums.after.users if against == "same_users" else None
    elsewhere = sums.others_replaced / sums.others if sums.others and change is not None else None
    if change is None:
        versus = "the other users'" if against == "other_users" else "those of the baseline's users"
        lines = [f"The lists of {who} are set against {versus}."]
    else:
        others = "" if elsewhere is None else f", against {percent(elsewhere)} for the other users"
        lines = [f"For {who}, {percent(change)} of each list changed on average{others}."]

    def move(old: float, new: float) -> str:
        return (
            f"{percent(old)} → {percent(new)}"
            if against == "same_users"
            else f"{percent(new)} against {percent(old)}"
        )

    empty = [side.empty / side.users for side in (sums.before, sums.after)]
    if abs(empty[1] - empty[0]) >= LEAST_MOVE:
        lines.append(f"Users with no list: {move(*empty)}.")
    for what, moved in (("Categories", categories), ("Items", items)):
        if moved:
            quoted = (
                f"“{each.title or each.name}” {move(each.before, each.after)}" for each in moved[:MOST_QUOTED]
            )
            lines.append(f"{what} whose share of their lists differs most: {'; '.join(quoted)}.")
    return Cause(
        group=group,
        users=sums.after.users,
        against=against,
        list_change=change,
        list_change_overall=elsewhere,
        categories=categories,
        items=items,
        inputs=inputs,
        lines=lines + inputs,
    )


def _input_changes(current: Report, baseline: Report) -> Iterator[str]:
    new, old = (
        {
            role: sorted(part["sha256"] for part in parts)
            for role, parts in side.provenance.get("inputs", {}).items()
        }
        for side in (current, baseline)
    )
    states = {
        "Changed": [role for role in new if role in old and new[role] != old[role]],
        "Added": [role for role in new if role not in old],
        "Removed": [role for role in old if role not in new],
        "Unchanged": [role for role in new if new[role] == old.get(role)],
    }
    yield " ".join(f"{state} inputs: {', '.join(roles)}." for state, roles in states.items() if roles)
    counts = [
        f"{name} {baseline.data.get(key, 0):,} → {current.data.get(key, 0):,}"
        for key, name in (("users", "users"), ("items", "catalogue"), ("ratings", "ratings"))
        if current.data.get(key) != baseline.data.get(key)
    ]
    yield (
        f"Counts: {'; '.join(counts)}." if counts else "There are as many users, items and ratings as before."
    )

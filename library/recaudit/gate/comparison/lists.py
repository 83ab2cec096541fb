"""What two audits' lists show side by side: stale and reversed lists, and who gained or lost places."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints, Sparse, pattern
from recaudit.core.sums import Summed, total
from recaudit.data.lists import as_matrix
from recaudit.data.products import item_exposure
from recaudit.gate.audited import Audited
from recaudit.gate.comparison import foreign
from recaudit.gate.comparison.item_groups import SharedCatalog, new_item_change, new_item_rows, share_changes
from recaudit.gate.comparison.item_labels import ItemLabels
from recaudit.gate.user_table import Pairing, Part, UserTable
from recaudit.report.changes import Change, NewCategory
from recaudit.report.outputs import GROUP_PREFIX, PROFILE_KEY
from recaudit.report.rows import MetricRow
from recaudit.stats import intervals
from recaudit.stats.groups import GroupKey, Groups
from recaudit.stats.moments import Moments
from recaudit.stats.shares import ShareSums

STALE, REVERSED = "stale_share", "reversed_share"
PROFILE_MARKS = PROFILE_KEY, "profile_size"
"""What shows that a profile changed. The tables of older releases have only the second."""
MODEL_ROLES = ("recommendations", "user_embeddings", "item_embeddings", "item_biases")
# Hiding what each user has seen leaves a list of bestsellers somewhat less than all the places.
ONE_LIST_SHARE = 0.5
NEWLY_SHOWN = 0.1
MOST_NEW_CATEGORIES = 10
FIRST_USERS = 2000


@dataclass(frozen=True)
class ListChanges:
    changes: list[Change] = field(default_factory=list)
    metrics: list[MetricRow] = field(default_factory=list)
    new_categories: list[NewCategory] = field(default_factory=list)


@dataclass(frozen=True)
class _Sums(Summed):
    users: int
    stale: dict[GroupKey, tuple[int, int]]
    """The users whose profile changed, and those of them whose list did not."""
    swapped: Moments
    commonest: tuple[int, int]
    """The places of the k most listed items, and all places."""
    shares: tuple[ShareSums, ShareSums] | None
    shown: dict[GroupKey, tuple[int, Floats, Floats]]
    """A group's users who had a list, some of each category's places before, and its users after."""
    places: foreign.Places


def list_changes(current: Audited, baseline: Audited, items: ItemLabels | None) -> ListChanges:
    before, after = UserTable.of(baseline), UserTable.of(current)
    if before is None or after is None or not all("items" in side.columns for side in (before, after)):
        return ListChanges()
    catalog = SharedCatalog.of(items) if items else None
    labels = [name for name in before.columns if name.startswith(GROUP_PREFIX) and name in after.columns]
    traits = foreign.shared_labels(before.columns, after.columns).values()
    with Pairing(before, after, {"items", *PROFILE_MARKS, *labels, *traits}) as pairing:
        sums = total(_count(part, pairing, labels, catalog) for part in pairing)
    rows = list(_stale_rows(sums, current, baseline))
    if sums.swapped.count:
        estimate = intervals.share(sums.swapped)
        rows.append(MetricRow(name=REVERSED, subject="users", n=sums.swapped.count, **vars(estimate)))

    if catalog is None or sums.shares is None or 2 * sums.users < min(before.users, after.users):
        return ListChanges(metrics=rows)
    changes, growth = share_changes(catalog, sums.shares[0], current, baseline)
    of_new = new_item_rows(catalog, sums.shares[1])
    changes = [] if "lists" in current.report.data else changes
    smallest = max(side.option("min_group_size") for side in (current, baseline))
    rows += foreign.foreign_rows(sums.places, smallest)
    return ListChanges(
        [*changes, *new_item_change(of_new, baseline)],
        rows + growth + of_new,
        _new_categories(sums, catalog, smallest),
    )


def _count(part: Part, pairing: Pairing, labels: list[str], catalog: SharedCatalog | None) -> _Sums:
    lists, (old, new) = part.lists, part.shared(without="items")
    uniform = pairing.before.uniform(old) & pairing.after.uniform(new)
    had_list, has_list = (lengths > 0 for lengths in lists.lengths)
    keys = {name.removeprefix(GROUP_PREFIX): old[name].to_pandas() for name in labels}
    groups = Groups(
        pd.DataFrame(keys, index=range(len(old))), [(key,) for key in keys if key[:1] != "@"]
    ).members
    stale: dict[GroupKey, tuple[int, int]] = {}
    if marks := [name for name in PROFILE_MARKS if name in old.schema.names and name in new.schema.names]:
        is_active = had_list & has_list & (old[marks[0]].to_numpy() != new[marks[0]].to_numpy())
        is_stale = is_active & lists.is_same
        stale = {key: (int(is_active[rows].sum()), int(is_stale[rows].sum())) for key, rows in groups.items()}
    places = np.sort(item_exposure(lists.after, len(lists.ids))[0])
    commonest = int(places[-lists.after.shape[1] :].sum()), int(places.sum())
    swapped = lists.swapped
    shares, shown, by_label = None, {}, {}
    if catalog:
        earlier, later = catalog.numbered(lists)
        shares = catalog.count(*((earlier, later) if uniform.all() else (earlier[uniform], later[uniform])))
        named = {key: rows[had_list[rows]] for key, rows in groups.items() if key}
        shown = _count_shown(catalog, earlier, later, named)
        stride = 1 + pairing.before.users // foreign.MOST_SAMPLED
        by_label = foreign.count_places(
            (old, new), (earlier, later), len(catalog.ids), had_list & has_list, stride
        )
    return _Sums(len(old), stale, Moments.of(swapped[~np.isnan(swapped)]), commonest, shares, shown, by_label)


def _count_shown(
    catalog: SharedCatalog, before: Ints, after: Ints, groups: dict[GroupKey, Ints]
) -> dict[GroupKey, tuple[int, Floats, Floats]]:
    members = catalog.groups.members[:, : catalog.groups.keys.count("category")]
    if not (groups and members.shape[1]):
        return {}
    # Only whether a group had a place matters, and its first users mostly settle that.
    for most in (FIRST_USERS, len(before)):
        own = [rows[:most] for rows in groups.values()]
        rows, starts = np.concatenate(own), np.cumsum([0, *map(len, own)])
        inside = Sparse((np.ones(len(rows), np.float32), np.arange(len(rows)), starts), (len(own), len(rows)))
        old = ((inside @ as_matrix(before[rows], len(catalog.ids))) @ members).toarray()
        if old.all():
            break
    shown = np.zeros(old.shape)
    # Users need counting only for a category that some group had no place of.
    if len(fresh := np.flatnonzero((old == 0).any(axis=0))):
        shown[:, fresh] = (
            inside @ pattern(Sparse(as_matrix(after[rows], len(catalog.ids)) @ members[:, fresh]))
        ).toarray()
    return dict(zip(groups, zip(map(len, groups.values()), old, shown, strict=True), strict=True))


def _new_categories(sums: _Sums, catalog: SharedCatalog, smallest: int) -> list[NewCategory]:
    found = []
    for key, (users, before, after) in sums.shown.items():
        # By chance alone, all of the users who were ever shown it fall on the later side once in 2ⁿ times.
        fewest = max(NEWLY_SHOWN * users, np.log2(100 * len(sums.shown) * len(before)))
        for at in np.flatnonzero((before == 0) & (after >= fewest)) if users >= smallest else ():
            category = str(catalog.groups.labels[at])
            found.append(NewCategory(group=dict(key), category=category, users=users, shown=int(after[at])))
    return sorted(found, key=lambda each: -each.shown)[:MOST_NEW_CATEGORIES]


def _stale_rows(sums: _Sums, current: Audited, baseline: Audited) -> Iterator[MetricRow]:
    """Every active user is counted, so there is no interval."""
    if not sums.stale:
        return
    smallest, (active, _) = current.option("min_group_size"), sums.stale[()]
    reason = None
    if active < smallest:
        reason = f"Fewer than min_group_size ({smallest}) users have been active since the baseline."
    elif sums.commonest[0] >= ONE_LIST_SHARE * sums.commonest[1]:
        reason = "The model gives everyone much the same list."
    elif current.is_scheduled and _model_files(current) == _model_files(baseline):
        reason = "A monitor audited the same model files again."
    if reason:
        yield MetricRow(name=STALE, subject="users", n=active, reason=reason)
        return
    for key, (active, stale) in sums.stale.items():
        if active >= smallest:
            yield MetricRow(name=STALE, subject="users", group=dict(key), n=active, value=stale / active)


def _model_files(side: Audited) -> list[list[str]]:
    return [side.digests(role) for role in MODEL_ROLES]

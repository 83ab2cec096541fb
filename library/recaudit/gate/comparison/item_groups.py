"""Changes in item groups' shares of the list places, on the users and the items that two audits share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.sums import total
from recaudit.data.snapshot import ItemGroups
from recaudit.gate.audited import Audited
from recaudit.gate.comparison.changes import measured_change, reported_change
from recaudit.gate.comparison.item_labels import ItemLabels
from recaudit.gate.paired_lists import PairedLists
from recaudit.report.changes import Change
from recaudit.report.rows import NEW_ITEMS, MetricRow
from recaudit.stats.search.thresholds import is_threshold
from recaudit.stats.shares import ShareSums, Side, Z, with_error

SHARE, GROWTH, DUE = "exposure_share", "exposure_growth", "due_share"
NOTABLE_SHARE = 0.005
MOST_MOVERS = 50
BLOCK = 2**17


@dataclass(frozen=True)
class SharedCatalog:
    """The later audit's items and their groups, the last of which is the new items."""

    ids: pa.Array
    groups: ItemGroups
    is_shared: Bools
    popularity: Floats

    @classmethod
    def of(cls, items: ItemLabels) -> "SharedCatalog":
        labelled = {key: items.compared(key) for key in items.now}
        keys = [key for key, each in labelled.items() for _ in each.names]
        labels = [name for each in labelled.values() for name in each.names]
        blocks = [*(each.members for each in labelled.values()), Sparse(~items.is_shared[:, None])]
        members = Sparse(sparse.hstack(blocks, "csr", np.float32))
        groups = ItemGroups([*keys, *NEW_ITEMS], [*labels, *NEW_ITEMS.values()], members)
        return cls(items.ids, groups, items.is_shared, items.popularity)

    def numbered(self, lists: PairedLists) -> tuple[Ints, Ints]:
        """Both sides' lists in this catalogue's numbers, without the items that it lacks."""
        numbers = np.append(compute.index_in(lists.ids, self.ids).fill_null(-1).to_numpy(), np.int32(-1))
        return numbers[lists.before], numbers[lists.after]

    def count(self, before: Ints, after: Ints) -> tuple[ShareSums, ShareSums]:
        """Sums of every group on the shared items, and of the new items among all."""
        members = self.groups.members

        def side(lists: Ints, counted: Bools, of: Sparse) -> Side:
            return Side(lists, np.ones(lists.shape[1]), counted, np.ones(of.nnz))

        def of_shared(rows: slice) -> ShareSums:
            old, new = (side(each[rows], self.is_shared, members) for each in (before, after))
            return ShareSums.of(old, new, members)

        shared = total([of_shared(slice(0)), *map_blocks(of_shared, len(before), BLOCK)])
        new, every = members[:, [-1]], np.ones(len(self.ids), bool)
        after = after if new.nnz else after[:0]
        return shared, ShareSums.of(side(after[:, :0], every, new), side(after, every, new), new)


def share_changes(
    catalog: SharedCatalog, sums: ShareSums, current: Audited, baseline: Audited
) -> tuple[list[Change], list[MetricRow]]:
    """For the groups of either report and those that moved most: the changes, and the rows of growth."""
    groups, (before, after) = catalog.groups, map(sums.shares, (0, 1))
    if np.isnan(before + after).any():
        return [], []
    sizes = catalog.is_shared.astype(np.float64) @ groups.members
    reported = {
        tuple(row.group.items())
        for side in (current, baseline)
        for row in side.report.metrics
        if row.name == SHARE
    }
    wanted = np.array(
        [((key, label),) in reported for key, label in zip(groups.keys, groups.labels, strict=True)]
    )
    wanted |= np.maximum(before, after) >= NOTABLE_SHARE
    wanted[np.argsort(-np.abs(after - before), kind="stable")[:MOST_MOVERS]] = True
    errors, moved, changes, growth = (sums.errors(0), sums.errors(1)), sums.errors_of_change(), [], []
    for at in np.flatnonzero(wanted & (sizes > 0)).tolist():
        group, size, change = groups.group(at), int(sizes[at]), float(after[at] - before[at])
        sides = with_error(before[at], errors[0][at]), with_error(after[at], errors[1][at])
        interval = change - Z * float(moved[at]), change + Z * float(moved[at])
        changes.append(measured_change(SHARE, group, *sides, interval, size, True))
        # A threshold takes in the newest or cheapest items, which a team may well mean to favour.
        if max(before[at], after[at]) >= NOTABLE_SHARE and not is_threshold(groups.labels[at]):
            base = max(before[at], NOTABLE_SHARE)
            estimate = with_error(after[at] / base, errors[1][at] / base, np.inf)
            growth.append(MetricRow(name=GROWTH, subject="items", group=group, n=size, **vars(estimate)))
    return changes, growth


def new_item_rows(catalog: SharedCatalog, sums: ShareSums) -> list[MetricRow]:
    count, share = int((~catalog.is_shared).sum()), sums.shares(1)[0]
    if not count or np.isnan(share):
        return []
    due = float(catalog.popularity[~catalog.is_shared].sum() / (catalog.popularity.sum() or 1))
    estimate = with_error(share, sums.errors(1)[0])
    return [
        MetricRow(name=SHARE, subject="items", group=NEW_ITEMS, n=count, **vars(estimate)),
        MetricRow(name=DUE, subject="items", group=NEW_ITEMS, n=count, value=due),
    ]


def new_item_change(rows: list[MetricRow], baseline: Audited) -> Iterator[Change]:
    """Against the items that were new in the baseline, unless today's are far fewer or far less rated."""
    earlier = baseline.report.comparison.metrics if baseline.report.comparison else []
    old, new = ({row.name: row for row in side if row.group == NEW_ITEMS} for side in (earlier, rows))
    if old and new and 2 * new[DUE].n >= old[DUE].n and 2 * (new[DUE].value or 0) >= (old[DUE].value or 0):
        yield reported_change(old[SHARE], new[SHARE], True)

"""In a holdout that was split by time, some users had not signed up when the model was made."""

from dataclasses import dataclass, replace

import numpy as np

from recaudit.core.arrays import Bools, row_sizes
from recaudit.core.sums import total
from recaudit.data.lists import ListTable
from recaudit.data.snapshot import UserRows
from recaudit.inputs.alignment.cross_checks import ids_of
from recaudit.inputs.columns.ids import positions
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import SERVES_NEW_USERS, Partition, count_measured
from recaudit.pipeline.aligning.rows import LISTS, RoleRows
from recaudit.pipeline.engines.steps import Partitions, Workplace


def find_newcomers(given: RoleRows, users: UserRows, lists: ListTable) -> Bools | None:
    """The users who are only in the holdout. Also counts those who are served with no ratings."""
    if "ratings" not in given.by_role or users.ratings is None or given.visitors is not None:
        return None
    is_served = np.zeros(len(users.user_ids), bool)
    if lists.items is not None:
        is_served[lists.users[(lists.items >= 0).any(axis=1)]] = True
    elif users.user_vectors:
        is_served[users.user_vectors.rows] = True
    given.counts[SERVES_NEW_USERS] = int((is_served & (row_sizes(users.ratings) == 0)).sum())
    if "holdout" not in given.by_role:
        return None
    return positions(given.user_ids, ids_of(given.by_role, "ratings", LISTS, "user_embeddings")) < 0


@dataclass(frozen=True)
class LeaveOutNewcomers:
    split_by: str | None
    spared: list[int]

    def __call__(self, partition: Partition, place: Workplace) -> dict[int, int]:
        assert partition.newcomers is not None
        is_kept = ~partition.newcomers[partition.lists.users]
        if self.split_by:
            is_kept |= np.isin(partition.lists.labels[self.split_by], self.spared)
        lists = partition.lists.take(np.flatnonzero(is_kept))
        place.keep([replace(partition, lists=lists)])
        return count_measured(lists, self.split_by)


def without_newcomers(dataset: Dataset, partitions: Partitions, split_by: str | None) -> Dataset:
    """A step of its own, since only all partitions together show that no new user is served."""
    if not dataset.census.not_signed_up:
        return dataset
    step = LeaveOutNewcomers(split_by, dataset.census.unknown_segments)
    measured = total(partitions.map(step, "aligning", advances=True))
    return replace(dataset, census=replace(dataset.census, measured=measured))

"""Lists are users × ranks arrays of item numbers, with −1 for an empty rank."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse


class Candidates(NamedTuple):
    """Each user's best items by rank, −1 where there is none."""

    items: Ints
    scores: Floats | None = None
    """Over the user's score for an average item. None when only the order is known."""


@dataclass(frozen=True)
class ListTable:
    """A row a list. A snapshot has one for each user and segment, and a log as many as were served."""

    users: Ints
    items: Ints | None
    """None while they are still to be ranked, or if they cannot be."""
    labels: dict[str, Ints] = field(default_factory=dict)
    """By key, the number of each list's label: its segment, its arm, and any context that is grouped by."""
    times: Ints | None = None
    clicks: Ints | None = None
    impressions: Ints | None = None
    """These two count all of a list's logged rows: at any position, and of any item."""

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Ints | slice) -> "ListTable":
        columns = self.items, self.times, self.clicks, self.impressions
        items, times, clicks, impressions = (None if column is None else column[rows] for column in columns)
        labels = {key: codes[rows] for key, codes in self.labels.items()}
        return ListTable(self.users[rows], items, labels, times, clicks, impressions)


def stacked(parts: list[Ints]) -> Ints:
    """Lists of any lengths, one part after the other."""
    if len(parts) == 1:
        return parts[0]
    width = max(part.shape[1] for part in parts)
    return np.vstack(
        [np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=-1) for part in parts]
    )


def as_matrix(lists: Ints, item_count: int) -> Sparse:
    """Users × items, 0/1."""
    starts, items = flattened(lists)
    return Sparse((np.ones(len(items), np.float32), items, starts), (len(lists), item_count))


def lengths_of(lists: Ints) -> Ints:
    """The filled ranks of each. `sum` is several times slower along so short an axis."""
    return np.asarray(np.einsum("ij->i", lists >= 0, dtype=np.int32))


def flattened(lists: Ints) -> tuple[Ints, Ints]:
    """Where each list starts among all their items, and those."""
    filled, kind = lists >= 0, np.int32 if lists.size < 2**31 else np.int64
    if filled.all():
        return np.arange(len(lists) + 1, dtype=kind) * lists.shape[1], lists.flatten()
    return np.append(0, np.cumsum(lengths_of(lists))).astype(kind), lists[filled]


def outside(lists: Ints, catalog: Bools) -> Bools:
    """Users × ranks: whether there is an item that the catalogue lacks."""
    return np.zeros(lists.shape, bool) if catalog.all() else np.append(~catalog, False).take(lists)


def rank_discounts(ranks: int) -> np.ndarray:
    return np.asarray(1.0 / np.log2(np.arange(ranks) + 2.0))

"""The lists of the users whom two audits share, side by side."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import compute

from recaudit.core.arrays import Bools, Floats, Ints, divide
from recaudit.data.products import item_exposure

MOST_KEPT = 0.2
"""A user who keeps no more of their list is in the cell `@changed: most`."""
ORDERED_RANKS = 50


@dataclass(frozen=True, eq=False)
class PairedLists:
    ids: pa.Array
    before: Ints
    """This and `after` are users × ranks, with places in `ids`."""
    after: Ints

    @classmethod
    def of(cls, before: pa.ChunkedArray, after: pa.ChunkedArray, places: Ints) -> "PairedLists":
        """`places` has, for each row of `before`, its user's row in `after` or −1."""
        ids, (old, new) = numbered(before, after)
        if np.array_equal(places, np.arange(len(new))):
            return cls(ids, old, new)
        return cls(ids, old[places >= 0], new[places[places >= 0]])

    @cached_property
    def _counts(self) -> Ints:
        from recaudit.gate.list_loops import compare_lists

        return compare_lists(self.before, self.after, len(self.ids), ORDERED_RANKS)

    @cached_property
    def lengths(self) -> tuple[Ints, Ints]:
        return self._counts[0], self._counts[1]

    @property
    def replaced(self) -> Floats:
        """The share of the longer list that the other lacks."""
        longer = np.maximum(*self.lengths)
        return np.asarray((longer - self._counts[2]) / np.maximum(longer, 1))

    @property
    def changed_most(self) -> Bools:
        """Losing the whole list is a failure of service, and no change of list."""
        old, new = self.lengths
        return np.asarray((old > 0) & (new > 0) & (self._counts[2] <= MOST_KEPT * old))

    @property
    def is_same(self) -> Bools:
        return np.asarray((self.replaced == 0) & (self._counts[3] == 0))

    @property
    def swapped(self) -> Floats:
        """The share of the pairs on both lists that changed order. NaN with no such pair."""
        kept = np.minimum(self._counts[2], ORDERED_RANKS)
        return divide(self._counts[3], kept * (kept - 1) // 2)


def numbered(*columns: pa.ChunkedArray) -> tuple[pa.Array, list[Ints]]:
    """The ids on some columns of lists, and each column as lists × ranks, with places in those ids."""
    coded = [_coded(chunk) for column in columns for chunk in column.chunks]
    # One pass over the chunks' dictionaries both finds the ids and numbers them.
    words = pa.chunked_array([each.dictionary for each in coded], pa.large_string())
    joined = words.combine_chunks().dictionary_encode()
    ends = np.cumsum([len(each.dictionary) for each in coded], dtype=int)
    numbers = np.split(joined.indices.to_numpy(), ends)
    items = (own[each.indices.to_numpy()] for own, each in zip(numbers, coded, strict=False))
    return joined.dictionary, [_matrix(each, list(islice(items, each.num_chunks))) for each in columns]


def count_items(lists: Ints, ids: pa.Array) -> dict[str, int]:
    """The places of each id that has any."""
    counts, _ = item_exposure(lists, len(ids))
    return dict(zip(ids.filter(counts > 0).to_pylist(), counts[counts > 0].tolist(), strict=True))


def _coded(lists: pa.Array) -> pa.DictionaryArray:
    coded = lists.flatten().dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(pa.large_string()), safe=False)


def _matrix(lists: pa.ChunkedArray, parts: list[Ints]) -> Ints:
    lengths = compute.list_value_length(lists).fill_null(0).to_numpy()
    items, width = np.concatenate([np.zeros(0, np.int32), *parts]), int(lengths.max(initial=1))
    if len(items) == width * len(lengths):
        return items.reshape(-1, width)
    matrix = np.full((len(lengths), width), -1, np.int32)
    matrix[np.arange(width) < lengths[:, None]] = items
    return matrix

"""Puts what the `items` tables state on the audit's numbering, for the whole and for each segment."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Bools, Ints, Sparse
from recaudit.data.snapshot import Categories
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.roles.labels import Labels


@dataclass(frozen=True)
class Described:
    """A row for each item, or for each offer of an item in a segment."""

    columns: pd.DataFrame
    sets: dict[str, Categories]
    """The categories, tags, authors and so on."""
    is_named: Bools
    is_eligible: Bools

    @classmethod
    def of(cls, labels: Labels, ids: pa.Array) -> "Described":
        columns, is_named = labels.frame(ids), positions(ids, labels.ids()) >= 0
        is_refused = np.asarray(columns.pop("eligible") == "false") if "eligible" in columns else False
        sets = {kind: found for kind in sorted(labels.statements) if (found := labels.members(kind, ids))}
        return cls(columns, sets, is_named, is_named & ~np.asarray(is_refused))


class Catalogs:
    """Tables that lack the segments' column describe an item wherever it is offered."""

    def __init__(self, labels: Labels, item_ids: pa.Array) -> None:
        self._count = len(item_ids)
        self._items: Ints = np.zeros(0, np.int32)
        self.segments = None
        """The label of each offer, if any table has the segments' column."""
        if not labels.offers:
            self._rows = Described.of(labels, item_ids)
            return
        offers = pa.concat_tables(labels.offers).combine_chunks()
        offers = offers.take(np.unique(positions(offers["id"], offers["id"])))
        self.segments, self._items = offers["segment"].combine_chunks(), positions(offers["item"], item_ids)
        labels = replace(labels, tables={frozenset(): [labels.ids(), *offers["id"].chunks]})
        self._rows = Described.of(labels, pa.concat_arrays([item_ids, *offers["id"].chunks]))

    def whole(self) -> Described:
        if self.segments is None:
            return self._rows
        described = self.of_offers(np.arange(len(self._items)))
        if "provider" in described.columns:
            # Exposure would go to the wrong provider of an item that has another in each segment.
            stated = self._rows.columns["provider"][self._count :].groupby(self._items).nunique()
            if (stated > 1).any():
                described.columns.pop("provider")
        return described

    def of_offers(self, offers: Ints) -> Described:
        """The items of these offers, as the offers and the tables with no segments describe them."""
        rows, count, items, own = self._rows, self._count, self._items[offers], self._count + offers
        is_named, is_eligible, first = np.zeros(count, bool), np.zeros(count, bool), np.arange(count)
        is_named[items], is_eligible[items[rows.is_eligible[own]]], first[items[::-1]] = True, True, own[::-1]
        shared = rows.columns[:count]
        columns = rows.columns.take(first).reset_index(drop=True).fillna(shared) if shared.size else shared
        sources = np.append(items, items), np.append(own, items)
        merging = Sparse((np.ones(2 * len(items)), sources), (count, len(rows.is_named)))
        sets = {
            kind: Categories(each.names, _ones(merging @ each.members)) for kind, each in rows.sets.items()
        }
        return Described(columns, sets, is_named, is_eligible & rows.is_eligible[:count])


def _ones(matrix: Sparse) -> Sparse:
    matrix.sort_indices()
    matrix.data[:] = 1
    return matrix

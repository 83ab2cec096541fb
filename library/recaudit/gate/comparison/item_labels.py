"""The labels of two audits' items. A broken export may lose a provider's name along with its places."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.gate.audited import Audited
from recaudit.report import outputs
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import Group

NAMED_KEYS = ("category", "provider")
"""The groups of other columns move with their values, as quantiles do."""


@dataclass(frozen=True)
class Labelled:
    names: list[str | None]
    members: Sparse
    """Items × names."""

    @classmethod
    def of(cls, lists: pa.Array) -> "Labelled":
        codes, names = pd.factorize(lists.flatten().to_pandas(), sort=True, use_na_sentinel=False)
        cells = compute.list_parent_indices(lists).to_numpy(), codes
        members = Sparse((np.ones(len(codes)), cells), (len(lists), len(names)))
        return cls([None if pd.isna(name) else name for name in names], members)

    def among(self, items: Bools) -> tuple[set[str], int]:
        """The names that these items have, and how many of them have any."""
        is_name = np.array([name is not None for name in self.names], float)
        sizes = items.astype(float) @ self.members
        names = {name for name, size in zip(self.names, sizes, strict=True) if size and name is not None}
        return names, int((self.members @ is_name)[items].astype(bool).sum())


@dataclass(frozen=True)
class ItemLabels:
    """All in the order of the later audit's items."""

    ids: pa.Array
    popularity: Floats
    is_shared: Bools
    now: dict[str, Labelled]
    before: dict[str, Labelled]
    """Of the `NAMED_KEYS` that both have."""

    @classmethod
    def of(cls, current: Audited, baseline: Audited) -> "ItemLabels | None":
        old, new = (
            side.arrow(
                outputs.ITEMS,
                lambda name: name.startswith(("item_id", "popularity", "categories", GROUP_PREFIX)),
            )
            for side in (baseline, current)
        )
        if old is None or new is None:
            return None
        old_ids, ids = (side["item_id"].cast(pa.large_string()).combine_chunks() for side in (old, new))
        rows = compute.index_in(ids, old_ids)
        now = {key: Labelled.of(lists) for key, lists in _label_columns(new)}
        before = {
            key: Labelled.of(lists.take(rows))
            for key, lists in _label_columns(old)
            if key in NAMED_KEYS and key in now
        }
        popularity = new["popularity"].to_numpy() if "popularity" in new.schema.names else np.ones(len(ids))
        return cls(ids, popularity, np.asarray(rows.is_valid()), now, before)

    def offers(self, group: Group, key: str) -> bool:
        return key in self.now and group[key] in self.now[key].names

    def has_left(self, group: Group) -> bool:
        """Whether none of the baseline's items of a category or provider is in the catalogue now."""
        return len(group) == 1 and all(
            name is not None
            and key in self.before
            and name not in (*self.before[key].names, *self.now[key].names)
            for key, name in group.items()
        )

    def compared(self, key: str) -> Labelled:
        """Shared items keep the baseline's labels, as users do, and gain only those that are new."""
        now, before = self.now[key], self.before.get(key)
        if before is None:
            return now
        known = {name: number for number, name in enumerate(before.names)}
        numbers: Ints = np.array([known.setdefault(name, len(known)) for name in now.names], int)
        old, new = (sparse.coo_array(each.members) for each in (before, now))
        is_new_name = (numbers >= len(before.names)) & (numbers != known.get(None))
        is_gained = ~self.is_shared[new.row] | is_new_name[new.col]
        cells = np.append(old.row, new.row[is_gained]), np.append(old.col, numbers[new.col[is_gained]])
        return Labelled(list(known), Sparse((np.ones(len(cells[0])), cells), (len(self.ids), len(known))))


def _label_columns(items: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    for name in items.schema.names:
        if name == "categories" or name.startswith(GROUP_PREFIX):
            yield (
                "category" if name == "categories" else name.removeprefix(GROUP_PREFIX),
                items[name].combine_chunks(),
            )

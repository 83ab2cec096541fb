"""Works out `shown_rate` for the watched categories, from the stored lists."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from recaudit.core.notes import Notes
from recaudit.core.sampling import measured
from recaudit.gate.user_table import SAMPLE_ORDER, UserTable
from recaudit.metrics.families.service import SHOWN_PREFIX, ShownRate
from recaudit.metrics.summaries import too_small
from recaudit.report import outputs
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import CATEGORY, MetricRow
from recaudit.stats.groups import Groups
from recaudit.stats.intervals import wilson


@dataclass(frozen=True)
class Watch:
    items: dict[str, pa.Array]
    """The ids of each category's items."""

    @classmethod
    def of(cls, table: UserTable, notes: Notes) -> Self | None:
        if not (watched := table.audit.option("watch_categories")):
            return None
        catalog = table.audit.table(outputs.ITEMS, ["item_id", "categories"])
        if catalog is None or "categories" not in catalog or "items" not in table.columns:
            notes.skip(ShownRate.name, "Needs lists, and an items table with categories.")
            return None
        pairs = catalog.explode("categories")
        items = {name: pairs["item_id"][pairs["categories"] == name].tolist() for name in watched}
        if unknown := [name for name, ids in items.items() if not ids]:
            message = f"No item has these categories of options.watch_categories: {', '.join(unknown)}."
            notes.warn("unknown_watch_categories", len(unknown), message)
        return cls({name: pa.array(ids, pa.large_string()) for name, ids in items.items()})

    @property
    def fields(self) -> list[pa.Field]:
        return [pa.field(SHOWN_PREFIX + name, pa.float64()) for name in self.items]

    def shown(self, lists: pa.Array) -> list[pa.Array]:
        """For each category, 1 where a list holds an item of it."""
        owners, listed = compute.list_parent_indices(lists).to_numpy(), lists.flatten()
        hits = (
            owners[compute.is_in(listed, ids).to_numpy(zero_copy_only=False)] for ids in self.items.values()
        )
        return [pa.array(np.bincount(each, minlength=len(lists)) > 0).cast(pa.float64()) for each in hits]

    def rows(self, table: UserTable) -> list[MetricRow]:
        report, columns = table.audit.report, [field.name for field in self.fields]
        groupings = list(dict.fromkeys(tuple(entry.group) for entry in report.groups))
        labels = {GROUP_PREFIX + key: key for keys in groupings for key in keys}
        batches = table.batches([*labels, *columns], labels_coded=False)
        if SAMPLE_ORDER in table.columns:
            # Which users stand for a small group depends on all of them, and a sample is small enough.
            batches = iter(pa.Table.from_batches(list(batches)).combine_chunks().to_batches())
        sums: dict[object, np.ndarray] = defaultdict(lambda: np.zeros(len(columns) + 1))
        for batch in batches:
            frame: pd.DataFrame = batch.to_pandas(ignore_metadata=True)
            values = frame[columns].assign(users=1.0).to_numpy()
            for group, members in Groups(frame[list(labels)].rename(columns=labels), groupings):
                if SAMPLE_ORDER in frame:
                    order = frame[SAMPLE_ORDER].to_numpy()[members]
                    members = members[measured(order, table.audit.option("sample_users"))]
                sums[frozenset(group.items())] += values[members].sum(axis=0)
        rows = []
        for place, name in enumerate(self.items):
            for users in ({}, *(entry.group for entry in report.groups)):
                counts, group = sums[frozenset(users.items())], users | {CATEGORY: name}
                size = int(counts[-1])
                small = too_small(
                    ShownRate.name, group, size, table.audit.option("min_group_size") if users else 1
                )
                rate = float(counts[place] / max(size, 1))
                row = MetricRow(name=ShownRate.name, subject="users", group=group, n=size)
                rows.append(small or row.model_copy(update={"value": rate, "interval": wilson(rate, size)}))
        return rows

"""Keeps a log on scratch, in buckets of users, so that it can be measured a partition at a time."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.inputs.columns.ids import Ids, positions
from recaudit.inputs.columns.log_values import MOST_POSITIONS
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.roles.impressions import Stretches
from recaudit.pipeline.splitting.runs import (
    BUCKETS,
    Keyed,
    Run,
    buckets_of,
    rows_of_partition,
    sorted_by_bucket,
    write_run,
)


@dataclass
class Vocabulary:
    """Numbers names in the order in which they come."""

    _known: pa.Array = field(default_factory=lambda: pa.array([], pa.int64()))
    """Integers until some text comes, as they are quicker to look up."""

    @property
    def names(self) -> pa.Array:
        return self._known.cast(TEXT)

    def numbers(self, ids: Ids) -> Ints:
        if len(new := ids.distinct.filter(positions(ids.distinct, self._known) < 0)):
            kind = self._known.type if pa.types.is_integer(new.type) else TEXT
            self._known = pa.concat_arrays([self._known.cast(kind), new.cast(kind).unique()])
        return ids.numbers(self._known)


@dataclass
class Spill:
    folder: Path
    runs: list[Run] = field(default_factory=list)
    items: Vocabulary = field(default_factory=Vocabulary)
    labels: dict[str, Vocabulary] = field(default_factory=dict)
    earlier: list[pa.Table] = field(default_factory=list)
    """The clicks of the period before the window."""
    rows: int = 0
    lowest: int = MOST_POSITIONS

    def add(self, some: Stretches) -> None:
        sizes, kept = np.diff(some.starts), np.flatnonzero(some.is_current)
        if some.users and some.is_earlier.any():
            rows = np.flatnonzero(np.repeat(some.is_earlier, sizes) & some.clicks & (some.items.codes >= 0))
            heads = np.searchsorted(some.starts, rows, "right") - 1
            columns = {"user": some.users.take(heads).values(), "item": some.items.take(rows).values()}
            labels = {f"label:{name}": ids.take(heads).values() for name, ids in some.labels.items()}
            self.earlier.append(pa.table(columns | labels))
        if not len(kept):
            return
        items, places, clicks = some.items, some.places, some.clicks
        if len(kept) < len(sizes):
            rows = np.flatnonzero(np.repeat(some.is_current, sizes))
            items, places, clicks = items.take(rows), None if places is None else places[rows], clicks[rows]
        # A row takes one number for its item and one for its position and click, as it is moved twice.
        marks = clicks.astype(np.int32) if places is None else places << 1 | clicks
        self.lowest = min(self.lowest, 0 if places is None else int(places.min(initial=self.lowest)))
        starts = pa.array(np.append(0, np.cumsum(sizes[kept])), pa.int32())
        columns = {
            "key": some.keys[kept],
            "time": some.times[kept],
            "items": pa.ListArray.from_arrays(starts, self.items.numbers(items)),
            "marks": pa.ListArray.from_arrays(starts, marks),
        }
        for name, ids in some.labels.items():
            columns[f"label:{name}"] = self.labels.setdefault(name, Vocabulary()).numbers(ids.take(kept))
        if some.users:
            users = some.users.take(kept)
            columns["user"], buckets = users.values(), buckets_of(users.distinct)[users.codes]
        else:
            buckets = (some.keys[kept] >> np.uint64(40)).astype(np.uint16) % np.uint16(BUCKETS)
        for stream, table, edges in sorted_by_bucket(
            [Keyed(("impressions", None), pa.table(columns), buckets)]
        ):
            self.runs.append(write_run(stream, table, edges, self.folder / f"run-{len(self.runs)}"))
        self.rows += len(items)

    def partition(self, number: int, count: int, columns: list[str] | None = None) -> pa.Table:
        """Its stretches, those of one list in the order that they were read in."""
        pieces = []
        for run in self.runs:
            piece = rows_of_partition(run.file.mapped(), run.starts, number, count)
            pieces.append(piece.select(columns) if columns else piece)
        return pa.concat_tables(pieces).combine_chunks()

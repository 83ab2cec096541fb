"""Reads the roles that have user ids into runs, on all cores, holding a few batches at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.core.cores import thread_count
from recaudit.core.limits import check_limit, limits
from recaudit.core.work import map_in_order
from recaudit.inputs.alignment.matching import check_counts_not_swapped
from recaudit.inputs.alignment.vectors import identify
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.formats.files import File, is_one_table
from recaudit.inputs.formats.parts import Part, as_table, parts_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows
from recaudit.pipeline.sizing import partition_rows, partitions_at_once
from recaudit.pipeline.spare_memory import may_keep
from recaudit.pipeline.splitting.batches import Batch, apart, batches_of, is_table
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import Packer
from recaudit.pipeline.splitting.runs import Keyed, Run, Stream, sorted_by_bucket, write_run
from recaudit.pipeline.splitting.table_files import KeptTable

BATCHES_A_PARTITION = 2
MOST_BUNDLED = 500
"""An opened file takes memory however few rows it has."""
# Spellings of one label merge, so there may be more of them than of groups.
SPELLINGS_A_GROUP = 16
Task = tuple[int, Callable[[], tuple[list[Keyed], Ledger]]]
"""Some rows' number, and what packs them."""


@dataclass
class Splitter:
    packer: Packer
    readings: Mapping[str, Reading]
    item_vectors: int | None
    """How many there are, to tell whether they came in the place of the users'."""
    folder: Path
    counted: Callable[[int], None]
    """Told the rows of each bundle as it is written."""
    slices: int
    runs: list[Run] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def split(self, role: str, sources: list[Source], first_file: int | None = None) -> Ledger:
        """With `first_file`, the sources are some of several that `are_independent`."""
        tasks = self._tasks(sources, self.readings[role], first_file)
        ledger, threads = Ledger(), min(thread_count(), partitions_at_once())
        for runs, found in map_in_order(self._write, self._bundles(tasks), threads):
            self.runs += runs
            check_spellings(ledger.absorb([found]))
            self.counted(found.rows)
        return ledger

    def are_independent(self, role: str, sources: list[Source]) -> bool:
        """Whether each is one table that can be read without the others."""
        if not all(isinstance(source.data, Path) and is_one_table(source.data) for source in sources):
            return False
        reading = apart(self.readings[role])
        return reading.spec.kind != "vectors" or self._have_ids(parts_of(sources[:1], reading), reading)

    @cached_property
    def batch_rows(self) -> int:
        return max(1, partition_rows() // BATCHES_A_PARTITION)

    def _write(self, bundle: list[Task]) -> tuple[list[Run], Ledger]:
        packed = [pack() for _, pack in bundle]
        tables = sorted_by_bucket((part for parts, _ in packed for part in parts), self.slices)
        runs = [self._run(*table) for table in tables]
        first, *others = (ledger for _, ledger in packed)
        return runs, first.absorb(others) if others else first

    def _run(self, stream: Stream, table: pa.Table, starts: Ints) -> Run:
        if may_keep(kept := KeptTable(table), table.nbytes):
            return Run(stream, kept, starts)
        return write_run(stream, table, starts, self.folder / f"run-{next(self._numbers)}")

    def _bundles(self, tasks: Iterator[Task]) -> Iterator[list[Task]]:
        """Small files share a run, since every partition reads from every run."""
        bundle, rows, enough = [], 0, self.batch_rows // 2
        for task in tasks:
            bundle.append(task)
            if (rows := rows + task[0]) >= enough or len(bundle) == MOST_BUNDLED:
                yield bundle
                bundle, rows = [], 0
        if bundle:
            yield bundle

    def _tasks(self, sources: list[Source], reading: Reading, first_file: int | None) -> Iterator[Task]:
        kind, packer, most = reading.spec.kind, self.packer, self.batch_rows
        parts, are_several = parts_of(sources, reading), len(sources) > 1 or first_file is not None
        if kind == "vectors" and first_file is None and not self._have_ids(parts, reading):
            yield from self._array_tasks(Batch(sources, apart(reading)))
        elif kind != "interactions" and not all(map(is_table, parts)):
            yield most, partial(packer.pack, Batch(sources, apart(reading)))
        else:
            for file, part in enumerate(parts, first_file or 0):
                if not is_table(part):
                    source = Source(part.name, part.path) if isinstance(part, File) else part
                    yield most, partial(packer.pack, Batch([source], apart(reading), file))
                    continue
                for batch in batches_of(_opened(part, reading, are_several), file, packer.read, most):
                    yield batch.size, partial(packer.pack, batch)

    def _have_ids(self, parts: list[Part], reading: Reading) -> bool:
        """Whether each row names its user. If not, a row's place in the whole says whose it is."""
        if (
            reading.options.padding_row
            or "user" in self.packer.row_ids.given
            or not all(map(is_table, parts))
        ):
            return False
        first = next(batches_of(as_table(parts[0], apart(reading)), 0, self.packer.read, 2**16))
        rows = self.packer.read(first)
        return isinstance(rows, Rows) and rows.ids is not None

    def _array_tasks(self, whole: Batch) -> Iterator[Task]:
        """An array is mapped from its file, so only its ids are held."""
        rows, given, items = self.packer.read(whole), self.packer.row_ids.given, self.item_vectors
        assert isinstance(rows, Rows)
        if items and len(given) == 2 and rows.ids is None:
            check_counts_not_swapped(len(rows.values), items, len(given["user"]), len(given["item"]))
        found = identify(rows, whole.reading, self.packer.row_ids, None, self.packer.options.multi_vector)
        step = max(1, self.batch_rows * 4 // found.values[0].size)
        for start in range(0, len(found.ids), step):
            ids = found.ids.slice(start, step)
            some = replace(rows, values=found.values[start : start + step], ids=Ids(np.arange(len(ids)), ids))
            batch = replace(whole, reading=apart(whole.reading)) if start else whole
            yield self.batch_rows, partial(self.packer.pack, batch, some)


def check_spellings(ledger: Ledger) -> None:
    """Refuses to group by a column of ids or free text before its values fill the memory."""
    for column, counts in ledger.spellings.items():
        if len(counts) > SPELLINGS_A_GROUP * limits().max_groups:
            check_limit("max_groups", len(counts), f"The number of groups by {column}")


def _opened(part: Part, reading: Reading, is_one_of_several: bool) -> Table:
    """Warnings about the file as a whole go to the role's own reading."""
    table = as_table(part, reading)
    if (
        reading.spec.kind == "labels"
        and is_one_of_several
        and not table.named(table.told.get("user_id") or "user_id")
    ):
        table.told.pop("user_id", None)
    return table

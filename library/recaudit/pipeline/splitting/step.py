"""The step that reads and checks some files of a role, a few batches at a time, and bins their rows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa

from recaudit.core.limits import check_limit, limits
from recaudit.core.work import map_in_order, pool_size
from recaudit.inputs.alignment.matching import check_counts_not_swapped
from recaudit.inputs.alignment.vectors import identify, in_same_dimensions
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.formats import parts as files
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.options import InputOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.batches import Batch, apart, batches_of, is_table, naming_wrong_role
from recaudit.inputs.roles.embeddings import Rows, read_embeddings
from recaudit.inputs.roles.impressions import LogBatch, LogSettings, read_log
from recaudit.inputs.roles.interactions import Interactions, read_interactions
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import Lists, read_lists
from recaudit.inputs.roles.log_totals import check_total
from recaudit.inputs.roles.read import GroupColumns, new_readings
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.inputs.roles.users import read_users
from recaudit.pipeline.engines.bins import Gatherer, Piece, in_bins
from recaudit.pipeline.engines.local import threads_at_once
from recaudit.pipeline.engines.steps import Part, Workplace
from recaudit.pipeline.splitting import packing
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.previews import preview_of

MOST_BUNDLED = 500
"""An opened file takes memory however few rows it has."""
# Spellings of one label merge, so there may be more of them than of groups.
SPELLINGS_A_GROUP = 16
GLANCED_ROWS = 2**12
GATHERED_BYTES_A_ROW = 64
Contents = Interactions | Lists | Labels | Rows | LogBatch
Task = tuple[int, Callable[[], tuple[list[Piece], Ledger]]]
"""Some rows' number, and what packs them."""


@dataclass(frozen=True)
class Read:
    options: InputOptions
    roles: frozenset[str]
    grouped: GroupColumns
    row_ids: RowIds
    item_vectors: tuple[int, Rows] | None
    """How many there are, to tell whether they came in the place of the users', and the first."""
    bins: int
    batch_rows: int
    with_previews: bool = False
    log: LogSettings = LogSettings()  # noqa: RUF009
    purpose: Literal["split", "scan", "glance"] = "split"
    """A scan keeps no rows, and a glance also stops after the first few."""

    def __call__(self, part: Part, place: Workplace) -> tuple[str, Ledger]:
        reading = apart(new_readings(self.roles, self.options, place.scratch)[part.role])
        row_ids = replace(self.row_ids, numbered=[], matrix_sides=set(self.row_ids.matrix_sides))
        tasks, ledger = _Reader(self, part, row_ids).tasks(reading), Ledger(row_ids=row_ids)
        if self.purpose == "glance":
            return part.role, ledger.absorb([pack()[1] for _, pack in islice(tasks, 1)])
        # Hashing a large file takes a good part of the time of parsing it, so the two run side by side.
        with ThreadPoolExecutor(1) as hashing:
            digests = hashing.map(Source.digest, part.sources if self.purpose == "split" else ())
            threads = -(-threads_at_once() // pool_size())
            gatherer = Gatherer(place.keep, self.batch_rows * GATHERED_BYTES_A_ROW)
            try:
                for binned, found in map_in_order(self._bin, self._bundles(tasks), threads):
                    if self.purpose == "split":
                        gatherer.add(binned)
                    self.check_size(ledger.absorb([found]))
                    place.progress("reading", min(1.0, ledger.rows / max(part.rows, 1)))
                gatherer.flush()
            except BaseException:
                hashing.shutdown(wait=False, cancel_futures=True)
                raise
            for number, (source, digest) in enumerate(
                zip(part.sources, digests, strict=False), part.first_file
            ):
                ledger.digests[number] = {
                    "name": source.name if part.piece is None else part.role,
                    "sha256": digest,
                }
        for facts in ledger.files.values() if part.piece is not None else ():
            facts["name"] = part.role
        # These are of files as a whole.
        ledger.dropped.update(reading.dropped)
        ledger.warnings.update(reading.warnings)
        return part.role, ledger

    def check_size(self, ledger: Ledger) -> None:
        """Refuses huge totals, and groups by a column of ids or free text, before they fill the memory."""
        log = self.options.read.get("impressions")
        if ledger.log and log and log.columns.get("impression_count"):
            check_total(ledger.rows_kept)
        for column in ledger.spellings.keys() & self.grouped.plain:
            if (count := len(ledger.spellings[column].counts)) > SPELLINGS_A_GROUP * limits().max_groups:
                check_limit("max_groups", count, f"The number of groups by {column}")

    def _bin(self, bundle: list[Task]) -> tuple[list[list[Piece]], Ledger]:
        packed = [pack() for _, pack in bundle]
        first, *others = (ledger for _, ledger in packed)
        pieces = (piece for some, _ in packed for piece in some if self.purpose == "split")
        return in_bins(pieces, self.bins), first.absorb(others) if others else first

    def _bundles(self, tasks: Iterator[Task]) -> Iterator[list[Task]]:
        """Small files are binned together, since every partition reads from every bundle."""
        bundle, rows = [], 0
        for task in tasks:
            bundle.append(task)
            if (rows := rows + task[0]) >= self.batch_rows // 2 or len(bundle) == MOST_BUNDLED:
                yield bundle
                bundle, rows = [], 0
        if bundle:
            yield bundle


@dataclass(frozen=True)
class _Reader:
    step: Read
    part: Part
    row_ids: RowIds

    def tasks(self, reading: Reading) -> Iterator[Task]:
        kind, sources = reading.spec.kind, self.part.sources
        most = GLANCED_ROWS if self.step.purpose == "glance" else self.step.batch_rows
        parts = files.parts_of(sources, reading)
        are_tables = all(map(is_table, parts))
        if (
            kind == "vectors"
            and not self.part.is_one_of_several
            and not (are_tables and self._have_ids(parts[0], reading))
        ):
            yield from self._array_tasks(Batch(sources, apart(reading)))
            return
        # A table of users that lacks the columns of `where` follows those that have them.
        are_joined = kind == "labels" and bool(reading.where) and len(parts) > 1
        if kind in ("lists", "labels") and (are_joined or not are_tables):
            yield most, partial(self._pack, Batch(sources, apart(reading)))
            return
        for file, part in enumerate(parts, self.part.first_file):
            if kind == "log" or is_table(part):
                for batch in batches_of(self._opened(part, reading), file, self._read, most):
                    yield batch.size, partial(self._pack, batch)
            else:
                source = Source(part.name, part.path) if isinstance(part, File) else part
                yield most, partial(self._pack, Batch([source], apart(reading), file))

    def _opened(self, part: files.Part, reading: Reading) -> Table:
        with naming_wrong_role(reading):
            table = files.as_table(part, reading)
        is_one_of_several = self.part.is_one_of_several or len(self.part.sources) > 1
        if (
            reading.spec.kind == "labels"
            and is_one_of_several
            and not table.named(table.told.get("user_id") or "user_id")
        ):
            table.told.pop("user_id", None)
        return table

    def _have_ids(self, first: files.Part, reading: Reading) -> bool:
        """Whether each row names its user. If not, a row's place in the whole says whose it is."""
        if reading.options.padding_row or "user" in self.row_ids.given:
            return False
        rows = self._read(
            next(batches_of(files.as_table(first, apart(reading)), 0, self._read, GLANCED_ROWS))
        )
        return isinstance(rows, Rows) and rows.ids is not None

    def _array_tasks(self, whole: Batch) -> Iterator[Task]:
        """An array is mapped from its file, so only its ids are held."""
        with naming_wrong_role(whole.reading):
            rows, given, items = self._read(whole), self.row_ids.given, self.step.item_vectors
        assert isinstance(rows, Rows)
        if not len(rows.values):
            yield 0, partial(self._pack, whole, rows)
            return
        if items and len(given) == 2 and rows.ids is None:
            check_counts_not_swapped(len(rows.values), items[0], len(given["user"]), len(given["item"]))
        fitted = in_same_dimensions(rows, items[1]) if items else rows
        found = identify(fitted, whole.reading, self.row_ids, None, self.step.options.multi_vector)
        size = max(1, self.step.batch_rows * 4 // found.values[0].size)
        for start in range(0, len(found.ids), size):
            ids = found.ids.slice(start, size)
            some = Rows(rows.name, found.values[start : start + size], Ids(np.arange(len(ids)), ids))
            batch = replace(whole, reading=apart(whole.reading)) if start else whole
            yield self.step.batch_rows, partial(self._pack, batch, some, rows)

    def _read(self, batch: Batch) -> Contents:
        sources, reading, step = batch.sources, batch.reading, self.step
        match reading.spec.kind:
            case "interactions":
                return read_interactions(sources, reading, self.row_ids, step.options.feedback)
            case "lists":
                return read_lists(sources, reading, self.row_ids)
            case "labels":
                return read_users(sources, reading, step.grouped.names, step.grouped.binned)
            case "vectors":
                return read_embeddings(sources, reading, self.row_ids.given.get("user"))
            case "log":
                return read_log(
                    sources[0].data, step.log, (batch.file, self.part.piece or 0, batch.first_row)
                )
        raise NotImplementedError(f"{reading.role} cannot be split")

    def _pack(
        self, batch: Batch, read: Contents | None = None, as_read: Rows | None = None
    ) -> tuple[list[Piece], Ledger]:
        """`as_read` are the vectors in their files, if `read` are some of them with ids."""
        step, ledger, pieces = self.step, Ledger(), []
        with naming_wrong_role(batch.reading):
            read = read or self._read(batch)
        match read:
            case Interactions():
                packed = packing.pack_interactions(read, batch, ledger)
            case Lists():
                packed = packing.pack_lists(read, batch, ledger)
            case Labels():
                packed = packing.pack_users(read, step.grouped.plain, ledger)
            case LogBatch():
                packed = packing.pack_log(read, batch, step.log, ledger)
            case Rows():
                ledger.is_matrix = (as_read or read).ids is None
                items = step.item_vectors if len(read.values) else None
                packed = packing.pack_vectors(in_same_dimensions(read, items[1]) if items else read, ledger)
        for kind, columns in packed:
            pieces.append(Piece(batch.reading.role, kind, pa.table(columns)))
            ledger.kinds[kind] = None
            ledger.rows += len(pieces[-1].rows)
        ledger.note(batch.file, batch.reading)
        if step.with_previews and not batch.first_row:
            ledger.preview = preview_of(as_read or read, batch.reading)
        return pieces, ledger

"""Divides the reading among machines. Each reads some files, and cuts their rows into slices of buckets.

A partition is then a range of slices from every share, so their number can still wait for the count of rows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from recaudit.core.progress import Tick
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.pipeline.sizing import estimated_rows, partition_rows
from recaudit.pipeline.splitting.batches import apart
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import Packer
from recaudit.pipeline.splitting.runs import Block, each_stretch
from recaudit.pipeline.splitting.splitter import Splitter, check_spellings

MOST_SHARES = 256
"""Of a role. Every partition reads from every share."""
ROWS_A_LABELLED_USER = 8
"""Checking a user's labels takes as long as so many ratings."""


@dataclass(frozen=True)
class Share:
    role: str
    sources: list[Source]
    first_file: int | None = None
    """None if these are all of the role's."""


@dataclass(frozen=True)
class Findings:
    """All that reading a share has shown, besides its rows."""

    role: str
    ledger: Ledger
    dropped: Counter[str]
    warnings: Counter[tuple[str, str]]
    """This and `dropped` are of files as a whole."""
    row_ids: RowIds


@dataclass(frozen=True)
class ShareReader:
    packer: Packer
    readings: dict[str, Reading]
    item_vectors: int | None
    slices: int

    @classmethod
    def of(cls, sources: Sources, splitter: Splitter) -> "ShareReader":
        readings = {role: apart(splitter.readings[role]) for role in map(str, sources)}
        return cls(splitter.packer, readings, splitter.item_vectors, splitter.slices)

    def read(self, share: Share, folder: Path, tick: Tick) -> tuple[Findings, Iterator[list[Block]]]:
        """The blocks lie in `folder` until they are taken."""
        reading = replace(apart(self.readings[share.role]), scratch=folder)
        row_ids = replace(self.packer.row_ids, numbered=[], matrix_sides=set())
        packer = replace(self.packer, row_ids=row_ids)
        splitter = Splitter(
            packer, {share.role: reading}, self.item_vectors, folder, lambda _: tick(0.0), self.slices
        )
        ledger = splitter.split(share.role, share.sources, share.first_file)
        findings = Findings(share.role, ledger, reading.dropped, reading.warnings, replace(row_ids, given={}))
        return findings, each_stretch(splitter.runs, self.slices)


def shares_of(sources: Sources, splitter: Splitter) -> Iterator[Share]:
    """Each has a partition's rows at least. That follows from the data, so more workers change nothing."""
    for role, parts in sources.items():
        if len(parts) == 1 or not splitter.are_independent(role, parts):
            yield Share(role, parts)
            continue
        weight = ROWS_A_LABELLED_USER if splitter.readings[role].spec.kind == "labels" else 1
        sizes = [weight * estimated_rows([part]) for part in parts]
        enough, first, rows = max(partition_rows(), sum(sizes) / MOST_SHARES), 0, 0
        for last, size in enumerate(sizes, 1):
            if (rows := rows + size) >= enough or last == len(parts):
                yield Share(role, parts[first:last], first)
                first, rows = last, 0


def combined(found: Iterable[Findings], splitter: Splitter) -> dict[str, Ledger]:
    """Each role's ledger. The splitter is left as if it had read the shares itself."""
    ledgers, row_ids = dict[str, Ledger](), splitter.packer.row_ids
    for findings in found:
        check_spellings(ledgers.setdefault(findings.role, Ledger()).absorb([findings.ledger]))
        splitter.readings[findings.role].dropped.update(findings.dropped)
        splitter.readings[findings.role].warnings.update(findings.warnings)
        row_ids.numbered += findings.row_ids.numbered
        row_ids.matrix_sides |= findings.row_ids.matrix_sides
    return ledgers

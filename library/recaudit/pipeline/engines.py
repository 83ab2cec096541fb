"""An engine splits the roles that have user ids by a hash of the id, and maps steps over the partitions."""

from functools import partial
from pathlib import Path

from recaudit.inputs.formats.sources import Sources
from recaudit.pipeline.partitions import Loaders, OnDisk, Partitions
from recaudit.pipeline.sizing import partition_count
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.runs import pieces_of, slices_for
from recaudit.pipeline.splitting.splitter import Splitter


class Engine:
    """This machine's threads and scratch. Other engines replace `partitions`, or `split` too."""

    always_splits = False
    """Otherwise a small audit is one partition, in this process."""

    def __init__(self, scratch: Path | None = None) -> None:
        self.scratch = scratch
        """Default: the system's temporary folder."""

    def slices(self, rows: int) -> int:
        """Into how many to sort the runs, given a rough guess of their rows."""
        return slices_for(rows)

    def split(self, sources: Sources, splitter: Splitter) -> tuple[dict[str, Ledger], Partitions, int]:
        """Each role's ledger, the partitions with `Pieces` as their states, and how many they are."""
        ledgers = {role: splitter.split(role, parts) for role, parts in sources.items()}
        count = min(splitter.slices, partition_count(sum(ledger.rows for ledger in ledgers.values())))
        loaders = [partial(pieces_of, splitter.runs, number, count) for number in range(count)]
        return ledgers, self.partitions(loaders, splitter.folder.parent), count

    def partitions(self, loaders: Loaders, folder: Path) -> Partitions:
        return OnDisk(loaders, folder)

    def release(self, partitions: Partitions) -> None:
        """Told that no more steps will be run on them."""

    def collected(self, sources: Sources) -> Sources:
        """The same sources, in a form that this process can read whole."""
        return sources

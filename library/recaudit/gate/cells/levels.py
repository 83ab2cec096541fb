"""One audit's values in every cell."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.work import map_in_order
from recaudit.gate.cells.measures import Measure, measures_in
from recaudit.gate.user_table import UserTable
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX
from recaudit.report.rows import Group
from recaudit.stats.search.cells import MOST_SAMPLED, WORTH_THREADS, Cells, Overlaps, Tally
from recaudit.stats.search.conditions import Census, Dimension
from recaudit.stats.search.moments import Moments, products, width_of
from recaudit.stats.search.thresholds import threshold_of


def dimensions_of(table: UserTable, watched: Sequence[Group] = ()) -> list[Dimension]:
    """The table's columns of labels that tell users apart. The thresholds of `watched` cells are kept."""
    binned = {column.lower() for column in table.audit.bins}
    keys = {
        name: name.removeprefix(COLUMN_PREFIX) for name in table.columns if name.startswith(COLUMN_PREFIX)
    }
    raw = {key.lower(): name for name, key in keys.items()}
    for name in table.columns:
        if name.startswith(GROUP_PREFIX):
            key = name.removeprefix(GROUP_PREFIX)
            if key.lower() in raw:
                keys[raw[key.lower()]] = key
            if key.lower() in binned or key.lower() not in raw:
                keys[name] = key
    censuses = {name: Census(1 + table.users // MOST_SAMPLED) for name in keys}
    for batch in table.batches(keys):
        for name, census in censuses.items():
            census.add(batch[name])

    def cuts(name: str) -> list[float] | None:
        found = (threshold_of(group.get(keys[name])) for group in watched)
        return [each[1] for each in found if each] if name.startswith(COLUMN_PREFIX) else None

    smallest = table.audit.option("min_group_size")
    found = [
        census.dimension(keys[name], name, smallest, cuts(name), keys[name].lower() in binned)
        for name, census in censuses.items()
    ]
    # Sentences name the conditions in this order: `group_by`'s, the other columns', then the built-in ones.
    found.sort(key=lambda each: (each.key[:1] == "@", GROUP_PREFIX + each.key not in table.columns))
    return [each for each in found if each.cuts or set(each.values) - {None}]


def codes_of(dimensions: Sequence[Dimension], rows: pa.Table | pa.RecordBatch) -> Ints:
    """Without its column, nobody meets a dimension's conditions."""
    codes = np.empty((len(dimensions), len(rows)), np.int32)

    def fill(some: slice) -> None:
        for own, each in zip(codes[some], dimensions[some], strict=True):
            own[:] = each.codes(rows[each.column]) if each.column in rows.schema.names else len(each.values)

    list(map_blocks(fill, len(dimensions), 1 if codes.size > WORTH_THREADS else len(dimensions) + 1))
    return codes


def split_moments(sums: Floats, columns: Iterable[int]) -> list[Moments]:
    """Sums of the products of several measures, which have these numbers of columns."""
    ends = np.cumsum([width_of(count) for count in columns], dtype=int)
    return [Moments.of(block) for block in np.split(sums, ends, axis=1)[:-1]]


@dataclass(frozen=True)
class Levels:
    cells: Cells
    overlaps: Overlaps
    sizes: Floats
    """All of each cell's users, whatever values they have."""
    moments: dict[Measure, Moments]


def levels_of(
    table: UserTable, names: Collection[str], cells: Cells, further: Sequence[Measure] = ()
) -> Levels:
    measures = [*measures_in(table.columns, names), *further]
    counts = [len(measure.columns) for measure in measures]
    tally = Tally(cells, sum(map(width_of, counts)) + 1, table.users)
    wanted = {"profile_size", *(name for each in measures for name in each.columns)}

    def terms_of(batch: pa.RecordBatch) -> tuple[Ints, Floats]:
        kept = table.uniform(batch)
        rows = batch if kept.all() else batch.filter(kept)
        # A measure with no columns counts the users.
        values = products([*(measure.values(rows) for measure in measures), []], len(rows))
        return codes_of(cells.dimensions, rows), values

    batches = table.batches(wanted | {each.column for each in cells.dimensions})
    for codes, terms in map_in_order(terms_of, batches, 1):
        tally.add(codes, terms)
    sums = tally.sums()
    moments = dict(zip(measures, split_moments(sums, counts), strict=True))
    return Levels(cells, tally.overlaps(), sums[:, -1], moments)

"""Numbers every cell of up to a few conditions, and sums per-user values in all of them.

A pass over the users fills a few tables of codes. Each cell's sum then follows from one table, at a cost that
does not depend on the number of users. Small columns share a table's side, so ten columns need about 15
tables and not 45.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.report.rows import Group
from recaudit.stats.search.conditions import Dimension

MOST_CELLS = 200_000
MOST_COMBINATIONS = 2_000
LARGEST_SHARED_TABLE = 5_000
WORTH_THREADS = 2**18
MOST_SAMPLED = 100_000
# Of two cells that explain about as much, the one with fewer conditions is named.
PRICE_OF_A_CONDITION = 0.98
Combination = tuple[int, ...]


class Cells:
    """Cell 0 is everyone. Then come the cells of each combination of dimensions, in row-major order."""

    def __init__(self, dimensions: Sequence[Dimension], depth: int) -> None:
        self.dimensions, self.depth = list(dimensions), depth
        self.starts: dict[Combination, int] = {}
        self.count = 0
        self.left_out = 0
        """How many combinations of columns were too many, or too large, to try."""
        for combination in self._combinations():
            size = prod(self._shape(combination))
            affordable = self.count + size <= MOST_CELLS and len(self.starts) < MOST_COMBINATIONS
            if len(combination) < 2 or affordable:
                self.starts[combination] = self.count
                self.count += size
            else:
                self.left_out += 1

    def _combinations(self) -> Iterator[Combination]:
        for length in range(self.depth + 1):
            every = combinations(range(len(self.dimensions)), length)
            distinct = (each for each in every if len({self.dimensions[d].key for d in each}) == length)
            yield from sorted(distinct, key=lambda each: prod(self._shape(each)))

    def _shape(self, combination: Combination) -> tuple[int, ...]:
        return tuple(len(self.dimensions[d].labels) for d in combination)

    @cached_property
    def lengths(self) -> Ints:
        """Each cell's number of conditions."""
        return self.spread(len)

    def spread(self, describe: Callable[[Combination], int]) -> Ints:
        """Gives each cell a fact about its combination of dimensions."""
        return np.repeat(
            [describe(each) for each in self.starts], [prod(self._shape(c)) for c in self.starts]
        )

    @cached_property
    def parents(self) -> Ints:
        """Depth × cells: the cell without each of its conditions. Everyone fills the places left over."""
        parents = np.zeros((max(self.depth, 1), self.count), np.int64)
        for combination, start in self.starts.items():
            shape = self._shape(combination)
            for place in range(len(combination)):
                rest = combination[:place] + combination[place + 1 :]
                if rest in self.starts:
                    numbers = self.starts[rest] + np.arange(prod(self._shape(rest))).reshape(
                        self._shape(rest)
                    )
                    widened = np.broadcast_to(np.expand_dims(numbers, place), shape)
                    parents[place, start : start + prod(shape)] = widened.ravel()
        return parents

    def _conditions(self, cell: int) -> list[tuple[int, int]]:
        combination, start = next(entry for entry in reversed(self.starts.items()) if entry[1] <= cell)
        places = np.unravel_index(cell - start, self._shape(combination)) if combination else ()
        return list(zip(combination, map(int, places), strict=True))

    def group(self, cell: int) -> Group:
        return {self.dimensions[d].key: self.dimensions[d].labels[at] for d, at in self._conditions(cell)}

    def find(self, group: Group) -> int | None:
        for combination, start in self.starts.items():
            sides = [self.dimensions[d] for d in combination]
            if {side.key for side in sides} == set(group) and all(group[s.key] in s.labels for s in sides):
                places = [side.labels.index(group[side.key]) for side in sides]
                return start + (int(np.ravel_multi_index(places, self._shape(combination))) if sides else 0)
        return None

    def members(self, cell: int, codes: Ints) -> Bools:
        """`codes` is dimensions × users."""
        inside = np.ones(codes.shape[1], bool)
        for d, at in self._conditions(cell):
            inside &= self.dimensions[d].holds[at][codes[d]]
        return inside

    @cached_property
    def hosts(self) -> dict[Combination, Combination]:
        """For each combination, the dimensions of the table that it is summed from."""
        sizes, widest = (
            [each.size for each in self.dimensions],
            LARGEST_SHARED_TABLE ** (1 / max(self.depth, 1)),
        )
        bundles: list[list[int]] = []
        for d in sorted(range(len(sizes)), key=lambda d: -sizes[d]):
            roomy = [bundle for bundle in bundles if sizes[d] * prod(sizes[e] for e in bundle) <= widest]
            if roomy:
                roomy[0].append(d)
            else:
                bundles.append([d])
        bundle_of = {d: bundle for bundle in bundles for d in bundle}
        hosts: dict[Combination, Combination] = {}
        tables: list[set[int]] = []
        wanted = {each: {e for d in each for e in bundle_of[d]} for each in self.starts}
        for combination in sorted(wanted, key=lambda each: -len(wanted[each])):
            table = next((table for table in tables if table >= set(combination)), None)
            if table is None:
                tables.append(table := wanted[combination])
            hosts[combination] = tuple(sorted(table))
        return hosts


class Tally:
    """Sums by cell. It keeps every `stride`-th user's codes, to tell afterwards how cells overlap."""

    def __init__(self, cells: Cells, width: int, users: int) -> None:
        self.cells, self._stride = cells, 1 + users // MOST_SAMPLED
        self._shapes = {host: [cells.dimensions[d].size for d in host] for host in cells.hosts.values()}
        self._tables = {host: np.zeros((prod(shape), width)) for host, shape in self._shapes.items()}
        self._sample: list[Ints] = [np.zeros((len(cells.dimensions), 0), np.int32)]

    def add(self, codes: Ints, values: Floats) -> None:
        """`codes` is dimensions × users, and `values` users × width."""
        count = len(values)
        ones, starts = np.ones(count), np.arange(count + 1, dtype=np.int32)
        hosts = list(self._tables)

        def add_to(some: slice) -> None:
            for host in hosts[some]:
                rows, table = np.zeros(count, np.int32), self._tables[host]
                for d, size in zip(host, self._shapes[host], strict=True):
                    rows = rows * size + codes[d]
                table += sparse.csc_array((ones, rows, starts), (len(table), count)) @ values

        list(map_blocks(add_to, len(hosts), 1 if values.size > WORTH_THREADS else len(hosts)))
        self._sample.append(codes[:, :: self._stride].copy())

    def sums(self) -> Floats:
        """Cells × width."""
        blocks = []
        for combination in self.cells.starts:
            host = self.cells.hosts[combination]
            table = self._tables[host].reshape(*self._shapes[host], -1)
            block = table.sum(axis=tuple(axis for axis, d in enumerate(host) if d not in combination))
            for axis, d in enumerate(combination):
                holds = self.cells.dimensions[d].summing
                moved = np.moveaxis(block, axis, 0)
                summed = (holds @ moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:])
                block = np.moveaxis(summed, 0, axis)
            blocks.append(block.reshape(-1, block.shape[-1]))
        return np.concatenate(blocks)

    def overlaps(self) -> "Overlaps":
        return Overlaps(self.cells, np.hstack(self._sample))


class Overlaps:
    def __init__(self, cells: Cells, codes: Ints) -> None:
        self.cells, self._codes, self._counts = cells, codes, dict[int, Floats]()

    def shared_with(self, cell: int) -> Floats:
        """For every cell, how many of its sampled users are in this one."""
        if cell not in self._counts:
            codes = self._codes[:, self.cells.members(cell, self._codes)]
            tally = Tally(self.cells, 1, 0)
            tally.add(codes, np.ones((codes.shape[1], 1)))
            self._counts[cell] = tally.sums()[:, 0]
        return self._counts[cell]

    def explaining(self, harm: Floats, margin: Floats, users: Floats, shown: Bools, most: int) -> list[int]:
        """The few of the `shown` cells that explain the rest, first the one with most harm in all.

        `harm` is what each of a cell's users bears beyond what is tolerated, and `margin` how much of that is
        beyond doubt. A cell is explained once its users in chosen cells account for its margin.
        """
        score = np.where(shown, users * harm * PRICE_OF_A_CONDITION**self.cells.lengths, -np.inf)
        chosen: list[int] = []
        while len(chosen) < most and score.max() > -np.inf:
            chosen.append(cell := int(score.argmax()))
            share = self.shared_with(cell) / np.maximum(self.shared_with(0), 1)
            margin = margin - share * harm[cell]
            # Every cell lies within everyone, and is still worth naming if it is clearly worse off.
            score[(share > 0.5) & (cell > 0) | ~(margin > 0)] = score[cell] = -np.inf
        return chosen

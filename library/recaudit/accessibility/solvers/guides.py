"""What is known of each item before its pairs are solved: a direction that favours it, and who comes next.

A pair's search starts from a mix of its items' directions. A rival that is high along the mix is high along
one of the two, so the items' *neighbours* are tried before the whole index is scanned. The neighbours come in
order, so the last one tried bounds all other rivals, and that often settles the pair with no scan at all.
"""

from typing import Any, NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PANEL, PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.panels import ROUNDING, aligned_zeros
from recaudit.data.snapshot import Vectors
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel

BATCH, BATCHES = PANEL // 2, 6
FEWEST_PLACES = 2000
"""A scan of fewer costs no more than the neighbours do."""


class Guides(NamedTuple):
    directions: Floats
    """A padded row for each point."""
    slots: Ints
    """Where each point's neighbours are, or −1."""
    neighbours: Ints
    """Slots × batches × places, the highest along the point's direction first."""
    cutoffs: Floats
    """Slots × batches: what no rival outside this batch and the earlier ones scores above."""
    rows: Ints
    """The index's bytes, a padded row for each place."""


def plain_guides(index: PointIndex, directions: Floats | None = None) -> Guides:
    """With no neighbours. Each point is its own direction, unless they are given."""
    lists = np.zeros((0, BATCHES, BATCH), np.int32), np.zeros((0, BATCHES)), np.zeros((0, 0), np.int8)
    return Guides(index.points if directions is None else directions, np.zeros(0, np.int64), *lists)


def guides_of(index: PointIndex, items: Ints, witnesses: Floats) -> Guides:
    """`witnesses` are padded unit directions that put the `items` first."""
    directions, places = aligned_zeros(index.points.shape), len(index.radii)
    directions[:], directions[items] = index.points, witnesses
    if places < FEWEST_PLACES or not len(items):
        return plain_guides(index, directions)
    firsts = Vectors(np.arange(places), index.points[index.order[index.starts[:-1]], : index.axes])
    users = Vectors(np.arange(len(items)), directions[items, None, : index.axes])
    neighbours, scores = top_k(VectorModel(firsts, users), BATCHES * BATCH)
    cutoffs = scores[:, BATCH - 1 :: BATCH] + 2 * index.radii.max() + ROUNDING * index.reach[0]
    slots = np.full(len(index.points), -1)
    slots[items] = np.arange(len(items))
    rows: Any = aligned_zeros((len(index.errors), index.points.shape[1]), np.int8)
    rows[:, : 2 * index.panels.shape[1]] = index.panels.swapaxes(1, 2).reshape(len(rows), -1)
    return Guides(directions, slots, neighbours.reshape(-1, BATCHES, BATCH), cutoffs, rows)

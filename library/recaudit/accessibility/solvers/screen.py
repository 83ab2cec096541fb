"""Settles the fold-in test for nearly all pairs of a pool at a few operations each.

A rival that beats pair (i, j) is high in row i or in row j of H. So the pair's bar is split between the two
rows, and each is walked from its top down to its part of the bar, against 64 partners at once, in float32.
A pair stays open if rounding could decide it, or if its bar is too low for the walks to reach.
"""

from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Floats, Ints, row_lengths
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.panels import ROUNDING, aligned_zeros
from recaudit.core.kernels.simd import (
    at_least,
    element,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    store,
    zeros,
)
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick
from recaudit.data.snapshot import Vectors
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel

# Scores are entries of a projection, so their rounding error is absolute. Twins must tie.
TIE = 1e-12
WALK = 192
PARTNERS = 64
PASSED, FAILED, OPEN = 0, 1, 2


class Walks(NamedTuple):
    """For each pool item, the top of its row of H. Items are numbered among those that any walk visits."""

    pool: Ints
    rivals: Ints
    scores: Floats
    traits: Floats
    """Three rows: −H[i, i], the walk's last score, and the item's part of a pair's rounding error."""


def screen(basis: Floats, pool: Ints, tick: Tick) -> Ints:
    """Blocks × items × 2 words with a bit a partner: the pair survived the item's walk; it is proven."""
    members, lengths = basis[pool], row_lengths(basis)
    model = VectorModel(Vectors(np.arange(len(basis)), basis), Vectors(pool, members[:, None]))
    rivals, scores = top_k(model, WALK)
    visited = np.bincount(np.concatenate([pool, rivals.ravel()]), minlength=len(basis)) > 0
    numbers = (np.cumsum(visited) - 1).astype(np.int32)
    errors = (2 * basis.shape[1] + 16) * ROUNDING * lengths.max() * lengths[pool]
    traits = np.array([-(lengths[pool] ** 2), scores[:, -1], errors], np.float32)
    walks = Walks(numbers[pool], numbers[rivals], scores.astype(np.float32), traits)
    rough = basis[visited].astype(np.float32)

    def walk(block: slice) -> Ints:
        partners = np.resize(np.arange(block.start, block.stop), PARTNERS)
        slab = aligned_zeros((len(rough), PARTNERS), np.float32)
        np.matmul(rough, rough[walks.pool[partners]].T, out=slab)
        slab[walks.pool[partners], np.arange(PARTNERS)] = -np.inf
        marks, scratch = np.empty((len(pool), 2), np.int64), aligned_zeros((2, PARTNERS), np.float32)
        _walk(walks, slab, np.ascontiguousarray(traits[:, partners]), scratch, marks)
        return marks

    return np.stack(list(map_blocks(walk, len(pool), PARTNERS, tick)))


@kernel
def _walk(walks: Walks, slab: Floats, partners: Floats, scratch: Floats, marks: Ints) -> None:
    """`slab` is H for visited items × partners, and `partners` holds their traits."""
    steps = walks.rivals.shape[1]
    for item in range(len(marks)):
        itself, end = walks.pool[item], walks.traits[1, item]
        own = maximum(load(partners, 0, PARTNERS), walks.traits[0, item])
        bar = multiply_add(own, -1.0, multiply_add(load(slab, itself * PARTNERS, PARTNERS), 1.0, -TIE))
        error = multiply_add(load(partners, 2 * PARTNERS, PARTNERS), 1.0, walks.traits[2, item])
        low_bar = multiply_add(error, -1.0, bar)
        part = multiply_add(multiply_add(load(partners, PARTNERS, PARTNERS), -1.0, low_bar), 0.5, end / 2)
        store(scratch, 0, multiply_add(error, 1.0, bar))
        store(scratch, PARTNERS, part)
        highest, alive = multiply_add(zeros(slab, PARTNERS), 0.0, -np.inf), -1
        step = stop = 0
        while step < steps:
            stop = min(steps, stop + 2 + stop // 2)
            while step < stop:
                rival, score = (
                    element(walks.rivals, item * steps + step),
                    element(walks.scores, item * steps + step),
                )
                if rival != itself:
                    highest = maximum(
                        highest, multiply_add(load(slab, rival * PARTNERS, PARTNERS), 1.0, score)
                    )
                step += 1
            alive = ~at_least(highest, load(scratch, 0, PARTNERS))
            if not alive & ~at_least(load(scratch, PARTNERS, PARTNERS), score):
                break
        marks[item, 0], marks[item, 1] = alive, at_least(part, end) & ~at_least(highest, low_bar)


@kernel
def join_marks(marks: Ints, start: int, states: Ints) -> None:
    """Fills one block of items' rows from the walks of both sides. Under the diagonal, all fail."""
    ours = start // PARTNERS
    for lane in range(len(states)):
        item = start + lane
        for partner in range(states.shape[1]):
            states[lane, partner] = FAILED
        for block in range(ours, len(marks)):
            alive, proven = marks[block, item, 0], marks[block, item, 1]
            while alive:
                bit = lowest_bit(alive)
                alive &= alive - 1
                partner = block * PARTNERS + bit
                if item < partner < states.shape[1] and marks[ours, partner, 0] >> lane & 1:
                    states[lane, partner] = (
                        PASSED if proven >> bit & marks[ours, partner, 1] >> lane & 1 else OPEN
                    )

"""Ranks a block of users against a catalogue, a cache-sized tile of items at a time.

Six users meet sixteen items in float32 registers, and no score is ever stored: each is compared at once with
its user's bar, the k-th best so far less what rounding could hide. The few that pass are scored again in
float64. Items come longest first, so a user is done when |u|·|v| + bias cannot reach the bar any more.
"""

from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Floats, Ints, row_lengths
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import as_panels, dot, holds, padded_rows, rough_error
from recaudit.core.kernels.simd import at_least, element, load, lowest_bit, multiply_add, zeros

LANES = 16
SQUAD = 6
TILE_BYTES = 2**16


class Shelf(NamedTuple):
    """Items, longest first. Any bias is their last axis."""

    items: Floats
    numbers: Ints
    panels: Floats
    """The items times `scale`, which keeps float32 from overflowing."""
    scale: float
    panels_per_tile: int
    longest: Floats
    """By tile: the longest vector, bias apart. No later tile has a longer one."""
    top_bias: Floats
    """By tile: the highest bias in it or after it."""
    extent: Floats
    """By tile: the longest row of its panels."""


class Block(NamedTuple):
    """Users, with a row for each of their vectors."""

    vectors: Floats
    lengths: Floats
    """Without the 1 that meets the bias."""
    rough: Floats
    """Unit vectors in float32."""
    scales: Floats
    """Turn a true score into a rough one."""
    seen_spans: Ints
    seen: Ints
    best: Ints
    scores: Floats


def shelf_of(items: Floats, biases: Floats | None, numbers: Ints) -> Shelf:
    lengths = row_lengths(items)
    order = np.argsort(-lengths, kind="stable")
    lengths, offsets = lengths[order], np.zeros(len(order)) if biases is None else biases[order].astype(float)
    rows = items[order] if biases is None else np.column_stack([items[order], offsets])
    extents = np.hypot(lengths, offsets)
    scale = 1 / (float(extents.max()) or 1.0)
    per_tile = max(1, TILE_BYTES // (4 * LANES * rows.shape[1]))
    firsts = np.arange(0, len(rows), per_tile * LANES)
    return Shelf(
        padded_rows(rows),
        numbers[order].astype(np.int32),
        as_panels(rows, np.arange(len(rows)), LANES, scale),
        scale,
        per_tile,
        lengths[firsts],
        np.maximum.accumulate(offsets[::-1])[::-1][firsts],
        np.maximum.reduceat(extents, firsts) * scale,
    )


def rank_block(shelf: Shelf, users: Floats, seen_spans: Ints, seen: Ints, k: int) -> tuple[Ints, Floats]:
    """`users` is users × vectors × dimensions. A user's span of `seen` holds ascending item numbers."""
    given = users.reshape(-1, users.shape[2])
    vectors = np.ones((len(given), shelf.panels.shape[1]))
    vectors[:, : given.shape[1]] = given
    extents = row_lengths(vectors)
    extents[extents == 0] = 1.0
    rough = (vectors / extents[:, None]).astype(np.float32)
    best, scores = np.full((len(users), k), -1, np.int32), np.full((len(users), k), -np.inf)
    block = Block(
        padded_rows(vectors), row_lengths(given), rough, shelf.scale / extents, seen_spans, seen, best, scores
    )
    _rank(shelf, block, np.arange(len(given) + SQUAD), np.empty(SQUAD, np.float32), np.empty(SQUAD, np.int64))
    return best, scores


@kernel
def _rank(shelf: Shelf, block: Block, active: Ints, bars: Floats, hits: Ints) -> None:
    count, axes = block.rough.shape
    per_user, last = count // len(block.best), block.best.shape[1] - 1
    for tile in range(len(shelf.longest)):
        slack, before, count = rough_error(axes, shelf.extent[tile]), count, 0
        for place in range(before):
            row = active[count] = active[place]
            bound = block.lengths[row] * shelf.longest[tile] + shelf.top_bias[tile]
            count += (block.scores[row // per_user, last] - bound) * block.scales[row] <= 1e-9
        if not count:
            return
        for place in range(count, count + SQUAD):
            active[place] = active[0]
        start = tile * shelf.panels_per_tile
        for first in range(0, count, SQUAD):
            for seat in range(SQUAD):
                row = active[first + seat]
                bar = block.scores[row // per_user, last] * block.scales[row] - slack
                bars[seat] = bar if first + seat < count else np.inf
            for panel in range(start, min(start + shelf.panels_per_tile, len(shelf.panels))):
                if not _nominate(shelf.panels, panel, block.rough, active, first, bars, hits):
                    continue
                for seat in range(SQUAD):
                    row = active[first + seat]
                    while hits[seat]:
                        _admit(shelf, panel * LANES + lowest_bit(hits[seat]), block, row // per_user)
                        hits[seat] &= hits[seat] - 1
                        bars[seat] = block.scores[row // per_user, last] * block.scales[row] - slack


@subkernel
def _nominate(
    panels: Floats, panel: int, users: Floats, active: Ints, first: int, bars: Floats, hits: Ints
) -> int:
    """Sets each seat's `hits` to the lanes that reach its bar, and returns their union."""
    axes = panels.shape[1]
    a = b = c = d = e = f = zeros(panels, LANES)
    for axis in range(axes):
        column = load(panels, (panel * axes + axis) * LANES, LANES)
        a = multiply_add(column, element(users, element(active, first) * axes + axis), a)
        b = multiply_add(column, element(users, element(active, first + 1) * axes + axis), b)
        c = multiply_add(column, element(users, element(active, first + 2) * axes + axis), c)
        d = multiply_add(column, element(users, element(active, first + 3) * axes + axis), d)
        e = multiply_add(column, element(users, element(active, first + 4) * axes + axis), e)
        f = multiply_add(column, element(users, element(active, first + 5) * axes + axis), f)
    hits[0], hits[1], hits[2] = at_least(a, bars[0]), at_least(b, bars[1]), at_least(c, bars[2])
    hits[3], hits[4], hits[5] = at_least(d, bars[3]), at_least(e, bars[4]), at_least(f, bars[5])
    union: int = hits[0] | hits[1] | hits[2] | hits[3] | hits[4] | hits[5]
    return union


@subkernel
def _admit(shelf: Shelf, position: int, block: Block, user: int) -> None:
    """Puts an item in its place on the user's list, if it is unseen and has one."""
    number, best, scores = shelf.numbers[position], block.best[user], block.scores[user]
    low, high = block.seen_spans[user, 0], block.seen_spans[user, 1]
    while low < high:
        middle = (low + high) // 2
        if block.seen[middle] == number:
            return
        low, high = (middle + 1, high) if block.seen[middle] < number else (low, middle)
    per_user, score, slot = len(block.vectors) // len(block.best), -np.inf, len(best) - 1
    if per_user > 1 and holds(best, len(best), number):
        return
    for row in range(user * per_user, (user + 1) * per_user):
        score = max(score, dot(block.vectors, row, shelf.items, position))
    if not _ahead(score, number, scores[slot], best[slot]):
        return
    while slot > 0 and _ahead(score, number, element(scores, slot - 1), element(best, slot - 1)):
        scores[slot], best[slot] = element(scores, slot - 1), element(best, slot - 1)
        slot -= 1
    scores[slot], best[slot] = score, number


@subkernel
def _ahead(score: float, number: int, other_score: float, other_number: int) -> bool:
    return score > other_score or (score == other_score and number < other_number)

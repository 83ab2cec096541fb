"""Points laid out so that the rivals that score high along a direction are found without float64.

Points are scanned longest first, until the rest are too short to matter. A scan is bound by memory, so it
reads them rounded to a byte an axis, and gives each a *ceiling* that its score cannot pass. Near twins, of
which a sparsely rated model has hundreds in one spot, share a *place* and so a ceiling.
"""

from typing import Any, NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, row_lengths
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ROUNDING, UNDERFLOW, ZERO, aligned_zeros, dot, holds, padded_rows
from recaudit.core.kernels.simd import (
    add_paired_products,
    as_floats,
    element,
    largest,
    load,
    maximum,
    multiply_add,
    repeat_pair,
    store,
    zeros,
)
from recaudit.core.work import split

PANEL = 64
PAIRED = 2 * PANEL
SHORT = 32767
LOWEST = -3e38
TWIN_DISTANCE = 1e-4
"""As a share of their length."""
BLOCK = 16 * PANEL


class PointIndex(NamedTuple):
    points: Floats
    axes: int
    panels: Ints
    """Panels × pairs of axes × lanes × 2. A place is a lane of a panel."""
    units: Floats
    """What a place's bytes count in."""
    errors: Floats
    """The most that a place's rough score along a unit direction is off, or −∞ if it holds no rival."""
    order: Ints
    """The rows of `points`, place by place."""
    starts: Ints
    """Where each place begins in `order`, and where the last ends."""
    radii: Floats
    """How far from a place's first row its others lie."""
    places: Ints
    """The place of each row."""
    hidden: Bools
    """Rows that are not rivals."""
    reach: Floats
    """The greatest length in each panel."""
    worst_error: float


def index_points(points: Floats) -> PointIndex:
    padded, axes, lengths = padded_rows(points), points.shape[1], row_lengths(points)
    order, places = np.argsort(-lengths, kind="stable"), np.empty(len(points), np.int64)
    starts, radii = _twin_runs(padded, order, lengths[order])
    places[order] = np.repeat(np.arange(len(radii)), np.diff(starts))
    firsts = order[starts[:-1]]
    panels: Any = aligned_zeros((-(-len(firsts) // PANEL), (axes + 1) // 2, PANEL, 2), np.int8)
    units, errors = (aligned_zeros((len(panels) * PANEL,), np.float32) for _ in range(2))
    errors[len(firsts) :] = -np.inf
    for block in split(len(firsts), BLOCK):
        rows = padded[firsts[block], : axes + axes % 2]
        units[block] = np.maximum(np.abs(rows).max(axis=1) / 127, UNDERFLOW)
        rounded = np.rint(rows / units[block, None])
        # The direction is rounded too, by at most half a unit an axis.
        direction = np.abs(rounded).sum(axis=1) * units[block] / (2 * SHORT)
        summing = 16 * ROUNDING * lengths[firsts[block]] + UNDERFLOW
        errors[block] = row_lengths(rows - rounded * units[block, None]) + direction + summing + radii[block]
        packed = np.pad(rounded.astype(np.int8), ((0, -len(rows) % PANEL), (0, 0)))
        packed = packed.reshape(-1, PANEL, panels.shape[1], 2).swapaxes(1, 2)
        panels[block.start // PANEL :][: len(packed)] = packed
    units /= SHORT
    layout = panels, units, errors, order, starts, radii, places, np.zeros(len(points), bool)
    return PointIndex(padded, axes, *layout, lengths[firsts[::PANEL]], float(errors.max()))


def _twin_runs(points: Floats, order: Ints, lengths: Floats) -> tuple[Ints, Floats]:
    """Twins are equally long, so they follow each other in `order`. Returns the runs' starts and radii."""

    def distances(ours: Ints, theirs: Ints) -> Floats:
        blocks = split(len(ours), BLOCK)
        parts = [row_lengths(points[order[ours[at]]] - points[order[theirs[at]]]) for at in blocks]
        return np.concatenate([np.empty(0), *parts])

    near = TWIN_DISTANCE * lengths
    twins = 1 + np.flatnonzero(np.abs(np.diff(points[order, 0])) <= near[1:])
    twins = twins[distances(twins, twins - 1) <= near[twins]]
    starts = np.delete(np.arange(len(order) + 1), twins)
    runs, radii = np.searchsorted(starts, twins) - 1, np.zeros(len(starts) - 1)
    np.maximum.at(radii, runs, distances(twins, starts[runs]))
    return starts, radii


def without(index: PointIndex, hidden: Bools) -> PointIndex:
    """The index in which the `hidden` rows are not rivals."""
    errors, (places, counts) = index.errors.copy(), np.unique(index.places[hidden], return_counts=True)
    errors[places[counts == index.starts[places + 1] - index.starts[places]]] = -np.inf
    return index._replace(errors=errors, hidden=hidden.copy())


class Scan(NamedTuple):
    ceilings: Floats
    """For each place."""
    firsts: Ints
    """The first place of each panel that is worth a look."""
    direction: Ints
    """At a length of `SHORT`."""
    sums: Ints
    """Empty. It gives the sums their type."""


def new_scan(index: PointIndex) -> Scan:
    ceilings, firsts = aligned_zeros(index.errors.shape, np.float32), np.zeros(len(index.panels), np.int64)
    return Scan(ceilings, firsts, np.zeros(index.points.shape[1], np.int16), np.zeros(0, np.int32))


@subkernel
def aim_scan(index: PointIndex, scan: Scan, direction: Floats) -> float:
    """Returns the length of the direction, which is one padded row."""
    length: float = max(np.sqrt(dot(direction, ZERO, direction, ZERO)), 1e-300)
    for axis in range(index.axes):
        scan.direction[axis] = np.rint(direction[0, axis] * (SHORT / length))
    return length


@subkernel
def scan_panels(index: PointIndex, scan: Scan, lowest: float) -> int:
    """Notes the panels in which a place may score `lowest` along the unit direction. Returns their number."""
    panels, pairs, count = index.panels, index.panels.shape[1], ZERO
    lowest = max(lowest - ROUNDING * abs(lowest), LOWEST)
    for panel in range(len(panels)):
        if element(index.reach, panel) * (1 + 1e-9) < lowest:
            break
        sums, first = zeros(scan.sums, PANEL), panel * PANEL
        for pair in range(pairs):
            lanes = load(panels, (panel * pairs + pair) * PAIRED, PAIRED)
            sums = add_paired_products(sums, lanes, repeat_pair(scan.direction, 2 * pair, PAIRED))
        units, errors = load(index.units, first, PANEL), load(index.errors, first, PANEL)
        ceilings = multiply_add(as_floats(sums), units, errors)
        store(scan.ceilings, first, ceilings)
        scan.firsts[np.uint64(count)] = first
        count += largest(ceilings) >= lowest
    return count


@subkernel
def lane_tops(scan: Scan, count: int, lowest: float) -> Any:
    """The highest ceiling that each lane has in the noted panels, or `lowest`."""
    tops = multiply_add(zeros(scan.ceilings, PANEL), 0.0, max(lowest, LOWEST))
    for number in range(count):
        tops = maximum(tops, load(scan.ceilings, element(scan.firsts, number), PANEL))
    return tops


@subkernel
def has_twins(index: PointIndex, place: int) -> bool:
    rows: int = element(index.starts, place + 1) - element(index.starts, place)
    return rows > 1


@subkernel
def is_rival(index: PointIndex, members: Ints, row: int) -> bool:
    return not (index.hidden[row] | holds(members, len(members), row))


@subkernel
def lowest_member(index: PointIndex, members: Ints, point: Floats) -> tuple[int, float]:
    member, lowest = members[0], np.inf
    for place in range(len(members)):
        score = dot(index.points, members[place], point, ZERO)
        if score < lowest:
            member, lowest = members[place], score
    return member, lowest


@subkernel
def any_rival(index: PointIndex, members: Ints) -> int:
    at = 0
    while not is_rival(index, members, index.order[at]):
        at += 1
    row: int = index.order[at]
    return row

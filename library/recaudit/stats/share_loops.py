"""The loops behind `stats.shares`. Importing this loads Numba."""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels import simd
from recaudit.core.kernels.compiling import kernel, subkernel


@kernel
def sum_users(
    first: tuple[Ints, Floats, Bools, Floats],
    second: tuple[Ints, Floats, Bools, Floats],
    starts: Ints,
    groups_of: Ints,
    owners: Ints,
    order: Ints,
    groups: Floats,
    totals: Floats,
) -> None:
    own, whole = np.zeros((len(groups), 2)), np.zeros(2)
    touched, count = np.empty(len(groups) + 1, np.uint32), 0
    for place, row in enumerate(order):
        soon = order[min(place + 1, len(order) - 1)]
        _ask_for(first, soon, starts, groups_of)
        _ask_for(second, soon, starts, groups_of)
        count = _add_list(first, row, 0, starts, groups_of, own, whole, touched, count)
        count = _add_list(second, row, 1, starts, groups_of, own, whole, touched, count)
        if place + 1 < len(order) and owners[order[place + 1]] == owners[row]:
            continue
        for side in range(2):
            totals[side, 0] += whole[side]
            for other in range(2):
                totals[side, 1 + other] += whole[side] * whole[other]
        for number in range(count):
            group = touched[number]
            factors = (1.0, own[group, 0], own[group, 1], whole[0], whole[1])
            for term in range(5):
                groups[group, 0, term] += factors[1] * factors[term]
                groups[group, 1, term] += factors[2] * factors[term]
            own[group, 0] = own[group, 1] = 0.0
        whole[0] = whole[1] = 0.0
        count = 0


@subkernel
def _ask_for(weighed: tuple[Ints, Floats, Bools, Floats], row: int, starts: Ints, groups_of: Ints) -> None:
    """A list's items lie far apart in memory, so they are fetched together and not one after the other."""
    lists, _, counted, by_entry = weighed
    for rank in range(lists.shape[1]):
        item = max(lists[row, rank], 0)
        entry = np.int64(starts[item])
        simd.prefetch(counted, item)
        simd.prefetch(groups_of, entry)
        simd.prefetch(by_entry, entry)


@subkernel
def _add_list(
    weighed: tuple[Ints, Floats, Bools, Floats],
    row: int,
    side: int,
    starts: Ints,
    groups_of: Ints,
    own: Floats,
    whole: Floats,
    touched: Ints,
    count: int,
) -> int:
    """Adds to one user's weights. The first `count` of `touched` are the groups in which they have any."""
    lists, by_rank, counted, by_entry = weighed
    for rank in range(lists.shape[1]):
        item = lists[row, rank]
        if item >= 0 and counted[item]:
            weight = by_rank[rank]
            whole[side] += weight
            for entry in range(np.uint32(starts[item]), np.uint32(starts[item + 1])):
                # With no branch, which would be guessed wrong half of the time.
                touched[count] = group = np.uint32(groups_of[entry])
                added = weight * by_entry[entry]
                count += (own[group, 0] + own[group, 1] == 0) & (added != 0)
                own[group, side] += added
    return count

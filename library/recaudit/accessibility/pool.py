"""Chooses the items whose pairs are examined."""

import numpy as np
import pandas as pd

from recaudit.accessibility.options import AccessibilityOptions
from recaudit.core.arrays import Floats, Ints, Sparse, highest
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.sampling import stable_keys


def choose_pool(ids: pd.Index, popularity: Floats | None, options: AccessibilityOptions, seed: int) -> Ints:
    """Ascending positions in `ids`, the catalogue items that have vectors."""
    if isinstance(options.items, list):
        pool = positions_of(ids, options.items)
    elif options.items == "all":
        pool = np.arange(len(ids))
    elif popularity is None or options.sample == "random":
        pool = np.argsort(stable_keys(ids, seed, "pool"), kind="stable")[: options.items]
    else:
        pool = highest(popularity, options.items)
    pool = np.unique(pool)
    check_limit("max_pairs", pair_count(len(pool)), "The number of pairs to examine")
    return pool


def positions_of(ids: pd.Index, wanted: list[str]) -> Ints:
    positions: Ints = ids.get_indexer(wanted)
    if missing := [item for item, position in zip(wanted, positions, strict=True) if position < 0]:
        raise InputError("unknown_item", f"These are not catalogue items with a vector: {missing[:10]}.")
    return positions


def positions_of_set(ids: pd.Index, items: list[str]) -> Ints:
    if len(set(items)) < len(items) or not items:
        raise InputError("invalid_set", "Name one or more items, each once.")
    return positions_of(ids, items)


def pair_count(items: int) -> int:
    return items * (items - 1) // 2


def numbered_pairs(numbers: Ints, items: int) -> Ints:
    """Pairs are numbered along the rows of the upper triangle: (0, 1), (0, 2), … (1, 2), …"""
    starts = pair_count(items) - np.cumsum(np.arange(items))[::-1]
    first = np.searchsorted(starts, numbers, side="right") - 1
    return np.column_stack([first, numbers - starts[first] + first + 1])


def counts_of_pairs(counts: Sparse, pairs: Ints) -> Ints:
    """Entries of a pool × pool matrix, for pairs with consecutive numbers."""
    top = pairs[0, 0]
    return np.asarray(counts[top : pairs[-1, 0] + 1].toarray()[pairs[:, 0] - top, pairs[:, 1]], np.int64)

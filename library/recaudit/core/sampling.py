"""Random choices that follow the id, so that they hold when other ids come and go."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recaudit.core.arrays import Bools, Ints

SMALL_GROUP = 1000


def stable_keys(ids: pd.Index, seed: int, purpose: str) -> NDArray[np.uint64]:
    """A pseudo-random sort key for each id. Different purposes give independent orders."""
    hash_key = f"{seed:08x}{purpose:_<8.8}"
    if ids.dtype == np.uint64:
        # The keys of anonymous requests, which would take long to write as text.
        values = ids.to_numpy() ^ pd.util.hash_array(np.array([""], object), hash_key=hash_key)
    else:
        values = ids.to_numpy(object)
    keys: NDArray[np.uint64] = pd.util.hash_array(values, hash_key=hash_key, categorize=False)
    return keys


def measured(order: Ints, sample_users: int) -> Bools:
    """Which members of a group are measured, given each one's place in the sample's order of all users."""
    fewest = min(SMALL_GROUP, sample_users)
    if len(order) <= fewest:
        return np.ones(len(order), bool)
    return np.asarray(order <= max(sample_users - 1, np.partition(order, fewest - 1)[fewest - 1]))

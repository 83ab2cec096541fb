"""Finds the impression that each click event belongs to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.inputs.columns.log_values import Keys, mixed
from recaudit.inputs.roles.log_events import NO_REQUEST


class Events(NamedTuple):
    users: Ints
    requests: Keys | None
    items: Ints
    times: Ints | None


def clicked_entries(shown: Events, clicks: Events) -> Ints:
    """Each click's latest earlier impression of its request and item, or of its user and item, or −1."""
    ours, theirs = (
        mixed(mixed(np.zeros(len(each.users), np.uint64), each.users), each.items) for each in (shown, clicks)
    )
    entries = np.full(len(theirs), -1)
    is_loose = is_known = (clicks.users >= 0) & (clicks.items >= 0)
    if shown.requests is not None and clicks.requests is not None:
        is_loose = is_known & (clicks.requests == NO_REQUEST)
        rows = np.flatnonzero(is_known & ~is_loose)
        keys = mixed(ours, shown.requests), mixed(theirs, clicks.requests)[rows]
        entries[rows] = _latest(*keys, shown.times, clicks, rows, any_order=True)
    rows = np.flatnonzero(is_loose)
    entries[rows] = _latest(ours, theirs[rows], shown.times, clicks, rows, any_order=False)
    return entries


def _latest(
    shown: Keys, wanted: Keys, times: Ints | None, clicks: Events, rows: Ints, any_order: bool
) -> Ints:
    """With `any_order`, a click whose clock runs behind takes the first impression of its key."""
    codes, keys = pd.factorize(wanted)
    numbers = pd.Index(keys).get_indexer(pd.Index(shown))
    entries = np.flatnonzero(numbers >= 0)
    left, right = pd.DataFrame({"key": codes}), pd.DataFrame({"key": numbers[entries], "entry": entries})
    if times is None or clicks.times is None:
        # The second click of an item takes its second impression.
        left["time"], right["time"] = (side.groupby("key").cumcount() for side in (left, right))
    else:
        left["time"], right["time"] = clicks.times[rows], times[entries]
    left, right = (side.astype(np.int64).sort_values("time", kind="stable") for side in (left, right))
    found = pd.merge_asof(left, right, on="time", by="key")["entry"]
    if any_order:
        found = found.fillna(pd.merge_asof(left, right, on="time", by="key", direction="forward")["entry"])
    latest = np.empty(len(wanted), np.int64)
    latest[left.index] = found.fillna(-1)
    return latest

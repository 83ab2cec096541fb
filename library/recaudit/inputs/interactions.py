"""Reads ratings and ready-made lists."""

import numpy as np
import pandas as pd

from recaudit.arrays import Bools, Ints, Sparse
from recaudit.errors import InputError
from recaudit.inputs.tables import Table
from recaudit.report.notes import Notes


def read_pairs(table: Table, *numeric: str) -> pd.DataFrame:
    """`user` and `item`, and those of the `numeric` columns that the table has."""
    frame = pd.DataFrame({side: table.ids(table.require(f"{side}_id")) for side in ("user", "item")})
    for name in numeric:
        if column := table.find(name):
            frame[name] = table.numbers(column)
    return frame


def ratings_matrix(
    frame: pd.DataFrame, users: pd.Index, items: pd.Index, explicit: bool, role: str, notes: Notes
) -> Sparse:
    cell = users.get_indexer(frame["user"]) * len(items) + items.get_indexer(frame["item"])
    rows = pd.DataFrame({"cell": cell, "value": frame.get("rating", frame.get("weight", 1.0))})
    if explicit and "timestamp" in frame:
        rows = rows[frame["timestamp"] == frame["timestamp"].groupby(cell).transform("max")]
    merged = rows.groupby("cell")["value"].agg("mean" if explicit else "sum")
    notes.warn(
        f"duplicate_{role}", len(frame) - len(merged), f"Repeated user-item rows in {role} were merged."
    )
    position = np.divmod(merged.index.to_numpy(), len(items))
    return Sparse((merged.to_numpy(), tuple(p.astype(np.int32) for p in position)), (len(users), len(items)))


def lists_matrix(
    frame: pd.DataFrame, users: pd.Index, items: pd.Index, catalog: Bools, k: int, notes: Notes
) -> Ints:
    if "rank" not in frame and "score" not in frame:
        raise InputError("missing_column", "recommendations needs a rank or a score column.")
    order = frame["rank"] if "rank" in frame else -frame["score"]
    frame = frame.assign(order=order).sort_values(["user", "order", "item"])
    frame = frame.assign(slot=frame.groupby("user").cumcount())
    frame = frame[frame["slot"] < k]
    repeated = frame.duplicated(["user", "item"])
    notes.warn("duplicate_list_items", repeated.sum(), "Items repeated within a list were counted once.")
    frame = frame[~repeated]
    item = items.get_indexer(frame["item"])
    known = (item >= 0) & catalog[item]
    notes.warn(
        "unknown_items", frame["item"][~known].nunique(), "Listed items outside the catalogue were left out."
    )
    lists = np.full((len(users), frame["slot"].max() + 1), -1, np.int32)
    lists[users.get_indexer(frame["user"]), frame["slot"]] = np.where(known, item, -1)
    return lists

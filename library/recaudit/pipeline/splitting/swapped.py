"""Finds user and item embeddings that came in each other's place, from counts over partitions."""

from functools import partial

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.core.progress import Tick
from recaudit.inputs.alignment.matching import check_fits_not_swapped, shared
from recaudit.inputs.columns.ids import row_numbers, union
from recaudit.inputs.roles.read import Inputs
from recaudit.pipeline.partitions import Partitions
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.runs import Pieces, tables_in


def check_not_swapped(read: Inputs, ledgers: dict[str, Ledger], partitions: Partitions, tick: Tick) -> None:
    role = next((role for role in ("ratings", "users", "recommendations") if role in ledgers), None)
    items = ledgers["ratings"].items if "ratings" in ledgers else read.items and read.items.ids()
    if not (role and items and read.item_embeddings and "user_embeddings" in ledgers):
        return
    named = read.item_embeddings.ids or read.row_ids.given.get("item")
    item_rows = named.names if named else row_numbers(0, len(read.item_embeddings.values))
    user_rows, users, *both = np.sum(
        list(partitions.answers(partial(_count, role, item_rows, items), tick)), 0
    ).tolist()
    check_fits_not_swapped([user_rows, len(item_rows), users, len(items)], [*both, shared(item_rows, items)])


def _count(role: str, item_rows: pa.Array, items: pa.Array, pieces: Pieces) -> Ints:
    user_rows, users = (
        union(table["user"].unique() for tables in tables_in(pieces, name).values() for table in tables)
        for name in ("user_embeddings", role)
    )
    both = shared(user_rows, users), shared(items, user_rows), shared(item_rows, users)
    return np.array([len(user_rows), len(users), *both])

"""Checks that inputs speak of the same users and items."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.reading import quoted

SWAPPED = "Are user_embeddings and item_embeddings swapped?"


@dataclass
class Matches:
    refuse: bool
    records: list[dict[str, Any]] = field(default_factory=list)

    def compare(self, side: str, first: str, ours: pa.Array, second: str, theirs: pa.Array) -> int:
        """Records how many ids two inputs share and returns it. Under half of the smaller side is refused."""
        matched, smaller = shared(ours, theirs), min(len(ours), len(theirs))
        self.records.append(
            {"side": side, "inputs": [first, second], "ids": [len(ours), len(theirs)], "matched": matched}
        )
        if 2 * matched < smaller and self.refuse:
            raise InputError(
                "id_mismatch",
                f"Only {matched:,} of {smaller:,} {side} ids "
                f"({100 * matched // smaller}%) match between {first} "
                f"({quoted(_unmatched(ours, theirs), 3)}) and {second} "
                f"({quoted(_unmatched(theirs, ours), 3)}). Export the "
                "same ids in both, or set options.on_id_mismatch to intersect "
                "to go on with those that match.",
            )
        return matched


def shared(ours: pa.Array, theirs: pa.Array) -> int:
    return int((positions(ours, theirs) >= 0).sum())


def _unmatched(ours: pa.Array, theirs: pa.Array) -> pa.Array:
    return ours.filter(positions(ours, theirs) < 0).sort()


def check_counts_not_swapped(user_rows: int, item_rows: int, users: int, items: int) -> None:
    if users != items and (user_rows, item_rows) == (items, users):
        raise InputError(
            "swapped_inputs",
            f"There are {users:,} users and {items:,} items, but {user_rows:,} user vectors "
            f"and {item_rows:,} item vectors. {SWAPPED}",
        )


def check_ids_not_swapped(user_rows: pa.Array, item_rows: pa.Array, users: pa.Array, items: pa.Array) -> None:
    """Users and items both numbered from 0 match either way round, so the better fit decides."""

    def fit(ours: pa.Array, theirs: pa.Array) -> float:
        both = shared(ours, theirs)
        return both / (len(ours) + len(theirs) - both)

    if fit(user_rows, items) > max(fit(user_rows, users), 0.5) and fit(item_rows, users) > max(
        fit(item_rows, items), 0.5
    ):
        raise InputError(
            "swapped_inputs",
            f"The ids of the {len(user_rows):,} user vectors fit the {len(items):,} items, and those of the "
            f"{len(item_rows):,} item vectors fit the {len(users):,} users. {SWAPPED} If not, "
            "set options.on_id_mismatch to intersect.",
        )

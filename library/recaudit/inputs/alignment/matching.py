"""Checks that inputs speak of the same users and items."""

from collections.abc import Iterable, Sequence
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
        matched = shared(ours, theirs)
        strays = (unmatched(*pair) for pair in ((ours, theirs), (theirs, ours)))
        self.record(side, [first, second], [len(ours), len(theirs)], matched, strays)
        return matched

    def record(
        self, side: str, inputs: list[str], ids: list[int], matched: int, strays: Iterable[Any]
    ) -> None:
        """`strays` gives each input's first ids that the other lacks."""
        self.records.append({"side": side, "inputs": inputs, "ids": ids, "matched": matched})
        if 2 * matched < (smaller := min(ids)) and self.refuse:
            ours, theirs = (quoted(some, 3) for some in strays)
            raise InputError(
                "id_mismatch",
                f"Only {matched:,} of {smaller:,} {side} ids ({100 * matched // smaller}%) match between "
                f"{inputs[0]} ({ours}) and {inputs[1]} ({theirs}). Export the same ids in both, or set "
                "options.on_id_mismatch to intersect to go on with those that match.",
            )


def shared(ours: pa.Array, theirs: pa.Array) -> int:
    return int((positions(ours, theirs) >= 0).sum())


def unmatched(ours: pa.Array, theirs: pa.Array) -> pa.Array:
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
    sizes = [len(ids) for ids in (user_rows, item_rows, users, items)]
    check_fits_not_swapped(
        sizes, [shared(rows, ids) for rows in (user_rows, item_rows) for ids in (users, items)]
    )


def check_fits_not_swapped(sizes: Sequence[int], both: Sequence[int]) -> None:
    """`both` counts the ids that user vectors, then item vectors, share with users and with items."""
    user_rows, item_rows, users, items = sizes
    either = [rows + ids for rows in (user_rows, item_rows) for ids in (users, items)]
    fits = [count / (total - count) for count, total in zip(both, either, strict=True)]
    if fits[1] > max(fits[0], 0.5) and fits[2] > max(fits[3], 0.5):
        raise InputError(
            "swapped_inputs",
            f"The ids of the {user_rows:,} user vectors fit the {items:,} items, and those of the "
            f"{item_rows:,} item vectors fit the {users:,} users. {SWAPPED} If not, "
            "set options.on_id_mismatch to intersect.",
        )

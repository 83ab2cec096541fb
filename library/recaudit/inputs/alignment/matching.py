"""Checks that inputs speak of the same users and items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import quoted

FEW_IDS = 20
SWAPPED = "Are user_embeddings and item_embeddings swapped?"


@dataclass
class Matches:
    refuse: bool
    records: list[dict[str, Any]] = field(default_factory=list)

    def compare(
        self, side: str, first: str, ours: pa.Array, second: str, theirs: pa.Array, may_be_apart: bool = False
    ) -> int:
        """Records how many ids two inputs share and returns it. Under half of the smaller side is refused."""
        matched = shared(ours, theirs)
        self.record(
            side, [first, second], [len(ours), len(theirs)], matched, strays_of(ours, theirs), may_be_apart
        )
        return matched

    def record(
        self,
        side: str,
        inputs: list[str],
        ids: list[int],
        matched: int,
        strays: Iterable[Any],
        may_be_apart: bool = False,
    ) -> None:
        """`strays` gives each input's first ids that the other lacks."""
        self.records.append({"side": side, "inputs": inputs, "ids": ids, "matched": matched})
        can_go_on = bool(matched) or may_be_apart
        if 2 * matched < min(ids) and (self.refuse or not can_go_on):
            raise mismatch(side, inputs, min(ids), matched, strays, can_go_on)


def mismatch(
    side: str, inputs: list[str], smaller: int, matched: int, strays: Iterable[Any], can_go_on: bool
) -> InputError:
    ours, theirs = (quoted(some, 3) for some in strays)
    advice = ", or set options.on_id_mismatch to intersect to go on with those that match" * can_go_on
    return InputError(
        "id_mismatch",
        f"Only {matched:,} of {smaller:,} {side} ids ({100 * matched // smaller}%) match between "
        f"{inputs[0]} ({ours}) and {inputs[1]} ({theirs}). Export the same ids in both{advice}.",
    )


def strays_of(ours: pa.Array, theirs: pa.Array) -> Iterable[pa.Array]:
    return (unmatched(*pair) for pair in ((ours, theirs), (theirs, ours)))


def respelled(ours: pa.Array, theirs: pa.Array) -> int:
    """How many more ids would match but for case, leading zeros, or the b'…' of printed bytes."""

    def loosely(ids: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.utf8_lower(ids), r"^(b?['\"])?0*|['\"]$", "")

    if not len(left := unmatched(ours, theirs)):
        return 0
    return shared(loosely(left), loosely(unmatched(theirs, ours)))


def are_of_one_kind(ours: pa.Array, theirs: pa.Array) -> bool:
    """Whether ids that have none in common could still be from one catalogue, as in a small example."""

    def forms(ids: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(
            pc.replace_substring_regex(ids.cast(TEXT), r"\pL+", "a"), r"\d+", "0"
        )

    return min(len(ours), len(theirs)) < FEW_IDS and bool(shared(forms(ours), forms(theirs)))


def shared(ours: pa.Array, theirs: pa.Array) -> int:
    return int((positions(ours, theirs) >= 0).sum())


def unmatched(ours: pa.Array, theirs: pa.Array) -> pa.Array:
    return ours.filter(positions(ours, theirs) < 0).cast(TEXT).sort()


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
            f"{item_rows:,} item vectors fit the {users:,} users. {SWAPPED}"
            + " If not, set options.on_id_mismatch to intersect."
            * bool(both[0] and both[3]),
        )

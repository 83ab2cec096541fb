"""Checks that inputs speak of the same users and items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.core.sums import add
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import quoted

FEW_IDS = 20
SHOWN_IDS = 4
SWAPPED = "Are user_embeddings and item_embeddings swapped?"


@dataclass(frozen=True)
class Overlap:
    """Of two sets of ids. Those of several partitions add up, as an id is in only one."""

    sizes: tuple[int, int]
    matched: int
    respelled: int
    strays: tuple[list[str], list[str]]
    """Each side's first ids that the other lacks."""
    examples: list[tuple[str, str]]
    """The first id that is respelled, as each side has it."""

    @classmethod
    def of(cls, ours: pa.Array, theirs: pa.Array) -> "Overlap":
        matched = shared(ours, theirs)
        left, right = (
            unmatched(ids, others) if matched < len(ids) else pa.array([], TEXT)
            for ids, others in ((ours, theirs), (theirs, ours))
        )
        twins = positions(_loosely(left), _loosely(right)) if len(left) and len(right) else np.zeros(0, int)
        near = np.flatnonzero(twins >= 0)
        examples = [(left[row].as_py(), right[twins[row]].as_py()) for row in near[:1]]
        strays = left[:SHOWN_IDS].to_pylist(), right[:SHOWN_IDS].to_pylist()
        return cls((len(ours), len(theirs)), matched, len(near), strays, examples)

    def __add__(self, other: "Overlap") -> "Overlap":
        left, right = (sorted(ids)[:SHOWN_IDS] for ids in add(self.strays, other.strays))
        counts = add(
            (self.sizes, self.matched, self.respelled), (other.sizes, other.matched, other.respelled)
        )
        return Overlap(*counts, (left, right), sorted(self.examples + other.examples)[:1])


def mismatch(side: str, inputs: Sequence[str], overlap: Overlap, can_go_on: bool) -> InputError:
    (ours, theirs), matched, smaller = (
        (quoted(ids, 3) for ids in overlap.strays),
        overlap.matched,
        min(overlap.sizes),
    )
    advice = ", or set options.on_id_mismatch to intersect to go on with those that match" * can_go_on
    return InputError(
        "id_mismatch",
        f"Only {matched:,} of {smaller:,} {side} ids ({100 * matched // smaller}%) match between "
        f"{inputs[0]} ({ours}) and {inputs[1]} ({theirs}). Export the same ids in both{advice}.",
    )


def _loosely(ids: pa.Array) -> pa.Array:
    """Without case, leading zeros, or the b'…' of printed bytes."""
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^(b?['\"])?0*|['\"]$", "")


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


def check_fits_not_swapped(sizes: Sequence[int], both: Sequence[int]) -> None:
    """Users and items both numbered from 0 match either way round, so the better fit decides.

    `both` counts the ids that user vectors, then item vectors, share with users and with items.
    """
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

"""Decides which inputs must agree on their ids, and holds them against each other.

Items are compared at once. Users are compared in each partition, and judged by the sum.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.inputs.alignment.matching import Overlap, are_of_one_kind, mismatch
from recaudit.inputs.columns.ids import union
from recaudit.inputs.reading import quoted
from recaudit.inputs.roles.labels import Labels
from recaudit.report.provenance import IdMatch

IdsByRole = dict[str, pa.Array]
WITH_USERS = ("ratings", "holdout", "recommendations", "impressions", "user_embeddings")
CATALOGS = ("items", "ratings", "item_embeddings")
Leftover = tuple[str, str]


class Comparison(NamedTuple):
    side: str
    ours: tuple[str, ...]
    theirs: tuple[tuple[str, ...], ...]
    """The first of these that any input is of."""
    only_ours: Leftover | None = None
    only_theirs: Leftover | None = None


COMPARISONS = (
    *(
        Comparison(
            side,
            ("ratings",),
            ((f"{side}_embeddings",),),
            (f"{side}s_without_vectors", f"Some {side}s in the ratings have no vector."),
        )
        for side in ("item", "user")
    ),
    Comparison(
        "item",
        ("ratings",),
        (("items",),),
        ("rated_items_outside_catalog", "Some rated items are not in the items table."),
    ),
    Comparison(
        "item",
        ("item_embeddings",),
        (("items",),),
        ("vectors_outside_catalog", "Some items with a vector are not in the items table."),
        ("catalog_items_without_vectors", "Some rows of the items table have no vector."),
    ),
    Comparison("item", ("recommendations",), (("items",), ("ratings", "item_embeddings"))),
    Comparison("user", ("recommendations",), (("ratings",), ("user_embeddings",))),
    Comparison("item", ("impressions",), (("items",), ("ratings",))),
    Comparison("user", ("impressions",), (("ratings",),)),
    HELD_OUT_USERS := Comparison(
        "user", ("holdout",), (("ratings", "recommendations", "impressions", "user_embeddings"),)
    ),
    HELD_OUT := Comparison(
        "item",
        ("holdout",),
        ((*CATALOGS, "recommendations"), ("impressions",)),
        ("unknown_holdout_items", "Some held-out items are in no other input."),
    ),
    Comparison(
        "user",
        WITH_USERS,
        (("users",),),
        ("users_without_labels", "Some users are not in the users table and have no labels."),
        ("users_without_data", "Users who appear only in the users table were not counted."),
    ),
)


class Pair(NamedTuple):
    order: int
    """Its place in `COMPARISONS`. Past their end come the tables that are joined."""
    side: str
    first: str
    second: str


Overlaps = dict[Pair, Overlap]


def ids_of(ids: IdsByRole, *roles: str) -> pa.Array:
    present = [ids[role] for role in roles if role in ids]
    return present[0] if len(present) == 1 else union(present)


def overlaps_of(side: str, ids: IdsByRole, labels: Labels | None) -> Overlaps:
    return {pair: Overlap.of(ours, theirs) for pair, ours, theirs in _pairs(side, ids, labels)}


def _pairs(side: str, ids: IdsByRole, labels: Labels | None) -> Iterator[tuple[Pair, pa.Array, pa.Array]]:
    for order, comparison in enumerate(COMPARISONS):
        theirs = next((roles for roles in comparison.theirs if ids.keys() & set(roles)), ())
        names = [" and ".join(role for role in roles if role in ids) for roles in (comparison.ours, theirs)]
        if comparison.side == side and all(names):
            yield Pair(order, side, *names), ids_of(ids, *comparison.ours), ids_of(ids, *theirs)
    tables = [union(parts) for parts in labels.tables.values()] if labels else []
    for number, table in enumerate(tables[1:], 2):
        names = [f"{side}s, table {each}" for each in (1, number)]
        yield Pair(len(COMPARISONS) + (side == "item"), side, *names), tables[0], table


def check_overlaps(
    overlaps: Overlaps, items: IdsByRole, refuse: bool, has_newcomers: bool, notes: Notes
) -> list[IdMatch]:
    """Under half of the smaller side is refused, and ids that are left over are counted."""
    matches: list[IdMatch] = []
    for (order, side, *names), overlap in sorted(overlaps.items(), key=lambda entry: entry[0].order):
        comparison = COMPARISONS[order] if order < len(COMPARISONS) else None
        (ours, theirs), matched = overlap.sizes, overlap.matched
        if comparison is HELD_OUT and names[1] == "recommendations":
            _check_lists_and_holdout(items, refuse, notes)
            continue
        if comparison is HELD_OUT_USERS and has_newcomers and matched:
            ours = matched
        matches.append({"side": side, "inputs": names, "ids": [ours, theirs], "matched": matched})
        can_go_on = bool(matched) or not comparison
        if 2 * matched < min(ours, theirs) and (refuse or not can_go_on):
            raise mismatch(side, names, overlap, can_go_on)
        if not comparison:
            table = names[1].rpartition(" ")[2]
            notes.warn(
                "joined_ids", theirs - matched, f"Table {table} of {side}s adds ids that table 1 lacks."
            )
            continue
        _check_respelled(side, names, overlap, refuse, notes)
        for warning, size in ((comparison.only_ours, ours), (comparison.only_theirs, theirs)):
            if warning and (comparison is not HELD_OUT or names[1] != "impressions"):
                notes.warn(warning[0], size - matched, warning[1])
    return matches


def _check_respelled(side: str, names: list[str], overlap: Overlap, refuse: bool, notes: Notes) -> None:
    message = f"Some {side} ids of {names[0]} and of {names[1]} differ only in case or leading zeros"
    if refuse and overlap.respelled:
        raise InputError(
            "id_mismatch",
            f"{message} ({quoted(overlap.examples[0])}). Export the same ids in both "
            "or, if these are different ones, set options.on_id_mismatch to intersect.",
        )
    notes.warn("respelled_ids", overlap.respelled, f"{message}, and were not matched.")


def _check_lists_and_holdout(items: IdsByRole, refuse: bool, notes: Notes) -> None:
    """Lists may rightly miss most held-out items, so only the way the ids are written tells."""
    names = ["recommendations", "holdout"]
    listed, held = (items[role] for role in names)
    if not len(listed):
        return
    overlap = Overlap.of(listed, held)
    matched, is_respelled = overlap.matched, overlap.respelled > overlap.matched
    if (is_respelled and (refuse or not matched)) or not (matched or are_of_one_kind(listed, held)):
        raise mismatch("item", names, overlap, bool(matched))
    _check_respelled("item", names, overlap, refuse, notes)
    notes.warn("no_shared_items", not matched, "No listed item is in anyone's holdout. Are the ids alike?")

"""Decides which inputs must agree on their ids, and holds them against each other."""

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.inputs.alignment.matching import (
    Matches,
    are_of_one_kind,
    check_counts_not_swapped,
    check_ids_not_swapped,
    mismatch,
    respelled,
    shared,
    strays_of,
)
from recaudit.inputs.alignment.vectors import Embeddings, identify, in_same_dimensions
from recaudit.inputs.columns.ids import union
from recaudit.inputs.options import InputOptions
from recaudit.inputs.roles.read import Inputs

IdsByRole = dict[str, pa.Array]


def ids_by_role(read: Inputs) -> tuple[IdsByRole, IdsByRole]:
    pairs = {role: getattr(read, role) for role in ("ratings", "holdout", "recommendations", "impressions")}
    users = {role: rows.users.names for role, rows in pairs.items() if rows}
    items = {role: rows.items.names for role, rows in pairs.items() if rows}
    if read.impressions and not len(read.impressions.users):
        del users["impressions"]
    if read.users:
        users["users"] = read.users.ids()
    if read.items:
        items["items"] = read.items.ids()
    return users, items


def ids_of(ids: IdsByRole, *roles: str) -> pa.Array:
    present = [ids[role] for role in roles if role in ids]
    return present[0] if len(present) == 1 else union(present)


def identified_embeddings(
    read: Inputs, users: IdsByRole, items: IdsByRole, options: InputOptions
) -> tuple[Embeddings | None, Embeddings | None]:
    user_rows, item_rows, given = read.user_embeddings, read.item_embeddings, read.row_ids.given
    known_users = next(
        (users[role] for role in ("ratings", "users", "recommendations") if role in users), None
    )
    known_items = next((items[role] for role in ("ratings", "items") if role in items), None)
    user_side = item_side = None
    if user_rows and item_rows:
        counts = len(user_rows.values), len(item_rows.values)
        if len(given) == 2 and user_rows.ids is None:
            check_counts_not_swapped(*counts, len(given["user"]), len(given["item"]))
        elif user_rows.ids is None and known_users is not None and known_items is not None and not given:
            check_counts_not_swapped(*counts, len(known_users), len(known_items))
        user_rows = in_same_dimensions(user_rows, item_rows)
    if user_rows:
        user_side = identify(
            user_rows, read.readings["user_embeddings"], read.row_ids, None, options.multi_vector
        )
    if item_rows:
        item_side = identify(item_rows, read.readings["item_embeddings"], read.row_ids, read.item_biases)
    _check_row_numbers(read, options)
    for side, embeddings in (("user", user_side), ("item", item_side)):
        if (
            side in given
            and len(read.readings) > 1
            and not embeddings
            and side not in read.row_ids.matrix_sides
        ):
            message = (
                f"{side}_ids names the rows of an array, and none came. It is no substitute for {side}s."
            )
            read.readings["user_ids" if side == "user" else "item_ids"].warn("unused_ids", 1, message)
    if (
        user_side
        and item_side
        and known_users is not None
        and known_items is not None
        and options.on_id_mismatch == "refuse"
    ):
        check_ids_not_swapped(user_side.ids, item_side.ids, known_users, known_items)
    return user_side, item_side


def _check_row_numbers(read: Inputs, options: InputOptions) -> None:
    """Row numbers would "match" most small integer ids and align none, so they must be asked for."""
    sizes: dict[str, tuple[str, int]] = {}
    for name, side, size in () if options.row_number_ids else read.row_ids.numbered:
        if read.has_ids():
            raise InputError(
                "missing_ids",
                f"{name} has no {side} ids, and its row numbers need not be the ids of the other inputs. "
                f"Send {side}_ids with one id a line in the order of the rows or, if row 0 is id 0 and so "
                "on, set options.row_number_ids.",
            )
        other, other_size = sizes.setdefault(side, (name, size))
        if size != other_size:
            raise InputError(
                "id_count",
                f"{other} has {other_size:,} {side}s but {name} has {size:,}. Are the files swapped, is the "
                "matrix transposed, or is a row padding? If their numbers do "
                "agree, set options.row_number_ids.",
            )


def compare_ids(read: Inputs, users: IdsByRole, items: IdsByRole, matches: Matches, notes: Notes) -> None:
    """Holds each input against those that it must agree with, and counts the ids that are left over."""

    def beyond(side: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[int, int]:
        """How many ids only `ours` have, and how many only `theirs`."""
        ids = users if side == "user" else items
        names = [" and ".join(role for role in roles if role in ids) for roles in (ours, theirs)]
        if not all(names):
            return 0, 0
        first, second = ids_of(ids, *ours), ids_of(ids, *theirs)
        matched = matches.compare(side, names[0], first, names[1], second)
        if matched < min(len(first), len(second)):
            note_respelled(side, names[0], names[1], respelled(first, second))
        return len(first) - matched, len(second) - matched

    def note_respelled(side: str, first: str, second: str, count: int) -> None:
        message = (
            f"Some {side} ids of {first} and of {second} differ only in case or leading "
            "zeros, and were not matched."
        )
        notes.warn("respelled_ids", count, message)

    for side in ("item", "user"):
        unembedded, _ = beyond(side, ("ratings",), (f"{side}_embeddings",))
        notes.warn(f"{side}s_without_vectors", unembedded, f"Some {side}s in the ratings have no vector.")
    outside, _ = beyond("item", ("ratings",), ("items",))
    notes.warn("rated_items_outside_catalog", outside, "Some rated items are not in the items table.")
    outside, unembedded = beyond("item", ("item_embeddings",), ("items",))
    notes.warn("vectors_outside_catalog", outside, "Some items with a vector are not in the items table.")
    notes.warn("catalog_items_without_vectors", unembedded, "Some rows of the items table have no vector.")
    beyond("item", ("recommendations",), ("items",) if "items" in items else ("ratings", "item_embeddings"))
    beyond("user", ("recommendations",), ("ratings",) if "ratings" in users else ("user_embeddings",))
    beyond("item", ("impressions",), ("items",) if "items" in items else ("ratings",))
    beyond("user", ("impressions",), ("ratings",))
    beyond("user", ("holdout",), ("ratings", "recommendations", "impressions", "user_embeddings"))
    if items.keys() & {"items", "ratings", "item_embeddings"}:
        unknown, _ = beyond("item", ("holdout",), ("items", "ratings", "item_embeddings", "recommendations"))
        notes.warn("unknown_holdout_items", unknown, "Some held-out items are in no other input.")
    elif items.keys() >= {"recommendations", "holdout"} and len(listed := items["recommendations"]):
        # Lists may rightly miss most held-out items, so only the way the ids are written tells.
        held = items["holdout"]
        matched, near = shared(listed, held), respelled(listed, held)
        if (near > matched and (matches.refuse or not matched)) or not (
            matched or are_of_one_kind(listed, held)
        ):
            raise mismatch(
                "item",
                ["recommendations", "holdout"],
                min(len(listed), len(held)),
                matched,
                strays_of(listed, held),
                bool(matched),
            )
        note_respelled("item", "recommendations", "holdout", near)
        notes.warn(
            "no_shared_items", not matched, "No listed item is in anyone's holdout. Are the ids alike?"
        )
    elif "impressions" in items:
        beyond("item", ("holdout",), ("impressions",))
    unlabelled, unused = beyond(
        "user", ("ratings", "holdout", "recommendations", "impressions", "user_embeddings"), ("users",)
    )
    notes.warn(
        "users_without_labels", unlabelled, "Some users are not in the users table and have no labels."
    )
    notes.warn("users_without_data", unused, "Users who appear only in the users table were not counted.")
    for side, labels in (("user", read.users), ("item", read.items)):
        tables = [union(parts) for parts in labels.tables.values()] if labels else []
        for number, ids in enumerate(tables[1:], 2):
            matched = matches.compare(
                side, f"{side}s, table 1", tables[0], f"{side}s, table {number}", ids, may_be_apart=True
            )
            notes.warn(
                "joined_ids", len(ids) - matched, f"Table {number} of {side}s adds ids that table 1 lacks."
            )

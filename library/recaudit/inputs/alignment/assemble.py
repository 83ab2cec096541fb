"""Aligns all inputs on one numbering of users and items."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Bools
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.data.products import shared_entries
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.alignment.cross_checks import (
    IdsByRole,
    compare_ids,
    identified_embeddings,
    ids_by_role,
    ids_of,
)
from recaudit.inputs.alignment.matching import Matches
from recaudit.inputs.alignment.matrix import interaction_matrix
from recaudit.inputs.columns.ids import as_index, narrowed, positions, union
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import check_roles
from recaudit.inputs.roles.items import eligible_mask
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import list_matrix
from recaudit.inputs.roles.read import GroupColumns, Inputs, read_inputs


def read_aligned(sources: Sources, options: InputOptions, grouped: GroupColumns, k: int) -> Snapshot:
    check_roles(set(sources))
    files = [source for parts in sources.values() for source in parts]
    # Hashing a large file takes a good part of the time of parsing it, so the two run side by side.
    hashing = ThreadPoolExecutor(1)
    try:
        digests = iter([hashing.submit(source.digest) for source in files])
        with read_inputs(sources, options, grouped) as read:
            snapshot = assemble(read, options, k)
        provenance = {
            str(role): [{"name": part.name, "sha256": next(digests).result()} for part in parts]
            for role, parts in sources.items()
        }
    finally:
        hashing.shutdown(wait=False, cancel_futures=True)
    pa.default_memory_pool().release_unused()
    return replace(snapshot, provenance=provenance)


def assemble(read: Inputs, options: InputOptions, k: int, clicks: pa.Table | None = None) -> Snapshot:
    """`clicks` has further ids to number, in `user` and `item`."""
    notes, matches = Notes(), Matches(options.on_id_mismatch == "refuse")
    users, items = ids_by_role(read)
    user_side, item_side = identified_embeddings(read, users, items, options)
    if item_side:
        items["item_embeddings"] = item_side.ids
    if user_side:
        users["user_embeddings"] = user_side.ids
    lists = read.recommendations
    if lists:
        lists = lists.without_padding(ids_of(items, "ratings", "item_embeddings", "items"))
        items["recommendations"] = lists.items.names
    items = {role: narrowed(ids) for role, ids in items.items()}
    compare_ids(read, users, items, matches, notes)

    if clicks:
        users["clicks"], items["clicks"] = clicks["user"].unique(), clicks["item"].unique()
    with_users = ("ratings", "holdout", "recommendations", "user_embeddings", "impressions", "clicks")
    user_ids = ids_of(users, *with_users).sort()
    item_ids = union(items.values()).cast(TEXT).sort()
    item_keys = narrowed(item_ids)
    catalog = _catalog(read.items, items, item_ids)
    explicit = read.ratings is not None and (options.feedback or read.ratings.kind) in ("explicit", "rating")
    if explicit and read.ratings and read.ratings.kind == "none":
        raise InputError(
            "missing_column",
            f"options.feedback is explicit, but {read.readings['ratings'].files[0]['name']} has no rating "
            "column. Name it in options.read.ratings.columns.",
        )
    ratings = holdout = user_vectors = None
    if read.ratings:
        ratings = interaction_matrix(read.ratings, user_ids, item_keys, explicit, read.readings["ratings"])
    if read.holdout:
        holdout = interaction_matrix(read.holdout, user_ids, item_keys, False, read.readings["holdout"])
    if ratings is not None and holdout is not None:
        message = (
            "Some held-out interactions are in the ratings too, so accuracy is not measured on unseen items."
        )
        notes.warn("holdout_in_ratings", shared_entries(holdout, ratings), message)
    item_vectors, biases = item_side.aligned(item_ids) if item_side else (None, None)
    if user_side:
        aligned = user_side.aligned(user_ids)[0]
        user_vectors = aligned if aligned.values.ndim == 3 else Vectors(aligned.rows, aligned.values[:, None])
    listed = (
        list_matrix(lists, user_ids, item_keys, catalog, k, read.readings["recommendations"])
        if lists
        else None
    )
    item_labels, user_labels = read.items or Labels(), read.users or Labels()
    return Snapshot(
        user_ids=as_index(user_ids),
        item_ids=as_index(item_ids),
        catalog=catalog,
        catalog_known=bool(items.keys() & {"items", "ratings", "item_embeddings"}),
        ratings=ratings,
        explicit=explicit,
        holdout=holdout,
        item_vectors=item_vectors,
        user_vectors=user_vectors,
        item_biases=biases,
        lists=listed,
        items=item_labels.frame(item_ids),
        categories=item_labels.members("categories", item_ids),
        attributes=item_labels.attributes(item_ids),
        users=user_labels.frame(user_ids),
        word_vectors=read.word_vectors,
        warnings=read.warnings() + notes.warnings,
        provenance={},
        reading=read.accounts(),
        id_matches=matches.records,
    )


def _catalog(labels: Labels | None, items: IdsByRole, item_ids: pa.Array) -> Bools:
    if labels:
        catalog = eligible_mask(labels, item_ids)
    elif items.keys() & {"ratings", "item_embeddings"}:
        catalog = positions(item_ids, ids_of(items, "ratings", "item_embeddings", "impressions")) >= 0
    else:
        catalog = np.ones(len(item_ids), bool)
    if not catalog.any() and items:
        raise InputError(
            "empty_catalog", "No row of items is eligible." if labels else "Every list is empty."
        )
    return catalog

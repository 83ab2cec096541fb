"""Aligns all inputs on one numbering of users and items."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recaudit.errors import InputError
from recaudit.inputs.embeddings import Embeddings, read_biases, read_embeddings
from recaudit.inputs.interactions import lists_matrix, ratings_matrix, read_pairs
from recaudit.inputs.labels import categories_of, read_items, read_users
from recaudit.inputs.options import InputOptions, ReadOptions, Role
from recaudit.inputs.snapshot import Snapshot, Vectors
from recaudit.inputs.sources import Sources, check_roles
from recaudit.inputs.tables import Table, read_table
from recaudit.report.notes import Notes


def read_snapshot(sources: Sources, options: InputOptions, k: int) -> Snapshot:
    check_roles(set(sources))
    notes = Notes()

    def table(role: Role) -> Table:
        return read_table(sources[role], options.read.get(role, ReadOptions()))

    def pairs(role: Role, *numeric: str) -> pd.DataFrame | None:
        return read_pairs(table(role), *numeric) if role in sources else None

    def embeddings(role: Role, id_role: Role) -> Embeddings | None:
        return read_embeddings(sources, role, id_role, options) if role in sources else None

    ratings, holdout = pairs("ratings", "rating", "weight", "timestamp"), pairs("holdout")
    listed = pairs("recommendations", "rank", "score")
    item_side, user_side = (
        embeddings("item_embeddings", "item_ids"),
        embeddings("user_embeddings", "user_ids"),
    )
    items = read_items(table("items")) if "items" in sources else pd.DataFrame()
    users = read_users(table("users")) if "users" in sources else pd.DataFrame()
    if item_side and user_side and item_side.values.shape[-1] != user_side.values.shape[-1]:
        raise InputError("dimension_mismatch", "item_embeddings and user_embeddings differ in dimensions.")
    for side, vectors in (("item", item_side), ("user", user_side)):
        if vectors and ratings is not None:
            _check_match(side, pd.Index(ratings[side].unique()), vectors.ids, options, notes)

    frames = [frame for frame in (ratings, holdout, listed) if frame is not None]
    user_ids = _sorted_union([*(frame["user"] for frame in frames), user_side.ids if user_side else []])
    modelled = _sorted_union([[] if ratings is None else ratings["item"], item_side.ids if item_side else []])
    catalog_known = bool(len(items) or len(modelled))
    item_ids = _sorted_union([modelled, items.index, *(frame["item"] for frame in frames)])
    ineligible = items.pop("eligible").str.lower().isin(["false", "0", "no"]) if "eligible" in items else None
    offered = items.index if ineligible is None else items.index[~ineligible]
    catalog = item_ids.isin(offered if len(items) else modelled if catalog_known else item_ids)
    if not catalog.any():
        raise InputError("empty_catalog", "No row of items is eligible.")
    items = items.reindex(item_ids)
    explicit = ratings is not None and (options.feedback or "") != "implicit" and "rating" in ratings

    biases = None
    if item_side and "item_biases" in sources:
        biases = read_biases(
            sources["item_biases"], item_side, options.read.get("item_biases", ReadOptions())
        )
        biases = biases[np.argsort(item_ids.get_indexer(item_side.ids))]
    return Snapshot(
        user_ids=user_ids,
        item_ids=item_ids,
        catalog=catalog,
        catalog_known=catalog_known,
        ratings=None
        if ratings is None
        else ratings_matrix(ratings, user_ids, item_ids, explicit, "ratings", notes),
        explicit=explicit,
        holdout=None
        if holdout is None
        else ratings_matrix(holdout, user_ids, item_ids, False, "holdout", notes),
        item_vectors=_align(item_side, item_ids, 2),
        user_vectors=_align(user_side, user_ids, 3),
        item_biases=biases,
        lists=None if listed is None else lists_matrix(listed, user_ids, item_ids, catalog, k, notes),
        categories=categories_of(items.pop("categories")) if "categories" in items else None,
        items=items.reset_index(drop=True),
        users=users.reindex(user_ids).reset_index(drop=True),
        warnings=notes.warnings,
        provenance={
            role: [{"name": part.name, "sha256": part.digest()} for part in parts]
            for role, parts in sources.items()
        },
    )


def _sorted_union(groups: Iterable[Iterable[str]]) -> pd.Index:
    distinct = [pd.Series(group, dtype=str).drop_duplicates() for group in groups]
    return pd.Index(pd.concat(distinct)).unique().sort_values()


def _align(embeddings: Embeddings | None, ids: pd.Index, axes: int) -> Vectors | None:
    if embeddings is None:
        return None
    rows = ids.get_indexer(embeddings.ids)
    order = np.argsort(rows)
    values = embeddings.values[order]
    return Vectors(rows[order], values if values.ndim == axes else values[:, None])


def _check_match(side: str, rated: pd.Index, embedded: pd.Index, options: InputOptions, notes: Notes) -> None:
    matched, smaller = rated.isin(embedded).sum(), min(len(rated), len(embedded))
    if 2 * matched < smaller and options.on_id_mismatch == "refuse":
        raise InputError(
            "id_mismatch",
            f"Only {matched / smaller:.0%} of {side} ids match between ratings ({list(rated[:3])}) and "
            f"{side}_embeddings ({list(embedded[:3])}). Set options.on_id_mismatch to intersect to go on.",
        )
    notes.warn(
        f"{side}s_without_vectors", len(rated) - matched, f"Some {side}s in the ratings have no vector."
    )

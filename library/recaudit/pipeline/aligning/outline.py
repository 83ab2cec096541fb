"""Numbers the items that any input names, and works out the catalogue of the whole and of each segment."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Sparse
from recaudit.core.errors import InputError
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.alignment.catalogs import Catalogs, Described
from recaudit.inputs.alignment.cross_checks import CATALOGS, IdsByRole, ids_of
from recaudit.inputs.alignment.vectors import identify
from recaudit.inputs.columns.ids import as_index, narrowed, positions, special_tokens, union
from recaudit.inputs.formats.text import NO_TEXT, TEXT
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import PADDING
from recaudit.inputs.roles.read import Inputs
from recaudit.pipeline.aligning.labels import ListLabel
from recaudit.pipeline.aligning.partition import WHOLE
from recaudit.pipeline.options import Options
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.report.outputs import COLUMN_PREFIX
from recaudit.stats.item_groups import item_groups_of

LISTING_ROLES = ("recommendations", "impressions")


@dataclass(frozen=True)
class Outline:
    snapshot: Snapshot
    """With no users. Its empty matrices show which inputs there are."""
    items: IdsByRole
    item_ids: pa.Array
    """Integers where they can be."""
    listed_ids: pa.Array
    """The same, with a blank for −1 if that only fills short lists."""
    segments: dict[int, Described]
    """For each segment that has rows of `items` of its own."""
    has_offers: bool
    """Whether `items` has the segments' column."""

    def catalog_of(self, segment: int) -> Bools:
        return self.segments[segment].is_eligible if segment in self.segments else self.snapshot.catalog

    def named_in(self, segment: int) -> Bools:
        """The items that an audit of the segment's own files would know, if nobody had rated any."""
        if segment in self.segments:
            return self.segments[segment].is_named
        return np.ones_like(self.snapshot.catalog) if segment == WHOLE else self.snapshot.catalog

    def snapshot_of(self, segment: int) -> Snapshot:
        return (
            _described(self.snapshot, self.segments[segment]) if segment in self.segments else self.snapshot
        )


def outline_of(
    read: Inputs, ledgers: dict[str, Ledger], segment: ListLabel | None, options: Options
) -> Outline:
    items = {role: ledgers[role].items for role in ("ratings", "holdout", *LISTING_ROLES) if role in ledgers}
    vectors = None
    if read.items:
        items["items"] = read.items.ids()
    if read.item_embeddings:
        vectors = identify(
            read.item_embeddings, read.readings["item_embeddings"], read.row_ids, read.item_biases
        )
        items["item_embeddings"] = vectors.ids
    padding = pa.array([PADDING], TEXT)
    is_padding = positions(padding, ids_of(items, *CATALOGS))[0] < 0
    for role in items.keys() & LISTING_ROLES:
        is_filler = special_tokens(items[role]) | (is_padding & (positions(items[role], padding) >= 0))
        items[role] = items[role].filter(~is_filler)
    items = {role: narrowed(ids) for role, ids in items.items()}
    log = ledgers.get("impressions")
    item_ids = union([*items.values(), *([log.clicked_items] if log else [])]).cast(TEXT).sort()
    listed_ids = pc.if_else(pc.equal(item_ids, PADDING), NO_TEXT, item_ids) if is_padding else item_ids

    has_users = not log or "user" in log.layout.has
    has_ratings = "ratings" in ledgers or bool(log and log.log and log.log.clicks)
    nobody, (item_vectors, biases) = (
        Sparse((0, len(item_ids))),
        vectors.aligned(item_ids) if vectors else (None, None),
    )
    snapshot = Snapshot(
        user_ids=pd.Index([], dtype=str),
        ratings=nobody if has_ratings and has_users else None,
        holdout=nobody
        if has_users and ("holdout" in ledgers or (options.holdout_share and has_ratings))
        else None,
        user_vectors=None,
        users=pd.DataFrame(),
        item_ids=as_index(item_ids),
        catalog=np.ones(len(item_ids), bool),
        catalog_known=bool(log or items.keys() & CATALOGS),
        explicit=_is_explicit(read, ledgers, options),
        item_vectors=item_vectors,
        item_biases=biases,
        items=pd.DataFrame(index=pd.RangeIndex(len(item_ids))),
        categories=None,
        word_vectors=read.word_vectors,
    )
    segments: dict[int, Described] = {}
    if read.items:
        snapshot, segments = _with_items(snapshot, read.items, item_ids, segment)
    elif snapshot.catalog_known:
        named = ids_of(items, "ratings", "item_embeddings", "impressions")
        snapshot = replace(snapshot, catalog=positions(item_ids, named) >= 0)
    return Outline(
        snapshot,
        items,
        narrowed(item_ids),
        narrowed(listed_ids),
        segments,
        bool(read.items and read.items.offers),
    )


def _is_explicit(read: Inputs, ledgers: dict[str, Ledger], options: Options) -> bool:
    if "ratings" not in ledgers:
        return False
    if options.feedback == "explicit" and ledgers["ratings"].layout == "none":
        raise InputError(
            "missing_column",
            f"options.feedback is explicit, but {read.readings['ratings'].files[0]['name']} has no rating "
            "column. Name it in options.read.ratings.columns.",
        )
    return (options.feedback or ledgers["ratings"].layout) in ("explicit", "rating")


def _with_items(
    snapshot: Snapshot, labels: Labels, item_ids: pa.Array, segment: ListLabel | None
) -> tuple[Snapshot, dict[int, Described]]:
    catalogs = Catalogs(labels, item_ids)
    if segment is None or catalogs.segments is None:
        return _described(snapshot, catalogs.whole()), {}
    numbers = segment.numbers_of(catalogs.segments)
    offers = pd.Series(numbers).groupby(numbers).indices
    segments = {int(number): catalogs.of_offers(rows) for number, rows in offers.items() if number >= 0}
    whole = _described(snapshot, catalogs.whole())
    offered = [each.is_eligible for each in segments.values()]
    return replace(whole, catalog=np.any(offered, axis=0)) if offered else whole, segments


def _described(snapshot: Snapshot, items: Described) -> Snapshot:
    attributes = {kind: sets for kind, sets in items.sets.items() if kind != "categories"}
    categories = items.sets.get("categories")
    return replace(
        snapshot,
        catalog=items.is_eligible,
        items=items.columns[[name for name in items.columns if not name.startswith(COLUMN_PREFIX)]],
        categories=categories,
        attributes=attributes,
        item_groups=item_groups_of(items.columns, items.sets, items.is_eligible),
    )

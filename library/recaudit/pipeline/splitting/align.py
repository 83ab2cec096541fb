"""Puts one partition's rows on the audit's numbering of items, and counts what the checks of ids need."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints, Sparse, row_sizes
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.sums import Sums
from recaudit.data.lists import outside
from recaudit.data.products import shared_entries
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.alignment.cross_checks import IdsByRole, compare_ids, ids_of
from recaudit.inputs.alignment.matching import Matches, shared, unmatched
from recaudit.inputs.alignment.matrix import interaction_matrix
from recaudit.inputs.alignment.vectors import Embeddings, identify, in_same_dimensions
from recaudit.inputs.columns.ids import as_index, narrowed
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import Lists, list_matrix
from recaudit.inputs.roles.read import Inputs
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.inputs.roles.users import settle_users
from recaudit.pipeline.options import Options
from recaudit.pipeline.plan import UserRows, take_census, user_rows
from recaudit.pipeline.splitting import packing
from recaudit.pipeline.splitting.batches import apart
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.runs import Pieces, tables_in
from recaudit.recommenders.options import TrainingOptions
from recaudit.recommenders.split import hold_out

SHOWN_IDS = 4
IN_BOTH = "holdout_in_ratings"
# These warnings count values of a column, which every partition finds again.
NOT_OF_USERS = ("merged_labels", "mixed_rows")


class Largest(int):
    def __add__(self, other: int) -> "Largest":
        return Largest(max(self, other))


@dataclass(frozen=True)
class FirstIds:
    ids: list[str]

    def __add__(self, other: "FirstIds") -> "FirstIds":
        return FirstIds(sorted(self.ids + other.ids)[:SHOWN_IDS])


class _Counting(Matches):
    """Refuses nothing, since only the sum over partitions can show a mismatch."""

    def __init__(self) -> None:
        super().__init__(refuse=False)
        self.sums: Sums = {}

    def compare(
        self, side: str, first: str, ours: pa.Array, second: str, theirs: pa.Array, may_be_apart: bool = False
    ) -> int:
        matched = shared(ours, theirs)
        strays = [
            FirstIds(unmatched(ids, others)[:SHOWN_IDS].to_pylist() if matched < len(ids) else [])
            for ids, others in ((ours, theirs), (theirs, ours))
        ]
        self.sums[first, second, may_be_apart] = (len(ours), len(theirs), matched, *strays)
        return matched


def _users_by_role(read: Inputs) -> IdsByRole:
    """Integers where they can be."""
    rows = {role: getattr(read, role) for role in read.readings}
    users = {
        role: each.users.distinct for role, each in rows.items() if isinstance(each, Interactions | Lists)
    }
    return users | ({"users": narrowed(read.users.ids())} if read.users else {})


@dataclass(frozen=True)
class Alignment:
    outline: Snapshot
    item_ids: pa.Array
    readings: dict[str, Reading]
    ledgers: dict[str, Ledger]
    item_rows: Rows | None
    """One item's vector as it was read, which shows the dimensions."""
    grouped_by: list[str]
    options: Options
    depth: int
    sampled_users: int
    """How many users a partition sends to the check that vectors fit ratings."""

    def __call__(self, pieces: Pieces) -> tuple[UserRows, Sums]:
        read, embedded = self._unpack(pieces)
        users, notes, matches = _users_by_role(read), Notes(), _Counting()
        if "user_embeddings" in self.ledgers:
            users["user_embeddings"] = narrowed(embedded.ids) if embedded else self.item_ids[:0]
        compare_ids(read, users, {}, matches, notes)
        user_ids = ids_of(users, "ratings", "holdout", "recommendations", "user_embeddings")
        user_ids = user_ids.take(pc.sort_indices(user_ids.cast(TEXT)))
        names = user_ids.cast(TEXT)
        sums: Sums = {"matches": matches.sums, "warnings": notes.counts()}

        def matrix(role: str, explicit: bool) -> Sparse | None:
            rows = getattr(read, role)
            return rows and interaction_matrix(rows, user_ids, self.item_ids, explicit, read.readings[role])

        ratings, holdout = matrix("ratings", self.outline.explicit), matrix("holdout", False)
        if ratings is not None and holdout is not None:
            sums[IN_BOTH] = shared_entries(holdout, ratings)
        lists = vectors = None
        if read.recommendations:
            lists, sums["unknown_items"] = self._lists(
                read.recommendations, user_ids, read.readings["recommendations"]
            )
        if embedded:
            vectors = embedded.aligned(names)[0]
            vectors = vectors if vectors.values.ndim == 3 else Vectors(vectors.rows, vectors.values[:, None])
            sums["vectors"] = self._describe(vectors, ratings)
        snapshot = replace(
            self.outline,
            user_ids=as_index(names),
            ratings=ratings,
            holdout=holdout,
            user_vectors=vectors,
            lists=lists,
            users=(read.users or Labels()).frame(user_ids),
        )
        if self.options.holdout_share and holdout is None and ratings is not None:
            snapshot = hold_out(
                snapshot, self.options.holdout_share, options_of(TrainingOptions, self.options)
            )
        sums["dropped"] = {role: dict(reading.dropped) for role, reading in read.readings.items()}
        sums["noted"] = {
            (role, code, message): Largest(count) if code in NOT_OF_USERS else count
            for role, reading in read.readings.items()
            for (code, message), count in reading.warnings.items()
        }
        return user_rows(snapshot), sums | {"census": take_census(snapshot)}

    def _unpack(self, pieces: Pieces) -> tuple[Inputs, Embeddings | None]:
        read, embedded = Inputs({role: apart(self.readings[role]) for role in self.ledgers}), None
        for role, ledger in self.ledgers.items():
            tables, reading = tables_in(pieces, role), read.readings[role]
            reading.files, reading.kinds = self.readings[role].files, self.readings[role].kinds
            match reading.spec.kind:
                case "interactions":
                    setattr(read, role, packing.unpack_interactions(tables, ledger, reading))
                case "lists":
                    read.recommendations = packing.unpack_lists(tables, ledger, reading)
                case "labels":
                    read.users = settle_users(packing.unpack_labels(tables, ledger), self.grouped_by, reading)
                case "vectors" if self.item_rows and (rows := packing.unpack_vectors(tables, ledger)):
                    reading.options = reading.options.model_copy(update={"padding_row": None})
                    rows = in_same_dimensions(rows, self.item_rows)
                    embedded = identify(rows, reading, RowIds(), None, self.options.multi_vector)
        return read, embedded

    def _lists(self, lists: Lists, users: pa.Array, reading: Reading) -> tuple[Ints, Sparse]:
        """Also the items outside the catalogue, which are counted once over all partitions."""
        catalog = self.outline.catalog
        matrix = list_matrix(lists, users, self.item_ids, np.ones_like(catalog), self.depth, reading)
        unknown = outside(matrix, catalog)
        reading.drop("unknown_items", unknown.sum())
        counts = Sparse(np.bincount(matrix[unknown], minlength=len(catalog))[None])
        matrix[unknown] = -1
        return matrix, counts

    def _describe(self, vectors: Vectors, ratings: Sparse | None) -> Sums:
        rating = (
            np.arange(len(vectors.rows))
            if ratings is None
            else np.flatnonzero(row_sizes(ratings)[vectors.rows])
        )
        chosen = np.sort(np.random.default_rng(0).permutation(rating)[: self.sampled_users])
        return {
            "not_ones": (vectors.values != 1).sum(axis=(0, 1)),
            "widths": {vectors.values.shape[1]: len(vectors.rows)},
            "sample": [] if ratings is None else [(vectors.values[chosen], ratings[vectors.rows[chosen]])],
        }

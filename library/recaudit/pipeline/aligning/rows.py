"""A partition's rows of each role, with its users numbered and their matrices built."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints, Sparse, pattern
from recaudit.core.options import options_of
from recaudit.data.products import shared_entries
from recaudit.data.snapshot import Snapshot, UserRows, Vectors
from recaudit.inputs.alignment.cross_checks import WITH_USERS, IdsByRole, ids_of
from recaudit.inputs.alignment.matrix import interaction_matrix
from recaudit.inputs.alignment.vectors import identify
from recaudit.inputs.columns.ids import as_index, narrowed, union
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.batches import apart
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels, Spellings
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.pipeline.aligning import unpacking
from recaudit.pipeline.aligning.labels import ListLabel
from recaudit.pipeline.engines.bins import Division
from recaudit.pipeline.options import Options
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import CLICKED, SERVED
from recaudit.recommenders.options import TrainingOptions
from recaudit.recommenders.split import hold_out

LOG, LISTS = "impressions", "recommendations"


@dataclass(frozen=True)
class Alignment:
    """What a partition must know of the inputs as a whole."""

    options: Options
    division: Division
    ledgers: dict[str, Ledger]
    outline: Snapshot
    item_ids: pa.Array
    listed_ids: pa.Array
    known_items: tuple[pa.Array, pa.Array]
    """Those with vectors, and those rated or described. They tell whether embeddings were swapped."""
    labels: dict[str, ListLabel]
    spellings: dict[str, Spellings]
    offered: Bools | None
    """Segments × items, if segments have catalogues of their own."""


class RoleRows:
    """A *membership* is a user in a segment, as one number that sorts by segment and then by user."""

    def __init__(
        self, step: Alignment, tables: dict[str, unpacking.Tables], readings: dict[str, Reading]
    ) -> None:
        self.step, self.tables, self.readings, self.options = step, tables, readings, step.options
        self.segment = step.labels.get(step.options.split_by or "")
        self.counts: dict[str, int] = {}
        ledgers, log = step.ledgers, step.ledgers.get(LOG)
        self.served = unpacking.first_deliveries(tables[LOG].get(SERVED, []), readings[LOG]) if log else []
        self.is_anonymous = bool(log and "user" not in log.layout.has)
        self.interactions: dict[str, Interactions] = {
            role: unpacking.unpack_interactions(tables[role], ledgers[role], readings[role])
            for role in ("ratings", "holdout")
            if role in ledgers and not self.is_anonymous
        }
        self.lists = unpacking.unpack_lists(tables[LISTS], ledgers[LISTS]) if LISTS in ledgers else None
        self.labels = self.vectors = None
        if "users" in ledgers:
            grouped_by = tuple(self.options.group_parts)
            self.labels = unpacking.unpack_users(
                tables["users"], ledgers["users"], step.spellings, grouped_by, readings["users"]
            )
        if (role := "user_embeddings") in ledgers and (
            rows := unpacking.unpack_vectors(tables[role], ledgers[role])
        ):
            readings[role].options = readings[role].options.model_copy(update={"padding_row": None})
            self.vectors = identify(rows, readings[role], RowIds(), None, self.options.multi_vector)
        self.visitors = unpacking.ids_in(self.served, "user") if log and not self.is_anonymous else None
        self.by_role = self._users_by_role()
        if step.outline.ratings is not None and "ratings" not in ledgers:
            self.interactions["ratings"] = unpacking.unpack_clicks(tables[LOG].get(CLICKED, []))
            readings["ratings"] = apart(readings[LOG])

    def _users_by_role(self) -> IdsByRole:
        """Integers where they can be."""
        users: IdsByRole = {role: rows.users.distinct for role, rows in self.interactions.items()}
        if self.lists:
            users[LISTS] = self.lists.users.distinct
        if self.visitors is not None:
            users[LOG] = self.visitors.distinct
        if "user_embeddings" in self.step.ledgers:
            users["user_embeddings"] = narrowed(self.vectors.ids) if self.vectors else union([])
        return users | ({"users": narrowed(self.labels.ids())} if self.labels else {})

    @cached_property
    def user_ids(self) -> pa.Array:
        ids = union(
            [ids_of(self.by_role, *WITH_USERS), *(rows.users.distinct for rows in self.interactions.values())]
        )
        return ids.take(pc.sort_indices(ids.cast(TEXT)))

    def user_rows(self) -> UserRows:
        names, vectors = self.user_ids.cast(TEXT), None
        ratings, holdout = self._matrix("ratings"), self._matrix("holdout")
        if ratings is not None and holdout is not None:
            self.counts |= {"holdout_in_ratings": shared_entries(holdout, ratings), "held_out": holdout.nnz}
            holdout = self.unseen(holdout, ratings) if self.counts["holdout_in_ratings"] else holdout
        if self.vectors:
            vectors = self.vectors.aligned(names)[0]
            vectors = vectors if vectors.values.ndim == 3 else Vectors(vectors.rows, vectors.values[:, None])
        return UserRows(
            as_index(names), ratings, holdout, vectors, (self.labels or Labels()).frame(self.user_ids)
        )

    def unseen(self, holdout: Sparse, ratings: Sparse) -> Sparse:
        """What the model was trained on is no hit, unless it is meant to suggest items again."""
        if not self.options.exclude_seen or "ratings" not in self.step.ledgers:
            return holdout
        return Sparse(holdout - holdout.multiply(pattern(ratings)), dtype=holdout.dtype)

    def _matrix(self, role: str) -> Sparse | None:
        if not (rows := self.interactions.get(role)):
            return None
        # The same user and item in two segments are no repeat, so the segments' own matrix keeps the account.
        reading = self.readings[role] if self.segments_of(role) is None else apart(self.readings[role])
        return self.merged(role, rows, self.user_ids, reading)

    def merged(self, role: str, rows: Interactions, owners: pa.Array, reading: Reading) -> Sparse:
        explicit = role == "ratings" and self.step.outline.explicit
        return interaction_matrix(
            replace(rows, clocks=list(rows.clocks)), owners, self.step.item_ids, explicit, reading
        )

    def held_out(self, users: UserRows) -> UserRows:
        if not self.options.holdout_share or users.holdout is not None or users.ratings is None:
            return users
        split = hold_out(
            self.step.outline.with_users(users),
            self.options.holdout_share,
            options_of(TrainingOptions, self.options),
        )
        return replace(users, ratings=split.ratings, holdout=split.holdout)

    def segments_of(self, role: str) -> Ints | None:
        """For each row of a role, if its files have the segments' column."""
        if not (segment := self.segment):
            return None
        if role not in self.step.ledgers:
            return None if segment.is_of_users else segment.of_rows(self.tables[LOG].get(CLICKED, []))
        has_column = segment.key in self.step.ledgers[role].spellings
        return segment.of_rows(unpacking.all_parts(self.tables[role])) if has_column else None

    @cached_property
    def rated_in(self) -> dict[str, Ints]:
        """For each role of interactions that has segments, each row's membership. Negative in no segment."""
        found = ((role, rows, self.segments_of(role)) for role, rows in self.interactions.items())
        return {
            role: memberships_of(segments, rows.users.numbers(self.user_ids))
            for role, rows, segments in found
            if segments is not None
        }

    def stated(self, users: UserRows) -> Ints | None:
        """Each user's membership by the `users` table."""
        if not (self.segment and self.segment.key in users.users):
            return None
        return memberships_of(self.segment.of_users(users.users), np.arange(len(users.user_ids)))


def memberships_of(segments: Ints, users: Ints) -> Ints:
    return segments.astype(np.int64) << 32 | users


def distinct(memberships: list[Ints]) -> Ints:
    ascending = np.sort(pd.unique(np.concatenate([np.zeros(0, np.int64), *memberships])))
    return np.asarray(ascending[ascending >= 0])


def users_in(memberships: Ints) -> Ints:
    return memberships & 0xFFFFFFFF

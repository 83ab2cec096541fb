"""The step that numbers a partition's users, builds their matrices and their table of lists, and counts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Sparse
from recaudit.data.lists import ListTable
from recaudit.data.snapshot import Snapshot, UserRows
from recaudit.inputs.alignment.cross_checks import overlaps_of
from recaudit.inputs.columns.ids import Ids, union
from recaudit.inputs.roles.batches import apart
from recaudit.inputs.roles.impressions import is_named
from recaudit.inputs.roles.read import new_readings
from recaudit.pipeline.aligning import unpacking
from recaudit.pipeline.aligning.arms import settle_arms
from recaudit.pipeline.aligning.lists import list_table
from recaudit.pipeline.aligning.newcomers import find_newcomers
from recaudit.pipeline.aligning.partition import (
    WHOLE,
    Census,
    Largest,
    Members,
    Partition,
    Raters,
    count_measured,
)
from recaudit.pipeline.aligning.rows import (
    LISTS,
    LOG,
    Alignment,
    RoleRows,
    distinct,
    memberships_of,
    users_in,
)
from recaudit.pipeline.aligning.vectors import VectorFacts
from recaudit.pipeline.engines.bins import Piece
from recaudit.pipeline.engines.steps import Workplace

# This warning counts the values of a column, which every partition finds again.
NOT_OF_USERS = ("mixed_rows",)


@dataclass(frozen=True)
class Align(Alignment):
    def __call__(self, given: tuple[int, Iterable[Piece]], place: Workplace) -> Census:
        number, pieces = given
        tables: dict[str, unpacking.Tables] = {role: {} for role in self.ledgers}
        for role, kind, rows in pieces:
            if len(own := self.division.own_rows(number, rows)):
                tables[role].setdefault(kind, []).append(own)
        readings = {
            role: apart(each) for role, each in new_readings(tables, self.options, place.scratch).items()
        }
        for role, ledger in self.ledgers.items():
            readings[role].files = [ledger.files[file] for file in sorted(ledger.files)]
            readings[role].kinds = ledger.row_kinds
        partition, census = _aligned(RoleRows(self, tables, readings))
        place.keep([partition])
        return census


def _aligned(given: RoleRows) -> tuple[Partition, Census]:
    if given.is_anonymous:
        visitors, keys = pd.factorize(unpacking.numbers_in(given.served, "user").astype(np.uint64))
        users = UserRows(pd.Index(keys), None, None, None, pd.DataFrame(index=pd.RangeIndex(len(keys))))
    else:
        visitors = None if given.visitors is None else given.visitors.numbers(given.user_ids)
        users = given.user_rows()
    lists, unknown = list_table(given, users, visitors)
    arms = None
    if experiment := given.options.experiment:
        named = np.ones(len(users.user_ids), bool) if given.is_anonymous else is_named(given.user_ids)
        lists, arms = settle_arms(lists, given.step.labels[experiment.column], experiment, named)
    members = _members(given, users, lists)
    snapshot = given.step.outline.with_users(users)
    facts = _vector_facts(given, snapshot) if "user_embeddings" in given.step.ledgers else None
    partition = Partition(given.held_out(users), lists, members, find_newcomers(given, users, lists))
    census = replace(_census(given, partition, unknown, facts), arms=arms)
    if partition.newcomers is not None and partition.newcomers.any():
        own = lists.take(np.flatnonzero(partition.newcomers[lists.users]))
        counts, blank = count_measured(own, given.options.split_by), given.segment and given.segment.blank
        census = replace(census, newcomers={number: n for number, n in counts.items() if number != blank})
    return partition, census


def _members(given: RoleRows, users: UserRows, lists: ListTable) -> Members | None:
    """Those who are measured in a segment, and those who only count toward its popularity."""
    if not given.segment:
        return None
    stated = given.stated(users) if LOG in given.step.ledgers else None
    listed = memberships_of(lists.labels[given.segment.key], lists.users)
    members = distinct([listed, *given.rated_in.values(), *([] if stated is None else [stated])])
    matrices: dict[str, Sparse] = {}
    for role, memberships in given.rated_in.items():
        # Rows of no segment get a last row of their own, which is cut off.
        owners = np.where(memberships < 0, len(members), np.searchsorted(members, memberships))
        numbers = pa.array(np.arange(len(members) + 1))
        rows = replace(given.interactions[role], users=Ids(owners.astype(np.int32), numbers))
        matrices[role] = given.merged(role, rows, numbers, given.readings[role])[:-1]
    ratings, holdout = matrices.get("ratings"), matrices.get("holdout")
    if holdout is not None and users.ratings is not None:
        holdout = given.unseen(holdout, users.ratings[users_in(members)] if ratings is None else ratings)
    if ratings is not None and users.holdout is None:
        own = given.held_out(replace(users, user_ids=users.user_ids[users_in(members)], ratings=ratings))
        ratings, holdout = own.ratings, own.holdout
    return Members((members >> 32).astype(np.int32), users_in(members), ratings, holdout)


def _vector_facts(given: RoleRows, snapshot: Snapshot) -> VectorFacts:
    known = next(
        (given.by_role[role] for role in ("ratings", "users", LISTS) if role in given.by_role), union([])
    )
    item_rows, items = given.step.known_items
    ids = given.by_role["user_embeddings"], item_rows, known, items
    return VectorFacts.of(snapshot, ids, given.options.liked_threshold)


def _census(given: RoleRows, partition: Partition, unknown: Sparse, vectors: VectorFacts | None) -> Census:
    lists, ratings = partition.lists, partition.users.ratings
    measured = count_measured(lists, given.options.split_by)
    raters = {} if ratings is None else {WHOLE: Raters.of(ratings)}
    if given.segment:
        members = distinct([memberships_of(lists.labels[given.segment.key], lists.users)])
        given.counts["users_in_several_segments"] = int((np.bincount(users_in(members)) > 1).sum())
        raters |= {
            number: Raters.of(own.ratings)
            for number, _, own in partition.segments()
            if own.ratings is not None
        }
    readings = {role: given.readings[role] for role in given.step.ledgers}
    warnings = {
        (role, code, message): Largest(count) if code in NOT_OF_USERS else count
        for role, reading in readings.items()
        for (code, message), count in reading.warnings.items()
    }
    dropped = {role: dict(reading.dropped) for role, reading in readings.items()}
    named = {role: ids.filter(is_named(ids)) if role == LOG else ids for role, ids in given.by_role.items()}
    overlaps = overlaps_of("user", named, given.labels)
    return Census(measured, raters, overlaps, dropped, warnings, unknown, given.counts, vectors)

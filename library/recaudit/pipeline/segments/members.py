"""Narrows a snapshot's users to one segment's, in whatever partitions they are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Sparse, row_sizes
from recaudit.core.progress import Tick
from recaudit.core.sampling import stable_keys
from recaudit.core.sums import Sums
from recaudit.data.lists import outside
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.columns.log_values import Keys
from recaudit.pipeline.partitions import Advance, Answer, Partitions
from recaudit.pipeline.plan import UserRows, take_census, user_rows
from recaudit.pipeline.segments.inputs import Label, folded


def keys_of(user_ids: pd.Index) -> Keys:
    return stable_keys(user_ids, 0, "segments")


class Held(NamedTuple):
    """A partition's state: all its users, and the state of the segment in hand."""

    everyone: UserRows
    own: Any


@dataclass(frozen=True)
class Selection:
    """The step that takes a segment in hand. Its sums are a census, and the members' `keys`."""

    outline: Snapshot
    """With the segment's catalogue."""
    column: str
    label: Label
    divided: frozenset[str]
    """The roles that hold only this segment's rows."""
    taken: Keys
    """The members of the other segments. Only the null segment needs them: it holds everyone else."""

    def __call__(self, state: UserRows | Held) -> tuple[Held, Sums]:
        everyone = state.everyone if isinstance(state, Held) else state
        kept = np.flatnonzero(self._members(everyone))
        own: UserRows = {
            name: rows.among(kept) if isinstance(rows, Vectors) else None if rows is None else rows[kept]
            for name, rows in everyone.items()
            if name != "users"
        }
        own["users"], unknown = everyone["users"].iloc[kept].reset_index(drop=True), np.zeros(0, np.int32)
        if (lists := own["lists"]) is not None:
            is_unknown = outside(lists, self.outline.catalog)
            own["lists"], unknown = np.where(is_unknown, -1, lists), lists[is_unknown]
        sums = {"keys": [keys_of(own["user_ids"])], "unknown": len(unknown)}
        return Held(everyone, own), take_census(replace(self.outline, **own)) | sums

    def _members(self, rows: UserRows) -> Bools:
        members, is_stated = np.zeros(len(rows["user_ids"]), bool), self.column in rows["users"]
        if self.label is None:
            members |= ~np.isin(keys_of(rows["user_ids"]), self.taken)
        elif is_stated:
            members |= np.asarray(rows["users"][self.column].str.lower() == folded(self.label), bool)
        if "recommendations" in self.divided and rows["lists"] is not None:
            members |= (rows["lists"] >= 0).any(axis=1)
        for role in () if is_stated else self.divided & {"ratings", "holdout"}:
            members |= row_sizes(rows[role]) > 0
        return members


class InHand:
    """The partitions of the segment that was last selected."""

    def __init__(self, partitions: Partitions) -> None:
        self._all = partitions

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        return self._all.advance(partial(_advance, step), tick)

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        return self._all.answers(partial(_answer, step), tick)


def _advance(step: Advance[Answer], state: Held) -> tuple[Held, Answer]:
    own, answer = step(state.own)
    return Held(state.everyone, own), answer


def _answer(step: Callable[[Any], Answer], state: Held) -> Answer:
    return step(state.own)


def on_items(snapshot: Snapshot, item_ids: pd.Index) -> Snapshot:
    """On another sorted numbering of items, which has all that the snapshot's users or vectors name."""
    numbers, old = item_ids.get_indexer(snapshot.item_ids), snapshot.item_ids.get_indexer(item_ids)
    known = np.flatnonzero(old >= 0)
    moving = Sparse((np.ones(len(known)), (known, old[known])), (len(old), len(numbers)))

    def moved(matrix: Sparse | None) -> Sparse | None:
        if matrix is None:
            return None
        indices = numbers[matrix.indices].astype(matrix.indices.dtype)
        return Sparse((matrix.data, indices, matrix.indptr), (matrix.shape[0], len(item_ids)))

    categories, vectors, lists = snapshot.categories, snapshot.item_vectors, snapshot.lists
    return replace(
        snapshot,
        item_ids=item_ids,
        catalog=np.append(snapshot.catalog, False)[old],
        ratings=moved(snapshot.ratings),
        holdout=moved(snapshot.holdout),
        lists=None if lists is None else np.append(numbers, -1).astype(np.int32)[lists],
        item_vectors=vectors and Vectors(numbers[vectors.rows], vectors.values),
        items=snapshot.items.reindex(old).reset_index(drop=True),
        categories=categories
        and replace(categories, members=Sparse(moving @ categories.members).sorted_indices()),
        attributes={
            kind: replace(labels, members=Sparse(moving @ labels.members).sorted_indices())
            for kind, labels in snapshot.attributes.items()
        },
    )


def as_if_alone(snapshot: Snapshot, named: Bools) -> tuple[Snapshot, Sums, UserRows]:
    """A stand-in's random start depends on the items' numbers, so those of other segments must go."""
    used = named.copy()
    for matrix in (snapshot.ratings, snapshot.holdout):
        used[[] if matrix is None else matrix.indices] = True
    alone = on_items(snapshot, snapshot.item_ids[used])
    return alone, take_census(alone), user_rows(alone)

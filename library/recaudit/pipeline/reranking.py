"""Applies one remedy to every user, by the same steps that an audit takes to try it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError, describe_invalid
from recaudit.core.notes import Notes
from recaudit.data.snapshot import Snapshot
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import WHOLE, Partition
from recaudit.pipeline.engines.steps import Partitions, Workplace
from recaudit.pipeline.options import Options
from recaudit.pipeline.planning.models import note_choices, with_models
from recaudit.pipeline.planning.people import People
from recaudit.pipeline.planning.plan import Plan
from recaudit.pipeline.planning.survey import survey
from recaudit.remedies.options import Remedies, Remedy, Reranking
from recaudit.remedies.trials import Case, obstacle_to


@dataclass(frozen=True)
class Reranked:
    """The part of each output that is of one segment in one partition."""

    segment: int
    lists: pa.Table
    users: pa.Table | None
    items: pa.Table | None
    """The same in every partition."""
    had_choice: bool


def chosen_remedy(given: Any, strength: float, options: Options) -> Remedy:
    """A name takes the settings that `options.remedies` has for it, so that the lists are the audit's."""
    named = next((one.model_dump() for one in options.remedies if one.name == given), {"name": given})
    try:
        settings = (given if isinstance(given, dict) else named) | {"strengths": [strength]}
        return TypeAdapter[list[Remedy]](Remedies).validate_python([settings])[0]
    except ValidationError as error:
        raise InputError("invalid_remedy", describe_invalid(error, "remedy")) from None


def with_remedy(options: Options, remedy: Remedy) -> Options:
    """All users get a list, even if the audit measured a sample."""
    others = [one for one in options.remedies if one.name != remedy.name]
    return options.model_copy(update={"remedies": [*others, remedy], "sample_users": None, "group_by": []})


def rerank_partitions(
    dataset: Dataset,
    partitions: Partitions,
    options: Options,
    remedy: Remedy,
    with_vectors: bool,
    folder: Path,
) -> Iterator[Reranked]:
    """`folder` is scratch."""
    note_choices(dataset, options, Notes())
    plan = with_models(survey(dataset, partitions, options, Notes())[0], dataset, partitions, folder, Notes())
    audience = plan.whole.audience
    if not (audience.has_lists and audience.profiles):
        raise _refusal(remedy, "Needs ratings, and lists or user_embeddings.")
    if reason := obstacle_to(remedy, audience.snapshot, plan.model, options.k):
        raise _refusal(remedy, reason)
    had_choice = False
    for parts in partitions.map(Rerank(plan, remedy, with_vectors), "remedies"):
        had_choice |= any(part.had_choice for part in parts)
        yield from parts
    if not had_choice:
        raise _refusal(remedy, f"Needs lists longer than k ({options.k}) to choose from.")


def _refusal(remedy: Remedy, reason: str) -> InputError:
    return InputError("remedy_not_possible", f"{remedy.name} cannot be applied. {reason}")


@dataclass(frozen=True)
class Rerank:
    plan: Plan
    remedy: Remedy
    with_vectors: bool

    def __call__(self, partition: Partition, place: Workplace) -> list[Reranked]:
        people, parts = People(self.plan, partition), []
        for number, audience, own in people.by_segment(partition.lists):
            scorer, audience = people.scorer_of(number, audience, own), audience.take(own.users)
            if scorer.user_count and scorer.has_lists and audience.profiles:
                parts.append(
                    self._reranked(number, Case(audience, audience.profiles, scorer, self.plan.options))
                )
        return parts

    def _reranked(self, segment: int, case: Case) -> Reranked:
        snapshot, remedy = case.audience.snapshot, self.remedy
        lists, _, model = case.prepare(remedy)(remedy.strengths[0])
        had_choice = not isinstance(remedy, Reranking) or case.spare_candidates(remedy) > 0
        part = Reranked(
            segment, self._labelled(_lists_table(snapshot, lists), segment), None, None, had_choice
        )
        if not (self.with_vectors and model and model.users):
            return part
        ids = snapshot.user_ids[model.users.rows].repeat(model.users.values.shape[1])
        users = _vectors_table("user_id", ids, model.users.values.reshape(len(ids), -1))
        items = _vectors_table("item_id", snapshot.item_ids[model.items.rows], model.items.values)
        return replace(part, users=self._labelled(users, segment), items=self._labelled(items, segment))

    def _labelled(self, rows: pa.Table, segment: int) -> pa.Table:
        if segment == WHOLE:
            return rows
        label = self.plan.labels[str(self.plan.options.split_by)]
        return rows.append_column(
            label.key, pa.repeat(pa.scalar(label.names[segment], pa.large_string()), len(rows))
        )


def _texts(ids: pd.Index) -> pa.Array:
    return pa.array(ids.to_numpy(object), pa.large_string())


def _lists_table(snapshot: Snapshot, lists: Ints) -> pa.Table:
    users, ranks = np.nonzero(lists >= 0)
    return pa.table(
        {
            "user_id": _texts(snapshot.user_ids).take(users),
            "item_id": _texts(snapshot.item_ids).take(lists[users, ranks]),
            "rank": (ranks + 1).astype(np.int32),
        }
    )


def _vectors_table(id_column: str, ids: pd.Index, values: Floats) -> pa.Table:
    vectors = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1) * values.shape[1], values.ravel())
    return pa.table({id_column: _texts(ids), "vector": vectors})

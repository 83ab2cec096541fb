"""Applies one remedy to every user, by the same steps that an audit takes to try it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError, describe_invalid
from recaudit.core.notes import Notes
from recaudit.core.progress import Progress
from recaudit.core.sums import Sums
from recaudit.data.snapshot import Snapshot
from recaudit.pipeline.measure import Plan
from recaudit.pipeline.models import scorer_of
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import Partitions
from recaudit.pipeline.plan import UserRows, survey
from recaudit.remedies.options import Remedies, Remedy, Reranking
from recaudit.remedies.trials import Case, obstacle_to


@dataclass(frozen=True)
class Reranked:
    """One partition's part of each output."""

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
    outline: Snapshot,
    census: Sums,
    partitions: Partitions,
    options: Options,
    remedy: Remedy,
    with_vectors: bool,
    folder: Path,
    progress: Progress,
) -> Iterator[Reranked]:
    """`folder` is scratch."""
    population = survey(outline, census, partitions, options, Notes(), lambda name: partial(progress, name))
    scorer = scorer_of(outline, population.profiles, options, Notes(), folder, partial(progress, "training"))
    plan = Plan(population, scorer.within(outline.catalog), None, None, None)
    if not (scorer.has_lists and population.profiles):
        raise _refusal(remedy, "Needs ratings, and lists or user_embeddings.")
    if reason := obstacle_to(remedy, outline, scorer, options.k):
        raise _refusal(remedy, reason)
    had_choice = False
    for part in partitions.answers(
        partial(_rerank, plan, remedy, with_vectors), partial(progress, "remedies")
    ):
        had_choice |= bool(part and part.had_choice)
        yield from [part] if part else []
    if not had_choice:
        raise _refusal(remedy, f"Needs lists longer than k ({options.k}) to choose from.")


def _refusal(remedy: Remedy, reason: str) -> InputError:
    return InputError("remedy_not_possible", f"{remedy.name} cannot be applied. {reason}")


def _rerank(plan: Plan, remedy: Remedy, with_vectors: bool, rows: UserRows) -> Reranked | None:
    audience, scorer = plan.audience_of(rows)
    if not (scorer.user_count and scorer.has_lists and audience.profiles):
        return None
    snapshot, case = audience.snapshot, Case(audience, audience.profiles, scorer, plan.population.options)
    lists, _, model = case.prepare(remedy)(remedy.strengths[0])
    had_choice = not isinstance(remedy, Reranking) or case.spare_candidates(remedy) > 0
    part = Reranked(_lists_table(snapshot, lists), None, None, had_choice)
    if not (with_vectors and model and model.users):
        return part
    users, items = model.users, model.items
    ids = snapshot.user_ids[users.rows].repeat(users.values.shape[1])
    return replace(
        part,
        users=_vectors_table("user_id", ids, users.values.reshape(len(ids), -1)),
        items=_vectors_table("item_id", snapshot.item_ids[items.rows], items.values),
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

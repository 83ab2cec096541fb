"""Makes probes from the inputs, and measures their answers. They hold no users, and need no partition."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Sparse
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.sums import total
from recaudit.data.probes import ATTRIBUTE_TEST, Probes, Question
from recaudit.data.products import column_sizes
from recaudit.data.profiles import liked_items
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.alignment.matching import Overlap, mismatch
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.options import InputOptions
from recaudit.inputs.roles.labels import Labels, settle
from recaudit.inputs.roles.read import read_inputs
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import Partition
from recaudit.pipeline.engines.steps import Partitions
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import read_dataset
from recaudit.probes import interests
from recaudit.probes.questions import NO_INTERESTS, Questioner, depth_for, values_to_try
from recaudit.probes.section import Probed, measure_probes
from recaudit.recommenders.histories import answer_questions
from recaudit.recommenders.interface import Trained, Training
from recaudit.report.schema import Report
from recaudit.stats.groups import column_labels
from recaudit.stats.options import Binned

MOST_UNCHOSEN_ATTRIBUTES = 5


def make_questions(sources: Sources, options: Options, most: int, depth: int | None) -> list[Question]:
    """From `ratings` or the categories of `items`, and any columns of `users`."""
    if sources.keys().isdisjoint({"ratings", "items"}):
        raise InputError(
            "missing_input", "Probes need ratings, or items with categories, or earlier questions."
        )
    attributes = _attributes(sources, options)
    of_items = {role: parts for role, parts in sources.items() if role != "users"}
    with read_dataset(of_items, options.model_copy(update={"group_by": []})) as (dataset, partitions):
        snapshot = dataset.outline.snapshot
        if snapshot.ratings is not None:
            draw = _by_likes(snapshot, partitions, options)
        elif snapshot.categories:
            draw = interests.by_category(snapshot.categories, snapshot.catalog)
        else:
            raise InputError("missing_input", "With no ratings, probes need categories in items.")
    depth = depth or depth_for(int(snapshot.catalog.sum()), options.k)
    return Questioner(snapshot.item_ids, draw, attributes, options.k, depth, options.seed).questions(most)


def read_questions(sources: Sources, options: Options) -> list[Question]:
    """Those of an earlier table, without its answers."""
    with read_inputs(sources, options_of(InputOptions, options)) as read:
        assert read.probes
        return [replace(question, answer=None) for question in read.probes.questions]


def _by_likes(snapshot: Snapshot, partitions: Partitions, options: Options) -> interests.DrawPair:
    def liked(partition: Partition) -> Sparse:
        assert partition.users.ratings is not None
        return liked_items(partition.users.ratings, snapshot.explicit, options.liked_threshold)

    likes = total(partitions.map(lambda partition, _: column_sizes(liked(partition)), "probing"))
    pool = interests.most_liked(likes, snapshot.catalog)
    counts = partitions.map(lambda partition, _: interests.liked_together(liked(partition), pool), "probing")
    return interests.by_likes(pool, total(counts))


def _attributes(sources: Sources, options: Options) -> dict[str, list[str]]:
    """The values to try of each column of `group_by` or, with none, of each column that has some."""
    chosen = {key: part for key, part in options.group_parts.items() if not key.startswith("@")}
    users = _users(sources, options)
    parts: Mapping[str, str | Binned] = chosen or {name: name for name in users}
    attributes = {}
    for name, part in parts.items():
        counts = column_labels(users, name, Notes()).value_counts()
        values = values_to_try(counts, options.min_group_size, () if isinstance(part, str) else part.bins)
        if len(values) > 1:
            attributes[name] = values
        elif chosen:
            raise InputError(
                "invalid_group_by",
                f"To be probed, {name!r} needs two values that {options.min_group_size:,} users each have "
                "(options.min_group_size).",
            )
    if not chosen and len(attributes) > MOST_UNCHOSEN_ATTRIBUTES:
        message = f"users has {len(attributes):,} columns to probe. Name those that the model takes in"
        raise InputError("invalid_group_by", f"{message} options.group_by.")
    return attributes


def _users(sources: Sources, options: Options) -> pd.DataFrame:
    if "users" not in sources:
        return pd.DataFrame()
    with read_inputs({"users": sources["users"]}, options_of(InputOptions, options)) as read:
        assert read.users
        labels = Labels(read.users.tables, dict(read.users.statements))
        settle(labels, sorted(labels.statements), (), read.readings["users"])
        return labels.frame(labels.ids())


class Probing:
    """One audit's probes: those that came or, for a stand-in, its own answers."""

    def __init__(self, dataset: Dataset, options: Options, folder: Path, notes: Notes) -> None:
        self._dataset, self._options, self._folder, self._notes = dataset, options, folder, notes
        self._probed = Probed([], {})
        if dataset.probes and not options.ignore_own_model:
            self._check_answers(dataset.probes)
            self._measure(dataset.probes)

    def added_to(self, report: Report) -> Report:
        rows = [*report.metrics, *self._probed.metrics]
        return report.model_copy(update={"metrics": rows, "probes": self._probed.section})

    def ask_stand_in(self, training: Training, trained: Trained) -> None:
        if not self._options.probe_stand_in or self._options.split_by:
            return
        if trained.score_histories is None:
            self._notes.skip("probes", f"{self._options.recommender.name} cannot score a new history.")
        elif questions := self._questions_for(training):
            self._measure(Probes(answer_questions(questions, training.snapshot, trained.score_histories)))

    def _questions_for(self, training: Training) -> list[Question]:
        """Those of the caller's own model, if it was probed. A stand-in takes no attributes."""
        if given := self._dataset.probes:
            return [each for each in given.questions if not each.probe_id.startswith(ATTRIBUTE_TEST)]
        snapshot, liked, k = training.snapshot, training.profiles.liked, self._options.k
        pool = interests.most_liked(column_sizes(liked), snapshot.catalog)
        draw = interests.by_likes(pool, interests.liked_together(liked, pool))
        depth = depth_for(int(snapshot.catalog.sum()), k)
        try:
            return Questioner(snapshot.item_ids, draw, {}, k, depth, self._options.seed).questions()
        except InputError as error:
            if error.code != NO_INTERESTS:
                raise
            self._notes.skip("probes", error.message)
            return []

    def _measure(self, probes: Probes) -> None:
        self._probed = measure_probes(probes, self._dataset.outline.snapshot, self._folder, self._notes)

    def _check_answers(self, probes: Probes) -> None:
        if all(question.answer is None for question in probes.questions):
            message = "probes has no answers. Put each in the column `list`, or ask with --endpoint."
            raise InputError("empty_input", message)
        snapshot = self._dataset.outline.snapshot
        listed = sorted({id_ for question in probes.questions for id_ in question.answer or ()})
        if not (snapshot.catalog_known and listed):
            return
        known = pa.array(snapshot.item_ids.to_numpy(object)[np.flatnonzero(snapshot.catalog)], TEXT)
        overlap = Overlap.of(pa.array(listed, TEXT), known)
        is_refused = self._options.on_id_mismatch == "refuse" or not overlap.matched
        if 2 * overlap.matched < min(overlap.sizes) and is_refused:
            raise mismatch("item", ["probes", "the catalogue"], overlap, bool(overlap.matched))

"""Decides which model an audit is about: the caller's own, or a stand-in for each segment."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from recaudit.core.arrays import Bools, Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Tick
from recaudit.data.lists import Candidates
from recaudit.data.profiles import profiles_of
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.metrics.interests import interests_of
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import WHOLE, Partition
from recaudit.pipeline.engines.steps import Partitions, Workplace
from recaudit.pipeline.options import Options
from recaudit.pipeline.planning.plan import Plan
from recaudit.recommenders.export import write_embeddings
from recaudit.recommenders.interface import Trained, Training
from recaudit.recommenders.options import TrainingOptions
from recaudit.recommenders.registry import train
from recaudit.remedies.options import list_depth
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel, split_bias_columns

SEEN_HOLDOUT = "model_saw_holdout"
MODEL_ROLES = {"item_embeddings", "recommendations", "impressions", "probes"}
NO_SHARED_ITEM = "No catalogue item has a vector: items and item_embeddings share no id."
Examine = Callable[[Training, Trained], None]
"""Is shown each stand-in once it is trained."""


def trains_a_stand_in(roles: Collection[str], options: Options) -> bool:
    return options.ignore_own_model or MODEL_ROLES.isdisjoint(roles)


def note_choices(dataset: Dataset, options: Options, notes: Notes) -> None:
    """Says where an option about the model or the holdout did not do what it may seem to."""
    for name in ("ignore_own_model", "holdout_share"):
        if getattr(options, name) and "ratings" not in dataset.roles:
            raise InputError("missing_input", f"options.{name} needs ratings.")
    has_own_model = not trains_a_stand_in(dataset.roles, options)
    notes.warn(
        "recommender_not_trained",
        has_own_model and options.recommender != Options.model_fields["recommender"].default,
        "Your own model was audited, not options.recommender. Set options.ignore_own_model to train that.",
    )
    if options.holdout_share and "holdout" not in dataset.roles:
        notes.warn(
            SEEN_HOLDOUT,
            has_own_model,
            "The holdout was split from the ratings. If your model was trained on those ratings, or its "
            "lists leave them out, its accuracy here is not comparable. Send a holdout that it has not seen.",
        )
    elif options.holdout_share:
        notes.warn("holdout_not_split", 1, "A holdout came, so options.holdout_share was not applied.")


def with_models(
    plan: Plan,
    dataset: Dataset,
    partitions: Partitions,
    folder: Path,
    notes: Notes,
    examine: Examine = lambda *_: None,
) -> Plan:
    """A stand-in's embeddings are written to `folder`, unless each segment has its own."""
    is_trained = trains_a_stand_in(dataset.roles, plan.options)
    if is_trained:
        (scorers,) = partitions.map(partial(_train_all, plan, dataset, folder, notes, examine), "training")
    else:
        scorers = dict.fromkeys(plan.segments, _own_scorer(dataset, plan.options, notes))
    whole, segments = plan.whole.audience.snapshot, {}
    scorer = scorers.get(WHOLE, Scorer(0))
    interests, offering = interests_of(whole, scorer.vectors), scorer.within(whole.catalog)
    has_lists = any(each.has_lists for each in scorers.values())
    for number, segment in plan.segments.items():
        own, snapshot = scorers.get(number, Scorer(0)), segment.audience.snapshot
        with naming_segment(plan, number):
            if own.vectors and not snapshot.catalog[own.vectors.items.rows].any():
                raise InputError("id_mismatch", NO_SHARED_ITEM)
        basis = interests if own is scorer else interests_of(snapshot, own.vectors)
        audience = replace(segment.audience, interests=basis, has_lists=has_lists)
        segments[number] = replace(
            segment, audience=audience, scorer=offering if own is scorer else own, is_trained=is_trained
        )
    return replace(plan, segments=segments)


@contextmanager
def naming_segment(plan: Plan, number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if number == WHOLE:
            raise
        label = plan.labels[str(plan.options.split_by)]
        message = f"In the segment {label.key} = {label.names[number]!r}: {error.message}"
        raise InputError(error.code, message) from None


def _own_scorer(dataset: Dataset, options: Options, notes: Notes) -> Scorer:
    snapshot, model = dataset.snapshot_without_users(), None
    if snapshot.item_vectors:
        model = VectorModel(snapshot.item_vectors, snapshot.user_vectors, snapshot.item_biases)
        # Under cosine a constant column is part of each vector's length, so it cannot be taken out.
        if options.similarity != "cosine":
            model = split_bias_columns(model, dataset.bias_columns, notes)
    ready = Candidates(np.zeros((0, 1), np.int32)) if dataset.has_lists else None
    return Scorer.of(0, model, ready, options.similarity)


def _train_all(
    plan: Plan,
    dataset: Dataset,
    folder: Path,
    notes: Notes,
    examine: Examine,
    partition: Partition,
    place: Workplace,
) -> dict[int, Scorer]:
    """On the one partition that such an audit has."""
    scorers, options, own_notes = {}, plan.options, Notes()
    for number, _, rows in partition.segments():
        if number not in plan.segments or rows.ratings is None or not rows.ratings.nnz:
            continue
        snapshot = dataset.outline.snapshot_of(number).with_users(rows)
        with naming_segment(plan, number):
            kept = _items_to_train_on(snapshot, dataset.outline.named_in(number))
            scorers[number] = _trained(
                snapshot, kept, options, own_notes, partial(place.progress, "training"), examine
            )
        if number == WHOLE and (model := scorers[number].vectors):
            write_embeddings(folder, snapshot, model, options.store_user_rows)
    notes.add(own_notes.counts())
    return scorers


def _items_to_train_on(snapshot: Snapshot, named: Bools) -> Ints:
    """A stand-in's random start depends on the items' numbers, so those of other segments must go."""
    used = named.copy()
    for matrix in (snapshot.ratings, snapshot.holdout):
        used[[] if matrix is None else matrix.indices] = True
    return np.flatnonzero(used)


def _trained(
    snapshot: Snapshot, kept: Ints, options: Options, notes: Notes, tick: Tick, examine: Examine
) -> Scorer:
    own = snapshot.with_items(kept)
    assert own.ratings is not None
    own = replace(own, ratings=(ratings := Sparse(own.ratings, dtype=np.float64)))
    profiles = profiles_of(ratings, own.explicit, own.catalog, options.liked_threshold)
    trained = train(training := Training(own, profiles, options_of(TrainingOptions, options), tick))
    examine(training, trained)
    model, ranked = trained.model, trained.rank(list_depth(options)) if trained.rank else None
    if model:
        model = replace(model, items=Vectors(kept[model.items.rows], model.items.values))
    if ranked:
        ranked = ranked._replace(items=np.append(kept, -1).astype(np.int32)[ranked.items])
    cause = "options.ignore_own_model is set" if options.ignore_own_model else "Only ratings came"
    message = f"{cause}, so this report is about a stand-in {options.recommender.name} model, not your own."
    if trained.chosen_regularization:
        message += f" Cross-validation chose a regularization of {trained.chosen_regularization:g}."
    notes.warn("stand_in_model", 1, message)
    return Scorer.of(len(snapshot.user_ids), model, ranked, options.similarity)

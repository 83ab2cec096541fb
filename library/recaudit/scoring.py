"""Decides which vectors and which lists an audit is about."""

import numpy as np

from recaudit.arrays import Ints, row_sizes
from recaudit.errors import InputError
from recaudit.inputs.snapshot import Snapshot
from recaudit.metrics.profiles import Profiles
from recaudit.options import Options
from recaudit.parallel import Tick
from recaudit.ranking.model import VectorModel, split_bias_columns
from recaudit.recommenders.stand_in import train_stand_in
from recaudit.report.notes import Notes


def audited_model(
    snapshot: Snapshot, profiles: Profiles | None, options: Options, notes: Notes, tick: Tick
) -> tuple[VectorModel | None, Ints | None]:
    """The vectors of all items as they score, and any ready lists: the caller's, else a stand-in's."""
    model, lists = None, snapshot.lists
    if snapshot.item_vectors:
        model = VectorModel(snapshot.item_vectors, snapshot.user_vectors, snapshot.item_biases)
        model = split_bias_columns(model, notes)
    elif lists is None and profiles:
        trained = train_stand_in(snapshot, profiles.liked, options, notes, tick)
        model, lists = trained.model, trained.lists
    if model and not snapshot.catalog[model.items.rows].any():
        raise InputError(
            "id_mismatch", "No catalogue item has a vector: items and item_embeddings share no id."
        )
    return (model.with_cosine() if model and options.similarity == "cosine" else model), lists


def note_gaps(lists: Ints, profiles: Profiles | None, k: int, notes: Notes) -> None:
    lengths = (lists >= 0).sum(axis=1)
    left_out = "are left out of the metrics that need one"
    notes.warn("short_lists", np.sum((lengths > 0) & (lengths < k)), f"Some lists hold fewer than {k} items.")
    notes.warn("users_without_list", np.sum(lengths == 0), f"Users with no list {left_out}.")
    if profiles:
        notes.warn(
            "users_without_profile",
            np.sum(row_sizes(profiles.rated) == 0),
            f"Users with no profile {left_out}.",
        )

"""Trains the model that is audited when the caller sends none."""

from dataclasses import dataclass

import numpy as np

from recaudit.arrays import Ints, Sparse, row_sizes
from recaudit.errors import InputError
from recaudit.inputs.snapshot import Snapshot, Vectors
from recaudit.options import Options
from recaudit.parallel import Tick
from recaudit.ranking.model import VectorModel
from recaudit.recommenders.implicit_als import fit_implicit_als
from recaudit.report.notes import Notes


@dataclass(frozen=True)
class Trained:
    """Vectors, lists or both. When there are lists, they are what is measured."""

    model: VectorModel | None = None
    lists: Ints | None = None


def train_stand_in(snapshot: Snapshot, liked: Sparse, options: Options, notes: Notes, tick: Tick) -> Trained:
    if not liked.nnz:
        raise InputError(
            "nothing_liked", "No rating reaches options.liked_threshold, so no model can be trained."
        )
    confidence = liked if options.weighting == "binary" else Sparse(liked * snapshot.ratings)
    if (confidence.data < 0).any():
        raise InputError(
            "negative_weight", f"options.weighting {options.weighting} needs ratings of 0 or more."
        )
    if options.weighting == "log":
        confidence = confidence.log1p()
    users, items = fit_implicit_als(confidence, options.seed, tick)
    notes.warn(
        "stand_in_model",
        1,
        f"Only ratings came, so this report is about a stand-in {options.recommender} model, not your own.",
    )
    trained = np.flatnonzero(row_sizes(liked))
    return Trained(VectorModel(Vectors(np.arange(len(items)), items), Vectors(trained, users[trained, None])))

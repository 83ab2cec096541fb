"""Narrows an audit to a stable sample of its users.

Users are put in a seeded order that follows their ids. Overall metrics take the first `sample_users`. A group
takes its members among those, and if they are few, its next members in the same order. So each row of the
report comes from a uniform sample of exactly the users that it is about, and needs no weights.
"""

from dataclasses import replace

import numpy as np

from recaudit.core.arrays import Ints
from recaudit.core.sampling import measured, stable_keys
from recaudit.data.snapshot import Vectors
from recaudit.metrics.section import Audience
from recaudit.scoring.vector_model import VectorModel
from recaudit.stats.groups import Groups

SAMPLED = (
    "Users were sampled. Coverage, Gini, list counts and the observed level are the sample's, "
    "and would show more items with all users."
)


def sample_audience(audience: Audience, sample_users: int, seed: int) -> tuple[Audience, Ints]:
    """The audience with only the users that some row needs, and their numbers. Popularity stays as it was."""
    snapshot, profiles, groups = audience.snapshot, audience.profiles, audience.groups
    order = np.argsort(np.argsort(stable_keys(snapshot.user_ids, seed, "sample"), kind="stable"))
    kept = np.unique(
        np.concatenate([members[measured(order[members], sample_users)] for _, members in groups])
    )
    narrowed = replace(
        snapshot,
        user_ids=snapshot.user_ids[kept],
        ratings=None if snapshot.ratings is None else snapshot.ratings[kept],
        holdout=None if snapshot.holdout is None else snapshot.holdout[kept],
        user_vectors=_among(snapshot.user_vectors, kept),
        lists=None if snapshot.lists is None else snapshot.lists[kept],
        users=snapshot.users.iloc[kept].reset_index(drop=True),
    )
    return Audience(
        narrowed,
        profiles and replace(profiles, rated=profiles.rated[kept], liked=profiles.liked[kept]),
        Groups(groups.labels.iloc[kept].reset_index(drop=True), groups.groupings, order[kept], sample_users),
        audience.interests,
    ), kept


def for_users(model: VectorModel, kept: Ints) -> VectorModel:
    """The model with only these users, numbered anew."""
    return replace(model, users=_among(model.users, kept))


def _among(users: Vectors | None, kept: Ints) -> Vectors | None:
    if users is None or not (present := np.isin(users.rows, kept)).any():
        return None
    return Vectors(np.searchsorted(kept, users.rows[present]), users.values[present])

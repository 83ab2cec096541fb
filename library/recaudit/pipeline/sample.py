"""Narrows an audit to a stable sample of its users.

Users are put in a seeded order that follows their ids. Overall metrics take the first `sample_users`. A group
takes its members among those, and if they are few, its next members in the same order. So each row of the
report comes from a uniform sample of exactly the users that it is about, and needs no weights.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.core.sampling import measured, stable_keys
from recaudit.data.snapshot import Vectors
from recaudit.inputs.role_table import ROLES
from recaudit.metrics.audience import Audience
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
    fields = [spec.user_rows for spec in ROLES.values() if spec.user_rows]
    rows = {name: _rows_of(getattr(snapshot, name), kept) for name in fields}
    narrowed = replace(snapshot, user_ids=snapshot.user_ids[kept], **rows)
    return Audience(
        narrowed,
        profiles and replace(profiles, rated=profiles.rated[kept], liked=profiles.liked[kept]),
        Groups(groups.labels.iloc[kept].reset_index(drop=True), groups.groupings, order[kept], sample_users),
        audience.interests,
    ), kept


def _rows_of(by_user: Any, kept: Ints) -> Any:
    if isinstance(by_user, Vectors):
        return by_user.among(kept)
    if isinstance(by_user, pd.DataFrame):
        return by_user.iloc[kept].reset_index(drop=True)
    return None if by_user is None else by_user[kept]

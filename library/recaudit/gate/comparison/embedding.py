"""Measures two audits' lists in one embedding.

Without categories, a mix comes from the model's own vectors, and lists look narrowest to the model that made
them. So both sides are measured in the two embeddings joined, where a mix is the mean of the two mixes.
"""

import numpy as np
import pandas as pd
from pyarrow import compute, parquet

from recaudit.accessibility.certificates import Prover
from recaudit.core.arrays import Floats, Sparse
from recaudit.data.snapshot import Vectors
from recaudit.gate.comparison.audited import Audited
from recaudit.gate.comparison.users import SharedUsers
from recaudit.metrics.interests import Interests, embedding_interests
from recaudit.report import outputs

USER_BATCH = 8192


def in_one_embedding(users: SharedUsers, current: Audited, baseline: Audited) -> SharedUsers | None:
    """The users with `list_mix` and `liked_mix` measured alike on both sides. None if a file is missing."""
    old, new = _interests(baseline), _interests(current)
    if old is None or new is None:
        return None
    old_in_new, new_in_old = _list_mixes(baseline, *new), _list_mixes(current, *old)
    if old_in_new is None or new_in_old is None:
        return None
    liked = (users.before["liked_mix"].to_numpy() + users.after["liked_mix"].to_numpy()) / 2
    before, after = (
        side.assign(liked_mix=liked, list_mix=(side["list_mix"] + crossed[side.index]) / 2)
        for side, crossed in ((users.before, old_in_new), (users.after, new_in_old))
    )
    return SharedUsers(before, after)


def _interests(side: Audited) -> tuple[pd.Index, Interests] | None:
    if (file := side.open(outputs.PROVER)) is None:
        return None
    with file:
        prover = Prover.load(file)
    count = len(prover.ids)
    return prover.ids, embedding_interests(Vectors(np.arange(count), prover.vectors), count)


def _list_mixes(side: Audited, ids: pd.Index, interests: Interests) -> Floats | None:
    """The mix of each list in the side's per-user table. Items that `ids` lacks are left out."""
    if (file := side.open(outputs.USERS)) is None:
        return None
    mixes = []
    with file:
        for batch in parquet.ParquetFile(file).iter_batches(USER_BATCH, columns=["items"]):
            owners = compute.list_parent_indices(batch["items"]).to_numpy()
            items = ids.get_indexer(batch["items"].flatten().to_pandas())
            known = items >= 0
            listed = Sparse((np.ones(known.sum()), (owners[known], items[known])), (len(batch), len(ids)))
            mixes.append(interests.mix(listed))
    return np.concatenate(mixes)

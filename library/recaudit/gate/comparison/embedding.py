"""Measures two audits' lists in one embedding.

Without categories, a mix comes from the model's own vectors, and lists look narrowest to the model that made
them. So both sides are measured in the two embeddings joined, where a mix is the mean of the two mixes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from recaudit.accessibility.certificates import Prover
from recaudit.core.arrays import Floats, Sparse
from recaudit.data.snapshot import Vectors
from recaudit.gate.audited import Audited
from recaudit.metrics.interests import Interests, embedding_interests
from recaudit.report import outputs

USER_BATCH = 8192
Values = dict[str, Floats]


@dataclass(frozen=True)
class JointEmbedding:
    old: tuple[pd.Index, Interests]
    new: tuple[pd.Index, Interests]

    @classmethod
    def of(cls, current: Audited, baseline: Audited) -> Self | None:
        """None if a file is missing."""
        old, new = _interests(baseline), _interests(current)
        return None if old is None or new is None else cls(old, new)

    def remeasured(
        self, before: Values, after: Values, old_lists: pa.ChunkedArray, new_lists: pa.ChunkedArray
    ) -> tuple[Values, Values]:
        """The same users' values, with `list_mix` and `liked_mix` measured alike on both sides."""
        liked = {"liked_mix": (before["liked_mix"] + after["liked_mix"]) / 2}
        return (
            before | liked | {"list_mix": (before["list_mix"] + _list_mixes(old_lists, *self.new)) / 2},
            after | liked | {"list_mix": (after["list_mix"] + _list_mixes(new_lists, *self.old)) / 2},
        )


def _interests(side: Audited) -> tuple[pd.Index, Interests] | None:
    if file := side.open(outputs.PROVER):
        with file:
            prover = Prover.load(file)
        ids, vectors = prover.ids, prover.vectors
    elif file := side.open(outputs.ITEM_VECTORS):
        with file, np.load(file) as stored:
            ids, vectors = pd.Index(stored["ids"]), stored["vectors"]
    else:
        return None
    return ids, embedding_interests(Vectors(np.arange(len(ids)), vectors), len(ids))


def _list_mixes(lists: pa.ChunkedArray, ids: pd.Index, interests: Interests) -> Floats:
    """Items that `ids` lacks are left out."""
    mixes: list[Floats] = [np.zeros(0)]
    for start in range(0, len(lists), USER_BATCH):
        batch = lists.slice(start, USER_BATCH).combine_chunks()
        owners = compute.list_parent_indices(batch).to_numpy()
        items = ids.get_indexer(batch.flatten().cast(pa.large_string()).to_pandas())
        known = items >= 0
        listed = Sparse((np.ones(known.sum()), (owners[known], items[known])), (len(batch), len(ids)))
        mixes.append(interests.mix(listed))
    return np.concatenate(mixes)

"""Which items are examined, and against which rivals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recaudit.accessibility.options import AccessibilityOptions
from recaudit.accessibility.pool import choose_pool, positions_of_set
from recaudit.core.arrays import Floats, Ints
from recaudit.data.snapshot import Snapshot
from recaudit.report.accessibility import NamedItem
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel


@dataclass(frozen=True)
class Scope:
    """`chosen` and `rivals` are ascending positions among the catalogue items that have vectors."""

    snapshot: Snapshot
    catalog: VectorModel
    ids: pd.Index
    chosen: Ints
    rivals: Ints
    """The pool included."""
    popularity: Floats
    """Of the pool."""
    proof_obstacle: str | None

    @cached_property
    def competing(self) -> VectorModel:
        return self.catalog if len(self.rivals) == len(self.ids) else self.catalog.select_items(self.rivals)

    @cached_property
    def pool(self) -> Ints:
        """The pool's positions in `competing`."""
        return np.searchsorted(self.rivals, self.chosen)

    def named(self, item: str) -> NamedItem:
        return {"id": item, "title": self.snapshot.titles(self.snapshot.item_ids.get_indexer([item]))[0]}


def scope_of(
    snapshot: Snapshot,
    scorer: Scorer,
    popularity: Floats | None,
    options: AccessibilityOptions,
    seed: int,
) -> Scope:
    """Refuses unknown ids and too many pairs, before any heavy work."""
    assert scorer.vectors is not None
    model = scorer.vectors.with_unit_items() if options.normalize else scorer.vectors
    ids = snapshot.item_ids[model.items.rows]
    popularity = None if popularity is None else popularity[model.items.rows]
    chosen = choose_pool(ids, popularity, options, seed)
    for question in options.questions:
        positions_of_set(ids, question.items)
    rivals = chosen if options.rivals == "pool" else np.arange(len(ids))
    weights = np.ones(len(chosen)) if popularity is None else popularity[chosen]
    return Scope(snapshot, model, ids, chosen, rivals, weights, scorer.proof_obstacle)

"""What the pairs of items take from users, as counts that add up over blocks of them."""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.observed import observed_counts
from recaudit.core.arrays import Ints, Sparse, stored
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import Runner, run_here
from recaudit.data.products import column_sizes, together
from recaudit.scoring.vector_model import VectorModel

Counts = dict[str, Sparse]


class Counting(NamedTuple):
    """Both arrays hold ascending item numbers."""

    pool: Ints
    rivals: Ints
    """The pool included. Empty when the observed level is left out."""
    normalize: bool


def count_users(
    counting: Counting,
    model: VectorModel | None,
    listed: Sparse | None,
    liked: Sparse | None,
    tick: Tick = no_tick,
    run: Runner = run_here,
) -> Counts:
    """`listed` and `liked` are some users × all items, and `model` holds the same users' vectors."""
    counts: Counts = {}
    if len(counting.rivals) and model and (users := model.users):
        if len(counting.rivals) < len(model.items.rows):
            model = model.select_items(np.searchsorted(model.items.rows, counting.rivals))
        competing = model.with_unit_items() if counting.normalize else model
        firsts, counts["observed"] = observed_counts(
            competing, np.searchsorted(counting.rivals, counting.pool), tick, run
        )
        counts["firsts"], counts["user_vectors"] = _row(firsts), _row(np.array([len(users.rows)]))
    if listed is not None:
        counts["listed"] = together(listed, counting.pool)
        counts["listed_items"] = _row(column_sizes(listed))
    if liked is not None:
        counts["liked"] = together(liked, counting.pool)
    return counts


def values_of(row: Sparse) -> Ints:
    return np.asarray(row.toarray()[0])


def _row(values: Ints) -> Sparse:
    return stored(values[None].astype(np.int64, copy=False))

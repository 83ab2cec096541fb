"""Checks that inputs speak of the same users and items."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints, Sparse, pattern, row_sizes, unit_rows
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.reading import quoted

SWAPPED = "Are user_embeddings and item_embeddings swapped?"
SAMPLED_USERS = 2000
SAMPLED_ITEMS = 16
COMPARED_USERS = 4
SAMPLED_NUMBERS = 2**22


@dataclass
class Matches:
    refuse: bool
    records: list[dict[str, Any]] = field(default_factory=list)

    def compare(self, side: str, first: str, ours: pa.Array, second: str, theirs: pa.Array) -> int:
        """Records how many ids two inputs share and returns it. Under half of the smaller side is refused."""
        matched, smaller = shared(ours, theirs), min(len(ours), len(theirs))
        self.records.append(
            {"side": side, "inputs": [first, second], "ids": [len(ours), len(theirs)], "matched": matched}
        )
        if 2 * matched < smaller and self.refuse:
            raise InputError(
                "id_mismatch",
                f"Only {matched:,} of {smaller:,} {side} ids "
                f"({100 * matched // smaller}%) match between {first} "
                f"({quoted(_unmatched(ours, theirs), 3)}) and {second} "
                f"({quoted(_unmatched(theirs, ours), 3)}). Export the "
                "same ids in both, or set options.on_id_mismatch to intersect "
                "to go on with those that match.",
            )
        return matched


def shared(ours: pa.Array, theirs: pa.Array) -> int:
    return int((positions(ours, theirs) >= 0).sum())


def _unmatched(ours: pa.Array, theirs: pa.Array) -> pa.Array:
    return ours.filter(positions(ours, theirs) < 0).sort()


def check_counts_not_swapped(user_rows: int, item_rows: int, users: int, items: int) -> None:
    if users != items and (user_rows, item_rows) == (items, users):
        raise InputError(
            "swapped_inputs",
            f"There are {users:,} users and {items:,} items, but {user_rows:,} user vectors "
            f"and {item_rows:,} item vectors. {SWAPPED}",
        )


def check_ids_not_swapped(user_rows: pa.Array, item_rows: pa.Array, users: pa.Array, items: pa.Array) -> None:
    """Users and items both numbered from 0 match either way round, so the better fit decides."""

    def fit(ours: pa.Array, theirs: pa.Array) -> float:
        both = shared(ours, theirs)
        return both / (len(ours) + len(theirs) - both)

    if fit(user_rows, items) > max(fit(user_rows, users), 0.5) and fit(item_rows, users) > max(
        fit(item_rows, items), 0.5
    ):
        raise InputError(
            "swapped_inputs",
            f"The ids of the {len(user_rows):,} user vectors fit the {len(items):,} items, and those of the "
            f"{len(item_rows):,} item vectors fit the {len(users):,} users. {SWAPPED} If not, "
            "set options.on_id_mismatch to intersect.",
        )


def check_vectors_fit_ratings(snapshot: Snapshot, cosine: bool, notes: Notes) -> None:
    """Warns when users score their own liked items no higher than other users' liked items.

    That is what ids in the wrong order do. Random items would be too easy a comparison: with only the users
    shuffled, popular items still score high for everyone.
    """
    ratings, users, items = snapshot.ratings, snapshot.user_vectors, snapshot.item_vectors
    if ratings is None or users is None or items is None:
        return
    random = np.random.default_rng(0)
    active = np.flatnonzero(row_sizes(ratings)[users.rows])
    affordable = max(100, SAMPLED_NUMBERS // (SAMPLED_ITEMS * items.values.shape[1]))
    chosen = random.permutation(active)[: min(SAMPLED_USERS, affordable)]
    liked = _liked(ratings[users.rows[chosen]], snapshot.explicit)[:, items.rows]
    sizes = row_sizes(liked)
    chosen, starts, sizes = chosen[sizes > 0], liked.indptr[:-1][sizes > 0], sizes[sizes > 0]
    if len(chosen) < 2:
        return
    own = liked.indices[starts[:, None] + random.integers(sizes[:, None], size=(len(chosen), SAMPLED_ITEMS))]
    wins = _wins(users.values[chosen], items, own, cosine)
    error = wins.std(ddof=1) / np.sqrt(len(wins))
    if wins.mean() <= 0.5 + min(3 * error, 0.15):
        notes.warn(
            "scores_at_chance",
            len(chosen),
            "Users score their own rated items no higher than chance: above other "
            f"users' items {wins.mean():.0%} of "
            "the time, where chance is 50%. Check that the ids are in the order of the vectors' rows.",
        )


def _liked(ratings: Sparse, explicit: bool) -> Sparse:
    sizes = row_sizes(ratings)
    means = np.repeat(ratings.sum(axis=1) / np.maximum(sizes, 1), sizes)
    return pattern(ratings, ratings.data >= means - 1e-9 if explicit else None)


def _wins(users: Floats, items: Vectors, own: Ints, cosine: bool) -> Floats:
    """For each user, how often an item of the user's own outscores one of the next few users'."""
    vectors = unit_rows(items.values[own]) if cosine else items.values[own].astype(np.float64)
    users = (unit_rows(users) if cosine else users).transpose(0, 2, 1)
    shifts = range(min(COMPARED_USERS + 1, len(users)))
    mine, *others = ((np.roll(vectors, shift, axis=0) @ users).max(axis=2) for shift in shifts)
    signs = np.sign(mine[:, :, None] - np.concatenate(others, axis=1)[:, None, :])
    return np.asarray(0.5 + signs.mean(axis=(1, 2)) / 2)

"""Reads an audit's inputs, and checks that the model knows the users that it came with."""

from dataclasses import replace

import numpy as np

from recaudit.core.arrays import Floats, Ints, row_sizes
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.data.profiles import liked_items
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.alignment.assemble import read_aligned
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.roles.read import GroupColumns
from recaudit.pipeline.options import Options
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel
from recaudit.stats.options import GroupOptions

SAMPLED_USERS = 2000
SAMPLED_ITEMS = 16
COMPARED_USERS = 4
SAMPLED_NUMBERS = 2**22


def read_snapshot(sources: Sources, options: Options, k: int) -> Snapshot:
    aligned = read_aligned(sources, options_of(InputOptions, options), group_columns(options), k)
    return with_fit_checked(aligned, options)


def group_columns(options: GroupOptions) -> GroupColumns:
    parts = [part for entry in options.group_by for part in (entry if isinstance(entry, list) else [entry])]
    return GroupColumns(
        plain=frozenset(part for part in parts if isinstance(part, str)),
        binned=frozenset(part.column for part in parts if not isinstance(part, str)),
    )


def with_fit_checked(snapshot: Snapshot, options: Options) -> Snapshot:
    notes = Notes(list(snapshot.warnings))
    _check_vectors_fit_ratings(snapshot, options, notes)
    return replace(snapshot, warnings=notes.warnings)


def _check_vectors_fit_ratings(snapshot: Snapshot, options: Options, notes: Notes) -> None:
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
    liked = liked_items(ratings[users.rows[chosen]], snapshot.explicit, options.liked_threshold)[
        :, items.rows
    ]
    sizes = row_sizes(liked)
    chosen, starts, sizes = chosen[sizes > 0], liked.indptr[:-1][sizes > 0], sizes[sizes > 0]
    if len(chosen) < 2:
        return
    own = liked.indices[starts[:, None] + random.integers(sizes[:, None], size=(len(chosen), SAMPLED_ITEMS))]
    sampled = VectorModel(items, Vectors(np.arange(len(chosen)), users.values[chosen]), snapshot.item_biases)
    scorer = Scorer.of(len(chosen), sampled.select_items(np.unique(own)), None, options.similarity)
    wins = _wins(scorer, items.rows[own])
    error = wins.std(ddof=1) / np.sqrt(len(wins))
    if wins.mean() <= 0.5 + min(3 * error, 0.15):
        notes.warn(
            "scores_at_chance",
            len(chosen),
            "Users score their own rated items no higher than chance: above other "
            f"users' items {wins.mean():.0%} of "
            "the time, where chance is 50%. Check that the ids are in the order of the vectors' rows.",
        )


def _wins(scorer: Scorer, own: Ints) -> Floats:
    """For each user, how often an item of the user's own outscores one of the next few users'."""
    users, shifts = np.arange(len(own)).repeat(own.shape[1]), range(min(COMPARED_USERS + 1, len(own)))
    mine, *others = (
        scorer.scores(users, np.roll(own, shift, axis=0).ravel()).reshape(own.shape) for shift in shifts
    )
    signs = np.sign(mine[:, :, None] - np.concatenate(others, axis=1)[:, None, :])
    return np.asarray(0.5 + signs.mean(axis=(1, 2)) / 2)

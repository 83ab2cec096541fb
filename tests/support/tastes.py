"""Ratings with a planted answer: each user loves one genre, and the items say which genre they are."""

import numpy as np
import pandas as pd

from recaudit.data.profiles import profiles_of
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.pipeline.reading import read_whole
from recaudit.recommenders.interface import Training
from recaudit.recommenders.registry import train
from recaudit.scoring.top_k import rank_users

WORDS = {
    "Space": ["rocket", "planet", "alien", "orbit", "comet"],
    "Western": ["sheriff", "saloon", "horse", "desert", "outlaw"],
    "Romance": ["wedding", "letter", "kiss", "heart", "summer"],
}


def taste_inputs(seed=0, users=90, items=60):
    """User n and item m match when n and m are equal modulo 3. Low item numbers are more popular."""
    random, genres = np.random.default_rng(seed), list(WORDS)
    matches = np.arange(users)[:, None] % 3 == np.arange(items) % 3
    rated = np.nonzero(random.random((users, items)) < np.linspace(0.65, 0.25, items))
    stars = np.where(matches, 4, 1)[rated] + random.integers(2, size=len(rated[0]))
    titles = [" ".join(random.choice(WORDS[genres[item % 3]], 4)) for item in range(items)]
    return {
        "ratings": pd.DataFrame({"user_id": rated[0], "item_id": rated[1], "rating": stars}),
        "items": pd.DataFrame({"item_id": range(items), "title": titles, "genres": np.resize(genres, items)}),
    }


def training_of(inputs, **options):
    options = parse_options(options)
    dataset, partition = read_whole(as_sources(inputs), options)
    snapshot = dataset.snapshot_of(partition)
    profiles = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold)
    return Training(snapshot, profiles, options)


def lists_of(training, depth=None):
    """Each user's list of item ids, by user id."""
    snapshot, trained, depth = training.snapshot, train(training), depth or training.options.k
    if trained.rank:
        lists = trained.rank(depth).items
    else:
        model = trained.model.select_items(snapshot.catalog[trained.model.items.rows])
        lists = rank_users(model, len(snapshot.user_ids), depth, training.hidden)
    return {
        user: list(snapshot.item_ids[row[row >= 0]])
        for user, row in zip(snapshot.user_ids, lists, strict=True)
    }

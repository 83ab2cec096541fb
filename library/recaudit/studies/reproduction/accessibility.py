"""The two synthetic experiments of Guo, Krauth, Jordan and Garg (2021).

The paper cross-validates its penalties and does not give them, so they are fixed here.
"""

from collections.abc import Iterator

import numpy as np

from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.core.arrays import Bools, Floats, Ints, Sparse, unit_rows
from recaudit.core.progress import no_tick
from recaudit.data.snapshot import Vectors
from recaudit.recommenders.explicit_als import fit_explicit_als
from recaudit.recommenders.matrices import entries, entry_rows, with_values
from recaudit.recommenders.multi_vector import fit_multi_vector
from recaudit.recommenders.parameters import MultiVector
from recaudit.scoring.pair_scores import pair_scores
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel
from recaudit.studies.reproduction.figures import Figure
from recaudit.studies.synthetic import (
    MINORITY_TOPIC,
    TOPIC_USERS,
    TopicWorld,
    single_vector_model,
    topic_world,
    uniform_world,
)

POOL = 400
PAIRS = np.column_stack(np.triu_indices(POOL, 1))
SWEEPS = 15
UNIFORM_PENALTY = 1.0
TOPIC_PENALTY = 1.2
"""Three times the deviation of the ratings, which is one of the penalties that the recommenders try."""
HELD_OUT = 0.1


def first_setting(seed: int, scale: float = 1.0) -> Iterator[Figure]:
    """Users with two interests, and items, all spread evenly over the sphere."""
    true_users, true_items, ratings = uniform_world(seed, scale)
    pool = _most_rated(ratings)
    users, items = fit_explicit_als(ratings, 32, UNIFORM_PENALTY, SWEEPS, seed, unit_length=True)
    by_similarity = np.argsort((true_items[pool][PAIRS[:, 0]] * true_items[pool][PAIRS[:, 1]]).sum(axis=1))
    least, most = by_similarity[: len(PAIRS) // 100], by_similarity[-(len(PAIRS) // 100) :]
    for model, tops, paper in (
        ("oracle", _top_two(true_users, true_items[pool]), ("53.5%", None, "near 1")),
        ("trained", _top_two(users, items[pool]), ("35.7%", "100%", "over 10")),
    ):
        counts = Sparse((np.ones(len(tops)), tuple(np.sort(tops).T)), (POOL, POOL)).toarray()[tuple(PAIRS.T)]
        ratio = counts[most].sum() / counts[least].sum() if counts[least].any() else None
        yield Figure(name=f"Pairs in some top 2, {model}", paper=paper[0], values=[np.mean(counts > 0)])
        yield Figure(
            name=f"Items in some top 2, {model}", paper=paper[1], values=[len(np.unique(tops)) / POOL]
        )
        name = f"Users a pair, most over least similar 1%, {model}"
        yield Figure(name=name, paper=paper[2], values=[ratio], share=False)
    passed = _fold_in(items[pool])
    yield Figure(name="Fold-in, least similar 1% of pairs", paper="about 85%", values=[passed[least].mean()])
    yield Figure(name="Fold-in, most similar 1% of pairs", paper="about 100%", values=[passed[most].mean()])


def second_setting(seed: int, scale: float = 1.0) -> Iterator[Figure]:
    """A minority of users pairs a common topic with one that nobody else likes."""
    world = topic_world(seed, max(round(TOPIC_USERS * scale), 100))
    pool = _most_rated(world.ratings)
    yield from _minority_figures(
        world, pool, "oracle", world.user_vectors, world.item_vectors, ("45%", "30%")
    )
    yield from _minority_figures(
        world, pool, "paper's ALS", *single_vector_model(world, seed), ("over 99%", "0%")
    )

    held = np.random.default_rng([seed, 1]).random(world.ratings.nnz) < HELD_OUT
    seen, unseen = entries(world.ratings, ~held), entries(world.ratings, held)
    mean = seen.data.mean()
    single = fit_explicit_als(with_values(seen, seen.data - mean), 32, TOPIC_PENALTY, SWEEPS, seed)
    multi = fit_multi_vector(seen, MultiVector(name="multi_vector"), TOPIC_PENALTY, seed, no_tick)
    for model, (users, items), offset in (("explicit_als", single, mean), ("multi_vector", multi, 0.0)):
        yield from _minority_figures(world, pool, model, users, items, (None, None))
        errors = (
            offset + pair_scores(users, items, entry_rows(unseen), unseen.indices).max(axis=1) - unseen.data
        )
        yield Figure(
            name=f"Held-out RMSE, {model}", paper=None, values=[np.mean(errors**2) ** 0.5], share=False
        )


def topic_fold_in(seed: int, scale: float = 1.0) -> Iterator[Figure]:
    """The second setting's figure 2c, which takes 64 factors of unit length."""
    world = topic_world(seed, max(round(TOPIC_USERS * scale), 100))
    pool = _most_rated(world.ratings)
    _, items = fit_explicit_als(world.ratings, 64, 1.0, SWEEPS, seed, unit_length=True)
    passed, minority_items = (
        _fold_in(items[pool]),
        (world.item_topics[pool] == MINORITY_TOPIC)[PAIRS].sum(axis=1),
    )
    for name, count, paper in (("two majority items", 0, "60% to 81%"), ("minority with majority", 1, "35%")):
        yield Figure(name=f"Fold-in, {name}", paper=paper, values=[passed[minority_items == count].mean()])


def _minority_figures(
    world: TopicWorld,
    pool: Ints,
    model: str,
    users: Floats,
    items: Floats,
    paper: tuple[str | None, str | None],
) -> Iterator[Figure]:
    topics = world.item_topics[pool][_top_two(users[world.minority], items[pool])]
    yield Figure(name=f"Minority items, {model}", paper=paper[0], values=[np.mean(topics == MINORITY_TOPIC)])
    yield Figure(name=f"Mixed pairs, {model}", paper=paper[1], values=[np.mean(topics[:, 0] != topics[:, 1])])


def _most_rated(ratings: Sparse) -> Ints:
    return np.argsort(-np.bincount(ratings.indices, minlength=ratings.shape[1]), kind="stable")[:POOL]


def _top_two(users: Floats, items: Floats) -> Ints:
    stacked = Vectors(np.arange(len(users)), users.reshape(len(users), -1, items.shape[1]))
    return top_k(VectorModel(Vectors(np.arange(len(items)), items), stacked), 2)[0]


def _fold_in(items: Floats) -> Bools:
    fold_in = fold_in_of(unit_rows(items))
    return np.concatenate([fold_in.passes(block) for block in np.array_split(PAIRS, 20)])

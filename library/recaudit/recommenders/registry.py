"""Every recommender that can be trained, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from recaudit.core.errors import InputError
from recaudit.core.named import names_of
from recaudit.core.records import Record
from recaudit.recommenders.baselines import train_popular, train_random
from recaudit.recommenders.biased import train_biased_mf, train_funk_svd
from recaudit.recommenders.bpr import train_bpr
from recaudit.recommenders.content import train_doc2vec, train_lsi, train_tfidf, train_word2vec
from recaudit.recommenders.explicit_als import train_explicit_als
from recaudit.recommenders.graph import train_pagerank, train_personalized_pagerank
from recaudit.recommenders.implicit_als import train_implicit_als
from recaudit.recommenders.interface import UNSUPPORTED, Trained, Training, diverged
from recaudit.recommenders.multi_vector import train_multi_vector
from recaudit.recommenders.neighbors import train_neighbors
from recaudit.recommenders.parameters import Parameters

Family = Literal["baseline", "collaborative", "content", "graph"]


@dataclass(frozen=True)
class Recommender:
    train: Callable[[Training, Any], Trained]
    family: Family
    embeddings: bool = False
    needs_explicit_ratings: bool = False


RECOMMENDERS = {
    "random": Recommender(train_random, "baseline"),
    "popular": Recommender(train_popular, "baseline"),
    "user_knn": Recommender(train_neighbors, "collaborative"),
    "item_knn": Recommender(train_neighbors, "collaborative"),
    "funk_svd": Recommender(train_funk_svd, "collaborative", embeddings=True, needs_explicit_ratings=True),
    "biased_mf": Recommender(train_biased_mf, "collaborative", embeddings=True, needs_explicit_ratings=True),
    "implicit_als": Recommender(train_implicit_als, "collaborative", embeddings=True),
    "bpr": Recommender(train_bpr, "collaborative", embeddings=True),
    "explicit_als": Recommender(
        train_explicit_als, "collaborative", embeddings=True, needs_explicit_ratings=True
    ),
    "multi_vector": Recommender(
        train_multi_vector, "collaborative", embeddings=True, needs_explicit_ratings=True
    ),
    "tfidf": Recommender(train_tfidf, "content"),
    "lsi": Recommender(train_lsi, "content", embeddings=True),
    "word2vec": Recommender(train_word2vec, "content", embeddings=True),
    "doc2vec": Recommender(train_doc2vec, "content", embeddings=True),
    "pagerank": Recommender(train_pagerank, "graph"),
    "personalized_pagerank": Recommender(train_personalized_pagerank, "graph"),
}


class RecommenderDescription(Record):
    name: str
    family: Family
    description: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of each parameter, with its default.")
    embeddings: bool = Field(
        description="Whether it has vectors, to audit for accessibility and to download."
    )
    needs_explicit_ratings: bool


def describe_recommenders() -> list[RecommenderDescription]:
    schemas = {name: model.model_json_schema() for name, model in names_of(Parameters).items()}
    return [
        RecommenderDescription(
            name=name,
            family=recommender.family,
            description=schemas[name]["description"],
            parameters={key: schema for key, schema in schemas[name]["properties"].items() if key != "name"},
            embeddings=recommender.embeddings,
            needs_explicit_ratings=recommender.needs_explicit_ratings,
        )
        for name, recommender in RECOMMENDERS.items()
    ]


def train(training: Training) -> Trained:
    """Trains `training.options.recommender`."""
    parameters = training.options.recommender
    recommender = RECOMMENDERS[parameters.name]
    if recommender.needs_explicit_ratings and not training.snapshot.explicit:
        raise InputError(
            UNSUPPORTED,
            f"{parameters.name} predicts ratings, and this feedback is implicit. Choose implicit_als or bpr, "
            "or set options.feedback to explicit if the values are ratings.",
        )
    try:
        trained = recommender.train(training, parameters)
    except np.linalg.LinAlgError:
        raise diverged(parameters.name) from None
    if trained.model and not np.isfinite(trained.model.items.values).all():
        raise diverged(parameters.name)
    return trained

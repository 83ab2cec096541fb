"""Each recommender's parameters. A class's docstring is its description in the API."""

from typing import Annotated, Literal

from pydantic import Field

from recaudit.core.records import StrictModel

Factors = Annotated[int, Field(ge=1, le=1024, description="Dimensions of each vector.")]
Iterations = Annotated[int, Field(ge=1, le=1000, description="Passes over the training data.")]
Penalty = Annotated[float, Field(ge=1e-6, le=1e9, description="Weight of the penalty on squared length.")]
LearningRate = Annotated[float, Field(gt=0, le=1, description="Step size of gradient descent.")]
Count = Annotated[int, Field(ge=1, le=10_000)]


class Random(StrictModel):
    """Draws each list at random from the catalogue."""

    name: Literal["random"]


class Popular(StrictModel):
    """Draws each list at random from the most popular items that the user may be shown."""

    name: Literal["popular"]
    pool: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="How many to draw from, and at least k. Default: a fifth of the catalogue, up to 100.",
    )


class Neighborhood(StrictModel):
    name: str
    neighbors: Count = Field(100, description="The most neighbours that one score rests on.")
    min_neighbors: Count = Field(1, description="Items with fewer neighbours are not listed.")


class UserKnn(Neighborhood):
    """Scores an item by the ratings of the most similar users who rated it."""

    name: Literal["user_knn"]


class ItemKnn(Neighborhood):
    """Scores an item by the user's ratings of the items most similar to it."""

    name: Literal["item_knn"]


class FunkSvd(StrictModel):
    """Biases and factors of the ratings, learnt one factor at a time by gradient descent."""

    name: Literal["funk_svd"]
    factors: Factors = 50
    iterations: Iterations = 100
    learning_rate: LearningRate = 0.001
    regularization: Penalty = 0.015


class BiasedMf(StrictModel):
    """Biases and factors of the ratings, by alternating least squares with a penalty for each rating."""

    name: Literal["biased_mf"]
    factors: Factors = 50
    iterations: Iterations = 20
    regularization: Penalty = 0.1


class ImplicitAls(StrictModel):
    """Weighted matrix factorisation of liked items, by `implicit`."""

    name: Literal["implicit_als"]
    factors: Factors = 50
    iterations: Iterations = 15
    regularization: Penalty = 0.01
    alpha: float = Field(1.0, gt=0, le=1e6, description="Multiplies the weight of liked items.")


class Bpr(StrictModel):
    """Bayesian personalised ranking of liked items above the rest, by `implicit`."""

    name: Literal["bpr"]
    factors: Factors = 50
    iterations: Iterations = 100
    learning_rate: LearningRate = 0.01
    regularization: Penalty = 0.01


class LeastSquares(StrictModel):
    name: str
    factors: Factors = 32
    iterations: Iterations = 15
    regularization: Penalty | Annotated[list[Penalty], Field(min_length=1, max_length=20)] | None = Field(
        None,
        description="One penalty, or several to cross-validate. "
        "Default: 1, 3, 10 and 30 times the ratings' standard deviation.",
    )
    folds: int = Field(3, ge=2, le=20, description="Folds of the cross-validation.")


class ExplicitAls(LeastSquares):
    """Factors of the observed ratings, by alternating least squares with no biases."""

    name: Literal["explicit_als"]
    center: bool = Field(True, description="Subtract the mean of all ratings first.")
    unit_length: Literal["none", "items", "both"] = Field(
        "none", description="items: item vectors, after training. both: both sides, after every pass."
    )


class MultiVector(LeastSquares):
    """Like explicit_als, but a user has several vectors and scores an item by the best of them."""

    name: Literal["multi_vector"]
    factors: Annotated[Factors, Field(ge=2)] = 32
    iterations: Iterations = 8
    vectors: int = Field(2, ge=2, le=16, description="Vectors for each user.")
    balance: float = Field(
        0.7, ge=0, le=1, description="How far the top scores of a user's vectors are levelled at the end."
    )


class Tfidf(StrictModel):
    """Lists the items whose TF-IDF weighted words and labels are nearest to those of the liked items."""

    name: Literal["tfidf"]


class Lsi(StrictModel):
    """Like tfidf, in the space of the leading singular vectors."""

    name: Literal["lsi"]
    factors: Factors = 50


class Word2Vec(StrictModel):
    """Like tfidf, with an item as the mean of its words' vectors: uploaded ones, else trained by gensim."""

    name: Literal["word2vec"]
    factors: Factors = 50
    iterations: Iterations = 10


class Doc2Vec(StrictModel):
    """Like tfidf, with a vector for each item's words and labels trained by gensim."""

    name: Literal["doc2vec"]
    factors: Factors = 50
    iterations: Iterations = 20


class Walk(StrictModel):
    name: str
    damping: float = Field(0.85, gt=0, le=0.99, description="The chance that a walk takes another step.")


class PageRank(Walk):
    """Lists the items most visited by a random walk over users, liked items and item attributes."""

    name: Literal["pagerank"]


class PersonalizedPageRank(Walk):
    """Like pagerank, with a walk for each user that always restarts at that user."""

    name: Literal["personalized_pagerank"]


Parameters = (
    Random
    | Popular
    | UserKnn
    | ItemKnn
    | FunkSvd
    | BiasedMf
    | ImplicitAls
    | Bpr
    | ExplicitAls
    | MultiVector
    | Tfidf
    | Lsi
    | Word2Vec
    | Doc2Vec
    | PageRank
    | PersonalizedPageRank
)

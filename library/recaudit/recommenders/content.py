"""Recommenders that compare what items are about: a user is the mean of the liked items, scored by cosine."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recaudit.core.arrays import Floats, Sparse, unit_rows
from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import map_blocks
from recaudit.data.snapshot import WordVectors
from recaudit.recommenders.documents import Documents, documents_of
from recaudit.recommenders.interface import UNSUPPORTED, Trained, Training, vector_model
from recaudit.recommenders.matrices import unit_sparse_rows
from recaudit.recommenders.parameters import Doc2Vec, Lsi, Tfidf, Word2Vec
from recaudit.recommenders.shortlist import Tile, shortlist, tile_rows

NEGLIGIBLE = 1e-9


def train_tfidf(training: Training, _: Tfidf) -> Trained:
    items, liked = documents_of(training.snapshot).tfidf(), training.liked
    by_term = Sparse(items.T)

    def score_histories(histories: Sparse) -> Floats:
        cosines = (unit_sparse_rows(histories @ items) @ by_term).toarray()
        return np.where(cosines > 0, cosines, np.nan)

    def score(users: slice) -> Tile:
        return Tile(users.start, 0, score_histories(liked[users]))

    def tiles() -> Iterator[Tile]:
        return map_blocks(score, liked.shape[0], tile_rows(max(items.shape)), training.tick)

    return Trained(rank=lambda depth: shortlist(tiles(), training, depth), score_histories=score_histories)


def train_lsi(training: Training, parameters: Lsi) -> Trained:
    items = documents_of(training.snapshot).tfidf()
    if min(items.shape) > parameters.factors + 1:
        topics = sparse.linalg.svds(items, parameters.factors, rng=training.options.seed)[2][::-1]
    else:
        topics = np.linalg.svd(items.toarray(), full_matrices=False)[2][: parameters.factors]
    return _from_item_vectors(training, items @ topics.T)


def train_word2vec(training: Training, parameters: Word2Vec) -> Trained:
    """Words are weighted by TF-IDF, or the commonest would decide every item's direction."""
    words = training.snapshot.word_vectors
    documents = documents_of(training.snapshot, labels_as_words=words is not None)
    if words is None:
        model = _gensim(parameters).Word2Vec(documents.sentences(), sg=1, **_settings(training, parameters))
        words = WordVectors(pd.Index(model.wv.index_to_key), model.wv.vectors)
    return _from_item_vectors(training, _centered(_mean_word_vectors(documents, words)))


def train_doc2vec(training: Training, parameters: Doc2Vec) -> Trained:
    documents, gensim = documents_of(training.snapshot), _gensim(parameters)
    tagged = [
        gensim.doc2vec.TaggedDocument(terms, [item]) for item, terms in enumerate(documents.sentences())
    ]
    model = gensim.Doc2Vec(tagged, dm=0, **_settings(training, parameters))
    return _from_item_vectors(
        training, _centered(model.dv.vectors * (np.diff(documents.starts) > 0)[:, None])
    )


def _gensim(parameters: Word2Vec | Doc2Vec) -> Any:
    try:
        from gensim import models
    except ImportError:
        raise InputError(
            UNSUPPORTED,
            f"Training {parameters.name} needs gensim. Install it with: pip install gensim",
        ) from None
    return models


def _settings(training: Training, parameters: Word2Vec | Doc2Vec) -> dict[str, Any]:
    from gensim.models.callbacks import CallbackAny2Vec

    class Progress(CallbackAny2Vec):  # type: ignore[misc]
        passes = 0

        def on_epoch_end(self, _: Any) -> None:
            self.passes += 1
            training.tick(self.passes / parameters.iterations)

    return {
        "vector_size": parameters.factors,
        "epochs": parameters.iterations,
        "min_count": 1,
        "seed": training.options.seed,
        "workers": 1,  # More would race on the vectors, and give another model each time.
        "callbacks": [Progress()],
    }


def _mean_word_vectors(documents: Documents, words: WordVectors) -> Floats:
    """Terms are in lower case. They match that spelling if the vectors have it, else the first other one."""
    lowered = words.words.str.lower()
    preferred = np.argsort(lowered != words.words, kind="stable")
    preferred = preferred[~lowered[preferred].duplicated()]
    positions = lowered[preferred].get_indexer(documents.terms)
    known = np.flatnonzero(positions >= 0)
    if not len(known):
        raise InputError("word_mismatch", "word_vectors holds none of the words in the items table.")
    return np.asarray(documents.tfidf()[:, known] @ words.values[preferred[positions[known]]])


def _centered(items: Floats) -> Floats:
    """Removes the direction that all word embeddings share, which makes every cosine nearly 1."""
    items, described = unit_rows(items), items.any(axis=1)
    items[described] -= items[described].sum(axis=0) / max(described.sum(), 1)
    return items


def _from_item_vectors(training: Training, items: Floats) -> Trained:
    """Items with nothing to describe them get no vector, and are never listed."""
    described = np.linalg.norm(items, axis=1) > NEGLIGIBLE
    items = unit_rows(items) * described[:, None]
    liked = Sparse(training.liked[:, np.flatnonzero(described)])
    if not liked.nnz:
        raise InputError(UNSUPPORTED, "A content recommender needs text or labels for items that users like.")
    return Trained(
        vector_model(liked, unit_rows(liked @ items[described]), items).select_items(described),
        score_histories=lambda histories: np.where(described, (histories @ items) @ items.T, np.nan),
    )

"""Models of goodbooks that score a new history, to probe."""

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import real_data
from recaudit.core.arrays import unit_rows
from recaudit.core.progress import no_tick
from recaudit.recommenders.implicit_als import fit_implicit_als
from recaudit.recommenders.parameters import ImplicitAls

POOL = 2500


class Books:
    """The most liked books. A `share` under 1 keeps that much of the likes, as an earlier week would have."""

    def __init__(self, share: float = 1.0, seed: int = 0) -> None:
        ratings = pd.read_csv(real_data("goodbooks") / "ratings.csv")
        likes = ratings[ratings["rating"] >= ratings.groupby("user_id")["rating"].transform("mean")]
        books = likes["book_id"].value_counts().index[:POOL]
        self.likes = likes[likes["book_id"].isin(books)][["user_id", "book_id"]]
        kept = self.likes.sample(frac=share, random_state=seed).sort_index()
        self.users, self.books = pd.factorize(kept["user_id"])[0], books.get_indexer(kept["book_id"])
        self.liked = sparse.csr_array((np.ones(len(kept)), (self.users, self.books)))
        self.ids = books.astype(str).to_numpy(object)
        self.numbers = {id_: number for number, id_ in enumerate(self.ids)}
        self.gram = (self.liked.T @ self.liked).toarray()

    def model(self, score, noise: float = 0.0, seed: int = 0):
        """`score` takes the history's item numbers. `noise` is in standard deviations of the scores."""
        random = np.random.default_rng(seed)

        def top(history, attributes, k):
            liked = [self.numbers[id_] for id_ in history]
            scores = np.array(score(liked), float)
            if noise:
                scores += noise * scores.std() * random.standard_normal(len(scores))
            scores[liked] = -np.inf
            best = np.argpartition(-scores, k)[:k]
            return list(self.ids[best[np.argsort(-scores[best])]])

        return top

    def factors(self, size: int = 64, seed: int = 0) -> np.ndarray:
        parameters = ImplicitAls(name="implicit_als", factors=size)
        return np.asarray(fit_implicit_als(self.liked, seed, no_tick, parameters)[1], float)

    def als(self, size: int = 64, seed: int = 0):
        items = self.factors(size, seed)
        folded = items @ np.linalg.inv(items.T @ items + 0.01 * np.eye(size))
        return lambda liked: items @ folded[liked].sum(axis=0)

    def best_cosine(self):
        lengths = np.sqrt(self.gram.diagonal())
        cosines = self.gram / np.outer(lengths, lengths)
        return lambda liked: cosines[liked].max(axis=0)

    def ease(self, penalty: float = 200):
        inverse = np.linalg.inv(self.gram + penalty * np.eye(len(self.gram)))
        weights = -inverse / inverse.diagonal()
        return lambda liked: weights[liked].sum(axis=0)

    def mean_vector(self, last: int = 1000):
        items = unit_rows(self.factors())
        return lambda liked: items @ items[liked[-last:]].mean(axis=0)

    def sequence(self, decay: float = 0.7, window: int = 5):
        """A Markov chain on the order in which books were rated, which weighs recent ones most."""
        follows = np.zeros_like(self.gram)
        order = np.argsort(self.users, kind="stable")
        users, books = self.users[order], self.books[order]
        for gap in range(1, window + 1):
            same = users[gap:] == users[:-gap]
            np.add.at(follows, (books[:-gap][same], books[gap:][same]), 1 / gap)
        follows /= follows.sum(axis=1, keepdims=True) + 1
        return lambda liked: decay ** np.arange(len(liked))[::-1] @ follows[liked]

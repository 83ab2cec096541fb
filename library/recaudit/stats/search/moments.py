"""Means, ratios and their errors for many cells at once, from sums of products of per-user values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from recaudit.core.arrays import Floats

# A small cell may by chance hold none of the users who vary most, so it borrows from everyone's spread.
BORROWED_USERS = 30


def width_of(columns: int) -> int:
    return (columns + 1) * (columns + 2) // 2


def products(columns: Sequence[Floats]) -> list[Floats]:
    """Each product of two of 1 and the columns. All are 0 for a user who lacks a value."""
    complete = ~np.isnan(np.sum(columns, axis=0))
    terms = [np.where(complete, column, 0.0) for column in columns]
    pairs = (first * second for place, first in enumerate(terms) for second in terms[place:])
    return [complete.astype(np.float64), *terms, *pairs]


@dataclass(frozen=True)
class Moments:
    gram: Floats
    """Cells × terms × terms, where term 0 is the constant 1."""

    @classmethod
    def of(cls, sums: Floats) -> "Moments":
        """From cells × the sums of `products`."""
        terms = int(np.sqrt(2 * sums.shape[1]))
        gram, (rows, columns) = np.zeros((len(sums), terms, terms)), np.triu_indices(terms)
        gram[:, rows, columns] = gram[:, columns, rows] = sums
        return cls(gram)

    @property
    def users(self) -> Floats:
        return self.gram[:, 0, 0]

    def ratio(self, above: int, below: int) -> tuple[Floats, Floats]:
        """One term's sum over another's, and the weights of the terms in a user's influence on it."""
        total, weights = self.gram[:, 0, below], np.zeros(self.gram.shape[:2])
        # What is left of a sum after taking away all its parts is rounding.
        total = np.where(np.abs(total) > 1e-9, total, np.nan)
        value = self.gram[:, 0, above] / total
        weights[:, above], weights[:, below] = self.users / total, -value * self.users / total
        return value, weights

    def variance(self, weights: Floats) -> Floats:
        """Of the influences that have these weights. They sum to zero in each cell."""
        squares = np.einsum("ci,cij,cj->c", weights, self.gram, weights)
        return np.asarray(np.maximum(squares, 0) / np.maximum(self.users - 1, 1))

    def error(self, weights: Floats, everyone: float | None = None) -> Floats:
        """The standard error. `everyone` is the variance among all users; by default, cell 0's."""
        own, users = self.variance(weights), np.maximum(self.users, 1)
        pooled = np.nan_to_num(own[0] if everyone is None else everyone)
        borrowed = (users * own + BORROWED_USERS * pooled) / (users + BORROWED_USERS)
        return np.asarray(np.sqrt(np.maximum(own, borrowed) / users))


def quantiles(users: Floats, tail: float) -> Floats:
    """Student's, for each cell."""
    counts, places = np.unique(np.clip(np.nan_to_num(users), 2, 2000).astype(int), return_inverse=True)
    return np.asarray(-stdtrit(counts - 1, tail)[places])

"""Means, ratios and their errors for many cells at once, from sums of products of per-user values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel

# A small cell may by chance hold none of the users who vary most, so it borrows from everyone's spread.
BORROWED_USERS = 30


def width_of(columns: int) -> int:
    return (columns + 1) * (columns + 2) // 2


def products(measures: Sequence[Sequence[Floats]], users: int) -> Floats:
    """A row a user. For each measure in turn, it has each product of two of 1 and the measure's columns.

    All of a measure's are 0 for a user who lacks one of its values.
    """
    counts = np.array([len(columns) for columns in measures], np.int64)
    values = np.array([column for columns in measures for column in columns], np.float64)
    table = np.empty((users, sum(map(width_of, counts))))
    _fill_products(values.reshape(counts.sum(), users), counts, table)
    return table


@kernel
def _fill_products(values: Floats, counts: Ints, table: Floats) -> None:
    terms = np.empty(len(values) + 1)
    for user in range(len(table)):
        column, place = np.uint64(0), np.uint64(0)
        for count in counts:
            size, total = np.uint64(count + 1), 0.0
            for term in range(np.uint64(1), size):
                terms[term] = values[column, user]
                total += terms[term]
                column += np.uint64(1)
            terms[0] = 1.0
            if np.isnan(total):
                terms[:size] = 0.0
            for first in range(size):
                for second in range(first, size):
                    table[user, place] = terms[first] * terms[second]
                    place += np.uint64(1)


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

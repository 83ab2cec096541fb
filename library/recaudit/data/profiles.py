"""What the ratings say before any model is involved."""

from dataclasses import dataclass, replace

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, divide, highest, pattern, row_sizes
from recaudit.data.products import column_sizes, sum_over


@dataclass(frozen=True)
class Profiles:
    rated: Sparse
    liked: Sparse
    raters: Ints
    popularity: Floats
    head: Bools
    """The most popular fifth of the catalogue, rounded up."""
    tail: Bools
    """The least popular fifth."""

    def of_users(self, ratings: Sparse, explicit: bool, liked_threshold: float | None) -> "Profiles":
        """The profiles of these users, among whom items keep the popularity that they have here."""
        rated = pattern(ratings)
        liked = liked_items(ratings, explicit, liked_threshold) if explicit else rated
        return replace(self, rated=rated, liked=liked)


def profiles_of(ratings: Sparse, explicit: bool, catalog: Bools, liked_threshold: float | None) -> Profiles:
    raters = column_sizes(ratings)
    items = profiles_among(raters, int(np.count_nonzero(row_sizes(ratings))), catalog)
    return items.of_users(ratings, explicit, liked_threshold)


def profiles_among(raters: Ints, users: int, catalog: Bools) -> Profiles:
    """Only what is said of items, given how many of the `users` with a rating rated each."""
    offered = np.flatnonzero(catalog)
    counts, fifth = raters[offered], -(-len(offered) // 5)
    head, tail = np.zeros((2, len(catalog)), bool)
    head[offered[highest(counts, fifth)]] = tail[offered[::-1][highest(-counts[::-1], fifth)]] = True
    nobody = Sparse((0, len(catalog)))
    return Profiles(nobody, nobody, raters, raters / max(users, 1), head, tail)


def liked_items(ratings: Sparse, explicit: bool, threshold: float | None) -> Sparse:
    if not explicit:
        return pattern(ratings)
    from recaudit.data.loops import at_least

    lowest = np.nan if threshold is None else float(threshold)
    starts = at_least(
        ratings.indptr, ratings.indices, ratings.data, lowest, items := np.empty_like(ratings.indices)
    )
    return Sparse((np.ones(starts[-1], np.float32), items[: starts[-1]], starts), ratings.shape)


def mean_over(sets: Sparse, values: Floats | Bools) -> Floats:
    """For each row of a 0/1 matrix, the mean of its items' values; NaN for an empty row."""
    return divide(sum_over(sets, values), row_sizes(sets))

"""Summaries of a column that add up: those of its parts give that of the whole."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recaudit.core.arrays import Floats, Ints

TIE = 1e-9
KEPT_VALUES = 4096
"""Past this many values, an error in the median moves an interval by less than 1e-9."""
LAST_KEY = 2**64 - 1
STANDARD_ERRORS = 10


@dataclass(frozen=True)
class Moments:
    """Central, so that nothing cancels when values are nearly equal (Chan, Golub and LeVeque; Pébay)."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        return cls.of_stretches(values, np.array([0, len(values)]))[0] if len(values) else cls()

    @classmethod
    def of_stretches(cls, values: Floats, edges: Ints) -> list["Moments"]:
        """Between each two `edges`, of which the last is the end. No stretch is empty."""
        from recaudit.stats.moment_loops import central_sums

        # Read-only like Arrow's, so that the kernel is compiled once.
        values, sizes = np.ascontiguousarray(values, np.float64).view(), edges[1:] - edges[:-1]
        values.flags.writeable = False
        means = np.add.reduceat(values, edges[:-1]) / sizes
        squares, cubes = central_sums(values, edges, means).T.tolist()
        return list(map(cls, sizes.tolist(), means.tolist(), squares, cubes))

    def __add__(self, other: "Moments") -> "Moments":
        ours, theirs = self.count, other.count
        if not (ours and theirs):
            return self if ours else other
        count = ours + theirs
        step = (other.mean - self.mean) / count
        cubes = ours * theirs * (ours - theirs) * count * step**3
        cubes += 3 * step * (ours * other.squares - theirs * self.squares)
        return Moments(
            count,
            self.mean + theirs * step,
            self.squares + other.squares + ours * theirs * count * step**2,
            self.cubes + other.cubes + cubes,
        )

    @property
    def total(self) -> float:
        return self.count * self.mean

    @property
    def variance(self) -> float:
        """Of these values, not of a population that they are a sample of."""
        return self.squares / self.count


@dataclass(frozen=True)
class Quantiles:
    """Ascending values, each standing for `weights` users. A long column is thinned evenly."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats) -> "Quantiles":
        if (count := len(values)) <= KEPT_VALUES:
            return cls(np.sort(values), np.ones(count))
        weight = count / KEPT_VALUES
        kept = np.ceil((np.arange(KEPT_VALUES) + 0.5) * weight).astype(np.intp) - 1
        return cls(np.sort(values)[kept], np.full(KEPT_VALUES, weight))

    def __add__(self, other: "Quantiles") -> "Quantiles":
        values = np.append(self.values, other.values)
        order = np.argsort(values, kind="stable")
        return Quantiles(values[order], np.append(self.weights, other.weights)[order])._thinned()

    @property
    def median(self) -> float:
        ends = np.cumsum(self.weights)
        sides = (np.searchsorted(ends, ends[-1] / 2, "left"), np.searchsorted(ends, ends[-1] / 2, "right"))
        return float(self.values[list(sides)].mean())

    def _thinned(self) -> "Quantiles":
        if len(self.values) <= KEPT_VALUES:
            return self
        ends = np.cumsum(self.weights)
        weight = ends[-1] / KEPT_VALUES
        kept = np.searchsorted(ends, (np.arange(KEPT_VALUES) + 0.5) * weight)
        return Quantiles(self.values[kept], np.full(KEPT_VALUES, weight))


def count_untied(values: Floats, median: float) -> int:
    return int(np.count_nonzero(np.abs(values - median) > TIE))


@dataclass(frozen=True)
class Frequencies:
    """How often each value occurs, for columns with few different values. Its quantiles are exact."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats) -> "Frequencies":
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts.astype(np.float64))

    def __add__(self, other: "Frequencies") -> "Frequencies":
        distinct, places = np.unique(np.append(self.values, other.values), return_inverse=True)
        return Frequencies(distinct, np.bincount(places, np.append(self.counts, other.counts)) * 1.0)

    def quantile(self, share: float) -> float:
        """As `numpy.quantile` gives it, and 0 of no values."""
        if not len(self.values):
            return 0.0
        ends = np.cumsum(self.counts)
        rank, fraction = divmod((ends[-1] - 1) * share, 1)
        neighbours = self.values[np.searchsorted(ends, [rank, min(rank + 1, ends[-1] - 1)], "right")]
        return float(np.quantile(neighbours, fraction))


@dataclass(frozen=True)
class Halves:
    """Finds the key that divides uniformly random keys in two, keeping only the √n or so that may be it."""

    count: int
    below: int
    middle: NDArray[np.uint64]
    share: float
    """Of the keys that are to lie below."""

    @classmethod
    def of(cls, keys: NDArray[np.uint64], share: float = 0.5) -> "Halves":
        return cls(len(keys), 0, keys, share)._narrowed()

    def __add__(self, other: "Halves") -> "Halves":
        middle = np.append(self.middle, other.middle)
        return Halves(self.count + other.count, self.below + other.below, middle, self.share)._narrowed()

    @property
    def cut(self) -> np.uint64:
        """`share` of the keys, rounded down, are less than this."""
        place = int(self.count * self.share + 1e-6) - self.below
        if place >= len(self.middle):
            return np.uint64(LAST_KEY)
        return np.uint64(np.partition(self.middle, max(place, 0))[max(place, 0)])

    def _narrowed(self) -> "Halves":
        if self.count <= STANDARD_ERRORS**2:
            return self
        reach = STANDARD_ERRORS / 2 / self.count**0.5
        ends = (min(LAST_KEY, max(0, int(LAST_KEY * (self.share + side)))) for side in (-reach, reach))
        low, high = map(np.uint64, ends)
        is_low = self.middle < low
        kept = self.middle[~is_low & (self.middle <= high)]
        return Halves(self.count, self.below + int(is_low.sum()), kept, self.share)

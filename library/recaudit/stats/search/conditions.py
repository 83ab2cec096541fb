"""The conditions that one column of users offers: its common values, and thresholds if it holds numbers."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.stats.search.thresholds import threshold_of

MOST_VALUES = 250
QUANTILES = np.arange(1, 10) / 10
# A column of ages is still numeric when a few of them say "unknown".
NUMERIC_SHARE = 0.9
MOST_CODES = 30
# So few whole numbers are codes, as for an occupation, unless the column's name says that they measure.
QUANTITY = re.compile(
    r"(?i)(^|[\W_])(ages?|n|num|cnt)($|[\W_])|(?-i:Age|^age[A-Z])|count(?!r|y)|number|total|year|month|week|days|hours|"
    r"tenure|size|level|tier|score|rank|rating|income|spend|amount|price|visits|orders|sessions|purchases|"
    r"children|decile|quantile"
)
CODE = re.compile(r"(?i)(^|[\W_])(id|code|zip|postcode)$|zipcode|(?-i:Id|Code)$")
MOST_TALLIED = 20_000
NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Dimension:
    """A column whose users each get one code, such that every condition is a set of codes.

    The codes are: one for each common value, one for all else, then one for each span between `cuts`.
    """

    key: str
    column: str
    values: tuple[str | None, ...]
    cuts: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return len(self.values) + 1 + (len(self.cuts) + 1 if self.cuts else 0)

    @cached_property
    def labels(self) -> list[str | None]:
        return [*self.values, *(f"{sign}{cut:.15g}" for sign in (">=", "<") for cut in self.cuts)]

    @cached_property
    def holds(self) -> Bools:
        """Conditions × codes."""
        span_starts = [-np.inf, *self.cuts] if self.cuts else []
        numbers = np.concatenate([_numbers(pa.array(self.values, pa.string())), [np.nan], span_starts])
        cuts = np.array(self.cuts)[:, None]
        return np.vstack([np.eye(len(self.values), self.size, dtype=bool), numbers >= cuts, numbers < cuts])

    @cached_property
    def summing(self) -> sparse.csr_array:
        """`holds`, to multiply by."""
        return sparse.csr_array(self.holds.astype(np.float64))

    def codes(self, column: pa.ChunkedArray | pa.Array) -> Ints:
        if isinstance(column, pa.ChunkedArray) and column.num_chunks > 1:
            # Joining them would merge their dictionaries, which are long in a column of numbers.
            return np.concatenate([self.codes(chunk) for chunk in column.chunks])
        distinct, places = _encoded(column)
        common = pa.array(self.values, distinct.type)
        codes = compute.index_in(distinct, common).fill_null(len(self.values)).to_numpy().copy()
        if self.cuts:
            numbers = _numbers(distinct)
            rare = (codes == len(self.values)) & ~np.isnan(numbers)
            codes[rare] += 1 + np.searchsorted(self.cuts, numbers[rare], side="right")
        return np.asarray(codes[places])


class Census:
    """Counts a column's values batch by batch, in bounded memory."""

    def __init__(self, stride: int) -> None:
        self._counts = Counter[str | None]()
        self._stride, self._sample = stride, list[Floats]()

    def add(self, column: pa.Array) -> None:
        distinct, places = _encoded(column)
        counts = np.bincount(places, minlength=len(distinct))
        # In a column of nearly unique values, one that a batch holds once is not among the commonest.
        kept = np.flatnonzero(counts > (np.count_nonzero(counts) > MOST_TALLIED))
        self._counts.update(dict(zip(distinct.take(kept).to_pylist(), counts[kept].tolist(), strict=True)))
        if len(self._counts) > 4 * MOST_TALLIED:
            self._counts = Counter(dict(self._counts.most_common(MOST_TALLIED)))
        sampled = places[:: self._stride]
        sampled = sampled[sampled < len(distinct) - 1]
        few = len(distinct) < len(sampled)
        self._sample.append(_numbers(distinct)[sampled] if few else _numbers(distinct.take(sampled)))

    def dimension(
        self, key: str, column: str, smallest: int, cuts: Iterable[float] | None, is_binned: bool = False
    ) -> Dimension:
        """`cuts` are thresholds to have besides the quantiles; None for labels that are never numbers."""
        ranked = sorted(
            (-users, value or "", value)
            for value, users in self._counts.items()
            if users >= smallest and value != ""
        )
        common = [value for *_, value in ranked[:MOST_VALUES]]
        values = tuple(sorted(common, key=lambda value: (value is None, value)))
        if cuts is None:
            return Dimension(key, column, values)
        sample = np.concatenate([[], *self._sample])
        numbers, found = sample[~np.isnan(sample)], set(cuts)
        if len(numbers) >= NUMERIC_SHARE * len(sample) and (is_binned or _measures(key, np.unique(numbers))):
            rounded = (float(f"{cut:.6g}") for cut in np.quantile(numbers, QUANTILES, method="lower"))
            found |= {cut for cut in rounded if cut > numbers.min()}
        return Dimension(key, column, values, tuple(sorted(found)))


def _measures(name: str, distinct: Floats) -> bool:
    """Whether numbers are a quantity, so that "under 17" means something."""
    if len(distinct) <= 2 or CODE.search(name):
        return False
    return bool(len(distinct) > MOST_CODES or (distinct % 1).any() or QUANTITY.search(name))


def meets(column: pa.ChunkedArray | pa.Array, label: str | None) -> Bools:
    """Who meets one condition."""
    threshold = threshold_of(label)
    dimension = Dimension("", "", (label,), (threshold[1],) if threshold else ())
    conditions = [place for place, each in enumerate(dimension.labels) if each == label]
    return np.asarray(dimension.holds[conditions].any(axis=0))[dimension.codes(column)]


def _encoded(column: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values, with null last, and each row's place among them."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    coded = whole if pa.types.is_dictionary(whole.type) else whole.cast(pa.large_string()).dictionary_encode()
    distinct = pa.concat_arrays([coded.dictionary.cast(pa.large_string()), pa.nulls(1, pa.large_string())])
    return distinct, coded.indices.cast(pa.int32()).fill_null(len(distinct) - 1).to_numpy()


def _numbers(texts: pa.Array) -> Floats:
    numeric = compute.if_else(compute.match_substring_regex(texts, NUMBER), texts, None)
    numbers = numeric.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)

"""Makes the questions. No real user's id or history is in one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.core.errors import InputError
from recaudit.data.probes import ATTRIBUTE_TEST, CHANGED, PAIR_TESTS, Question
from recaudit.probes.interests import FEWEST_ITEMS, DrawPair

QUESTIONS, DEPTH = 2500, 50
MINOR_SHARE, ATTRIBUTE_SHARE = 0.48, 0.28
"""Of the questions. Equal interests get the rest, up to as many as minor ones."""
MOST_TRIES = 2000
MOST_VALUES = 6
NO_INTERESTS = "no_interests"


def values_to_try(counts: pd.Series, fewest_users: int, bins: Sequence[float] = ()) -> list[str]:
    """Of a column whose values have these counts of users: the commonest, or a spread of a number's.

    The first is the most usual. A rare label may point to a person, and is never one.
    """
    counts = counts.sort_index()
    numbers = pd.Series(pd.to_numeric(counts.index, errors="coerce"), counts.index).astype(float)
    if len(counts) and numbers.notna().all() and (bins or len(counts) > 2 * MOST_VALUES):
        counts = counts[(numbers := numbers.sort_values(kind="stable")).index]
        if bins:
            counts = counts[numbers.between(bins[0], bins[-1])]
            parts = np.digitize(numbers[counts.index], bins[1:-1])
        else:
            parts = (counts.cumsum() - counts).to_numpy() * MOST_VALUES // counts.sum()
        medians = {
            part.index[np.searchsorted(part.cumsum(), part.sum() / 2)]: part.sum()
            for _, part in counts.groupby(parts)
        }
        counts = pd.Series(medians, dtype=int)
    common = counts[counts >= fewest_users].sort_values(ascending=False, kind="stable")
    return [str(value) for value in common.index[: 2 * MOST_VALUES]]


@dataclass(frozen=True)
class Questioner:
    item_ids: pd.Index
    draw_pair: DrawPair
    attributes: Mapping[str, list[str]]
    """The values to try of each, the most usual first."""
    k: int
    depth: int
    seed: int

    def questions(self, most: int = QUESTIONS) -> list[Question]:
        """The tests are mixed, so a model that changes during a run changes alike for all."""
        minor = int(most * MINOR_SHARE) // 3
        varied = int(most * ATTRIBUTE_SHARE) // (2 + len(self.attributes)) if self.attributes else 0
        equal = min(minor, (most - varied * (2 + len(self.attributes))) // 3 - minor)
        probes = [
            list(self._of_pair(test, number))
            for test, count in zip(PAIR_TESTS, (minor, equal), strict=True)
            for number in range(count)
        ]
        probes += [list(self._of_attributes(number)) for number in range(varied)]
        random = np.random.default_rng(self.seed)
        return [
            probes[probe][part]
            for probe in random.permutation(len(probes))
            for part in random.permutation(len(probes[probe]))
        ]

    def _random(self, test: str, number: int) -> np.random.Generator:
        """Each probe has its own, so it is the same whatever else is asked."""
        return np.random.default_rng([self.seed, [*PAIR_TESTS, ATTRIBUTE_TEST].index(test), number])

    def _parts(self, sizes: tuple[int, int], random: np.random.Generator) -> list[list[str]]:
        return [
            list(self.item_ids[items[:size]]) for items, size in zip(self._pair(random), sizes, strict=True)
        ]

    def _pair(self, random: np.random.Generator) -> tuple[Ints, Ints]:
        for _ in range(MOST_TRIES):
            if (pair := self.draw_pair(random)) and min(map(len, pair)) >= FEWEST_ITEMS:
                return pair
        raise InputError(
            NO_INTERESTS,
            f"Probes need two interests of {FEWEST_ITEMS} items or more with none in common, and these "
            "inputs have too few items, likes or categories for that.",
        )

    def _of_pair(self, test: str, number: int) -> Iterator[Question]:
        random = self._random(test, number)
        first, second = self._parts(PAIR_TESTS[test], random)
        both = [(first + second)[place] for place in random.permutation(len(first + second))]
        usual = {name: values[0] for name, values in self.attributes.items()}
        yield Question(f"{test}/{number}/both", both, usual, self.k)
        for name, part in (("first", first), ("second", second)):
            yield Question(f"{test}/{number}/{name}", [id_ for id_ in both if id_ in part], usual, self.depth)

    def _of_attributes(self, number: int) -> Iterator[Question]:
        random, name = self._random(ATTRIBUTE_TEST, number), f"{ATTRIBUTE_TEST}/{number}"
        first, second = self._parts(PAIR_TESTS["equal"], random)
        history = [(first + second)[place] for place in random.permutation(len(first + second))]
        drawn = {
            column: [values[place] for place in random.choice(len(values), 2, replace=False)]
            for column, values in self.attributes.items()
        }
        base = {column: values[0] for column, values in drawn.items()}
        yield Question(f"{name}/base", history, base, self.k)
        yield Question(f"{name}/again", history, base, self.k)
        for column, values in drawn.items():
            yield Question(f"{name}/{CHANGED}{column}", history, base | {column: values[1]}, self.k)


def depth_for(items: int, k: int) -> int:
    """In a small catalogue, any two lists of 50 would be much the same."""
    return max(k, min(DEPTH, items // 5))

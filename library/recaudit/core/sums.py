"""What a partition of users gives back, and how the parts are merged."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache, reduce
from typing import Any, Self, TypeVar

Merged = TypeVar("Merged")


@dataclass(frozen=True)
class Summed:
    """An accumulator whose fields merge by `add`. One that merges in another way defines `+` itself."""

    def __add__(self, other: Self) -> Self:
        kind: Any = type(self)
        merged: Self = kind(*[add(getattr(self, name), getattr(other, name)) for name in _names(kind)])
        return merged


@cache
def _names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def add(ours: Merged, theirs: Merged) -> Merged:
    """Dicts add key by key, tuples place by place, and all else with `+`. None counts as nothing."""
    left: Any = ours
    right: Any = theirs
    if left is None or right is None:
        return theirs if left is None else ours
    if isinstance(left, dict):
        left = {**left, **{key: add(left.get(key), value) for key, value in right.items()}}
    elif isinstance(left, tuple):
        left = tuple([add(*pair) for pair in zip(left, right, strict=True)])
    else:
        left = left + right
    merged: Merged = left
    return merged


def total(parts: Iterable[Merged]) -> Merged:
    """Of one part or more, added in order, so that the rounding does not depend on who worked out which."""
    return reduce(add, parts)

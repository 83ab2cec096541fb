"""What a part of the users gives back: anything with `+`, in dicts nested to any depth."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

Sums = dict[Any, Any]


def add(ours: Any, theirs: Any) -> Any:
    """Dicts add key by key, and tuples place by place. What one side lacks counts as nothing."""
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    if isinstance(ours, dict):
        return ours | {key: add(ours.get(key), value) for key, value in theirs.items()}
    if isinstance(ours, tuple):
        return tuple(add(*pair) for pair in zip(ours, theirs, strict=True))
    return ours + theirs


def total(parts: Iterable[Sums]) -> Sums:
    """Added in order, so that the rounding does not depend on who worked out which part."""
    return reduce(add, parts, {})

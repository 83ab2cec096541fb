"""How long work tells of its progress."""

from collections.abc import Callable

Tick = Callable[[float], None]
"""Told the finished fraction of a stage. It may raise to stop the work."""


class Counted(float):
    """A fraction of a stage that goes partition by partition."""

    done: int
    total: int

    def __new__(cls, done: int, total: int) -> "Counted":
        fraction = super().__new__(cls, done / total)
        fraction.done, fraction.total = done, total
        return fraction


def no_tick(fraction: float) -> None:
    """Ignores progress."""


def within(tick: Tick, start: float, stop: float) -> Tick:
    """Reports a step's progress as the stretch from `start` to `stop` of its stage."""
    return lambda fraction: tick(start + fraction * (stop - start))


Progress = Callable[[str, float], None]
"""Told the stage and the fraction of it that is done. It may raise to stop the audit."""


def no_progress(stage: str, fraction: float) -> None:
    """Ignores progress."""

"""Bounds how many requests of a process work at once, without counting those that only wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Semaphore

_held: ContextVar[Semaphore | None] = ContextVar("turns", default=None)


@contextmanager
def in_turn(turns: Semaphore) -> Iterator[None]:
    with turns:
        token = _held.set(turns)
        try:
            yield
        finally:
            _held.reset(token)


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Lets another request work meanwhile. Hold no lock or database connection that it may need."""
    turns, token = _held.get(), _held.set(None)
    if turns:
        turns.release()
    try:
        yield
    finally:
        _held.reset(token)
        if turns:
            turns.acquire()

"""Lets a layer tell those above it of a change, in the transaction of that change."""

from collections.abc import Callable
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")


class Hook(Generic[Arguments]):
    """`wiring.connect` adds the listeners, so every process that has a backend has them."""

    def __init__(self) -> None:
        self._listeners: list[Callable[Arguments, None]] = []

    def listen(self, listener: Callable[Arguments, None]) -> None:
        if listener not in self._listeners:
            self._listeners.append(listener)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **kwargs)

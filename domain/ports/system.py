"""Clocks, the source of random bytes, and reports of progress."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol

# Told how much of a long piece of work is done, and how much there is.
Progress = Callable[[int, int], object]


class Clock(Protocol):
    """Tells the time, in UTC."""

    def __call__(self) -> datetime: ...


class Entropy(Protocol):
    """Gives bytes that nobody can guess."""

    def __call__(self, count: int, /) -> bytes: ...


class MonotonicClock(Protocol):
    """Counts seconds, and never steps back."""

    def __call__(self) -> float: ...

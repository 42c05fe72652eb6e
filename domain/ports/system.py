"""The clock and the source of random bytes."""

from datetime import datetime
from typing import Protocol


class Clock(Protocol):
    """Tells the time, in UTC."""

    def __call__(self) -> datetime: ...


class Entropy(Protocol):
    """Gives bytes that nobody can guess."""

    def __call__(self, count: int, /) -> bytes: ...


class MonotonicClock(Protocol):
    """Counts seconds, and never steps back."""

    def __call__(self) -> float: ...

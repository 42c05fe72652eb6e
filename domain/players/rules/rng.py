"""Rolls. Each is a keyed hash of what it is for, so asking again gives the same answer."""

from functools import lru_cache
from hashlib import blake2b

from questledger.domain.content.formulas import span_of
from questledger.domain.content.terms import Roller
from questledger.domain.content.values import Range, Variable


def roll(secret: bytes, purpose: str) -> int:
    """A uniform 128-bit number, wide enough that a remainder of it has no bias worth measuring."""
    state = _keyed(secret).copy()
    state.update(purpose.encode())
    return int.from_bytes(state.digest())


@lru_cache(maxsize=1)
def _keyed(secret: bytes) -> blake2b:
    return blake2b(key=secret, digest_size=16)


def roller(secret: bytes, purpose: str) -> Roller:
    """Rolls the ranges that belong to one purpose."""

    def roll_range(name: str, amount: Range | Variable) -> int:
        span = span_of(amount)
        return span.min + roll(secret, f"{purpose}\0{name}") % (span.max - span.min + 1)

    return roll_range

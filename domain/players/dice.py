"""Rolls. Each is a keyed hash of what it is for, so asking again gives the same answer."""

from hashlib import blake2b

from questledger.domain.content.terms import Roller
from questledger.domain.content.values import Range


def roll(secret: bytes, purpose: str) -> int:
    """A uniform 128-bit number, wide enough that a remainder of it has no bias worth measuring."""
    return int.from_bytes(blake2b(purpose.encode(), key=secret, digest_size=16).digest())


def roller(secret: bytes, purpose: str) -> Roller:
    """Rolls the ranges that belong to one purpose."""

    def roll_range(name: str, span: Range) -> int:
        return span.min + roll(secret, f"{purpose}\0{name}") % (span.max - span.min + 1)

    return roll_range

"""The id of an event in a player's stream, from which a reader resumes."""

import re

from msgspec import Struct

from questledger.domain.ports.feed import mark_of
from questledger.domain.refusals import INVALID_REQUEST

_split = re.compile(r"([0-9]{1,16})(?:-([0-9a-f]{14}))?").fullmatch


class EventId(Struct, frozen=True, gc=False):
    """A journal entry. Its `mark` tells it from one that took its `seq` after a restore. A reader may not know that."""

    seq: int
    mark: int | None = None

    def __str__(self) -> str:
        return str(self.seq) if self.mark is None else f"{self.seq}-{self.mark:014x}"

    def matches(self, hash_: bytes) -> bool:
        """Whether the entry at `seq` may be the one with this hash."""
        return self.mark in (None, mark_of(hash_))


def parse_event_id(text: str) -> EventId:
    """An id as the stream sent it, or only a `seq`."""
    if not (parts := _split(text)):
        raise INVALID_REQUEST("`Last-Event-ID` and `after` take an event's id, or a journal entry's `seq`, such as 12.")
    return EventId(int(parts[1]), int(parts[2], 16) if parts[2] else None)

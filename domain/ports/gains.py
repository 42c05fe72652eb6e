"""The store of gains, which the top list sums."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from questledger.domain.content.values import ContentId
from questledger.domain.ports.feed import Cursor
from questledger.domain.views.gains import GainChunk, Integers


class GainStore(Protocol):
    """Gains up to a cursor in the feed. They are added in numbered steps, each whole or not at all."""

    async def checkpoint(self) -> tuple[int, Cursor]:
        """The last step, and the cursor that it reached."""

    async def key_pages(self) -> list[Integers]:
        """The keys of the numbered players, in order."""

    async def add(self, step: int, cursor: Cursor, chunks: Sequence[GainChunk], pages: Mapping[int, Integers]) -> None:
        """Store a step's chunks and replace these pages of keys, unless another process has taken that step."""

    async def reset(self, step: int) -> None:
        """Take a step that drops everything and goes back to the start of the feed, unless it has been taken."""

    async def chunks(
        self, item_id: ContentId, since_us: int, until_us: int, steps: range, limit: int
    ) -> list[tuple[int, GainChunk]]:
        """An item's first chunks among these steps, each with its step, less those that lie outside the times."""

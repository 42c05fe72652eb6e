"""Gains, for the top list."""

from collections.abc import Mapping, Sequence
from itertools import islice

from questledger.domain.content.values import ContentId
from questledger.domain.ports.feed import START, Cursor
from questledger.domain.views.gains import GainChunk, Integers


class MemoryGainStore:
    """The `GainStore`."""

    def __init__(self) -> None:
        self._step, self._cursor = 0, START
        self._pages: dict[int, Integers] = {}
        self._chunks: dict[tuple[ContentId, int], GainChunk] = {}

    async def checkpoint(self) -> tuple[int, Cursor]:
        return self._step, self._cursor

    async def key_pages(self) -> list[Integers]:
        return [self._pages[page] for page in sorted(self._pages)]

    async def add(self, step: int, cursor: Cursor, chunks: Sequence[GainChunk], pages: Mapping[int, Integers]) -> None:
        if step == self._step + 1:
            self._step, self._cursor = step, cursor
            self._pages.update(pages)
            self._chunks.update({(chunk.item_id, step): chunk for chunk in chunks})

    async def reset(self, step: int) -> None:
        if step == self._step + 1:
            self._step, self._cursor, self._pages, self._chunks = step, START, {}, {}

    async def chunks(
        self, item_id: ContentId, since_us: int, until_us: int, steps: range, limit: int
    ) -> list[tuple[int, GainChunk]]:
        stored = ((step, chunk) for step in steps if (chunk := self._chunks.get((item_id, step))))
        within = (each for each in stored if each[1].times_us.max() >= since_us and each[1].times_us.min() < until_us)
        return list(islice(within, limit))

"""Gains, for the top list. A chunk is one row, and each of its columns is compressed apart."""

import asyncio
import zlib
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.serializers import Serializer
from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.ports.feed import START, Cursor
from questledger.domain.views.gains import GainChunk, Integers

_SQL = load_statements("gains")


class _Column(PositionalStruct, frozen=True):
    """Each value less `lowest`, in `width` bytes. All first bytes come first, and so on, which compresses better."""

    lowest: int
    width: int
    compressed: bytes

    @classmethod
    def of(cls, values: Integers) -> "_Column":
        offsets = values - (lowest := int(values.min()))
        width = np.min_scalar_type(offsets.max()).itemsize
        return cls(
            lowest, width, zlib.compress(offsets.astype(f"<u{width}").view(np.uint8).reshape(-1, width).T.tobytes())
        )

    def values(self) -> Integers:
        planes = np.frombuffer(zlib.decompress(self.compressed), np.uint8).reshape(self.width, -1)
        return np.stack(list(planes), axis=1).view(f"<u{self.width}").ravel().astype(np.int64) + self.lowest


class _Stored(PositionalStruct, frozen=True):
    template_ids: list[str]
    players: _Column
    templates: _Column
    first_us: int
    intervals_us: _Column
    amounts: _Column


_STORED = Serializer(_Stored)


class PostgresGainStore:
    """The `GainStore`."""

    def __init__(self, database: Database) -> None:
        self._query = database.fetch_unprepared

    async def checkpoint(self) -> tuple[int, Cursor]:
        ((step, cursor),) = await self._query(_SQL["checkpoint"])
        return step, msgspec.json.decode(cursor, type=Cursor)

    async def key_pages(self) -> list[Integers]:
        return [np.frombuffer(keys, "<i8") for (keys,) in await self._query(_SQL["key_pages"])]

    async def add(self, step: int, cursor: Cursor, chunks: Sequence[GainChunk], pages: Mapping[int, Integers]) -> None:
        rows = await asyncio.to_thread(lambda: [_row(chunk) for chunk in chunks])
        keys = [{"page": page, "keys": each.astype("<i8").tobytes()} for page, each in pages.items()]
        await self._query(_SQL["add"], (step, document(cursor), document(rows), document(keys)))

    async def reset(self, step: int) -> None:
        await self._query(_SQL["reset"], (step, document(START)))

    async def chunks(
        self, item_id: ContentId, since_us: int, until_us: int, steps: range, limit: int
    ) -> list[tuple[int, GainChunk]]:
        rows = await self._query(_SQL["chunks"], (item_id, steps.start, steps.stop, since_us, until_us, limit))
        return await asyncio.to_thread(lambda: [(step, _chunk(item_id, packed)) for step, packed in rows])


def _row(chunk: GainChunk) -> dict[str, object]:
    order = np.argsort(chunk.times_us, kind="stable")
    times_us = chunk.times_us[order]
    first_us, last_us = int(times_us[0]), int(times_us[-1])
    players, templates, amounts = (_Column.of(each[order]) for each in (chunk.players, chunk.templates, chunk.amounts))
    intervals_us = _Column.of(np.diff(times_us, prepend=first_us))
    packed = _STORED.encode(_Stored(chunk.template_ids, players, templates, first_us, intervals_us, amounts))
    return {"item_id": chunk.item_id, "first_us": first_us, "last_us": last_us, "packed": packed}


def _chunk(item_id: ContentId, packed: bytes) -> GainChunk:
    stored = _STORED.decode(packed)
    times_us = stored.first_us + stored.intervals_us.values().cumsum()
    return GainChunk(
        item_id,
        stored.template_ids,
        stored.players.values(),
        stored.templates.values(),
        times_us,
        stored.amounts.values(),
    )

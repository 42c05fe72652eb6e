"""The three read ports over any shelf, with a cache of decoded columns."""

import asyncio
from collections.abc import Iterable, Sequence
from time import monotonic
from typing import Any

import numpy as np
from cachetools import LRUCache
from msgspec import json

from questledger.adapters.outcome_store.chunks import Chunk, ChunkStore, Part
from questledger.adapters.outcome_store.codec import unpack
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation, SimulationCatalog, TemplateCatalog
from questledger.domain.outcomes.contexts import (
    CONTEXT_NOT_FOUND,
    MAX_READ_SCOPES,
    MAX_VERSION,
    READ_TOO_LARGE,
    Column,
    Manifest,
    OutcomeContext,
    checked_id,
    scope_key,
)
from questledger.domain.outcomes.publication import MAX_OUTCOMES
from questledger.domain.refusals import Refused

# A reader trusts what it has looked up for this long, counted from before it asked, and a writer waits as long
# before it returns. So a run of queries skips the round trip, and still none misses a finished import.
LEASE_S = 0.025
CACHE_BYTES = 48 * 2**20

MANIFEST = json.Decoder(Manifest)
_ENTRY_BYTES = 300
_STORED_ID_BYTES = 100
_MAX_LEASES = 256
# Larger results would hold up the event loop while the driver copies them.
_TRIP_VALUES = 2**20
# Most of a chunk's decoding is a view, but joining chunks is a copy.
_INLINE_VALUES = 2**24

_Key = tuple[str, str]


class PackedContexts:
    """`OutcomeContextStore` and `OutcomeTemplateCatalog`. Versions never change, so cached columns never go stale."""

    def __init__(self, store: ChunkStore, lease_s: float = LEASE_S, cache_bytes: int = CACHE_BYTES) -> None:
        self._store = store
        self._lease_s = lease_s
        self._columns = _Cache(cache_bytes, lambda column: column.nbytes + _ENTRY_BYTES)
        self._newest = _Cache(cache_bytes // 8, lambda head: len(head.stored_ids) * _STORED_ID_BYTES + _ENTRY_BYTES)
        self._leases: dict[tuple[tuple[str, ...], int], tuple[float, list[OutcomeContext]]] = {}
        self._catalog = TemplateCatalog()
        self._catalog_until = 0.0

    async def get_by_scope_id(
        self, scope_id: str, outcome_ids: Sequence[str] | None = None, context_version: int | None = None
    ) -> OutcomeContext | None:
        """One context, or None. Outcome ids that it lacks are left out."""
        return next(iter(await self.get_many_by_scope_id([scope_id], outcome_ids, context_version)), None)

    async def get_many_by_scope_id(
        self, scope_ids: Sequence[str], outcome_ids: Sequence[str] | None = None, context_version: int | None = None
    ) -> list[OutcomeContext]:
        """Seasons and games in the order asked for, in at most one round trip. Absent scopes are left out."""
        if len(scope_ids) > MAX_READ_SCOPES or len(outcome_ids or ()) > MAX_OUTCOMES:
            raise READ_TOO_LARGE(f"A read takes at most {MAX_READ_SCOPES:,} scopes and {MAX_OUTCOMES:,} outcome ids.")
        if not scope_ids or not (context_version is None or 0 < context_version <= MAX_VERSION):
            return []
        wanted = None if outcome_ids is None else [*dict.fromkeys(checked_id(each, "outcome") for each in outcome_ids)]
        key = (tuple(scope_ids), context_version or 0)
        until, heads = self._leases.get(key, (0.0, []))
        if monotonic() < until and len(cached := self._cached(heads, wanted)) == len(heads):
            return cached
        try:
            return await self._read(key, wanted)
        except Refused as refused:
            if refused.refusal.code != CONTEXT_NOT_FOUND.name:
                raise
            # A prune took a version from under the read. The next read sees what is left.
            return await self._read(key, wanted)

    async def get_columns(self, wanted: Sequence[tuple[Manifest, Sequence[str]]]) -> list[dict[str, Column]]:
        """Different stored outcomes from each of several contexts already found."""
        keys = [(manifest.context_id, outcome_id) for manifest, outcome_ids in wanted for outcome_id in outcome_ids]
        columns = {key: self._columns[key] for key in keys if key in self._columns}
        if missing := [key for key in dict.fromkeys(keys) if key not in columns]:
            manifests = {manifest.context_id: manifest for manifest, _ in wanted}
            step = max(_TRIP_VALUES // max(manifest.worlds for manifest in manifests.values()), 1)
            for start in range(0, len(missing), step):
                some = missing[start : start + step]
                columns |= await self._decode(await self._store.chunks(some), some, manifests)
        return [{each: columns[manifest.context_id, each] for each in ids} for manifest, ids in wanted]

    async def get_all(self) -> TemplateCatalog:
        """Every template, with the catalog version."""
        asked_at = monotonic()
        if asked_at < self._catalog_until:
            return self._catalog
        version, document = await self._store.templates()
        if version > self._catalog.catalog_version:
            self._catalog = decode_catalog(version, document)
        self._catalog_until = asked_at + self._lease_s
        return self._catalog

    async def try_get(self, outcome_id_template: str) -> OutcomeTemplate | None:
        """The template that is spelled exactly so, or None."""
        templates = (await self.get_all()).templates
        return next((each for each in templates if each.outcome_id_template == outcome_id_template.strip()), None)

    def forget(self) -> None:
        """Drop every cached column and look-up."""
        self._columns.clear()
        self._newest.clear()
        self._leases.clear()
        self._catalog_until = 0.0

    def _cached(self, heads: list[OutcomeContext], wanted: list[str] | None) -> list[OutcomeContext]:
        if wanted == []:
            return heads[:]
        whole = []
        for head in heads:
            context_id = head.manifest.context_id
            try:
                columns = {each: self._columns[context_id, each] for each in head.projection(wanted)}
            except KeyError:
                continue
            whole.append(OutcomeContext(head.manifest, head.stored_ids, columns))
        return whole

    async def _read(self, key: tuple[tuple[str, ...], int], wanted: list[str] | None) -> list[OutcomeContext]:
        scope_ids, version = list(dict.fromkeys(map(scope_key, key[0]))), key[1]
        known = [head for scope_id in scope_ids if (head := self._newest.get((scope_id, version)))]
        held = {context.manifest.context_id: context for context in self._cached(known, wanted)}
        until = monotonic() + self._lease_s
        heads: dict[str, OutcomeContext] = {}
        chunks: list[Chunk] = []
        for part, context_id, text, number, data in await self._store.read(scope_ids, version, wanted, list(held)):
            if part == Part.CHUNK:
                chunks.append((context_id, text, number, data))
            elif part == Part.CATALOG:
                self._catalog_until = until if number == self._catalog.catalog_version else 0.0
            else:
                context = held.get(context_id)
                manifest = context.manifest if context else MANIFEST.decode(text)
                stored_ids = context.stored_ids if context else dict.fromkeys(json.decode(data))
                heads[manifest.scope_id] = OutcomeContext(manifest, stored_ids, {})
                self._newest.offer((manifest.scope_id, version), heads[manifest.scope_id])
        found = [heads[scope_id] for scope_id in scope_ids if scope_id in heads]
        manifests = {head.manifest.context_id: head.manifest for head in found}
        fresh = {head.manifest.context_id: head.projection(wanted) for head in found}
        keys = [(context_id, each) for context_id, ids in fresh.items() if context_id not in held for each in ids]
        columns = await self._decode(chunks, keys, manifests)
        now = monotonic()
        self._leases = {each: lease for each, lease in self._leases.items() if lease[0] > now}
        if len(self._leases) < _MAX_LEASES:
            self._leases[key] = (until, found)
        return [
            held.get(context_id)
            or OutcomeContext(head.manifest, head.stored_ids, {each: columns[context_id, each] for each in ids})
            for head, (context_id, ids) in zip(found, fresh.items(), strict=True)
        ]

    async def _decode(
        self, chunks: Sequence[Chunk], keys: list[_Key], manifests: dict[str, Manifest]
    ) -> dict[_Key, Column]:
        values = sum(manifests[context_id].worlds for context_id, _ in keys)
        if values > (_INLINE_VALUES if len(chunks) == len(keys) else _TRIP_VALUES // 2):
            columns = await asyncio.to_thread(_assemble, chunks, keys, manifests)
        else:
            columns = _assemble(chunks, keys, manifests)
        for key, column in columns.items():
            self._columns.offer(key, column)
        return columns


class PackedSimulations:
    """`SimulationCatalogStore`."""

    def __init__(self, store: ChunkStore) -> None:
        self._store = store

    async def get(self, season_id: str, context_version: int) -> SimulationCatalog | None:
        """The catalog of one version of a season, or None."""
        if not 0 < context_version <= MAX_VERSION:
            return None
        rows = await self._store.manifests(scope_key(season_id), context_version)
        for text, document in rows:
            if document:
                season, simulation = MANIFEST.decode(text), json.decode(document, type=Simulation)
                return SimulationCatalog(
                    season_id=season.scope_id,
                    context_version=context_version,
                    world_set=season.world_set,
                    worlds=season.worlds,
                    game_ids=[
                        game.scope_id
                        for game in in_order(MANIFEST.decode(each) for each, _ in rows)
                        if game.scope_id != season.scope_id
                    ],
                    description=simulation.description,
                    slots=simulation.slots,
                    meta=simulation.meta,
                )
        return None


def decode_catalog(version: int, document: bytes) -> TemplateCatalog:
    """The catalog that `Shelf.templates` returned."""
    return TemplateCatalog(version, json.decode(document, type=tuple[OutcomeTemplate, ...]))


def in_order(manifests: Iterable[Manifest]) -> list[Manifest]:
    """By season and version: the season first, then its games as they were imported."""
    return sorted(
        manifests,
        key=lambda each: (
            each.season_id,
            each.context_version,
            each.scope_id != each.season_id,
            each.published_at,
            each.context_id,
        ),
    )


class _Cache(LRUCache[Any, Any]):
    def offer(self, key: object, value: object) -> None:
        if self.getsizeof(value) <= self.maxsize:
            self[key] = value


def _assemble(chunks: Sequence[Chunk], keys: list[_Key], manifests: dict[str, Manifest]) -> dict[_Key, Column]:
    runs: dict[_Key, dict[int, bytes]] = {}
    for context_id, outcome_id, first_world, packed in chunks:
        runs.setdefault((context_id, outcome_id), {})[first_world] = packed
    columns = {}
    for key in keys:
        manifest = manifests[key[0]]
        parts = [unpack(packed) for _, packed in sorted(runs.get(key, {}).items())]
        if sum(map(len, parts)) != manifest.worlds:
            raise CONTEXT_NOT_FOUND(
                f"Version {manifest.context_version} of {manifest.scope_id!r} no longer holds {key[1]!r}. "
                "If it was just pruned, ask again.",
                scope_id=manifest.scope_id,
            )
        columns[key] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        columns[key].flags.writeable = False
    return columns

"""The three read ports over any chunk store, with a cache of decoded columns."""

import asyncio
from collections.abc import Iterable, Sequence
from time import monotonic
from typing import Any

import numpy as np
from cachetools import LRUCache
from msgspec import Struct, json

from questledger.adapters.outcome_store.chunks import ANY_SIZE, Chunk, ChunkStore, Part
from questledger.adapters.outcome_store.codec import unpack
from questledger.adapters.outcome_store.lease import LEASE_S, Renewal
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

CACHE_BYTES = 48 * 2**20

MANIFEST = json.Decoder(Manifest)
_ENTRY_BYTES = 300
_STORED_ID_BYTES = 100
# Larger results would hold up the event loop while the driver copies them.
_FETCH_VALUES = 2**20
# Most of a chunk's decoding is a view, but joining chunks is a copy.
_INLINE_VALUES = 2**24

_Key = tuple[str, str]
# Scope ids, and a version or 0 for the latest.
_Request = tuple[tuple[str, ...], int]


class _Lookup(Struct, frozen=True):
    """The contexts that a request found, without columns, and when the look-up's own lease ends."""

    heads: list[OutcomeContext]
    until: float


class PackedContexts:
    """`OutcomeContextStore` and `OutcomeTemplateCatalog`. Versions never change, so cached columns never go stale."""

    def __init__(self, store: ChunkStore, lease_s: float = LEASE_S, cache_bytes: int = CACHE_BYTES) -> None:
        self._store = store
        self._lease_s = lease_s
        self._columns = _Cache(cache_bytes, lambda column: column.nbytes + _ENTRY_BYTES)
        self._newest = _Cache(cache_bytes // 8, _head_bytes)
        # Every look-up here began after the store was seen at `_revision`, so it holds while that is unchanged.
        self._lookups = _Cache(cache_bytes // 2, lambda lookup: sum(map(_head_bytes, lookup.heads)) + _ENTRY_BYTES)
        self._revision: str | None = None
        self._revision_until = 0.0
        self._renewal = Renewal(self._renew, lease_s)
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
        self._renewal.keep_running()
        heads = self._leased(key)
        if heads is not None and len(cached := self._cached(heads, wanted)) == len(heads):
            return cached
        return await self._read_again_if_pruned(key, wanted, ANY_SIZE)

    async def prefetch(self, scope_id: str, outcome_ids: Sequence[str], context_version: int | None) -> None:
        """If the scope must be looked up, bring these columns in the same round trip, unless they are large."""
        key = ((scope_id,), context_version or 0)
        wanted = [each for each in dict.fromkeys(outcome_ids) if each.isprintable()]
        if self._lease_s and wanted and 0 <= key[1] <= MAX_VERSION and self._leased(key) is None:
            await self._read_again_if_pruned(key, wanted, _FETCH_VALUES // len(wanted))

    async def get_columns(self, wanted: Sequence[tuple[Manifest, Sequence[str]]]) -> list[dict[str, Column]]:
        """Different stored outcomes from each of several contexts already found."""
        keys = [(manifest.context_id, outcome_id) for manifest, outcome_ids in wanted for outcome_id in outcome_ids]
        columns = {key: self._columns[key] for key in keys if key in self._columns}
        if missing := [key for key in dict.fromkeys(keys) if key not in columns]:
            manifests = {manifest.context_id: manifest for manifest, _ in wanted}
            step = max(_FETCH_VALUES // max(manifest.worlds for manifest in manifests.values()), 1)
            for start in range(0, len(missing), step):
                some = missing[start : start + step]
                columns |= await self._decode(await self._store.chunks(some), some, manifests)
        return [{each: columns[manifest.context_id, each] for each in ids} for manifest, ids in wanted]

    async def get_all(self) -> TemplateCatalog:
        """Every template, with the catalog version."""
        asked_at = monotonic()
        if asked_at < self._catalog_until:
            return self._catalog
        known = self._catalog
        version, document = await self._store.templates()
        # A version goes back when the store is restored. It may also seem to, if a later read has overtaken this one.
        if version > self._catalog.catalog_version or (version < known.catalog_version and known is self._catalog):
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
        self._lookups.clear()
        self._catalog_until = 0.0

    async def close(self) -> None:
        """Stop renewing the lease."""
        await self._renewal.stop()

    async def _renew(self) -> None:
        until = monotonic() + self._lease_s
        revision, catalog_version = await self._store.revision()
        if revision != self._revision:
            # A new cache, because reads that are in flight will add older look-ups to the one that they began with.
            self._revision, self._lookups = revision, _Cache(self._lookups.maxsize, self._lookups.getsizeof)
        self._revision_until = until
        self._confirm_catalog(catalog_version, until)

    def _confirm_catalog(self, version: int, until: float) -> None:
        self._catalog_until = until if version == self._catalog.catalog_version else 0.0

    def _leased(self, key: _Request) -> list[OutcomeContext] | None:
        lookup: _Lookup | None = self._lookups.get(key)
        return lookup.heads if lookup and monotonic() < max(lookup.until, self._revision_until) else None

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

    async def _read_again_if_pruned(
        self, key: _Request, wanted: list[str] | None, max_worlds: int
    ) -> list[OutcomeContext]:
        try:
            return await self._read(key, wanted, max_worlds)
        except Refused as refused:
            if refused.refusal.code != CONTEXT_NOT_FOUND.name:
                raise
            return await self._read(key, wanted, max_worlds)

    async def _read(self, key: _Request, wanted: list[str] | None, max_worlds: int) -> list[OutcomeContext]:
        scope_ids, version = list(dict.fromkeys(map(scope_key, key[0]))), key[1]
        known = [head for scope_id in scope_ids if (head := self._newest.get((scope_id, version)))]
        held = {context.manifest.context_id: context for context in self._cached(known, wanted)}
        lookups, until = self._lookups, monotonic() + self._lease_s
        heads: dict[str, OutcomeContext] = {}
        chunks: list[Chunk] = []
        rows = await self._store.read(scope_ids, version, wanted, list(held), max_worlds)
        for part, context_id, text, number, data in rows:
            if part == Part.CHUNK:
                chunks.append((context_id, text, number, data))
            elif part == Part.CATALOG:
                self._confirm_catalog(number, until)
            else:
                context = held.get(context_id)
                manifest = context.manifest if context else MANIFEST.decode(text)
                stored_ids = context.stored_ids if context else dict.fromkeys(json.decode(data))
                heads[manifest.scope_id] = OutcomeContext(manifest, stored_ids, {})
                self._newest.offer((manifest.scope_id, version), heads[manifest.scope_id])
        found = [heads[scope_id] for scope_id in scope_ids if scope_id in heads]
        manifests = {head.manifest.context_id: head.manifest for head in found}
        fresh = {
            head.manifest.context_id: head.projection(wanted if head.manifest.worlds <= max_worlds else ())
            for head in found
        }
        keys = [(context_id, each) for context_id, ids in fresh.items() if context_id not in held for each in ids]
        columns = await self._decode(chunks, keys, manifests)
        lookups.offer(key, _Lookup(found, until))
        return [
            held.get(context_id)
            or OutcomeContext(head.manifest, head.stored_ids, {each: columns[context_id, each] for each in ids})
            for head, (context_id, ids) in zip(found, fresh.items(), strict=True)
        ]

    async def _decode(
        self, chunks: Sequence[Chunk], keys: list[_Key], manifests: dict[str, Manifest]
    ) -> dict[_Key, Column]:
        values = sum(manifests[context_id].worlds for context_id, _ in keys)
        if values > (_INLINE_VALUES if len(chunks) == len(keys) else _FETCH_VALUES // 2):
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
    """The catalog that `ChunkStore.templates` returned."""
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


def _head_bytes(head: OutcomeContext) -> int:
    return len(head.stored_ids) * _STORED_ID_BYTES + _ENTRY_BYTES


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

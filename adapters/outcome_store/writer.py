"""The writer and maintenance ports. Chunks are stored first, and one atomic write of records publishes them."""

import asyncio
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from msgspec import json

from questledger.adapters.outcome_store.chunks import Chunk, ChunkStore, Record
from questledger.adapters.outcome_store.codec import MAX_CHUNK_WORLDS, pack
from questledger.adapters.outcome_store.lease import LEASE_S
from questledger.adapters.outcome_store.reader import MANIFEST, decode_catalog, in_order
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation, TemplateCatalog, check_templates
from questledger.domain.outcomes.contexts import Manifest, ScopeType, scope_key
from questledger.domain.outcomes.publication import (
    INVALID_OUTCOMES,
    MAX_SCOPES,
    ImportValidator,
    Table,
    WorldSet,
    check_season,
    check_worlds,
    outdated,
    placement,
)
from questledger.domain.refusals import OVERLOADED, RefusalCode, RefusalKind, Refused

CATALOG_CHANGED = RefusalCode("catalog_changed", RefusalKind.CONFLICT)

# An import may not publish after half of this, so a sweep never takes chunks from one that still could.
ABANDONED_AFTER = timedelta(hours=24)
_BATCH_BYTES = 8 * 2**20
_BATCH_CHUNKS = 4096
_ATTEMPTS = 200


class _Upload:
    def __init__(self, context_id: str, scope_id: str, table: Table) -> None:
        self.context_id = context_id
        self.validator = ImportValidator(scope_id)
        self.table = table
        self.size_bytes = 0

    def chunks(self) -> Iterator[Chunk]:
        for outcome_id, first_world, values in self.validator.pieces(self.table):
            for start in range(0, len(values), MAX_CHUNK_WORLDS):
                packed = pack(values[start : start + MAX_CHUNK_WORLDS])
                self.size_bytes += len(packed)
                yield self.context_id, outcome_id, first_world + start, packed


class PackedWriter:
    """`OutcomeWriter` and `OutcomeMaintenance`. Its `lease_s` must be no shorter than any reader's."""

    def __init__(self, store: ChunkStore, lease_s: float = LEASE_S) -> None:
        self._store = store
        self._lease_s = lease_s

    async def publish(self, world_set: WorldSet) -> list[Manifest]:
        """Stream the tables in, and publish all of them or none."""
        started = datetime.now(UTC)
        season_id = scope_key(world_set.season_id)
        uploads = _uploads(world_set, started)
        if world_set.simulation and season_id not in uploads:
            raise INVALID_OUTCOMES("A simulation catalog is imported with its season's table, not with games alone.")
        simulation = json.encode(world_set.simulation or Simulation())
        if world_set.templates:
            await asyncio.to_thread(_extended, (await self._templates()).templates, world_set.templates)
        # A scope of another season is refused before its table is read.
        check_season(season_id, (await self._latest(season_id, list(uploads)))[1])
        in_doubt = False
        try:
            worlds = await self._stage(uploads)
            for _ in range(_ATTEMPTS):
                last, latest = await self._latest(season_id, list(uploads))
                manifests = _manifests(season_id, uploads, worlds, latest, started)
                records = [_record(each, uploads[each.scope_id], simulation) for each in manifests]
                in_doubt = True
                if await self._store.commit(last + 1, records):
                    break
                in_doubt = False
            else:
                raise OVERLOADED("Too many imports are finishing at once. Nothing was published: try again.")
        except BaseException:
            # A commit whose reply was lost may have happened, so its chunks stay until a sweep finds them abandoned.
            if not in_doubt:
                with suppress(Refused):
                    await self._store.remove([upload.context_id for upload in uploads.values()])
            raise
        if world_set.templates:
            await self._change_templates(world_set.templates, None, extend=True)
        await self._wait_out_leases()
        return manifests

    async def put_templates(
        self, templates: Sequence[OutcomeTemplate], if_version: int | None = None
    ) -> TemplateCatalog:
        """Replace the catalog, unless it has moved on from `if_version`. A change takes the next version."""
        catalog = await self._change_templates(templates, if_version, extend=False)
        await self._wait_out_leases()
        return catalog

    async def list_versions(self, season_id: str | None = None) -> list[Manifest]:
        """Every version with its size: by season, then version, the season before its games."""
        rows = await self._store.manifests(None if season_id is None else scope_key(season_id), 0)
        return in_order(MANIFEST.decode(manifest) for manifest, _ in rows)

    async def prune(self, keep: int, season_id: str | None = None, dry_run: bool = False) -> list[Manifest]:
        """Delete all but the newest `keep` versions of each scope, and what abandoned imports left behind."""
        old = in_order(outdated(await self.list_versions(season_id), keep))
        if not dry_run:
            if old:
                await self._store.remove([manifest.context_id for manifest in old])
            await self._store.sweep(_id_prefix(datetime.now(UTC) - ABANDONED_AFTER))
            await self._wait_out_leases()
        return old

    async def _stage(self, uploads: dict[str, _Upload]) -> dict[str, int]:
        worlds: dict[str, int] = {}

        def chunks() -> Iterator[Chunk]:
            for scope_id, upload in uploads.items():
                yield from upload.chunks()
                worlds[scope_id] = upload.validator.worlds()
                first = next(iter(worlds))
                check_worlds({first: worlds[first], scope_id: worlds[scope_id]})

        stream = chunks()
        while batch := await asyncio.to_thread(_batch, stream):
            await self._store.stage(batch)
        return worlds

    async def _latest(self, season_id: str, scope_ids: list[str]) -> tuple[int, list[Manifest]]:
        last, manifests = await self._store.latest(season_id, scope_ids)
        return last, list(map(MANIFEST.decode, manifests))

    async def _templates(self) -> TemplateCatalog:
        return decode_catalog(*await self._store.templates())

    async def _change_templates(
        self, given: Sequence[OutcomeTemplate], if_version: int | None, extend: bool
    ) -> TemplateCatalog:
        for _ in range(_ATTEMPTS):
            current = await self._templates()
            if if_version not in (None, current.catalog_version):
                raise CATALOG_CHANGED(f"The catalog is at version {current.catalog_version}, not {if_version}.")
            templates = await asyncio.to_thread(_extended, current.templates if extend else (), given)
            if templates == current.templates:
                return current
            if await self._store.commit_templates(current.catalog_version + 1, json.encode(templates)):
                return TemplateCatalog(current.catalog_version + 1, templates)
        raise OVERLOADED("The catalog is being changed by too many at once. Try again.")

    async def _wait_out_leases(self) -> None:
        until = time.monotonic() + self._lease_s
        # An event loop's timer may fire early, by as long as its current iteration has run.
        while (left_s := until - time.monotonic()) > 0:
            await asyncio.sleep(max(left_s, 0.001))


def _id_prefix(moment: datetime) -> str:
    return f"{int(moment.timestamp()):09x}"


def _uploads(world_set: WorldSet, started: datetime) -> dict[str, _Upload]:
    if not 0 < len(world_set.tables) <= MAX_SCOPES:
        raise INVALID_OUTCOMES(f"An import takes from 1 to {MAX_SCOPES:,} tables.")
    prefix, uploads = _id_prefix(started) + secrets.token_hex(7), {}
    for index, (name, table) in enumerate(world_set.tables.items()):
        scope_id = scope_key(name)
        if scope_id in uploads:
            raise INVALID_OUTCOMES(f"The scope {scope_id!r} is given twice.")
        uploads[scope_id] = _Upload(f"{prefix}{index:04x}", scope_id, table)
    return uploads


def _batch(stream: Iterator[Chunk]) -> list[Chunk]:
    batch, size = [], 0
    for chunk in stream:
        batch.append(chunk)
        size += len(chunk[3])
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_CHUNKS:
            break
    return batch


def _manifests(
    season_id: str, uploads: dict[str, _Upload], worlds: dict[str, int], latest: list[Manifest], started: datetime
) -> list[Manifest]:
    now = datetime.now(UTC)
    if now - started > ABANDONED_AFTER / 2:
        raise INVALID_OUTCOMES(f"The import took longer than {ABANDONED_AFTER / 2}, and was given up.")
    version, joined = placement(season_id, worlds, latest)
    world_set = joined or secrets.token_hex(8)
    return [
        Manifest(
            context_id=upload.context_id,
            scope_id=scope_id,
            scope_type=ScopeType.SEASON if scope_id == season_id else ScopeType.GAME,
            season_id=season_id,
            context_version=version,
            world_set=world_set,
            worlds=worlds[scope_id],
            outcome_count=len(upload.validator.lengths),
            size_bytes=upload.size_bytes,
            published_at=now,
        )
        for scope_id, upload in uploads.items()
    ]


def _record(manifest: Manifest, upload: _Upload, simulation: bytes) -> Record:
    return Record(
        manifest.context_id,
        manifest.scope_id,
        manifest.season_id,
        manifest.context_version,
        json.encode(manifest).decode(),
        json.encode(list(upload.validator.lengths)),
        simulation if manifest.scope_type is ScopeType.SEASON else b"",
    )


def _extended(current: Sequence[OutcomeTemplate], added: Sequence[OutcomeTemplate]) -> tuple[OutcomeTemplate, ...]:
    shapes = {template.shape for template in current}
    return check_templates([*current, *(template for template in added if template.shape not in shapes)])

"""Outcome contexts in memory."""

import json

from questledger.adapters.outcome_store.chunks import Chunk, Part, Record


class MemoryChunkStore:
    """A `ChunkStore` of dicts. No method awaits, so each is atomic."""

    def __init__(self) -> None:
        self._chunks: dict[str, dict[str, list[Chunk]]] = {}
        self._records: dict[str, dict[int, Record]] = {}
        self._publication = 0
        self._removals = 0
        self._templates = (0, b"[]")

    async def read(
        self, scope_ids: list[str], version: int, outcome_ids: list[str] | None, held: list[str], max_worlds: int
    ) -> list[tuple[int, str, str, int, bytes]]:
        rows: list[tuple[int, str, str, int, bytes]] = [(Part.CATALOG, "", "", self._templates[0], b"")]
        skipped = set(held)
        for record in filter(None, (self._find(scope_id, version) for scope_id in scope_ids)):
            if record.context_id in skipped:
                rows.append((Part.CONTEXT, record.context_id, "", 0, b""))
                continue
            rows.append((Part.CONTEXT, record.context_id, record.manifest, 0, record.outcome_ids))
            columns = self._chunks[record.context_id] if json.loads(record.manifest)["worlds"] <= max_worlds else {}
            for outcome_id in columns if outcome_ids is None else outcome_ids:
                rows.extend((Part.CHUNK, *chunk) for chunk in columns.get(outcome_id, ()))
        return rows

    async def revision(self) -> tuple[str, int]:
        return f"{self._publication} {self._removals}", self._templates[0]

    async def chunks(self, columns: list[tuple[str, str]]) -> list[Chunk]:
        return [chunk for context_id, each in columns for chunk in self._chunks.get(context_id, {}).get(each, ())]

    async def manifests(self, season_id: str | None, version: int) -> list[tuple[str, bytes]]:
        return [
            (record.manifest, record.simulation if version else b"")
            for record in self._all()
            if season_id in (None, record.season_id) and version in (0, record.context_version)
        ]

    async def stage(self, chunks: list[Chunk]) -> None:
        for chunk in chunks:
            self._chunks.setdefault(chunk[0], {}).setdefault(chunk[1], []).append(chunk)

    async def latest(self, season_id: str, scope_ids: list[str]) -> tuple[int, list[str]]:
        named = {season_id, *scope_ids}
        newest = filter(None, (self._find(scope_id, 0) for scope_id in self._records))
        return self._publication, [
            each.manifest for each in newest if each.season_id == season_id or each.scope_id in named
        ]

    async def commit(self, publication: int, records: list[Record]) -> bool:
        if publication <= self._publication:
            return False
        self._publication = publication
        for record in records:
            self._records.setdefault(record.scope_id, {})[record.context_version] = record
        return True

    async def remove(self, context_ids: list[str]) -> None:
        removed = set(context_ids)
        self._removals += 1
        for record in self._all():
            if record.context_id in removed:
                del self._records[record.scope_id][record.context_version]
        for context_id in removed:
            self._chunks.pop(context_id, None)

    async def sweep(self, before: str) -> None:
        published = {record.context_id for record in self._all()}
        self._chunks = {key: each for key, each in self._chunks.items() if key in published or key >= before}

    async def templates(self) -> tuple[int, bytes]:
        return self._templates

    async def commit_templates(self, version: int, templates: bytes) -> bool:
        if version <= self._templates[0]:
            return False
        self._templates = (version, templates)
        return True

    def _find(self, scope_id: str, version: int) -> Record | None:
        versions = self._records.get(scope_id, {})
        return versions.get(version or max(versions, default=0))

    def _all(self) -> list[Record]:
        return [record for versions in self._records.values() for record in versions.values()]

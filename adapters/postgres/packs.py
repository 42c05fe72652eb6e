"""Pack versions."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.content.pauses import PauseSpan
from questledger.domain.content.renames import NO_RENAMES, Lineage, Renames
from questledger.domain.content.timeline import RuleChange
from questledger.domain.content.values import ContentId
from questledger.domain.ports.packs import PackVersion, Pause, Revision

_SQL = load_statements("packs")


class PostgresPackStore:
    """The `PackStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, version: int) -> Pack | None:
        rows = await self._database.fetch_unprepared(_SQL["content"], (version,))
        return msgspec.json.decode(rows[0][0], type=Pack) if rows else None

    async def versions(self) -> list[PackVersion]:
        return list(map(_version, await self._database.fetch_unprepared(_SQL["versions"])))

    async def renames(self, version: int) -> Renames:
        rows = await self._database.fetch_unprepared(_SQL["renames"], (version,))
        return Renames(msgspec.json.decode(rows[0][0], type=list[Lineage])) if rows else NO_RENAMES

    async def time_rules(self, version: int) -> list[RuleChange]:
        rows = await self._database.fetch_unprepared(_SQL["time_rules"], (version,))
        return msgspec.json.decode(rows[0][0], type=list[RuleChange]) if rows else []

    def digest_of(self, pack: Pack) -> str:
        return pack_document(pack)[1]

    async def add(
        self,
        pack: Pack,
        renames: Renames,
        time_rules: list[RuleChange],
        base: PackVersion | None,
        actor: str,
        reason: str | None,
    ) -> PackVersion | None:
        content, digest = pack_document(pack)
        version, base_digest = (base.version + 1, base.digest) if base else (1, None)
        params = (
            version,
            base_digest,
            digest,
            actor,
            reason,
            document(msgspec.Raw(content)),
            document(renames.lineages),
            document(tuple(time_rules)),
        )
        ((published_at,),) = await self._database.fetch(_SQL["publish"], params)
        return _version((version, digest, published_at, actor, reason)) if published_at else None

    async def pauses(self) -> list[Pause]:
        rows = await self._database.fetch_unprepared(_SQL["pauses"])
        return [Pause(template_id, paused_at.astimezone(UTC), *rest) for template_id, paused_at, *rest in rows]

    async def pause_history(self) -> list[PauseSpan]:
        rows = await self._database.fetch_unprepared(_SQL["pause_history"])
        return [PauseSpan(id_, since.astimezone(UTC), until and until.astimezone(UTC)) for id_, since, until, _ in rows]

    async def revisions(self) -> list[Revision]:
        return [Revision(*row) for row in await self._database.fetch_unprepared(_SQL["revisions"])]

    async def pause(self, pause: Pause) -> bool:
        ((changed,),) = await self._database.fetch(_SQL["pause"], msgspec.structs.astuple(pause))
        return bool(changed)

    async def resume(self, template_id: ContentId, now: datetime) -> bool:
        ((changed,),) = await self._database.fetch(_SQL["resume"], (template_id, now))
        return bool(changed)


def _version(row: tuple[Any, ...]) -> PackVersion:
    version, digest, published_at, actor, reason = row
    return PackVersion(version, digest, published_at.astimezone(UTC), actor, reason)

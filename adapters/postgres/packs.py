"""Pack versions."""

from datetime import UTC
from typing import Any

import msgspec

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId
from questledger.domain.ports.packs import PackVersion, Pause, Published, is_new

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

    async def publish(self, pack: Pack, actor: str, reason: str | None, *, only_unseen: bool) -> Published:
        content, digest = pack_document(pack)
        while is_new(digest, versions := await self.versions(), only_unseen=only_unseen):
            version = len(versions) + 1
            params = (version, digest, actor, reason, document(msgspec.Raw(content)))
            ((published_at,),) = await self._database.fetch(_SQL["publish"], params)
            if published_at:
                return Published(_version((version, digest, published_at, actor, reason)), changed=True)
        return Published(versions[-1], changed=False)

    async def pauses(self) -> list[Pause]:
        rows = await self._database.fetch_unprepared(_SQL["pauses"])
        return [Pause(template_id, paused_at.astimezone(UTC), *rest) for template_id, paused_at, *rest in rows]

    async def set_pause(self, template_id: ContentId, pause: Pause | None) -> bool:
        params = msgspec.structs.astuple(pause) if pause else (template_id, None, None, None)
        ((changed,),) = await self._database.fetch(_SQL["pause"], params)
        return bool(changed)


def _version(row: tuple[Any, ...]) -> PackVersion:
    version, digest, published_at, actor, reason = row
    return PackVersion(version, digest, published_at.astimezone(UTC), actor, reason)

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
        async with self._database.connection() as connection, connection.transaction():
            await connection.execute(_SQL["hold_commits"])
            versions = list(map(_version, await (await connection.execute(_SQL["versions"])).fetchall()))
            if not is_new(digest, versions, only_unseen=only_unseen):
                return Published(versions[-1], changed=False)
            cursor = await connection.execute(_SQL["publish"], (digest, actor, reason, document(msgspec.Raw(content))))
            return Published(_version((await cursor.fetchall())[0]), changed=True)

    async def pauses(self) -> list[Pause]:
        rows = await self._database.fetch_unprepared(_SQL["pauses"])
        return [Pause(template_id, paused_at.astimezone(UTC), *rest) for template_id, paused_at, *rest in rows]

    async def set_pause(self, template_id: ContentId, pause: Pause | None) -> bool:
        change = (_SQL["pause"], msgspec.structs.astuple(pause)) if pause else (_SQL["resume"], (template_id,))
        async with self._database.connection() as connection, connection.transaction():
            await connection.execute(_SQL["hold_commits"])
            return (await connection.execute(*change)).rowcount > 0


def _version(row: tuple[Any, ...]) -> PackVersion:
    version, digest, published_at, actor, reason = row
    return PackVersion(version, digest, published_at.astimezone(UTC), actor, reason)

"""Named keys."""

from datetime import UTC, datetime

from questledger.adapters.postgres.database import Database, load_statements
from questledger.domain.ports.access import ApiKey, Credential, Role

_SQL = load_statements("keys")


class PostgresKeyStore:
    """The `KeyStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, key: ApiKey, digest: bytes) -> bool:
        row = (key.name, key.role.value, key.created_at, key.created_by, digest)
        return bool(await self._database.fetch_unprepared(_SQL["add"], row))

    async def revoke(self, name: str, at: datetime, actor: str) -> bool:
        return bool(await self._database.fetch_unprepared(_SQL["revoke"], (at, actor, name)))

    async def all(self) -> list[ApiKey]:
        return [
            ApiKey(name, Role(role), created.astimezone(UTC), maker, revoked and revoked.astimezone(UTC), revoker)
            for name, role, created, maker, revoked, revoker in await self._database.fetch_unprepared(_SQL["all"])
        ]

    async def in_force(self) -> list[Credential]:
        rows = await self._database.fetch_unprepared(_SQL["in_force"])
        return [Credential(name, Role(role), digest) for name, role, digest in rows]

"""Leases and saved state of background jobs."""

import msgspec

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.domain.ports.jobs import State

_SQL = load_statements("jobs")


class PostgresJobStore:
    """The `JobStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, name: str, lease_s: float) -> bool:
        fetch, params = self._database.fetch, {"name": name, "lease_s": lease_s}
        return bool(await fetch(_SQL["claim"], params) or await fetch(_SQL["claim_new"], params))

    async def read(self, name: str, kind: type[State]) -> State | None:
        rows = await self._database.fetch(_SQL["read"], (name,))
        return msgspec.json.decode(rows[0][0], type=kind) if rows else None

    async def save(self, name: str, state: object, rest_s: float) -> None:
        await self._database.fetch(_SQL["save"], (document(state), rest_s, name))

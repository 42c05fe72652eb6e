"""Named keys."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.ports.access import ApiKey, Credential


class MemoryKeyStore:
    """The `KeyStore`."""

    def __init__(self) -> None:
        self._keys: dict[str, ApiKey] = {}
        self._in_force: dict[str, Credential] = {}

    async def add(self, key: ApiKey, digest: bytes) -> bool:
        if key.name in self._keys:
            return False
        self._keys[key.name], self._in_force[key.name] = key, Credential(key.name, key.role, digest)
        return True

    async def revoke(self, name: str, at: datetime, actor: str) -> bool:
        if not self._in_force.pop(name, None):
            return False
        self._keys[name] = replace(self._keys[name], revoked_at=at, revoked_by=actor)
        return True

    async def all(self) -> list[ApiKey]:
        return list(self._keys.values())

    async def in_force(self) -> list[Credential]:
        return list(self._in_force.values())

"""Pack versions."""

from questledger.adapters.memory.tables import Tables
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.values import ContentId
from questledger.domain.ports.packs import PackVersion, Pause
from questledger.domain.ports.system import Clock


class MemoryPackStore:
    """The `PackStore`."""

    def __init__(self, tables: Tables, clock: Clock) -> None:
        self._tables = tables
        self._packs = tables.packs
        self._clock = clock

    async def get(self, version: int) -> Pack | None:
        return self._packs[version - 1][1] if 1 <= version <= len(self._packs) else None

    async def versions(self) -> list[PackVersion]:
        return [version for version, *_ in self._packs]

    async def renames(self, version: int) -> Renames:
        return self._packs[version - 1][2] if 1 <= version <= len(self._packs) else NO_RENAMES

    def digest_of(self, pack: Pack) -> str:
        return pack_document(pack)[1]

    async def add(
        self, pack: Pack, renames: Renames, base: PackVersion | None, actor: str, reason: str | None
    ) -> PackVersion | None:
        latest = self._packs[-1][0] if self._packs else None
        if (latest and (latest.version, latest.digest)) != (base and (base.version, base.digest)):
            return None
        added = PackVersion(len(self._packs) + 1, self.digest_of(pack), self._clock(), actor, reason)
        self._packs.append((added, pack, renames))
        self._tables.revision += 1
        return added

    async def pauses(self) -> list[Pause]:
        return [pause for _, pause in sorted(self._tables.pauses.items())]

    async def set_pause(self, template_id: ContentId, pause: Pause | None) -> bool:
        if (template_id in self._tables.pauses) == (pause is not None):
            return False
        if pause:
            self._tables.pauses[template_id] = pause
        else:
            del self._tables.pauses[template_id]
        self._tables.revision += 1
        return True

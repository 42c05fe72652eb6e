"""Pack versions."""

from questledger.adapters.memory.tables import Tables
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId
from questledger.domain.ports.packs import PackVersion, Pause, Published, is_new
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
        return [version for version, _ in self._packs]

    async def publish(self, pack: Pack, actor: str, reason: str | None, *, only_unseen: bool) -> Published:
        _, digest = pack_document(pack)
        if changed := is_new(digest, await self.versions(), only_unseen=only_unseen):
            self._packs.append((PackVersion(len(self._packs) + 1, digest, self._clock(), actor, reason), pack))
            self._tables.revision += 1
        return Published(self._packs[-1][0], changed)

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

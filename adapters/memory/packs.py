"""Pack versions."""

from datetime import datetime

from questledger.adapters.memory.tables import Tables
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.content.pauses import PauseSpan
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.timeline import RuleChange
from questledger.domain.content.values import ContentId
from questledger.domain.ports.packs import PackVersion, Pause, Revision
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

    async def time_rules(self, version: int) -> list[RuleChange]:
        return self._packs[version - 1][3] if 1 <= version <= len(self._packs) else []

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
        latest = self._packs[-1][0] if self._packs else None
        if (latest and (latest.version, latest.digest)) != (base and (base.version, base.digest)):
            return None
        now = self._tables.test_now or self._clock()
        added = PackVersion(len(self._packs) + 1, self.digest_of(pack), now, actor, reason)
        self._packs.append((added, pack, renames, time_rules))
        self._tables.revise()
        return added

    async def pauses(self) -> list[Pause]:
        return [pause for _, pause in sorted(self._tables.pauses.items())]

    async def pause_history(self) -> list[PauseSpan]:
        in_force = (PauseSpan(each.template_id, each.paused_at) for each in self._tables.pauses.values())
        return [*self._tables.ended_pauses, *in_force]

    async def revisions(self) -> list[Revision]:
        return self._tables.revisions.copy()

    async def pause(self, pause: Pause) -> bool:
        if pause.template_id in self._tables.pauses:
            return False
        self._tables.pauses[pause.template_id] = pause
        self._tables.revise()
        return True

    async def resume(self, template_id: ContentId, now: datetime) -> bool:
        if (pause := self._tables.pauses.pop(template_id, None)) is None:
            return False
        self._tables.ended_pauses.append(PauseSpan(template_id, pause.paused_at, now))
        self._tables.revise()
        return True

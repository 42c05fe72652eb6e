"""A pack's history as it would be if a draft had been published at some earlier time."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Lineage, Renames
from questledger.domain.content.timeline import RuleChange, changes_after
from questledger.domain.ports.packs import PackStore, PackVersion


class BackdatedPack(Struct, frozen=True):
    """A pack that is taken to replace version `follows` at some time. Its own `version` is after every real one."""

    pack: Pack
    version: int
    follows: int
    published_at: datetime
    lineages: tuple[Lineage, ...]


class BackdatedPackStore:
    """The reads of a `PackStore` whose last version is the draft. Versions after the one it follows never apply."""

    def __init__(self, store: PackStore, draft: BackdatedPack) -> None:
        self._store = store
        self._draft = draft
        self.revisions, self.pause_history = store.revisions, store.pause_history

    async def get(self, version: int) -> Pack | None:
        return self._draft.pack if version == self._draft.version else await self._store.get(version)

    async def versions(self) -> list[PackVersion]:
        draft, at = self._draft, self._draft.published_at
        earlier = (await self._store.versions())[: draft.version - 1]
        own = PackVersion(draft.version, self._store.digest_of(draft.pack), at, "backtest", None)
        return [*(replace(each, published_at=min(each.published_at, at)) for each in earlier), own]

    async def renames(self, version: int) -> Renames:
        return Renames(self._draft.lineages) if version == self._draft.version else await self._store.renames(version)

    async def time_rules(self, version: int) -> list[RuleChange]:
        if version != (draft := self._draft).version:
            return await self._store.time_rules(version)
        known = await self._store.time_rules(draft.follows)
        return changes_after(known, draft.pack, version, await self.renames(version))

"""A pack's history as it would be if a draft had been published at some earlier time."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Lineage, Renames
from questledger.domain.ports.packs import PackStore, PackVersion


class Draft(Struct, frozen=True):
    """A pack, and the version number, time and renames that it is taken to be published with."""

    pack: Pack
    version: int
    published_at: datetime
    lineages: tuple[Lineage, ...]


class DraftStore:
    """Reads as a `PackStore` whose last version is the draft. Versions that came after its time last no time at all."""

    def __init__(self, store: PackStore, draft: Draft) -> None:
        self._store = store
        self._draft = draft

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    async def get(self, version: int) -> Pack | None:
        return self._draft.pack if version == self._draft.version else await self._store.get(version)

    async def versions(self) -> list[PackVersion]:
        draft, at = self._draft, self._draft.published_at
        earlier = (await self._store.versions())[: draft.version - 1]
        own = PackVersion(draft.version, self._store.digest_of(draft.pack), at, "backtest", None)
        return [*(replace(each, published_at=min(each.published_at, at)) for each in earlier), own]

    async def renames(self, version: int) -> Renames:
        return Renames(self._draft.lineages) if version == self._draft.version else await self._store.renames(version)

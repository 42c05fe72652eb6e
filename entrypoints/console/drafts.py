"""Drafts of the pack, and the version that each may replace."""

from hashlib import blake2b

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from questledger.adapters.packs import Checked
from questledger.domain.content.pack import Pack
from questledger.domain.ports.drafts import KEPT_DRAFTS, Draft, DraftStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.tags import Conflict, conflict_with

DRAFT_NOT_FOUND = RefusalCode("draft_not_found", RefusalKind.MISSING)


class Drafts:
    """Stores checked packs. An edit makes a new draft, so an id always names the same content."""

    def __init__(self, store: DraftStore, packs: Packs, clock: Clock, log: AuditLog) -> None:
        self._store = store
        self._packs = packs
        self._clock = clock
        self._log = log
        self._contents = LRUCache[str, Pack](2)

    async def all(self) -> list[Draft]:
        """Every draft, newest first."""
        return await self._store.all()

    async def get(self, draft_id: str) -> tuple[Draft, Pack]:
        """A draft and its content."""
        for draft in await self._store.all():
            if draft.id == draft_id and (pack := self._contents.get(draft.id) or await self._store.pack(draft.id)):
                self._contents[draft.id] = pack
                return draft, pack
        raise DRAFT_NOT_FOUND(f"There is no such draft. Only the latest {KEPT_DRAFTS} are kept.")

    async def upload(self, checked: Checked[Pack], name: str, actor: str) -> Draft:
        """A draft on the version in force, unless its own `based_on` is older and it would undo a later change."""
        latest, own = (await self._packs.versions())[-1], checked.value.based_on
        conflict = await self.conflict(own, checked.value) if own else None
        is_stale = conflict and conflict.loses_changes
        return await self.add(checked, name, actor, own if own and is_stale else latest.tag)

    async def add(
        self, checked: Checked[Pack], name: str, actor: str, based_on: str, numbers: dict[str, str] | None = None
    ) -> Draft:
        """Store a draft. Sent twice, it makes one."""
        pack = replace(checked.value, based_on=None)
        digest, warnings = self._packs.digest_of(pack), list(map(str, checked.warnings))
        about = Draft(id="", name=name, digest=digest, based_on=based_on, actor=actor, created_at=self._clock())
        return await self._keep(replace(about, warnings=warnings, numbers=numbers), pack)

    async def base_on(self, draft: Draft, pack: Pack, tag: str, actor: str) -> Draft:
        """The same content, as a draft that may replace another version."""
        return await self._keep(replace(draft, based_on=tag, actor=actor, created_at=self._clock(), numbers=None), pack)

    async def conflict(self, based_on: str, pack: Pack) -> Conflict | None:
        """None if the version with this tag is still in force."""
        return await conflict_with(self._packs, await self._packs.versions(), based_on, pack)

    async def _keep(self, draft: Draft, pack: Pack) -> Draft:
        identity = msgspec.json.encode((draft.digest, draft.based_on, draft.name, draft.actor, draft.numbers))
        await self._store.add(draft := replace(draft, id=blake2b(identity, digest_size=8).hexdigest()), pack)
        self._contents[draft.id] = pack
        self._log.event("draft_saved", draft_id=draft.id, digest=draft.digest, actor=draft.actor)
        return draft

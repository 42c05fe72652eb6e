"""Stopping a template at once, without a publish."""

from msgspec.structs import replace

from questledger.domain.content.rulebook import UNKNOWN_TEMPLATE, Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.packs import PackStore, Pause
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.contracts import View


class Pausing(View, frozen=True):
    """Whether a template is now paused. `changed` is false if the call had no effect."""

    template_id: ContentId
    paused: bool
    changed: bool


class Pauses:
    """Once a call returns, no process issues or pays on the rules before it."""

    def __init__(self, store: PackStore, queries: PlayerQueries, log: AuditLog) -> None:
        self._store = store
        self._queries = queries
        self._log = log

    async def all(self) -> list[Pause]:
        """The paused templates, by their ids in force."""
        rules, _ = await self._queries.rules_and_time()
        pauses = {rules.id_of("templates", each.template_id): each for each in await self._store.pauses()}
        return [replace(pauses[id_], template_id=id_) for id_ in sorted(pauses)]

    async def pause(self, template_id: str, actor: str, reason: str | None = None) -> Pausing:
        """Stop issuing a template, and hold the payouts of its active contracts."""
        rules, now = await self._queries.rules_and_time()
        id_ = await self._known(rules, template_id)
        if changed := id_ not in rules.paused and await self._store.pause(Pause(id_, now, actor, reason)):
            self._log.event("template_paused", template_id=id_, actor=actor, reason=reason)
        return Pausing(id_, True, changed)

    async def resume(self, template_id: str, actor: str, reason: str | None = None) -> Pausing:
        """Issue and pay a template again. Its active contracts pay on the terms that they have."""
        rules, now = await self._queries.rules_and_time()
        id_ = await self._known(rules, template_id)
        resumed = [await self._store.resume(each, now) for each in rules.renames.ids("templates", id_)]
        if changed := any(resumed):
            self._log.event("template_resumed", template_id=id_, actor=actor, reason=reason)
        return Pausing(id_, False, changed)

    async def _known(self, rules: Rulebook, template_id: str) -> ContentId:
        """A template that the pack has dropped may still have active contracts to hold."""
        id_ = rules.id_of("templates", template_id)
        if id_ in rules.templates:
            return id_
        for version in range(rules.version - 1, 0, -1):
            if (pack := await self._store.get(version)) and id_ in pack.templates:
                return id_
        raise UNKNOWN_TEMPLATE(f"No version of the pack has a template {template_id!r}.")

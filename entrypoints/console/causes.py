"""Why a player's numbers and contracts are as they are. The rules are asked, so no page can disagree with them."""

from collections.abc import Sequence
from datetime import datetime

from cachetools import LRUCache
from msgspec.structs import replace

from questledger.adapters.text.phrases import TemplateRef
from questledger.adapters.text.timeline import TimelineLine, WordedEntry, worded
from questledger.domain.content.pack import Faction
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import CapConsumed, ContractIssued, FreezeChanged, StandingChanged
from questledger.domain.players.commands import Command, Complete
from questledger.domain.players.journal import Entry, contracts_in, reversal_key
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import CommandEnvelope, ContractInstanceStore, JournalStore, Lookup, PlayerStore
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import JournalFilter
from questledger.domain.services.support.preview import Preview
from questledger.domain.views.contracts import Instance
from questledger.domain.views.story import TimelineEntry

_FREEZES = JournalFilter(kinds=("freeze",), newest_first=True)
# How far back a ticket is looked for.
_TICKET_ENTRIES = 500


def ticket_key(text: str | None) -> str:
    """One spelling for `#T-12` and `t-12`."""
    return (text or "").strip().lstrip("#").casefold()


class Causes:
    """Finds the entries and the rules behind what a page shows."""

    def __init__(
        self,
        history: HistoryQueries,
        journal: JournalStore,
        contracts: ContractInstanceStore,
        players: PlayerStore,
        packs: Packs,
        preview: Preview,
    ) -> None:
        self._history = history
        self._journal = journal
        self._contracts = contracts
        self._players = players
        self._packs = packs
        self._preview = preview
        self._factions = LRUCache[str, dict[ContentId, Faction]](64)

    async def freeze(self, player: Player) -> Entry | None:
        """The entry that froze a frozen player."""
        if not player.frozen:
            return None
        found = (await self._history.timeline(player.player_id, None, 10, _FREEZES)).items
        return next((each.entry for each in found if FreezeChanged(True) in each.entry.changes), None)

    async def last_recorded(self, player: Player, pending: Sequence[Entry]) -> tuple[int, datetime | None]:
        """The number and time of a player's last entry, without those that a read assumed."""
        if not pending:
            return player.seq, player.changed_at
        rows = await self._journal.page(player.key, (seq := player.seq - len(pending)) - 1, 1)
        return seq, rows[0].entry.recorded_at if rows else None

    async def under_ticket(self, player: Player, ticket: str) -> list[Entry]:
        """The player's recent entries with this ticket, newest first."""
        if not (key := ticket_key(ticket)):
            return []
        first = max(0, player.seq - _TICKET_ENTRIES)
        rows = await self._journal.page(player.key, first, player.seq - first, backwards=True)
        return [row.entry for row in rows if ticket_key(row.entry.correlation_id) == key]

    async def endings(self, player: Player, pending: Sequence[Entry], numbers: Sequence[int]) -> list[Entry]:
        """The entries that ended these contracts, and those that a read assumed and are yet to be committed."""
        places = [(player.key, number) for number in numbers if number not in player.contracts]
        return [*pending, *(entry for _, entry in (await self._contracts.endings(places) if places else ()) if entry)]

    async def reversal(self, player: Player, number: int) -> Entry | None:
        """The entry that reversed a contract."""
        key = reversal_key(number)
        past = (await self._players.load(Lookup({player.key}, [(player.key, key)]))).pasts.get(player.key)
        return past.keyed.get(key) if past else None

    async def would_apply(self, command: Command) -> bool:
        """Whether a command would change anything now."""
        try:
            return not getattr(await self._preview.receipt(CommandEnvelope(command, "")), "replayed", False)
        except Refused:
            return False

    async def obstacle(self, contract: Instance) -> Refusal | None:
        """What the game would be told if it asked to complete an active contract now, and gave no facts."""
        command = Complete(contract.player_id, contract.contract_instance_id, choice=next(iter(contract.choose), None))
        try:
            await self._preview.receipt(CommandEnvelope(command, ""))
        except Refused as refused:
            return refused.refusal
        return None

    async def worded(self, context: RuleContext, entries: Sequence[Entry]) -> list[WordedEntry]:
        """Entries in words, with their limits named."""
        numbers = {number for entry in entries for number in contracts_in(entry)}
        templates: dict[int, ContentId] = (
            await self._contracts.templates(context.player.key, numbers) if numbers else {}
        )
        # A contract that a pending entry issued is not stored yet.
        issued = (each.contract for entry in entries for each in entry.changes if isinstance(each, ContractIssued))
        templates = {each.number: each.template_id for each in issued} | templates
        return await self.with_limits([worded(TimelineEntry(context.player.key, each, templates)) for each in entries])

    async def with_limits(self, chapters: Sequence[WordedEntry]) -> list[WordedEntry]:
        """Entries whose lines name what cut a change of standing, by the pack of their own time."""
        versions = {each.entry.pack_version for each in chapters if any(map(_was_cut, each.lines))}
        digests = {each.version: each.digest for each in await self._packs.versions()} if versions else {}
        factions = {}
        for version in versions:
            if (known := self._factions.get(digests[version])) is None:
                known = self._factions[digests[version]] = (await self._packs.get(version)).factions
            factions[version] = known
        return [
            replace(each, lines=[_with_limit(line, each.entry, factions) for line in each.lines]) for each in chapters
        ]


def _was_cut(line: TimelineLine) -> bool:
    return line.standing is not None and line.standing.requested != line.standing.applied


def _with_limit(line: TimelineLine, entry: Entry, factions: dict[int, dict[ContentId, Faction]]) -> TimelineLine:
    if not (line.standing and _was_cut(line)):
        return line
    limit = _limit(line, line.standing, entry, factions[entry.pack_version])
    return replace(line, cause=(*line.cause, f", cut from {line.standing.requested:+,} by {limit}"))


def _limit(line: TimelineLine, change: StandingChanged, entry: Entry, factions: dict[ContentId, Faction]) -> str:
    """An entry does not name the limit that it met, but its numbers tell which."""
    if (faction := factions.get(change.faction_id)) is None:
        return "the faction's bounds"
    if change.resulting == (bound := faction.max if change.requested > 0 else faction.min):
        return f"the {'highest' if change.requested > 0 else 'lowest'} standing, {bound:,}"
    source, names = change.source, [part.id for part in line.cause if isinstance(part, TemplateRef)]
    if source.kind == "spillover" and not source.from_caller:
        names, giver = [], factions.get(ContentId(source.id or ""))
        limit = spillover.limit if giver and (spillover := giver.spillover.get(change.faction_id)) else None
        if limit is not None and (change.resulting - limit) * change.requested >= 0:
            return f"the limit on that spillover, {limit:,}"
    elif source.kind == "rank_reward":
        names = []
    counts = {each.cap: each.tally.count for each in entry.changes if isinstance(each, CapConsumed)}
    spent = []
    for name in map(content_id, (*names, source.id or "", source.kind, "*")):
        if cap := faction.caps.get(name):
            subject = "every source" if name == "*" else name.replace("_", " ")
            if cap.up_to is not None and change.resulting >= cap.up_to:
                return f"the cap on {subject}, which stops at {cap.up_to:,}"
            # With nothing gained, no count is recorded.
            if cap.per_day and counts.get(f"{change.faction_id}\t{name}", cap.per_day) >= cap.per_day:
                spent.append(f"the cap on {subject}, of {cap.per_day:,} a day")
    if faction.diminishing and not (spent and change.applied):
        spent.append("diminishing returns")
    return " or ".join(spent) or "a limit"

"""Reads of what has happened to a player, in journal order."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractIssued
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_number_for, ordinal_of
from questledger.domain.players.journal import Entry, contracts_in, endings_in, reversal_key
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.completion import INSTANCE_NOT_FOUND, number_of
from questledger.domain.ports.commit import HashedEntry, outcome_in
from questledger.domain.ports.ledger import (
    ContractInstanceStore,
    ContractOutcomeStore,
    JournalStore,
    Lookup,
    PlayerStore,
    ReputationDeltaStore,
)
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.journal_filter import EVERYTHING, JournalFilter
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.contracts import Instance, Outcome, current_view, outcome_view
from questledger.domain.views.journal import JournalEntry, entry_view
from questledger.domain.views.movements import Delta, delta_view
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT, Page, Paging
from questledger.domain.views.story import TimelineEntry

# The most entries that one page of a filtered journal reads.
MAX_SCANNED = 2000


class HistoryQueries:
    """Pages through a player's contracts, outcomes, deltas and journal."""

    def __init__(
        self,
        queries: PlayerQueries,
        contracts: ContractInstanceStore,
        outcomes: ContractOutcomeStore,
        deltas: ReputationDeltaStore,
        journal: JournalStore,
        players: PlayerStore,
        packs: Packs,
    ) -> None:
        self._packs = packs
        self._players = players
        self._queries = queries
        self._contracts = contracts
        self._outcomes = outcomes
        self._deltas = deltas
        self._journal = journal

    async def contract(self, player_id: str, contract_instance_id: str) -> Instance:
        """One contract, active or finished."""
        context, pending = await self._queries.context(player_id)
        player = context.player
        number = number_of(player, contract_instance_id)
        contract = player.contracts.get(number) or _ended(pending).get(number)
        if (contract := contract or await self._contracts.get(player.key, number)) is None:
            raise INSTANCE_NOT_FOUND(f"The player has no contract {contract_instance_id!r}.")
        reversed_at = await self._reversed_at(player, [number])
        await self._packs.load_terms_of(context.rules, [contract])
        return replace(current_view(context, contract), reversed_at=reversed_at.get(number))

    async def contracts(
        self, player_id: str, status: Status | None = None, cursor: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Page[Instance]:
        """Contracts in the order of issue."""
        context, pending = await self._queries.context(player_id)
        player, ended = context.player, _ended(pending)
        issued = [
            each.contract.number for entry in pending for each in entry.changes if isinstance(each, ContractIssued)
        ]
        paging = Paging(("contracts", player.key, status), cursor, limit)
        if status == Status.ACTIVE:
            rows = [contract for number, contract in player.contracts.items() if number > paging.after[0]]
        else:
            stored = [Status(status)] if status else list(Status)
            if status and ended:
                stored.append(Status.ACTIVE)  # An ending that is not committed yet is still stored as active.
            rows = await self._contracts.page(player.key, stored, paging.after[0], limit + 1)
            # Nor is a contract stored yet that settling has issued.
            rows += [(ended | player.contracts)[number] for number in issued if number > paging.after[0]]
        reversed_at = await self._reversed_at(player, (row.number for row in rows))
        await self._packs.load_terms_of(context.rules, rows)

        def view(row: Contract) -> Instance | None:
            contract = ended.get(row.number, row) if row.status is Status.ACTIVE else row
            if status not in (None, contract.status):
                return None
            return replace(current_view(context, contract), reversed_at=reversed_at.get(row.number))

        return paging.page(rows, lambda row: (row.number,), view)

    async def numbers_from(self, key: int, first: int, count: int) -> list[int]:
        """The numbers of a player's contracts, from the one that was issued `first`th."""
        rows = await self._contracts.page(key, list(Status), first - 1, count)
        if rows and ordinal_of(rows[0].number) < first:
            # Every untagged number comes before every tagged one, and this range has none of them.
            rows = await self._contracts.page(key, list(Status), contract_number_for(first, 0), count)
        return [row.number for row in rows]

    async def outcomes(self, player_id: str, contract_instance_id: str) -> Page[Outcome]:
        """The outcomes of a contract: one if it was completed, and otherwise none."""
        context, pending = await self._queries.context(player_id)
        player, number = context.player, number_of(context.player, contract_instance_id)
        # A payout that is not committed yet has no row.
        row = (
            outcome_in(pending[-1], number)
            if number in _ended(pending)
            else await self._outcomes.get(player.key, number)
        )
        if row is None:
            return Page([], None)
        outcome = outcome_view(player, row.number, row.granted, row.recorded_at)
        reversed_at = await self._reversed_at(player, [row.number])
        return Page([replace(outcome, reversed_at=reversed_at.get(row.number))], None)

    async def outcome_by_key(self, idempotency_key: str) -> Outcome | None:
        """The outcome that has this `{player}:contract_complete:{instance}` key."""
        player_id, _, contract_instance_id = idempotency_key.rpartition(":contract_complete:")
        return next(iter((await self.outcomes(player_id, contract_instance_id)).items), None)

    async def deltas(
        self, player_id: str, faction_id: str | None = None, cursor: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Page[Delta]:
        """Why standings moved, for one faction or for all. A faction that the pack has dropped keeps its history."""
        context, _ = await self._queries.context(player_id)
        player = context.player
        faction = None if faction_id is None else context.rules.id_of("factions", faction_id)
        if faction is not None and faction not in player.standings:
            context.rules.faction_id(faction)
        paging = Paging(("deltas", player.key, faction), cursor, limit, start=(0, 0))
        rows = []
        for id_ in context.rules.renames.ids("factions", faction) if faction else (None,):
            rows += await self._deltas.page(player.key, id_, (paging.after[0], paging.after[1]), limit + 1)
        rows = sorted(rows, key=lambda row: (row.entry.seq, row.position))[: limit + 1]
        return paging.page(
            rows,
            lambda row: (row.entry.seq, row.position),
            lambda row: delta_view(player, row.entry, row.position, row.change),
        )

    async def journal(
        self, player_id: str, cursor: str | None = None, limit: int = DEFAULT_LIMIT, only: JournalFilter = EVERYTHING
    ) -> Page[JournalEntry]:
        """Journal entries. A page may be short, or under a filter empty, and still have a next one."""
        context, rows, next_cursor = await self._select(player_id, cursor, limit, only)
        return Page([entry_view(context.player, row.entry, row.hash, with_inputs=True) for row in rows], next_cursor)

    async def timeline(
        self, player_id: str, cursor: str | None = None, limit: int = DEFAULT_LIMIT, only: JournalFilter = EVERYTHING
    ) -> Page[TimelineEntry]:
        """The same entries as `journal`, with the data needed to format them as text."""
        context, rows, next_cursor = await self._select(player_id, cursor, limit, only)
        templates = await self._templates(context, rows)
        return Page([TimelineEntry(context.player.key, row.entry, templates) for row in rows], next_cursor)

    async def _select(
        self, player_id: str, cursor: str | None, limit: int, only: JournalFilter
    ) -> tuple[RuleContext, list[HashedEntry], str | None]:
        context, pending = await self._queries.context(player_id)
        player, only = context.player, only.checked()
        last = player.seq - len(pending)
        paging = Paging(("journal", player.key, only), cursor, limit, start=(last + 1 if only.newest_first else 0,))
        position = paging.after[0]
        # A player's seqs have no gaps, so either order is a range of them.
        before = player.erased_seq
        unread = (
            range(min(position, last + 1) - 1, before, -1)
            if only.newest_first
            else range(max(position, before) + 1, last + 1)
        )
        found: list[HashedEntry] = []
        read, size = 0, limit
        while len(found) < limit and (seqs := unread[read : min(read + size, MAX_SCANNED)]):
            after = min(seqs[0], seqs[-1]) - 1
            rows = await self._journal.page(player.key, after, len(seqs), backwards=only.newest_first)
            found += await self._matching(context, rows, only)
            if len(rows) < len(seqs):
                # The store stopped for size, or found nothing because the player was erased meanwhile.
                read += len(rows) or len(seqs)
                break
            read, size = read + len(seqs), MAX_LIMIT
        if len(found) > limit:
            return context, found[:limit], paging.cursor_after((found[limit - 1].entry.seq,))
        return context, found, paging.cursor_after((unread[read - 1],)) if read < len(unread) else None

    async def _matching(self, context: RuleContext, rows: list[HashedEntry], only: JournalFilter) -> list[HashedEntry]:
        rows = [row for row in rows if only.matches(row.entry)]
        if only.template_id is None:
            return rows
        wanted = context.rules.id_of("templates", only.template_id)
        numbers = {number for number, id_ in (await self._templates(context, rows)).items() if id_ == wanted}
        return [row for row in rows if not numbers.isdisjoint(contracts_in(row.entry))]

    async def _templates(self, context: RuleContext, rows: list[HashedEntry]) -> dict[int, ContentId]:
        numbers = {number for row in rows for number in contracts_in(row.entry)}
        stored = await self._contracts.templates(context.player.key, numbers) if numbers else {}
        return {number: context.rules.renames.current("templates", id_) for number, id_ in stored.items()}

    async def _reversed_at(self, player: Player, numbers: Iterable[int]) -> dict[int, datetime]:
        """When each of these contracts was reversed, if it was. Its own rows never change to say so."""
        if not player.reversals:
            return {}
        wanted = {reversal_key(number): number for number in numbers}
        past = (await self._players.load(Lookup({player.key}, [(player.key, key) for key in wanted]))).pasts.get(
            player.key
        )
        return {wanted[key]: entry.recorded_at for key, entry in past.keyed.items()} if past else {}


def _ended(pending: tuple[Entry, ...]) -> dict[int, Contract]:
    return {ending.contract.number: ending.contract for entry in pending for ending in endings_in(entry)}

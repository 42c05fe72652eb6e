"""Reads of what has happened to a player, in journal order."""

from questledger.domain.content.values import content_id
from questledger.domain.ledger.paging import DEFAULT_LIMIT, Page, Paging
from questledger.domain.ledger.ports import (
    ContractInstanceStore,
    ContractOutcomeStore,
    JournalStore,
    ReputationDeltaStore,
)
from questledger.domain.ledger.present import Present
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.endings import INSTANCE_NOT_FOUND, number_of
from questledger.domain.players.journal import Entry, endings_in
from questledger.domain.views.contracts import Instance, Outcome, instance_view, outcome_view
from questledger.domain.views.journal import Delta, JournalEntry, delta_view, entry_view


class History:
    """Pages through a player's contracts, outcomes, deltas and journal."""

    def __init__(
        self,
        present: Present,
        contracts: ContractInstanceStore,
        outcomes: ContractOutcomeStore,
        deltas: ReputationDeltaStore,
        journal: JournalStore,
    ) -> None:
        self._present = present
        self._contracts = contracts
        self._outcomes = outcomes
        self._deltas = deltas
        self._journal = journal

    async def contract(self, player_id: str, contract_instance_id: str) -> Instance:
        """One contract, active or finished."""
        scene, pending = await self._present.scene(player_id)
        player = scene.player
        number = number_of(player, contract_instance_id)
        contract = player.contracts.get(number) or _expired(pending).get(number)
        if (contract := contract or await self._contracts.get(player.key, number)) is None:
            raise INSTANCE_NOT_FOUND(f"The player has no contract {contract_instance_id!r}.")
        return instance_view(scene.rules, player, contract)

    async def contracts(
        self, player_id: str, status: Status | None = None, cursor: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Page[Instance]:
        """Contracts in the order of issue."""
        scene, pending = await self._present.scene(player_id)
        player, expired = scene.player, _expired(pending)
        paging = Paging(("contracts", player.key, status), cursor, limit)
        if status == Status.ACTIVE:
            rows = [contract for number, contract in player.contracts.items() if number > paging.after[0]]
        else:
            stored = [Status(status)] if status else list(Status)
            if status == Status.EXPIRED and expired:
                stored.append(Status.ACTIVE)  # An expiry that is not committed yet is still stored as active.
            rows = await self._contracts.page(player.key, stored, paging.after[0], limit + 1)

        def view(row: Contract) -> Instance | None:
            contract = expired.get(row.number, row) if row.status is Status.ACTIVE else row
            return instance_view(scene.rules, player, contract) if status in (None, contract.status) else None

        return paging.page(rows, lambda row: (row.number,), view)

    async def outcomes(self, player_id: str, contract_instance_id: str) -> Page[Outcome]:
        """The outcomes of a contract: one if it was completed, and otherwise none."""
        player = (await self._present.scene(player_id))[0].player
        row = await self._outcomes.get(player.key, number_of(player, contract_instance_id))
        return Page([outcome_view(player, row.number, row.granted, row.recorded_at)] if row else [], None)

    async def outcome_by_key(self, idempotency_key: str) -> Outcome | None:
        """The outcome that has this `{player}:contract_complete:{instance}` key."""
        player_id, _, contract_instance_id = idempotency_key.rpartition(":contract_complete:")
        return next(iter((await self.outcomes(player_id, contract_instance_id)).items), None)

    async def deltas(
        self, player_id: str, faction_id: str | None = None, cursor: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Page[Delta]:
        """Why standings moved, for one faction or for all. A faction that the pack has dropped keeps its history."""
        scene, _ = await self._present.scene(player_id)
        player = scene.player
        faction = None if faction_id is None else content_id(faction_id)
        if faction is not None and faction not in player.standings:
            scene.rules.faction_id(faction)
        paging = Paging(("deltas", player.key, faction), cursor, limit, start=(0, 0))
        rows = await self._deltas.page(player.key, faction, (paging.after[0], paging.after[1]), limit + 1)
        return paging.page(
            rows,
            lambda row: (row.seq, row.position),
            lambda row: delta_view(player, row.seq, row.position, row.shifted, row.recorded_at),
        )

    async def journal(
        self, player_id: str, cursor: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Page[JournalEntry]:
        """Journal entries."""
        player = (await self._present.scene(player_id))[0].player
        paging = Paging(("journal", player.key), cursor, limit)
        rows = await self._journal.page(player.key, paging.after[0], limit + 1)
        return paging.page(rows, lambda row: (row.entry.seq,), lambda row: entry_view(player, row.entry, row.hash))


def _expired(pending: tuple[Entry, ...]) -> dict[int, Contract]:
    return {closed.contract.number: closed.contract for entry in pending for closed in endings_in(entry)}

"""The job that journals the expiry of overdue contracts."""

from questledger.domain.players.commands import Settle
from questledger.domain.players.decide import SYSTEM
from questledger.domain.ports.jobs import IDLE_S
from questledger.domain.ports.ledger import CommandEnvelope, ContractInstanceStore
from questledger.domain.refusals import Refusal
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.write.ledger import Ledger


class Expiry:
    """Settles overdue contracts for players who are away."""

    PLAYERS_AT_ONCE = 200

    def __init__(self, queries: PlayerQueries, contracts: ContractInstanceStore, ledger: Ledger) -> None:
        self._queries = queries
        self._contracts = contracts
        self._ledger = ledger

    async def step(self) -> float:
        _, now = await self._queries.rules_and_time()
        overdue = await self._contracts.overdue_players(now, self.PLAYERS_AT_ONCE)
        results = await self._ledger.submit_all([CommandEnvelope(Settle(player_id), SYSTEM) for player_id in overdue])
        return 0.02 if any(not isinstance(result, Refusal) for result in results) else IDLE_S

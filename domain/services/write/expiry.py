"""The job that journals expiries, and payouts that a pause held."""

from datetime import datetime, timedelta

from questledger.domain.players.commands import Settle
from questledger.domain.players.decide import SYSTEM
from questledger.domain.players.ids import player_key
from questledger.domain.ports.jobs import IDLE_S
from questledger.domain.ports.ledger import CommandEnvelope, ContractInstanceStore, DatabaseIdentity
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refusal, RefusalKind
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.write.ledger import Ledger


class Expiry:
    """Settles overdue contracts for players who send no commands."""

    PLAYERS_AT_ONCE = 200
    RETRY_AFTER = timedelta(minutes=1)

    def __init__(
        self,
        identity: DatabaseIdentity,
        queries: PlayerQueries,
        contracts: ContractInstanceStore,
        ledger: Ledger,
        clock: Clock,
    ) -> None:
        self._secret = identity.secret
        self._queries = queries
        self._contracts = contracts
        self._ledger = ledger
        self._clock = clock
        # Players who could not be settled, and when. They are skipped for a while, so that they delay nobody.
        self._failed_at: dict[int, datetime] = {}

    async def step(self) -> float:
        rules, now = await self._queries.rules_and_time()
        since = self._clock() - self.RETRY_AFTER
        self._failed_at = {key: at for key, at in self._failed_at.items() if at > since}
        paused = [each for id_ in rules.paused for each in rules.renames.ids("templates", id_)]
        overdue = await self._contracts.overdue_players(now, self.PLAYERS_AT_ONCE, self._failed_at, paused)
        results = await self._ledger.submit_all([CommandEnvelope(Settle(player_id), SYSTEM) for player_id in overdue])
        for player_id, result in zip(overdue, results, strict=True):
            if isinstance(result, Refusal) and result.kind is not RefusalKind.UNAVAILABLE:
                self._failed_at[player_key(self._secret, player_id)] = self._clock()
        return 0.02 if any(not isinstance(result, Refusal) for result in results) else IDLE_S

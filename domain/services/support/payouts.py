"""Works through the queue of payouts. Each is a command with a key of its own, so none applies twice."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta

from msgspec.structs import replace

from questledger.domain.content.goals import tier_for
from questledger.domain.players.changes import BalancesChanged
from questledger.domain.players.commands import Command, GoalReward, MassGrant, ReverseMassGrant, name_of
from questledger.domain.players.decide import PLAYER_NOT_WRITABLE, SYSTEM
from questledger.domain.ports.jobs import IDLE_S, JobStore
from questledger.domain.ports.ledger import PLAYER_UNREADABLE, CommandEnvelope, LoadResult, Lookup, PlayerStore
from questledger.domain.ports.payouts import (
    DuePayout,
    GoalTerms,
    GrantTerms,
    MassPayout,
    PayoutResult,
    PayoutStatus,
    PayoutStore,
)
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.write.batch import Result
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.receipts import Receipt

SubmitAll = Callable[[Sequence[CommandEnvelope]], Awaitable[list[Result]]]

PLAYERS_PER_STEP = 1000
# Live commands wait behind one such batch at most.
PLAYERS_PER_COMMIT = 100
RETRY_AFTER = timedelta(seconds=10)


def grant_key(key: str) -> str:
    """The idempotency key of a mass grant. No caller's key can begin with a tab."""
    return f"\tgrant {key}"


class Payouts:
    """Pays the players who are due. One who cannot be paid now, as when they are frozen, is tried again later."""

    def __init__(self, store: PayoutStore, players: PlayerStore, clock: Clock) -> None:
        self._store = store
        self._players = players
        self._clock = clock

    async def pay_due(self, submit_all: SubmitAll, only: int | None = None, *, early: bool = False) -> int:
        """Try the next players of one payout, or of any, and return how many. `early` includes those who wait."""
        due = await self._store.due(self._clock() + RETRY_AFTER * early, PLAYERS_PER_STEP, only)
        groups = defaultdict[tuple[int, PayoutStatus, int], list[DuePayout]](list)
        for row in due:
            groups[row.payout, row.status, self._players.partition_of(row.player)].append(row)
        for (id_, status, _), rows in groups.items():
            payout, results = await self._store.get(id_), []
            assert payout
            try:
                loaded = await self._players.load(_lookup(payout, rows))
                for at in range(0, len(rows), PLAYERS_PER_COMMIT):
                    results += await _pay(submit_all, payout, rows[at : at + PLAYERS_PER_COMMIT], loaded)
            except Refused as refused:
                # A partition that is down must not hold up the others.
                results += [PayoutResult(row.player, status, refused.refusal.code) for row in rows[len(results) :]]
            await self._store.record(id_, status, results, self._clock() + RETRY_AFTER)
        return len(due)


class PayoutJob:
    """Pays in one process at a time, which bounds what live commands lose to it."""

    NAME = "payouts"
    LEASE_S = 5.0

    def __init__(self, payouts: Payouts, store: PayoutStore, ledger: Ledger, jobs: JobStore, clock: Clock) -> None:
        self._payouts = payouts
        self._store = store
        self._ledger = ledger
        self._jobs = jobs
        self._clock = clock

    async def step(self) -> float:
        is_anyone_due = await self._store.due(self._clock(), 1, None)
        return 0.0 if is_anyone_due and await self.pay() else IDLE_S

    async def pay(self, only: int | None = None) -> int:
        """Try the next players, and return how many. It is 0 while another process is paying."""
        if not await self._jobs.claim(self.NAME, self.LEASE_S):
            return 0
        count = await self._payouts.pay_due(self._ledger.submit_all, only)
        await self._jobs.save(self.NAME, None, 0)
        return count


def _lookup(payout: MassPayout, rows: list[DuePayout]) -> Lookup:
    """The players and, for a reversal, whether each was paid."""
    lookup = Lookup({row.player for row in rows})
    if payout.reversal and isinstance(payout.terms, GrantTerms):
        lookup.keys += [(row.player, grant_key(payout.terms.key)) for row in rows]
    return lookup


async def _pay(
    submit_all: SubmitAll, payout: MassPayout, rows: list[DuePayout], loaded: LoadResult
) -> list[PayoutResult]:
    results, asked = [], []
    for row in rows:
        head = loaded.heads.get(row.player)
        if row.player in loaded.unreadable:
            results.append(PayoutResult(row.player, row.status, PLAYER_UNREADABLE.code))
        elif head is None or not head.player.player_id or row.seq < head.player.erased_seq:
            results.append(PayoutResult(row.player, None))
        elif head.player.frozen and row.status is PayoutStatus.PENDING:
            results.append(PayoutResult(row.player, row.status, PLAYER_NOT_WRITABLE.name))
        else:
            asked.append((row, _request(payout, row, head.player.player_id, loaded)))
    answers = await submit_all([request for _, request in asked])
    return results + [_result(row, each.command, answer) for (row, each), answer in zip(asked, answers, strict=True)]


def _request(payout: MassPayout, row: DuePayout, player_id: str, loaded: LoadResult) -> CommandEnvelope:
    terms, reversal = payout.terms, payout.reversal
    if isinstance(terms, GoalTerms):
        tier_id, key = tier_for(terms.thresholds, row.contributed), f"\tgoal {payout.id:016x}"
        assert tier_id
        reward = GoalReward(
            player_id, row.seq, terms.goal_id, terms.period, tier_id, terms.pack_version, idempotency_key=key
        )
        return CommandEnvelope(reward, SYSTEM)
    key = grant_key(terms.key)
    if row.status is PayoutStatus.PENDING or reversal is None:
        grant = MassGrant(
            player_id, row.seq, terms.key, terms.items, terms.external, idempotency_key=key, reason=terms.reason
        )
        return CommandEnvelope(grant, terms.actor)
    # If the player was not paid, using up the grant's own key stops a payment that is still in flight.
    command = ReverseMassGrant(player_id, row.seq, terms.key, idempotency_key=key, reason=reversal.reason)
    past = loaded.pasts.get(row.player)
    if past and (entry := past.keyed.get(key)) and entry.kind == name_of(MassGrant):
        paid = next(each for each in entry.changes if isinstance(each, BalancesChanged))
        command = replace(
            command,
            owed_at_seq=entry.seq,
            items=paid.items,
            external_items=paid.external_items,
            idempotency_key=f"\tgrant-reversal {terms.key}",
        )
    return CommandEnvelope(command, reversal.actor)


def _result(row: DuePayout, command: Command, answer: Result) -> PayoutResult:
    if isinstance(answer, Refusal):
        return PayoutResult(row.player, row.status, answer.code)
    if isinstance(command, GoalReward):
        # Only a grant can be reversed, so only a grant remembers who was paid.
        return PayoutResult(row.player, None)
    if not isinstance(command, ReverseMassGrant):
        return PayoutResult(row.player, PayoutStatus.PAID)
    if not (owed := sum((command.items | command.external_items).values())):
        return PayoutResult(row.player, PayoutStatus.CANCELLED)
    assert isinstance(answer, Receipt)
    taken = -sum(sum((each.items | each.external_items).values()) for each in answer.transfers[:1])
    return PayoutResult(row.player, PayoutStatus.REVERSED if taken == owed else PayoutStatus.REVERSED_IN_PART)

"""Background work. Any number of workers may run the same jobs at once."""

from datetime import datetime
from typing import Protocol, TypeVar

from msgspec import Struct

from questledger.domain.ledger.ledger import Ledger
from questledger.domain.ledger.ports import AuditLog, Clock, ContractInstanceStore, Request
from questledger.domain.ledger.present import Present
from questledger.domain.ledger.reconciliation import Mismatch, Reconciler
from questledger.domain.players.commands import Settle
from questledger.domain.players.decide import SYSTEM
from questledger.domain.refusals import Refusal

State = TypeVar("State")

IDLE_S = 1.0


class Job(Protocol):
    """Work done in short steps."""

    async def step(self) -> float:
        """Do a little, and return how many seconds to rest."""


class JobStore(Protocol):
    """Where a job keeps its place, and takes turns with its twins in other processes."""

    async def claim(self, name: str, lease_s: float) -> bool:
        """Take the job's turn, if it is due. A claim that is never saved lapses."""

    async def read(self, name: str, kind: type[State]) -> State | None:
        """What the job last saved."""

    async def save(self, name: str, state: object, rest_s: float) -> None:
        """End the turn. The next is due after the rest."""


class Expiry:
    """Settles overdue contracts for players who are away."""

    PLAYERS_AT_ONCE = 200

    def __init__(self, present: Present, contracts: ContractInstanceStore, ledger: Ledger) -> None:
        self._present = present
        self._contracts = contracts
        self._ledger = ledger

    async def step(self) -> float:
        _, now = await self._present.moment()
        overdue = await self._contracts.overdue_players(now, self.PLAYERS_AT_ONCE)
        results = await self._ledger.submit_all([Request(Settle(player_id), SYSTEM) for player_id in overdue])
        return 0.02 if any(not isinstance(result, Refusal) for result in results) else IDLE_S


class Sweep(Struct, frozen=True):
    """One pass of reconciliation over every player. Only the first mismatches are kept; the log has them all."""

    started_at: datetime
    finished_at: datetime | None = None
    players: int = 0
    entries: int = 0
    mismatch_count: int = 0
    mismatches: list[Mismatch] = []


class Sweeps(Struct, frozen=True):
    """The pass under way, the key that it has reached, and the last finished pass."""

    after: int = Reconciler.START
    running: Sweep | None = None
    last: Sweep | None = None


class Reconciliation:
    """Checks every player's books, over and over, on a small share of one process's time."""

    NAME = "reconciliation"
    PLAYERS_AT_ONCE = 50
    REST_PER_SECOND_WORKED = 19
    REST_BETWEEN_SWEEPS_S = 300.0
    KEPT_MISMATCHES = 100

    def __init__(self, reconciler: Reconciler, jobs: JobStore, clock: Clock, log: AuditLog) -> None:
        self._reconciler = reconciler
        self._jobs = jobs
        self._clock = clock
        self._log = log

    async def step(self) -> float:
        if not await self._jobs.claim(self.NAME, lease_s=60):
            return IDLE_S
        began = self._clock()
        state = await self._jobs.read(self.NAME, Sweeps) or Sweeps()
        so_far = state.running or Sweep(began)
        checked = await self._reconciler.check(state.after, self.PLAYERS_AT_ONCE)
        for each in checked.mismatches:
            self._log.note("reconciliation_mismatch", player_id=each.player_id, seq=each.seq, detail=each.detail)
        now = self._clock()
        sweep = Sweep(
            so_far.started_at,
            now if checked.next_after is None else None,
            so_far.players + checked.players,
            so_far.entries + checked.entries,
            so_far.mismatch_count + len(checked.mismatches),
            (so_far.mismatches + checked.mismatches)[: self.KEPT_MISMATCHES],
        )
        if checked.next_after is None:
            self._log.note(
                "reconciliation_finished", players=sweep.players, entries=sweep.entries, mismatches=sweep.mismatch_count
            )
            await self._jobs.save(self.NAME, Sweeps(last=sweep), self.REST_BETWEEN_SWEEPS_S)
            return IDLE_S
        rest_s = min(60.0, (now - began).total_seconds() * self.REST_PER_SECOND_WORKED)
        await self._jobs.save(self.NAME, Sweeps(checked.next_after, sweep, state.last), rest_s)
        return rest_s

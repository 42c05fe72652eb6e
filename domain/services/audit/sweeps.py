"""The background job that reconciles every player. Any number of workers may run it."""

from datetime import datetime

from msgspec import Struct

from questledger.domain.ports.jobs import IDLE_S, JobStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock
from questledger.domain.services.audit.reconciliation import Mismatch, Reconciler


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
    """Repeatedly checks every player against their journal, using a small share of one process's time."""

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
            self._log.event("reconciliation_mismatch", player_id=each.player_id, seq=each.seq, detail=each.detail)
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
            self._log.event(
                "reconciliation_finished", players=sweep.players, entries=sweep.entries, mismatches=sweep.mismatch_count
            )
            await self._jobs.save(self.NAME, Sweeps(last=sweep), self.REST_BETWEEN_SWEEPS_S)
            return IDLE_S
        rest_s = min(60.0, (now - began).total_seconds() * self.REST_PER_SECOND_WORKED)
        await self._jobs.save(self.NAME, Sweeps(checked.next_after, sweep, state.last), rest_s)
        return rest_s

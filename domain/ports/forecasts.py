"""Forecasts that were started in the console. Their state is stored, so any process can show it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from msgspec import Struct

from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.simulation.comparison import Comparison
from questledger.domain.simulation.groups import GroupComparison
from questledger.domain.simulation.report import ForecastReport

FORECAST_NOT_FOUND = RefusalCode("forecast_not_found", RefusalKind.MISSING)

KEPT_RUNS = 20
# The process that plays a run reports far more often than this, for as long as it lives.
_SILENCE = timedelta(seconds=30)


class StoredContext(Struct, frozen=True):
    """Where the worlds of one pack were stored, for outcome expressions."""

    scope_id: str
    context_version: int


class Run(Struct, frozen=True, kw_only=True):
    """A forecast of one pack, or of an old and a new one. `played` counts the worlds of both.

    A run with an `experiment` plays nothing: it compares two arms, named in `packs`, among the players of a capture.
    """

    id: str
    packs: list[str]
    worlds: int
    days: int
    actor: str
    started_at: datetime
    heard_at: datetime
    played: int = 0
    contexts: list[StoredContext] = []
    error: str | None = None
    # The draft that it played, and where it departs from the packs as they are written.
    draft_id: str | None = None
    notes: Sequence[str] = ()
    # The scope of the real players that it compares with.
    capture: str | None = None
    experiment: str | None = None

    def state(self, now: datetime) -> str:
        """One of finished, failed, running and stopped: the last if its process no longer reports."""
        if self.contexts or self.error:
            return "failed" if self.error else "finished"
        return "running" if now - self.heard_at < _SILENCE else "stopped"


class Findings(Struct, frozen=True):
    """What a finished run found. `groups` are two arms, or beside a `report`, real players and the forecast."""

    report: ForecastReport | None = None
    comparison: Comparison | None = None
    groups: GroupComparison | None = None


class RunStore(Protocol):
    """The latest `KEPT_RUNS` runs."""

    async def add(self, run: Run) -> bool:
        """Store a new run, unless there is one with its id."""

    async def save(self, run: Run, findings: Findings | None = None) -> None:
        """Replace a run's state."""

    async def all(self) -> list[Run]:
        """Every run, newest first."""

    async def findings(self, run_id: str) -> Findings | None:
        """What a run found, if it has finished."""

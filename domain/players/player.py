"""What the rules know of one player."""

from datetime import datetime

from msgspec import Struct

from questledger.domain.content.schedule import Period
from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract


class Draw(PositionalStruct, frozen=True, gc=False):
    """The templates fixed on a player's board for one period."""

    period: str
    places: tuple[ContentId, ...] = ()
    rerolls: int = 0
    refills: int = 0


class PityState(PositionalStruct, frozen=True, gc=False):
    """Rolls made on a table, and for each of its pity entries, by what it pays, the rolls since it last came up."""

    rolls: int = 0
    misses: dict[str, int] = {}


class DailyCount(PositionalStruct, frozen=True, gc=False):
    """A count within one day."""

    day: str
    count: int


class PeriodCount(PositionalStruct, frozen=True, gc=False):
    """Completions of one template in the period that began at `since`. The last of them was issued at `latest`.

    It holds times and not a period's label, so that it still counts after a publish has moved the resets.
    """

    since: datetime
    latest: datetime
    count: int


class ImportMarker(PositionalStruct, frozen=True, gc=False):
    """The entry of a player's latest import, and a digest of what it brought."""

    seq: int
    digest: bytes


class Player(Struct, omit_defaults=True, gc=False):
    """The sum of a player's journal up to `seq`. Nobody is registered until `seq` is 1.

    A Player is never changed once made. The next one starts as a shallow copy, and a change replaces
    the collections that it touches, so a refusal or a failed commit has nothing to undo.
    """

    player_id: str
    key: int
    seq: int = 0
    changed_at: datetime | None = None
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    standings: dict[ContentId, int] = {}
    contracts: dict[int, Contract] = {}
    issued: int = 0
    due_at: datetime | None = None
    completions: dict[ContentId, int] = {}
    period_completions: dict[ContentId, PeriodCount] = {}
    cooldowns: dict[ContentId, datetime] = {}
    draws: dict[ContentId, Draw] = {}
    luck: dict[ContentId, PityState] = {}
    paid_ranks: dict[ContentId, tuple[ContentId, ...]] = {}
    set_outright: tuple[ContentId, ...] = ()
    capped_gains: dict[str, DailyCount] = {}
    frozen: bool = False
    reversals: int = 0
    imported: ImportMarker | None = None

    def completed_in(self, template_id: ContentId, period: Period) -> int:
        """How many contracts of a template, issued in this period, were completed."""
        counted = self.period_completions.get(template_id)
        return counted.count if counted and period.holds(counted.latest) else 0

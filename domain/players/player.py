"""One player's state."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from msgspec import Struct, field

from questledger.domain.content.schedule import Period
from questledger.domain.content.terms import Grants, PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract, Step
from questledger.domain.players.usage import MAX_EXACT_HOLD, MAX_RECORDS, Draw, PeriodCount, count_in

K = TypeVar("K")
V = TypeVar("V")


class PityState(PositionalStruct, frozen=True, gc=False):
    """A table's roll count, and each pity entry's rolls since its last hit. `misses` is keyed by what it pays."""

    rolls: int = 0
    misses: dict[str, int] = {}


class DailyCount(PositionalStruct, frozen=True, gc=False):
    """What was gained under a daily cap. Format 1 has only the `count` of one `day`, and no `gains`."""

    day: str
    count: int
    gains: PeriodCount | None = None


class Fractions(PositionalStruct, frozen=True, gc=False):
    """Hundredths of a point of reputation that are carried: of requests, and of gains under diminishing returns."""

    requested: int = 0
    gained: int = 0


class Excess(PositionalStruct, frozen=True, gc=False):
    """What the bounds `min` and `max` cut from a standing. It comes back as far as they are widened again."""

    above: int = 0
    below: int = 0
    min: int = 0
    max: int = 0


class RankPayout(PositionalStruct, frozen=True, gc=False):
    """What a rank's reward moved, kept after its contract was reversed. `is_paid` if the player still has it."""

    faction_id: ContentId
    rank_id: ContentId
    assets: Grants
    external_items: dict[ContentId, int]
    is_paid: bool = True


class ImportMarker(PositionalStruct, frozen=True, gc=False):
    """The entry of a player's latest import, and a digest of what it brought.

    Later imports keep the `granted` items. Those that merge keep the `listed_ranks` as paid, whatever the standing.
    """

    seq: int
    digest: bytes
    granted: dict[ContentId, int] = {}
    listed_ranks: dict[ContentId, tuple[ContentId, ...]] = {}


class Rise(PositionalStruct, frozen=True, gc=False):
    """A counter rose `at` a time. `number` is how many rises the player has had, this one included."""

    at: datetime
    number: int
    is_imported: bool = False


class CountPaid(PositionalStruct, frozen=True, gc=False):
    """An offer was paid for the rises up to `number`. If that was after its deadline, only for those `before` it.

    The number is 0 if its payout was taken back.
    """

    number: int
    before: datetime | None = None

    def covers(self, rise: Rise) -> bool:
        """Whether the offer has been paid for a rise."""
        return rise.number <= self.number and (self.before is None or rise.at < self.before)


class Tally(PositionalStruct, frozen=True, gc=False):
    """A counter in one period: the one that holds `at`, its latest event. Entry `seq` began it.

    `seen` has the digests of the values that a `distinct` counter has counted. One whose value depends on the order of
    events keeps the latest as `steps`, with its value `before_steps`. `rise` is its latest.
    """

    value: int
    at: datetime
    seq: int
    seen: bytes = b""
    steps: tuple[Step, ...] = ()
    before_steps: int = 0
    rise: Rise | None = None


class Tick(PositionalStruct, frozen=True, gc=False):
    """When an item next regenerates or a standing next decays.

    Decay by a percent is worked out from a `distance`, in millionths of a point, and the `count` of ticks since. So it
    is rounded once, however often the player is settled.
    """

    due_at: datetime
    distance: int = 0
    count: int = 0


class Season(PositionalStruct, frozen=True, gc=False):
    """The time that a reset ended, which began in entry `seq`, and the amount `held` at its end.

    `handed_in` has what each active contract that takes the item had been given by then. The rest is a faction's.
    """

    seq: int = 0
    held: int = 0
    rank_payouts: tuple[RankPayout, ...] = ()
    handed_in: dict[int, int] = {}
    paid_ranks: tuple[ContentId, ...] = ()
    peak: tuple[int, int] | None = None
    fractions: Fractions = Fractions()
    is_set_outright: bool = False


class Reset(PositionalStruct, frozen=True, gc=False):
    """When something was reset, in which entry, and how many contracts had been `issued` by then.

    A prestige can fall at the same instant as a reset that `is_scheduled`.
    """

    at: datetime
    seq: int
    issued: int
    ended: Season
    is_scheduled: bool = True

    def is_same(self, other: "Reset") -> bool:
        """Whether both record one reset, whatever each says that it ended."""
        return (self.at, self.seq, self.is_scheduled) == (other.at, other.seq, other.is_scheduled)

    def is_scheduled_at(self, at: datetime) -> bool:
        """Whether this is the reset that a schedule made at a moment."""
        return self.is_scheduled and self.at == at


class Watermark(PositionalStruct, frozen=True, gc=False):
    """A player has the time rules of pack `version`, and last played in the period that holds `played_at`.

    After the clock has stepped back, at `stepped_at`, `latest` is the time that the player had reached before.
    """

    version: int = 0
    played_at: datetime | None = None
    latest: datetime | None = None
    stepped_at: datetime | None = None


class Contribution(PositionalStruct, frozen=True, gc=False):
    """What a player has added to a goal in the period that they last added to, and for which group.

    `other` is the latest other period that they took part in, so that late events and new ones can alternate.
    """

    period: str
    group: str
    amount: int
    other: "Contribution | None" = None

    def periods(self) -> tuple["Contribution", ...]:
        """This and the other."""
        return (self, self.other) if self.other else (self,)


class Player(Struct, omit_defaults=True, gc=False):
    """The state after applying a player's journal up to `seq`. A `seq` of 0 means not registered.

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
    pity: dict[ContentId, PityState] = field(name="luck", default_factory=dict)
    paid_ranks: dict[ContentId, tuple[ContentId, ...]] = {}
    set_outright: tuple[ContentId, ...] = ()
    capped_gains: dict[str, DailyCount] = {}
    frozen: bool = False
    reversals: int = 0
    imported: ImportMarker | None = None
    # The limits read these. `cooldowns` has only the latest end, and is all that format 1 has.
    cooldown_periods: dict[ContentId, PeriodCount] = {}
    fractions: dict[ContentId, Fractions] = {}
    excess: dict[ContentId, Excess] = {}
    rank_payouts: tuple[RankPayout, ...] = ()
    # The seq of the notice of the player's erasure, if they have been restarted since. Their history follows it.
    erased_seq: int = 0
    # The period that was written last comes first. There are at most two, and those that await a held payout.
    counters: dict[ContentId, tuple[Tally, ...]] = {}
    pity_keys: dict[ContentId, int] = {}
    arms: dict[ContentId, ContentId] = {}
    # The lowest and highest standing at which `rank_reached` was raised.
    peaks: dict[ContentId, tuple[int, int]] = {}
    # For templates of `auto_issue` boards: when the gate last opened, and in which periods a contract was given up.
    unlocked: dict[ContentId, tuple[datetime, ...]] = {}
    given_up: dict[ContentId, PeriodCount] = {}
    # These two are under `Timeline.key_of`. Resets are in order: those that a late reward may still need, and the last.
    ticks: dict[str, Tick] = {}
    resets: dict[str, tuple[Reset, ...]] = {}
    watermark: Watermark | None = None
    contributions: dict[ContentId, Contribution] = {}
    # The pack version whose targets the counters were last compared with.
    counters_checked: int = 0
    # How often any counter has risen, and what each repeating offer that reads one was last paid for.
    rises: int = 0
    counts_paid: dict[ContentId, CountPaid] = {}

    def may_be_imported(self) -> bool:
        """Whether nothing before the entry that is being made counts as play."""
        return self.seq - 1 == (self.imported.seq if self.imported else 1)

    def last_reset(self, key: str) -> Reset | None:
        """The latest reset of an item, a skill or a faction."""
        return resets[-1] if (resets := self.resets.get(key)) else None

    def records_kept(self, now: datetime) -> int:
        """How many periods of each limit to keep apart. A held reward counts in the period that earned it."""
        for each in self.contracts.values():
            if each.hold and now - each.hold.at < MAX_EXACT_HOLD:
                return MAX_EXACT_HOLD.days
        return MAX_RECORDS

    def completed_in(self, template_id: ContentId, period: Period, now: datetime) -> int:
        """How many contracts of a template, issued in this period, were completed."""
        return count_in(self.period_completions.get(template_id), period, now)


def without(held: Mapping[K, V], key: K) -> dict[K, V]:
    """A copy of a mapping, less one key."""
    return {each: value for each, value in held.items() if each != key}

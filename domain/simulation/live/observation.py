"""Follows one real player through their journal, as days since joining and sessions within those days."""

from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache
from math import ceil, log
from zoneinfo import ZoneInfo

from msgspec import Struct

from questledger.domain.content.assets import Amounts, added, negated
from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Renames
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.timeline import RuleChange, Timeline
from questledger.domain.players.changes import BalancesChanged
from questledger.domain.players.commands import ChangeReputation, Claim, Grant, MassPayoutCommand, Spend, name_of
from questledger.domain.players.journal import Entry, IdempotencyHistory
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.costs import COST
from questledger.domain.players.rules.registry import RULES
from questledger.domain.players.rules.renames import rename, renames_due, translated_entry

# A longer silence than this ends a session.
SESSION_GAP = timedelta(minutes=30)
# What a game may give to a player who is not there.
GIFTS = frozenset({name_of(Grant), name_of(ChangeReputation)})
SPEND, CLAIM = name_of(Spend), name_of(Claim)
PLAY = frozenset(name_of(kind) for kind in RULES if not (kind.corrects or issubclass(kind, MassPayoutCommand))) - GIFTS


class ObservationWindow(Struct, frozen=True, dict=True):
    """What to read: the first `days` of each player who joined on or after `since`, up to the start of `until`.

    `time_rules` is the record of them over the versions in `published_at`. Without it, the pack's always held.
    """

    pack: Pack
    renames: Renames
    since: date
    until: date
    days: int
    time_rules: Sequence[RuleChange] = ()
    published_at: Sequence[datetime] = ()

    @cached_property
    def rules(self) -> Rulebook:
        """The pack, compiled."""
        return Rulebook(self.pack, renames=self.renames)

    def rules_at(self, moment: datetime) -> Rulebook:
        """The pack, with the time rules that had been published by a moment."""
        dates, rulebooks = self._eras
        return rulebooks[bisect_right(dates, moment)]

    @cached_property
    def _eras(self) -> tuple[list[datetime], list[Rulebook]]:
        dates = Timeline(self.time_rules, self.renames, self.published_at).dates
        rulebooks = []
        for version in (0, *dates) if dates else ():
            rulebooks.append(rules := copy(self.rules))
            known = [each for each in self.time_rules if each.version <= version]
            rules.timeline = Timeline(known, self.renames, self.published_at)
        return list(dates.values()), rulebooks or [self.rules]


class Attendance(Struct, gc=False):
    """When a player came, over the whole `days` that they were observed. `last_day` counts from 1."""

    days: int = 0
    active_days: int = 0
    last_day: int = 0
    sessions: int = 0
    spending_sessions: int = 0
    minutes: int = 0
    log_minutes: float = 0.0
    log_minutes_squared: float = 0.0


class ObservedPlayer:
    """A player's state and attendance. Subclasses measure more, in the methods that begin with `on_`."""

    def __init__(self, window: ObservationWindow, key: int) -> None:
        self.window = window
        self.key = key
        self.joined = date.max
        self.attendance = Attendance()
        self.day = 0
        # Joining starts a session, but is not yet play.
        self.has_played = False
        self.session_start: datetime | None = None
        self._player = Player("", 0)
        self._day_end = self._last_seen = datetime.min.replace(tzinfo=UTC)
        # What `spend` has taken in this session, and the items held after its latest play.
        self.spent: Amounts = {}
        self.held: Amounts = {}
        self._has_spent = False

    def add(self, entries: list[Entry]) -> None:
        """Take the next entries of the journal."""
        player = self._player
        for entry in entries:
            at = entry.recorded_at
            if at >= self._day_end and not self._open_day(at):
                return
            if entry.kind in PLAY:
                if at - self._last_seen > SESSION_GAP:
                    self._end_session()
                self.session_start = self.session_start or at
                self._last_seen, self.has_played = at, entry.seq > 1
                self._has_spent = self._has_spent or entry.kind == SPEND or is_purchase(entry)
            player.seq, player.changed_at = entry.seq, at
            for change in entry.changes:
                change.apply(player)
            if entry.kind in PLAY:
                self.held = self.player.items
            if entry.kind == SPEND:
                self._count_spending(translated_entry(self.window.renames, entry))
            self.on_entry(entry)

    def finish(self) -> None:
        """End the day of the last entry, and those after it."""
        self._close_days(self.attendance.days)

    @property
    def player(self) -> Player:
        """The state so far, under the ids in force. Later entries may change it."""
        if self.window.renames.former and (due := renames_due(self._player, self.window.rules)):
            pending = PendingEntry(self._player, self.window.rules, self._last_seen, b"", IdempotencyHistory(), 0)
            rename(pending, due)
            return pending.player
        return self._player

    def on_entry(self, entry: Entry) -> None:
        """Called once an entry is applied."""

    def on_session(self, minutes: int) -> None:
        """Called once a session has ended."""

    def on_days(self, days: range) -> None:
        """Called once these days, counted from 0, have ended. Only the first has entries."""

    def _count_spending(self, entry: Entry) -> None:
        for change in entry.changes:
            if type(change) is BalancesChanged:
                self.spent = added(self.spent, negated(change.items))

    def _open_day(self, at: datetime) -> bool:
        window, zone = self.window, self.window.rules.zone
        today = at.astimezone(zone).date()
        if self.joined == date.max:
            self.joined = today
            if today >= window.since:
                self.attendance.days = max(0, min(window.days, (window.until - today).days))
        else:
            self._close_days(min((today - self.joined).days, self.attendance.days))
        if self.day >= self.attendance.days:
            return False
        self._day_end = midnight(today + timedelta(days=1), zone)
        return True

    def _close_days(self, until: int) -> None:
        if self.day < until:
            self._end_session()
            self.on_days(range(self.day, until))
            self.day = until

    def _end_session(self) -> None:
        if self.session_start is None:
            return
        minutes, seen = max(1, ceil((self._last_seen - self.session_start).total_seconds() / 60)), self.attendance
        seen.active_days += seen.last_day <= self.day
        seen.last_day = self.day + 1
        seen.sessions += 1
        seen.spending_sessions += self._has_spent
        seen.minutes += minutes
        seen.log_minutes += log(minutes)
        seen.log_minutes_squared += log(minutes) ** 2
        self.on_session(minutes)
        self.session_start, self._has_spent, self.spent = None, False, {}


def is_purchase(entry: Entry) -> bool:
    """Whether an entry is a claim that cost something."""
    return entry.kind == CLAIM and any(
        type(each) is BalancesChanged and each.source.kind == COST for each in entry.changes
    )


@lru_cache(maxsize=4096)
def midnight(day: date, zone: ZoneInfo) -> datetime:
    """When a day starts."""
    return datetime.combine(day, time(), zone).astimezone(UTC)

"""Takes a player through the ticks, resets and publishes since their last entry, in order of time."""

from bisect import bisect_right
from collections import deque
from datetime import datetime, timedelta

from msgspec.structs import replace

from questledger.domain.content.assets import KIND_OF_SECTION
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.timeline import NO_RULE, Timed, Timeline, TimeRule
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, Source, TickSet, WatermarkMoved
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player, Watermark
from questledger.domain.players.rules.resets import RESET, late_rewards_since, reset_asset
from questledger.domain.players.rules.ticks import change_rule, interval_of, run_ticks, start_or_stop

START = "start"

# A time that a player reached is taken to come from a clock that was ahead if it lies this much in the future.
_MAX_RESET_LEAD = timedelta(days=7)
_MAX_TICK_LEAD = timedelta(days=1)


def time_is_due(player: Player, timeline: Timeline, since: datetime, now: datetime) -> bool:
    """Whether time may have done something to a player since their last entry."""
    if player.watermark is None or player.watermark.version != timeline.version or now < since:
        return True
    for tick in player.ticks.values():
        if tick.due_at <= now:
            return True
    return timeline.resets.period_at(now).start > since


def begin(pending: PendingEntry) -> None:
    """Give a new player the starting balances, and anchor their time."""
    timeline = pending.rules.timeline
    for timed in timeline.assets.values():
        _adopt(pending, timed, NO_RULE, timed.rule_in(timeline.version), pending.now)
    pending.record(WatermarkMoved(Watermark(timeline.version)))


def restart_ticks(pending: PendingEntry) -> None:
    """Anchor all regeneration and decay at the present."""
    timeline = pending.rules.timeline
    for timed in timeline.assets.values():
        start_or_stop(pending, timed, timed.rule_in(timeline.version), pending.now, afresh=True)


def record_play(pending: PendingEntry) -> None:
    """Note that the player was active in this period, so that the next reset of a board claims what they earned."""
    timeline, mark = pending.rules.timeline, pending.player.watermark
    if mark and (
        mark.played_at is None
        or not timeline.board_resets.period_at(pending.now).start <= mark.played_at <= pending.now
    ):
        pending.record(WatermarkMoved(replace(mark, played_at=pending.now)))


def claims_due(player: Player, rules: Rulebook, since: datetime, now: datetime) -> list[tuple[datetime, ContentId]]:
    """The boards that have reset since the player last played, and when each first did.

    `player` is that of the entry that is being made.
    """
    mark = _watermark_of(player, since)
    if (played_at := mark.played_at) is None:
        return []
    first_reset = rules.timeline.board_resets.period_at(played_at).end
    if first_reset is None or now < first_reset:
        return []
    ends = ((each.schedule.period_at(played_at).end, each.id) for each in rules.timeline.boards)
    return [(end, id_) for end, id_ in ends if end and _resets_from(mark, since, now) < end <= now]


class Timekeeper:
    """At one instant, the order is: ticks, deadlines and claims, resets, and then a publish."""

    def __init__(self, pending: PendingEntry, since: datetime) -> None:
        self._pending, self._timeline, now = pending, pending.rules.timeline, pending.now
        mark = _watermark_of(pending.player, since)
        if now < since:
            mark = replace(mark, latest=max(since, mark.latest or since), stepped_at=now)
            self._pull_ticks_back(mark.version)
        self._resets_from = _resets_from(mark, since, now)
        if (
            mark.latest
            and mark.stepped_at
            and (mark.latest <= now or (mark.latest > now + _MAX_RESET_LEAD and now > mark.stepped_at + _MAX_TICK_LEAD))
        ):
            mark = replace(mark, latest=None, stepped_at=None)
        if mark.version > self._timeline.version:
            mark = replace(mark, version=0)  # The player comes from another line of pack versions, as in a forecast.
        self._move(mark)
        later = self._timeline.versions[bisect_right(self._timeline.versions, mark.version) :]
        self._publishes = deque((min(now, max(since, self._timeline.dates[each])), each) for each in later)

    def advance(self, until: datetime, *, is_end: bool = False) -> None:
        """Apply the ticks up to a moment, and the resets and publishes before it or, at the end, up to it too."""
        through = until if is_end else until - INSTANT
        while self._publishes and self._publishes[0][0] <= through:
            at, version = self._publishes.popleft()
            self._run(at, at)
            for timed in self._timeline.assets.values():
                if version in timed.rules:
                    _adopt(self._pending, timed, timed.rule_in(self._mark.version), timed.rules[version], at)
            self._move(replace(self._mark, version=version))
        self._run(until, through)

    def _move(self, mark: Watermark) -> None:
        self._mark = mark
        if mark != self._pending.player.watermark:
            self._pending.record(WatermarkMoved(mark))

    def _run(self, ticks_through: datetime, resets_through: datetime) -> None:
        """Nothing else happens in this span, so only its last season matters, and its first if a reward is late."""
        pending, timeline, version = self._pending, self._timeline, self._mark.version
        if self._resets_from < timeline.resets.period_at(resets_through).start:
            resets = [(each.schedule.period_at(resets_through).start, key) for key, each in timeline.assets.items()]
            resets += [
                (timeline.assets[key].schedule.period_at(at - INSTANT).start, key)
                for at, key in resets
                if at > self._resets_from
            ]
            since = late_rewards_since(pending, resets_through)
            firsts = ((each.schedule.period_at(self._resets_from).end, key) for key, each in timeline.assets.items())
            resets += [(at, key) for at, key in firsts if at and since < at <= resets_through]
            for at, key in sorted(resets):
                last = pending.player.last_reset(key)
                if at > self._resets_from and not (last and last.is_scheduled_at(at)):
                    self._reset(timeline.assets[key], at)
        self._resets_from = max(self._resets_from, resets_through)
        for key in pending.player.ticks:
            if timed := timeline.assets.get(key):
                run_ticks(pending, timed, timed.rule_in(version), ticks_through)
            else:
                pending.record(TickSet(key, None))

    def _reset(self, timed: Timed, at: datetime) -> None:
        pending, rule = self._pending, timed.rule_in(self._mark.version)
        run_ticks(pending, timed, rule, at)
        reset_asset(pending, KIND_OF_SECTION[timed.section], timed.id, at, Source(RESET), rule.start, rule.bounds)
        start_or_stop(pending, timed, rule, at, afresh=True)

    def _pull_ticks_back(self, version: int) -> None:
        pending = self._pending
        for key, tick in pending.player.ticks.items():
            every = (timed := self._timeline.assets.get(key)) and interval_of(timed.rule_in(version))
            if every and tick.due_at > pending.now + every + _MAX_TICK_LEAD:
                pending.record(TickSet(key, replace(tick, due_at=pending.now + every)))


def _watermark_of(player: Player, since: datetime) -> Watermark:
    """One who played or was imported before any pack had a time rule has no watermark."""
    if player.watermark:
        return player.watermark
    was_active = not player.may_be_imported() or (player.imported and player.imported.digest)
    return Watermark(0, since if was_active else None)


def _resets_from(mark: Watermark, since: datetime, now: datetime) -> datetime:
    """The resets up to this moment have happened to the player, even if the clock has stepped back over them."""
    return max(since, mark.latest) if mark.latest and mark.latest <= now + _MAX_RESET_LEAD else since


def _adopt(pending: PendingEntry, timed: Timed, old: TimeRule, new: TimeRule, at: datetime) -> None:
    if new.start and timed.id not in pending.player.items:
        pending.record(BalancesChanged(Source(START), {timed.id: new.start}))
    change_rule(pending, timed, old, new, at)

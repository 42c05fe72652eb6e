"""Regeneration and decay. Any number of ticks is worked out in one step."""

from datetime import datetime, timedelta
from decimal import Context, Decimal

from questledger.domain.content.pack import Decay
from questledger.domain.content.timeline import Timed, TimeRule
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, Source, TickSet
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player, Tick
from questledger.domain.players.rules.reputation import shift_to, standing_of

REGENERATION, DECAY = "regeneration", "decay"

_POINT = 10**6
# Unlike floating point, it gives the same digits on every machine.
_EXACT = Context(prec=40)


def interval_of(rule: TimeRule) -> timedelta | None:
    """The time between two ticks, if the rule has any."""
    ticking = rule.regenerates or rule.decays
    return ticking.every if ticking else None


def start_or_stop(pending: PendingEntry, timed: Timed, rule: TimeRule, at: datetime, *, afresh: bool = False) -> None:
    """Run ticks only while there is something for them to do, so that no time is banked."""
    is_running, every = timed.key in pending.player.ticks, interval_of(rule)
    if every and _gap(pending.player, timed, rule):
        if afresh or not is_running:
            pending.record(TickSet(timed.key, Tick(at + every)))
    elif is_running:
        pending.record(TickSet(timed.key, None))


def follow_tick(pending: PendingEntry, section: str, id_: ContentId, *, afresh: bool = False) -> None:
    """Start or stop the ticks of something that a command has just moved, if it has any."""
    timeline, mark = pending.rules.timeline, pending.player.watermark
    if (timed := timeline.timed.get((section, id_))) and timed.key in timeline.assets:
        rule = timed.rule_in(mark.version if mark else timeline.version)
        start_or_stop(pending, timed, rule, pending.now, afresh=afresh)


def change_rule(pending: PendingEntry, timed: Timed, old: TimeRule, new: TimeRule, at: datetime) -> None:
    """Go on under a new rule. A tick that is under way comes no later than the new rule would have it."""
    if (tick := pending.player.ticks.get(timed.key)) and (every := interval_of(new)):
        distance = _distance(old.decays, tick) if old.decays else 0
        pending.record(TickSet(timed.key, Tick(min(tick.due_at, at + every), distance)))
    start_or_stop(pending, timed, new, at)


def run_ticks(pending: PendingEntry, timed: Timed, rule: TimeRule, until: datetime) -> None:
    """Apply the ticks that are due by a moment."""
    tick, every = pending.player.ticks.get(timed.key), interval_of(rule)
    if tick is None or until < tick.due_at:
        return
    following = None
    if every and (gap := _gap(pending.player, timed, rule)):
        count = (until - tick.due_at) // every + 1
        following = Tick(tick.due_at + count * every)
        if rule.regenerates:
            left = max(0, gap - count * rule.regenerates.amount)
            pending.record(BalancesChanged(Source(REGENERATION), {timed.id: gap - left}))
        else:
            assert rule.decays
            left, following = _decayed(rule.decays, tick, gap, count, following.due_at)
            if left != gap:
                shift_to(pending, timed.id, rule.decays.toward + left, Source(DECAY), rule.bounds)
        following = following if left else None
    pending.record(TickSet(timed.key, following))


def _gap(player: Player, timed: Timed, rule: TimeRule) -> int:
    """What an item lacks, or how far a standing is above where it decays to."""
    if rule.regenerates:
        return max(0, rule.regenerates.up_to - player.items.get(timed.id, 0))
    return standing_of(player, timed.id, rule.bounds) - rule.decays.toward if rule.decays and rule.bounds else 0


def _decayed(decay: Decay, tick: Tick, gap: int, count: int, due_at: datetime) -> tuple[int, Tick]:
    if decay.amount:
        return max(0, abs(gap) - count * decay.amount) * (1 if gap > 0 else -1), Tick(due_at)
    distance = _distance(decay, tick)
    if moved := gap - _rounded(distance):
        # A command has moved the standing since the last tick. The part of a point that had decayed stays so.
        tick = Tick(due_at, distance + moved * _POINT)
    following = Tick(due_at, tick.distance, tick.count + count)
    return _rounded(_distance(decay, following)), following


def _distance(decay: Decay, tick: Tick) -> int:
    if not (tick.count and decay.percent):
        return tick.distance
    kept = _EXACT.divide(_EXACT.subtract(100, Decimal(repr(decay.percent))), 100)
    return int(_EXACT.multiply(tick.distance, _EXACT.power(kept, tick.count)))


def _rounded(distance: int) -> int:
    return (abs(distance) + _POINT // 2) // _POINT * (1 if distance > 0 else -1)

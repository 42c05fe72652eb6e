"""A reward that puts items, skills, standings and counters back to their start."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION
from questledger.domain.content.pack import Prestige
from questledger.domain.content.terms import Terms
from questledger.domain.content.translation import translated_keys
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import CounterChanged, ProgressUpdated, SeasonAmended, Source
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Season
from questledger.domain.players.rules.counters import clear_counter, count_hand_ins
from questledger.domain.players.rules.resets import RESET, reset_asset
from questledger.domain.players.rules.seasons import ended_seasons, rules_at
from questledger.domain.players.rules.tallies import counter_value, in_same_period
from questledger.domain.players.rules.ticks import follow_tick


def prestige(pending: PendingEntry, resets: Prestige, contract: Contract) -> None:
    """Reset what a contract's reward lists. A late one leaves alone the seasons and periods that began after it."""
    rules, number, earned_at = pending.rules, contract.number, contract.earned_at(pending.now)
    ended = {(each.kind, each.id): each for each in ended_seasons(pending, earned_at)} if earned_at else {}
    for kind in ASSET_KINDS:
        for id_ in getattr(resets, kind.section):
            item = rules.pack.items.get(id_) if kind is ITEM else None
            start = item.start if item else 0
            if season := ended.get((kind, id_)):
                held = rules_at(pending, season.reset.at).faction(id_).start if kind is REPUTATION else start
                reset = replace(season.reset, ended=Season(season.reset.ended.seq, held))
                pending.record(SeasonAmended(number, id_, season.key, reset))
            else:
                reset_asset(pending, kind, id_, pending.now, Source(RESET, number), start)
                follow_tick(pending, kind.section, id_, afresh=True)
    done = translated_keys(rules.renames, "counters", contract.hold.counters) if contract.hold else {}
    for id_ in resets.counters:
        if id_ not in done:
            count_hand_ins(pending, contract, id_)
            _update_readers(pending, id_, at := counted_at(pending, contract, id_), number)
            clear_counter(pending, id_, RESET, at, number)


def counted_at(pending: PendingEntry, contract: Contract, counter_id: ContentId) -> datetime:
    """The moment whose count a contract's reward resets. A late event's is in the period in which it counted."""
    change = pending.counter_change
    return contract.earned_at(pending.now) or (change.at if change and change.counter_id == counter_id else pending.now)


def reached_by(
    pending: PendingEntry, terms: Terms, progress: tuple[int, ...], change: CounterChanged
) -> tuple[int, ...]:
    """Progress with the targets that a change of a counter reached, even if the counter has been lowered since.

    One count pays only one of the contracts that reset the counter.
    """
    if terms.resets_counter(change.counter_id):
        for each in pending.changes_after(change):
            if type(each) is CounterChanged and (each.counter_id, each.cause) == (change.counter_id, RESET):
                return progress
    return _with_value(terms, progress, change.counter_id, change.value)


def _with_value(terms: Terms, progress: tuple[int, ...], counter_id: ContentId, value: int) -> tuple[int, ...]:
    return tuple(
        each.target if each.counter == counter_id and value >= each.target else current
        for each, current in zip(terms.objectives, progress, strict=True)
    )


def _update_readers(pending: PendingEntry, counter_id: ContentId, at: datetime, resetting: int) -> None:
    """Other contracts keep the targets that a counter had reached, unless they reset it too."""
    value = counter_value(pending, counter_id, at)
    for other in pending.player.contracts.values():
        if other.number == resetting or other.hold or not other.extras:
            continue
        then = max(other.issued_at, counted_at(pending, other, counter_id))
        if not in_same_period(pending, counter_id, at, then):
            continue
        terms, progress = other.terms(pending.rules), other.progress
        if terms.resets_counter(counter_id):
            objectives = zip(terms.objectives, progress, strict=True)
            progress = tuple(0 if each.counter == counter_id else current for each, current in objectives)
        elif not other.lapsed(pending.now) and in_same_period(pending, counter_id, at, pending.now):
            progress = _with_value(terms, progress, counter_id, value)
        if progress != other.progress:
            pending.record(ProgressUpdated(other.number, progress))

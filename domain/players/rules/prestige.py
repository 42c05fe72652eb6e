"""A reward that puts items, skills, standings and counters back to their start."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION
from questledger.domain.content.pack import Prestige
from questledger.domain.content.translation import translated_keys
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ProgressUpdated, SeasonAmended, Source
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Season
from questledger.domain.players.rules.counters import clear_counter, counter_value, in_same_period
from questledger.domain.players.rules.offers import with_reached
from questledger.domain.players.rules.resets import RESET, reset_asset
from questledger.domain.players.rules.seasons import ended_seasons, rules_at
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
            _update_readers(pending, id_, earned_at or pending.now, number)
            clear_counter(pending, id_, RESET, earned_at or pending.now, number)


def _update_readers(pending: PendingEntry, counter_id: ContentId, at: datetime, resetting: int) -> None:
    """Other contracts keep the targets that a counter had reached, unless they reset it too: one count pays once."""
    value = counter_value(pending, counter_id, at)
    for other in pending.player.contracts.values():
        if other.number == resetting or other.hold or not other.extras:
            continue
        if not in_same_period(pending, counter_id, at, other.earned_at(pending.now) or pending.now):
            continue
        terms, progress = other.terms(pending.rules), other.progress
        if terms.resets_counter(counter_id):
            objectives = zip(terms.objectives, progress, strict=True)
            progress = tuple(0 if each.counter == counter_id else current for each, current in objectives)
        elif not other.lapsed(pending.now):
            progress = with_reached(terms, progress, counter_id, value)
        if progress != other.progress:
            pending.record(ProgressUpdated(other.number, progress))

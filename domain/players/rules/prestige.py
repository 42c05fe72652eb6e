"""A reward that puts items, skills, standings and counters back to their start."""

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION
from questledger.domain.content.pack import Prestige
from questledger.domain.content.translation import translated_keys
from questledger.domain.players.changes import ProgressUpdated, SeasonAmended, Source
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Season
from questledger.domain.players.rules.counters import counter_value, set_counter, shift_counter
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
    counters = [id_ for id_ in resets.counters if id_ not in done]
    for id_ in filter(pending.player.counters.__contains__, counters):
        compiled = rules.counters.get(id_)
        if earned_at and compiled and not compiled.schedule.period_at(earned_at).holds(pending.now):
            shift_counter(pending, id_, -counter_value(pending, id_, earned_at), RESET, earned_at, number)
        else:
            set_counter(pending, id_, 0, RESET, contract=number)
    # The objectives of other contracts that read those counters open again.
    for other in pending.player.contracts.values():
        if other.extras and other.number != number and other.hold is None:
            objectives = zip(other.terms(rules).objectives, other.progress, strict=True)
            if (progress := tuple(0 if each.counter in counters else n for each, n in objectives)) != other.progress:
                pending.record(ProgressUpdated(other.number, progress))

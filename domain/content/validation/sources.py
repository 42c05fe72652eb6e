"""Warnings about what the pack's own rewards never give. Callers may still grant it, so none is an error."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from questledger.domain.content.assets import REPUTATION
from questledger.domain.content.pack import Faction, Pack, Payout, Penalty
from questledger.domain.content.validation.factions import rank_spans, starting_standing
from questledger.domain.content.validation.findings import Validator
from questledger.domain.content.validation.rewards import amounts, top_percent
from questledger.domain.content.values import ContentId

_UP, _DOWN = 1, -1


class _Reach:
    """An upper bound on how far the pack can move one standing in one direction."""

    def __init__(self) -> None:
        self.total = 0.0
        self.furthest = -inf

    def add(self, total: float, stop: float = inf) -> None:
        self.total += total
        self.furthest = max(self.furthest, stop)


def check_sources(validator: Validator) -> None:
    """Find ranks, items and skills out of the reach of the pack's rewards, and tables that nothing rolls."""
    pack = validator.pack
    given = set()
    rolls: defaultdict[ContentId, float] = defaultdict(float)
    reaches: defaultdict[tuple[ContentId, int], _Reach] = defaultdict(_Reach)
    requested: defaultdict[tuple[ContentId, int], float] = defaultdict(float)
    for payout, times, template_id in _payouts(pack, rolls):
        for (kind, key), least, most in amounts(payout):
            if kind is not REPUTATION:
                if most > 0:
                    given.add((kind, key))
            elif key in pack.factions:
                if most > 0:
                    reaches[key, _UP].add(most * times, _ceiling(pack.factions[key], template_id))
                    requested[key, _UP] += most * times
                if least < 0:
                    reaches[key, _DOWN].add(-least * times)
                    requested[key, _DOWN] -= least * times
    for (faction_id, direction), total in requested.items():
        for other_id, spill in pack.factions[faction_id].spillover.items():
            if spill.percent:
                push = direction if spill.percent > 0 else -direction
                stop = inf if spill.limit is None else spill.limit * push
                reaches[other_id, push].add(total * abs(spill.percent) / 100, stop)

    for faction_id, faction in pack.factions.items():
        _check_ranks(validator, faction_id, faction, reaches[faction_id, _UP], reaches[faction_id, _DOWN])
    for (kind, name), at in validator.wanted.items():
        if (kind, name) not in given:
            validator.warn(at, f"no reward in the pack gives '{name}', so the game must grant it")
    for table_id in pack.reward_tables:
        if table_id not in rolls:
            validator.warn(("reward_tables", table_id), "no reward rolls this table")


def _payouts(
    pack: Pack, rolls: defaultdict[ContentId, float]
) -> Iterator[tuple[Payout | Penalty, float, ContentId | None]]:
    """Each payout, the most times over that a player can get it, and the template whose own reward it is."""
    for template_id, template in pack.templates.items():
        times = template.max_completions or inf
        yield template.reward, times * top_percent(pack, template) / 100, template_id
        if template.penalty is not None:
            yield template.penalty, inf, None
        for table_id in template.reward.tables:
            rolls[table_id] += times
    for faction in pack.factions.values():
        for rank in faction.ranks.values():
            if rank.reward is not None:
                yield rank.reward, 1, None
                for table_id in rank.reward.tables:
                    rolls[table_id] += 1
    for table_id, table in pack.reward_tables.items():
        if table_id in rolls:
            yield from ((entry, rolls[table_id], None) for entry in table.entries if entry.weight or entry.pity)


def _ceiling(faction: Faction, template_id: ContentId | None) -> float:
    if template_id is None:
        return inf
    cap = faction.caps.get(template_id) or faction.caps.get(ContentId("contract_completion"))
    return inf if cap is None or cap.up_to is None else cap.up_to


def _check_ranks(validator: Validator, faction_id: ContentId, faction: Faction, up: _Reach, down: _Reach) -> None:
    start = starting_standing(faction)
    highest = max(start, min(start + up.total, up.furthest))
    lowest = min(start, max(start - down.total, -down.furthest))
    for rank_id, span in rank_spans(faction).items():
        if span and (span[0] > highest or span[-1] < lowest):
            limit = f"above {int(highest)}" if span[0] > highest else f"below {int(lowest)}"
            cause = f"the pack alone cannot reach this rank: nothing in it takes standing {limit}"
            validator.warn(("factions", faction_id, "ranks", rank_id), cause)

"""An upper bound on how far a pack's own payouts can move each item, skill and standing."""

from collections import Counter, defaultdict
from math import ceil, inf

from msgspec import Struct

from questledger.domain.content.assets import REPUTATION
from questledger.domain.content.pack import Pack, Reward, RewardAmounts, Template
from questledger.domain.content.thresholds import DOWN, UP, Quantity, StandingEffect, standing_effects
from questledger.domain.content.validation.factions import starting_standing
from questledger.domain.content.validation.rewards import amounts, top_percent
from questledger.domain.content.values import ContentId

# A quantity and a direction. Levels along it are multiplied by the direction, so that further is always greater.
Axis = tuple[Quantity, int]
# How far one payment moves an axis, and the level that it stops at.
Move = tuple[Axis, float, float]

# A table that more rewards than this roll counts as unlimited, which keeps the work linear.
_MAX_COUNTED_ROLLERS = 50


class Payer(Struct, frozen=True, gc=False):
    """A reward or a penalty: what it moves, each table that it rolls, and the most times that a player can get it."""

    moves: list[Move]
    tables: list[tuple[ContentId, tuple[str, ...]]]
    times: float


class Payers:
    """Works out the payers of one pack."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self._capped = {name for faction in pack.factions.values() for name in faction.caps}
        self._tables: dict[tuple[ContentId, tuple[str, ...]], list[Move]] = {}
        self._standings: dict[tuple[ContentId, float, tuple[str, ...]], list[Move]] = {}

    def completion(self, template_id: ContentId, template: Template) -> Payer:
        """What completing a template pays, at its highest multiplier."""
        scale, times = top_percent(self._pack, template) / 100, template.max_completions or inf
        return self._reward(template.reward, ("contract_completion", template_id), scale, times)

    def penalty(self, template_id: ContentId, template: Template) -> Payer:
        """How a template's penalty moves standings."""
        sources = (template_id,) if template_id in self._capped else ()
        changes = template.penalty.reputation.items() if template.penalty else ()
        return Payer([move for id_, n in changes for move in self._standing(id_, n, sources)], [], inf)

    def rank(self, faction_id: ContentId, rank_id: ContentId, reward: Reward) -> Payer:
        """What a rank pays, once."""
        return self._reward(reward, ("rank_reward", f"{faction_id}:{rank_id}"), 1, 1)

    def roll(self, table: tuple[ContentId, tuple[str, ...]]) -> list[Move]:
        """The most that one roll moves, for a table of a `Payer`."""
        return self._tables[table]

    def _reward(self, reward: Reward, sources: tuple[str, ...], scale: float, times: float) -> Payer:
        sources = tuple([name for name in sources if name in self._capped])
        tables = [(table_id, sources) for table_id in reward.tables]
        for table in tables:
            if table not in self._tables:
                self._tables[table] = self._best_roll(*table)
        return Payer(self._moves(reward, sources, scale), tables, times)

    def _best_roll(self, table_id: ContentId, sources: tuple[str, ...]) -> list[Move]:
        # A roll pays one entry, or else every pity entry that is due.
        picked, counters = defaultdict[tuple[Axis, float], float](float), defaultdict[tuple[Axis, float], float](float)
        for entry in self._pack.reward_tables[table_id].entries:
            paid = defaultdict[tuple[Axis, float], float](float)
            for axis, amount, stop in self._moves(entry, sources, 1) if entry.weight or entry.pity else ():
                paid[axis, stop] += amount
            for key, amount in paid.items():
                picked[key] = max(picked[key], amount)
                counters[key] += amount if entry.pity else 0
        return [(axis, max(amount, counters[axis, stop]), stop) for (axis, stop), amount in picked.items()]

    def _moves(self, payout: RewardAmounts, sources: tuple[str, ...], scale: float) -> list[Move]:
        moves: list[Move] = []
        for (kind, id_), least, most in amounts(payout):
            if kind is not REPUTATION:
                moves.append((((kind.field, id_), UP), ceil(most * scale), inf))
                continue
            if most > 0:
                moves += self._standing(id_, most * scale, sources)
            if least < 0:
                moves += self._standing(id_, least * scale, sources)
        return moves

    def _standing(self, faction_id: ContentId, amount: float, sources: tuple[str, ...]) -> list[Move]:
        if (key := (faction_id, amount, sources)) not in self._standings:
            self._standings[key] = list(map(self._move, standing_effects(self._pack, *key)))
        return self._standings[key]

    def _move(self, effect: StandingEffect) -> Move:
        direction, faction = UP if effect.amount > 0 else DOWN, self._pack.factions[effect.faction_id]
        stop = inf if effect.stop == (faction.max if direction == UP else faction.min) else effect.stop * direction
        return ((REPUTATION.field, effect.faction_id), direction), ceil(abs(effect.amount)), stop


class Supply:
    """The furthest level of each axis, given the payers added so far."""

    def __init__(self, pack: Pack, payers: Payers) -> None:
        self._factions = pack.factions
        self._payers = payers
        self._uncapped = defaultdict[Axis, float](float)
        self._capped: dict[Axis, tuple[float, float]] = {}
        self._rollers = Counter[tuple[ContentId, tuple[str, ...]]]()

    def add(self, payer: Payer) -> list[Axis]:
        """Count all that a payer can ever pay. Returns the axes that may have moved."""
        moved = self._add(payer.moves, payer.times)
        for table in payer.tables:
            if (count := self._rollers[table] + 1) <= _MAX_COUNTED_ROLLERS:
                times = inf if count == _MAX_COUNTED_ROLLERS else payer.times
                self._rollers[table] = _MAX_COUNTED_ROLLERS if times == inf else count
                moved += self._add(self._payers.roll(table), times)
        return moved

    def start(self, axis: Axis) -> int:
        """A new player's level."""
        (field, id_), direction = axis
        return starting_standing(self._factions[id_]) * direction if field == REPUTATION.field else 0

    def furthest(self, axis: Axis) -> float:
        """The level of a player who takes the capped gains first, and then all the others."""
        start, (total, stop) = self.start(axis), self._capped.get(axis, (0, -inf))
        return max(start, min(start + total, stop)) + self._uncapped[axis]

    def _add(self, moves: list[Move], times: float) -> list[Axis]:
        moved = []
        for axis, amount, stop in moves:
            if self._uncapped[axis] != inf:
                moved.append(axis)
                if stop == inf:
                    self._uncapped[axis] += amount * times
                else:
                    total, furthest = self._capped.get(axis, (0, -inf))
                    self._capped[axis] = total + amount * times, max(furthest, stop)
        return moved

"""An upper bound on how far a pack's own payouts can move each item, skill and standing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import ceil, inf

from msgspec import Struct

from questledger.domain.content.assets import ITEM, REPUTATION
from questledger.domain.content.pack import Goal, Pack, Reward, TableEntry, Template, TemplateReward, Tier
from questledger.domain.content.thresholds import DOWN, UP, Quantity, StandingEffect, standing_effects
from questledger.domain.content.validation.rewards import amounts, top_percent
from questledger.domain.content.values import ContentId, Parameter

# A quantity and a direction. Levels along it are multiplied by the direction, so that further is always greater.
Axis = tuple[Quantity, int]
# How far one payment moves an axis, and the level that it stops at.
Move = tuple[Axis, float, float]
_Parameters = Mapping[ContentId, Parameter]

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
        prestiges = [template.reward.resets for template in pack.templates.values() if template.reward.resets]
        self._restarted = {faction_id for prestige in prestiges for faction_id in prestige.factions}

    def time(self) -> Payer:
        """What regeneration and decay give to a player who waits."""
        moves: list[Move] = []
        for id_, item in self._pack.items.items():
            if item.regenerates:
                moves.append((((ITEM.field, id_), UP), inf, item.regenerates.up_to))
        for id_, faction in self._pack.factions.items():
            if faction.decays:
                moves += [(((REPUTATION.field, id_), way), inf, faction.decays.toward * way) for way in (UP, DOWN)]
        return Payer(moves, [], 1)

    def completion(self, template_id: ContentId, template: Template) -> Payer:
        """What completing a template pays, at its highest multiplier."""
        scale, times = top_percent(self._pack, template) / 100, template.max_completions or inf
        return self._reward(template.reward, ("contract_completion", template_id), scale, times, template.parameters)

    def penalty(self, template_id: ContentId, template: Template) -> Payer:
        """How a template's penalty moves standings."""
        sources = (template_id,) if template_id in self._capped else ()
        changes = template.penalty.reputation.items() if template.penalty else ()
        return Payer([move for id_, n in changes for move in self._standing(id_, n, sources)], [], inf)

    def rank(self, faction_id: ContentId, rank_id: ContentId, reward: Reward) -> Payer:
        """What a rank pays: once, and again after each reset of its faction."""
        repeats = self._pack.factions[faction_id].resets or faction_id in self._restarted
        return self._reward(reward, ("rank_reward", f"{faction_id}:{rank_id}"), 1, inf if repeats else 1, {})

    def tier(self, goal: Goal, tier: Tier) -> Payer:
        """What a tier of a goal pays: once, or in each period."""
        repeats = goal.resets or (goal.available and goal.available.every)
        return self._reward(tier.reward, ("goal",), 1, inf if repeats else 1, {})

    def roll(self, table: tuple[ContentId, tuple[str, ...]]) -> list[Move]:
        """The most that one roll moves, for a table of a `Payer`."""
        if table not in self._tables:
            table_id, sources = table
            entries = [entry for entry in self._pack.reward_tables[table_id].entries if entry.weight or entry.pity]
            self._tables[table] = self._best_of(entries, sources, 1, {})
        return self._tables[table]

    def _reward(
        self, reward: Reward, sources: tuple[str, ...], scale: float, times: float, parameters: _Parameters
    ) -> Payer:
        sources = tuple([name for name in sources if name in self._capped])
        moves = self._moves(reward, sources, scale, parameters)
        if isinstance(reward, TemplateReward) and reward.choose:
            moves += self._best_of(reward.choose.values(), sources, scale, parameters)
        return Payer(moves, [(table_id, sources) for table_id in reward.tables], times)

    def _best_of(
        self, payouts: Iterable[Reward | TableEntry], sources: tuple[str, ...], scale: float, parameters: _Parameters
    ) -> list[Move]:
        """The most that one option or one entry moves, or else every pity entry that is due."""
        picked, due = defaultdict[tuple[Axis, float], float](float), defaultdict[tuple[Axis, float], float](float)
        for payout in payouts:
            moves = self._moves(payout, sources, scale, parameters)
            for table_id in payout.tables:
                moves += self.roll((table_id, sources))
            paid = defaultdict[tuple[Axis, float], float](float)
            for axis, amount, stop in moves:
                paid[axis, stop] += amount
            for key, amount in paid.items():
                picked[key] = max(picked[key], amount)
                due[key] += amount if isinstance(payout, TableEntry) and payout.pity else 0
        return [(axis, max(amount, due[axis, stop]), stop) for (axis, stop), amount in picked.items()]

    def _moves(
        self, payout: Reward | TableEntry, sources: tuple[str, ...], scale: float, parameters: _Parameters
    ) -> list[Move]:
        moves: list[Move] = []
        for (kind, id_), least, most in amounts(payout, parameters):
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
        self._pack = pack
        self._payers = payers
        self._uncapped = defaultdict[Axis, float](float)
        self._capped: dict[Axis, tuple[float, float]] = {}
        self._rollers = Counter[tuple[ContentId, tuple[str, ...]]]()
        self.add(payers.time())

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
        if field == REPUTATION.field:
            return self._pack.factions[id_].start * direction
        return self._pack.items[id_].start if field == ITEM.field else 0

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

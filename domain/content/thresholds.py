"""Gates and standing changes reduced to numbers, for the analyses that reason about a pack without playing it."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from questledger.domain.content.assets import REPUTATION
from questledger.domain.content.conditions import AllOf, AnyOf, Completions, Condition, Gate, Holding, Not, RankHeld
from questledger.domain.content.pack import Faction, Pack
from questledger.domain.content.values import ContentId, FieldPath

UP, DOWN = 1, -1
COMPLETIONS = "completions"
# The key of a cap over all gains.
EVERY_SOURCE = "*"

# The field of a kind of asset, or `COMPLETIONS`, and an id.
Quantity = tuple[str, ContentId]


class Threshold(Struct, frozen=True, gc=False):
    """Holds if a quantity is at least `level` (direction `UP`), or at most `level` (`DOWN`)."""

    at: FieldPath
    quantity: Quantity
    direction: int
    level: int


class Clause(Struct, frozen=True, gc=False):
    """Holds if all of its parts do, or with `is_choice` if any does."""

    parts: list["Clause | Threshold"]
    is_choice: bool = False


class StandingEffect(Struct, frozen=True, gc=False):
    """A change of one standing. It never goes past `stop`, and `is_daily` if a cap limits it per day."""

    faction_id: ContentId
    amount: float
    stop: int
    is_daily: bool


def clause_of(pack: Pack, gate: Gate | None, at: FieldPath = ()) -> Clause:
    """A gate in negation normal form. A condition on a fact is taken to hold, since the caller decides it."""
    return _clause(pack, gate.condition, at, False) if gate else Clause([])


def standing_effects(
    pack: Pack, faction_id: ContentId, amount: float, sources: Iterable[str]
) -> Iterator[StandingEffect]:
    """A change of standing and its spillover. `sources` are the names that a cap can know the change by."""
    faction = pack.factions[faction_id]
    yield _effect(faction_id, faction, amount, sources, None)
    for other_id, spillover in faction.spillover.items():
        if share := spillover.percent and amount * spillover.percent / 100:
            other, limit = pack.factions[other_id], spillover.limit
            # A limit above the starting standing stops only gains, and one below it only losses.
            if limit is not None and (limit - other.start or spillover.percent) * share < 0:
                limit = None
            yield _effect(other_id, other, share, ("spillover", faction_id), limit)


def _effect(
    id_: ContentId, faction: Faction, amount: float, sources: Iterable[str], limit: int | None
) -> StandingEffect:
    if amount < 0:
        return StandingEffect(id_, amount, faction.min if limit is None else max(faction.min, limit), False)
    stop, is_daily = faction.max if limit is None else min(faction.max, limit), False
    for name in (*sources, EVERY_SOURCE) if faction.caps else ():
        if cap := faction.caps.get(ContentId(name)):
            stop = stop if cap.up_to is None else min(stop, cap.up_to)
            is_daily |= cap.per_day is not None
    return StandingEffect(id_, amount, stop, is_daily)


def _clause(pack: Pack, condition: Condition, at: FieldPath, negated: bool) -> Clause:
    match condition:
        case AllOf(parts=parts) | AnyOf(options=parts):
            clauses = [_clause(pack, part, at, negated) for part in parts]
            is_choice = isinstance(condition, AnyOf) != negated
            return clauses[0] if len(clauses) == 1 else Clause([*clauses], is_choice)
        case Not():
            return _clause(pack, condition.inner, at, not negated)
        case Completions():
            field, low, high = COMPLETIONS, condition.needed.min, condition.needed.max
        case Holding():
            field, low, high = condition.asset_kind.field, condition.needed.min, condition.needed.max
        case RankHeld(needed=needed):
            field, ranks, high = REPUTATION.field, pack.factions[condition.id].ranks, None
            low = None if needed.min is None else ranks[needed.min].from_
            if needed.max is not None:
                floor = ranks[needed.max].from_
                high = min((rank.from_ - 1 for rank in ranks.values() if rank.from_ > floor), default=None)
        case _:
            return Clause([])
    at, quantity = (*at, *condition.at), (field, condition.id)
    bounds = [(direction, level) for direction, level in ((UP, low), (DOWN, high)) if level is not None]
    if negated:
        bounds = [(-direction, level - direction) for direction, level in bounds]
    return Clause([Threshold(at, quantity, *each) for each in bounds], is_choice=negated)

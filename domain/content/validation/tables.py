"""Checks of reward tables: weights, pity, and how they nest."""

from graphlib import CycleError, TopologicalSorter

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.pack import Pity, RewardTable
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath

MAX_TABLE_DEPTH = 8
# For one payout, with nested tables.
MAX_ROLLS = 1000
# Entries and amounts in nested tables, counting each use. It bounds the work of checks and of published odds.
MAX_NESTED_SIZE = 1_000_000


def check_tables(validator: Validator) -> dict[ContentId, int]:
    """Find tables that cannot be rolled. Returns the most rolls that each sound one makes, nested tables first."""
    pack = validator.pack
    shared: dict[ContentId, tuple[ContentId, Pity]] = {}
    nested: dict[ContentId, list[ContentId]] = {}
    for table_id, table in pack.reward_tables.items():
        at: FieldPath = ("reward_tables", table_id, "entries")
        nested[table_id] = []
        for position, entry in enumerate(table.entries):
            if not entry.weight and entry.pity is None:
                validator.warn((*at, position), "never comes up: it has a weight of 0 and no pity")
            for place, inner in enumerate(entry.tables):
                if validator.refer((*at, position, "tables", place), "reward_tables", inner):
                    nested[table_id].append(inner)
        if not any(entry.weight for entry in table.entries):
            validator.error(at, "needs an entry with a weight above 0")
        _check_pity(validator, table_id, table, shared)
    try:
        order = list(TopologicalSorter(nested).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        names = cycle if len(cycle) <= MAX_TABLE_DEPTH else [*cycle[:MAX_TABLE_DEPTH], "..."]
        validator.error(("reward_tables", cycle[0]), f"tables roll each other without end: {' -> '.join(names)}")
        order = [table_id for table_id, inner in nested.items() if not inner]
    return _check_nesting(validator, {table_id: nested[table_id] for table_id in order})


def _check_pity(
    validator: Validator, table_id: ContentId, table: RewardTable, shared: dict[ContentId, tuple[ContentId, Pity]]
) -> None:
    keys = set()
    for position in table.pity_positions:
        at, pity = ("reward_tables", table_id, "entries", position, "pity"), table.entries[position].pity
        if not isinstance(pity, Pity):
            continue
        if (pity.rises_from is None) != (pity.step_percent is None):
            validator.error(at, "`rises_from` and `step_percent` need each other")
        elif pity.rises_from is not None and pity.rises_from > pity.by:
            validator.error(at, f"rises_from ({pity.rises_from}) is above by ({pity.by})")
        if pity.key is None:
            continue
        first_id, first = shared.setdefault(pity.key, (table_id, pity))
        if pity.key in keys:
            validator.error((*at, "key"), f"another entry of this table has the key '{pity.key}'")
        elif first != pity:
            cause = f"the key '{pity.key}' has other settings in '{first_id}'; entries that share a key must agree"
            validator.error(at, cause, ("reward_tables", first_id))
        keys.add(pity.key)


def _check_nesting(validator: Validator, nested: dict[ContentId, list[ContentId]]) -> dict[ContentId, int]:
    rolls: dict[ContentId, int] = {}
    depths: dict[ContentId, int] = {}
    sizes: dict[ContentId, int] = {}
    used, total = {inner for each in nested.values() for inner in each}, 0
    for table_id, inner in nested.items():
        if not all(each in rolls for each in inner):
            continue
        at, table = ("reward_tables", table_id), validator.pack.reward_tables[table_id]
        depths[table_id] = 1 + max((depths[each] for each in inner), default=0)
        most, below = _most_rolls(table, rolls) if inner else 1, sum(sizes[each] for each in inner)
        if depths[table_id] > MAX_TABLE_DEPTH:
            validator.error(at, f"tables nest at most {MAX_TABLE_DEPTH} deep")
        elif most > MAX_ROLLS:
            validator.error(at, too_many_rolls(most))
        elif total + below > MAX_NESTED_SIZE:
            cause = f"nested tables have at most {MAX_NESTED_SIZE:,} entries and amounts in all, counting each use"
            validator.error(at, cause)
            break
        else:
            rolls[table_id], total = most, total + below
            if table_id in used:
                amounts = sum(len(kind.of(entry)) for entry in table.entries for kind in ASSET_KINDS)
                sizes[table_id] = below + len(table.entries) + amounts
    return rolls


def _most_rolls(table: RewardTable, rolls: dict[ContentId, int]) -> int:
    """A roll pays one entry, or else every pity entry that is due."""
    further = [sum(rolls.get(inner, 0) for inner in entry.tables) for entry in table.entries]
    return 1 + max(*further, sum(further[position] for position in table.pity_positions))


def too_many_rolls(rolls: int) -> str:
    """The cause of a fault."""
    return f"one payout makes at most {MAX_ROLLS:,} rolls, with nested tables, and this can make {rolls:,}"

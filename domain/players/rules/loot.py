"""Rolling reward tables, and the tables within them, with pity."""

from bisect import bisect_right
from collections.abc import Iterable

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.pack import Pity, RewardTable
from questledger.domain.content.renames import Renames
from questledger.domain.content.terms import Grants, Tables, roll_payout
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import Source, TableRolled
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import PityState
from questledger.domain.players.rules.rng import roll, roller

_NO_ROLLS = PityState()
# Soft pity is worked out in millionths of a percentage point.
_POINT = 10**6


def with_loot(
    pending: PendingEntry, grants: Grants, table_ids: Iterable[ContentId], tables: Tables, source: Source
) -> Grants:
    """Grants plus one pull on each table."""
    if pending.skipped_loot is not None:
        pending.skipped_loot += table_ids
        return grants
    renames = pending.rules.renames
    for first in table_ids:
        # The shared counts that this pull has advanced. Each advances once, however many of its tables have the key.
        advanced: set[ContentId] = set()
        queue = [first]
        for table_id in queue:
            table, pity = tables[table_id], pending.player.pity.get(table_id, _NO_ROLLS)
            purpose = f"table\0{pending.player.player_id}\0{renames.first('reward_tables', table_id)}\0{pity.rolls}"
            pending.record(rolled := _roll_table(pending, table_id, table, pity, purpose, source, advanced))
            for position in rolled.entries:
                entry = table.entries[position]
                grants += roll_payout(entry, roller(pending.secret, f"{purpose}\0{position}"), renames)
                queue += entry.tables
    return grants


def pity_entries(table: RewardTable, renames: Renames) -> dict[str, int]:
    """The position of each pity entry, named by what it pays, so that its count survives edits to the table."""
    named: dict[str, int] = {}
    for position in table.pity_positions:
        entry = table.entries[position]
        paid = [renames.first(kind.section, id_) for kind in ASSET_KINDS for id_ in getattr(entry, kind.field)]
        name = "\t".join(sorted(paid + [renames.first("reward_tables", id_) for id_ in entry.tables]))
        while name in named:
            name += "\t"
        named[name] = position
    return named


def _roll_table(
    pending: PendingEntry,
    table_id: ContentId,
    table: RewardTable,
    pity: PityState,
    purpose: str,
    source: Source,
    advanced: set[ContentId],
) -> TableRolled:
    counted: list[tuple[int, str, ContentId | None, int]] = []
    due: tuple[int, ...] = ()
    for name, position in pity_entries(table, pending.rules.renames).items():
        rule = table.entries[position].pity_rule
        assert rule
        if rule.key is None:
            rolls = pity.misses.get(name, 0) + 1
        else:
            rolls = pending.player.pity_keys.get(rule.key, 0) + (rule.key not in advanced)
            advanced.add(rule.key)
        counted.append((position, name, rule.key, rolls))
        if rolls >= rule.by or (rule.rises_from and _has_risen(pending, table, position, rule, rolls, purpose)):
            due += (position,)
    ends = table.cumulative_weights
    entries = due or (bisect_right(ends, roll(pending.secret, purpose) % ends[-1]),)
    misses = {name: 0 if position in entries else rolls for position, name, key, rolls in counted if key is None}
    keys = {key: 0 if position in entries else rolls for position, _, key, rolls in counted if key}
    return TableRolled(source, table_id, PityState(pity.rolls + 1, misses), entries, bool(due), keys)


def _has_risen(pending: PendingEntry, table: RewardTable, position: int, rule: Pity, rolls: int, purpose: str) -> bool:
    """A trial before the roll by weight, whose chance is such that the two add the risen points to the entry's."""
    steps = rolls - (rule.rises_from or 0) + 1
    if steps <= 0:
        return False
    total, risen = table.cumulative_weights[-1], round((rule.step_percent or 0) * _POINT) * steps
    number = roll(pending.secret, f"{purpose}\0pity\0{position}") % (100 * _POINT)
    return number * (total - table.entries[position].weight) < risen * total

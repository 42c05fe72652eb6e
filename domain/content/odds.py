"""The published odds of a reward table."""

from msgspec import Struct

from questledger.domain.content.pack import RewardTable, TableEntry


class Odds(Struct, frozen=True):
    """An entry's chance on a roll that pity does not force, and its share of all rolls in the long run.

    The long-run share is given for tables with at most one pity entry, where it is exact.
    """

    entry: TableEntry
    chance: float
    long_run_chance: float | None


def odds_of(table: RewardTable) -> list[Odds]:
    """The odds of each entry, in the table's order."""
    total = sum(entry.weight for entry in table.entries)
    counters = [(entry.weight / total, rule.by) for entry in table.entries if (rule := entry.pity_rule)]
    if len(counters) > 1:
        return [Odds(entry, entry.weight / total, None) for entry in table.entries]
    base, forced = 0.0, 0.0
    if counters:
        base, pity = counters[0]
        # A hit resets the pity counter, so its share is 1 / the mean number of rolls between hits.
        forced = base / (1 - (1 - base) ** pity) if base else 1 / pity
    rest = (1 - forced) / (1 - base) if base < 1 else 0.0
    return [
        Odds(entry, entry.weight / total, forced if entry.pity else rest * entry.weight / total)
        for entry in table.entries
    ]

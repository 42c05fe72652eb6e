"""The published odds of a reward table."""

from collections import Counter
from collections.abc import Iterator
from math import expm1, log1p

from msgspec import Struct

from questledger.domain.content.pack import Pack, Pity, RewardTable, TableEntry
from questledger.domain.content.payouts import tables_under
from questledger.domain.content.values import ContentId
from questledger.domain.refusals import RefusalCode, RefusalKind

UNKNOWN_TABLE = RefusalCode("unknown_table", RefusalKind.MISSING)

# An entry's chance without pity, and its share of the rolls in the long run if that is known.
_Shares = tuple[float, float | None]


class Odds(Struct, frozen=True):
    """An entry's chance without pity, its share of all rolls in the long run, and the mean rolls between its hits.

    The last two are given where they are exact: for a table with at most one pity entry.
    """

    entry: TableEntry
    chance: float
    long_run_chance: float | None
    mean_rolls: float | None
    nested: list["NestedOdds"]


class NestedOdds(Struct, frozen=True):
    """A table that an entry rolls, `rolls` times. Its odds count in rolls of the outermost table.

    The chances are those of each one of these rolls, and `mean_rolls` counts them all.
    """

    table_id: ContentId
    rolls: int
    odds: list[Odds]


def odds_of(table: RewardTable, pack: Pack) -> list[Odds]:
    """The odds of each entry, in the table's order, for a player who rolls no other table with the same pity key.

    They include the entries of nested tables.
    """
    nested = {id_: pack.reward_tables[id_] for id_ in tables_under(pack, table.entries)}
    keys = Counter(key for each in (table, *nested.values()) for key in each.pity_keys)
    # Tables of one pull that share a key affect each other, so no table's own arithmetic is exact.
    entangled = {key for key, uses in keys.items() if uses > 1}
    shares = {id_: _shares(each, entangled) for id_, each in nested.items()}

    def odds(table: RewardTable, own: list[_Shares], outer: _Shares, times: int) -> list[Odds]:
        listed = []
        for entry, (chance, share) in zip(table.entries, own, strict=True):
            chance, share = chance * outer[0], None if share is None or outer[1] is None else share * outer[1]
            inner = [
                NestedOdds(id_, rolls, odds(nested[id_], shares[id_], (chance, share), times * rolls))
                for id_, rolls in Counter(entry.tables).items()
            ]
            listed.append(Odds(entry, chance, share, 1 / (share * times) if share else None, inner))
        return listed

    return odds(table, _shares(table, entangled), (1.0, 1.0), 1)


def flattened(listed: list[Odds], through: tuple[ContentId, ...] = ()) -> Iterator[tuple[tuple[ContentId, ...], Odds]]:
    """Each entry's odds and then those nested in it, with the nested tables that lead to each."""
    for odds in listed:
        yield through, odds
        for inner in odds.nested:
            yield from flattened(inner.odds, (*through, inner.table_id))


def _shares(table: RewardTable, entangled: set[ContentId]) -> list[_Shares]:
    total, pities = table.cumulative_weights[-1], table.pity_rules
    chances = [entry.weight / total for entry in table.entries]
    if not pities:
        return [(chance, chance) for chance in chances]
    if len(pities) > 1 or pities[0].key in entangled:
        return [(chance, None) for chance in chances]
    base = chances[position := table.pity_positions[0]]
    # A hit resets the count, so its share is 1 / the mean number of rolls between hits.
    hits = 1 / _mean_rolls(base, pities[0])
    rest = (1 - hits) / (1 - base) if base < 1 else 0.0
    return [(chance, hits if at == position else rest * chance) for at, chance in enumerate(chances)]


def _mean_rolls(base: float, pity: Pity) -> float:
    """The sum, over each roll since a hit, of the chance that it is needed."""
    if base >= 1:
        return 1
    first, step = pity.rises_from or pity.by, (pity.step_percent or 0) / 100
    # The rolls before the chance rises are a geometric series.
    mean = -expm1((first - 1) * log1p(-base)) / base if base else first - 1
    needed = (1 - base) ** (first - 1)
    for steps in range(1, pity.by - first + 2):
        mean += needed
        if (needed := needed * (1 - base - step * steps)) < mean * 2**-53:
            break
    return mean

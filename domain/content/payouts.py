"""Everything that a reward can pay: its own amounts, its options, and its tables with those nested in them."""

from collections.abc import Iterable, Iterator

from questledger.domain.content.pack import Pack, Reward, TableEntry, TemplateReward
from questledger.domain.content.values import ContentId


def with_options(reward: Reward) -> tuple[Reward, ...]:
    """A reward, and each option that it has."""
    return (reward, *reward.choose.values()) if isinstance(reward, TemplateReward) else (reward,)


def tables_under(pack: Pack, rewards: Iterable[Reward | TableEntry]) -> list[ContentId]:
    """Each table that these can roll, directly or through another table, once."""
    found = list(dict.fromkeys(table_id for reward in rewards for table_id in reward.tables))
    seen = set(found)
    for table_id in found:
        for nested in pack.reward_tables[table_id].nested:
            if nested not in seen:
                seen.add(nested)
                found.append(nested)
    return found


def payouts_of(pack: Pack, reward: Reward) -> Iterator[Reward | TableEntry]:
    """A reward, its options, and every entry that they can roll."""
    yield from (rewards := with_options(reward))
    for table_id in tables_under(pack, rewards):
        yield from pack.reward_tables[table_id].entries


def external_items_of(pack: Pack, reward: Reward) -> tuple[ContentId, ...]:
    """The external items that a reward can pay, itself or through its options and tables."""
    return tuple({id_: None for each in payouts_of(pack, reward) for id_ in each.items if pack.items[id_].external})

"""Rewards, costs, penalties and reward tables."""

from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from questledger.domain.content.pack.described import Renamable
from questledger.domain.content.values import MAX_QUANTITY, Amount, Content, ContentId, Standing

Weight = Annotated[int, Meta(ge=0, le=10**9)]
Rolls = Annotated[int, Meta(ge=1, le=100_000)]


class RewardAmounts(Content, frozen=True, kw_only=True):
    """Items, experience and reputation, each a fixed amount, a range or a formula."""

    items: dict[ContentId, Amount] = {}
    skill_xp: dict[ContentId, Amount] = {}
    reputation: dict[ContentId, Amount] = {}
    meta: Any = None


class Reward(RewardAmounts, frozen=True):
    """A payout, plus one roll on each reward table that it lists."""

    tables: tuple[ContentId, ...] = ()


class Prestige(Content, frozen=True):
    """What a reward puts back to its start, before it pays."""

    factions: tuple[ContentId, ...] = ()
    counters: tuple[ContentId, ...] = ()
    items: tuple[ContentId, ...] = ()
    skills: tuple[ContentId, ...] = ()


class TemplateReward(Reward, frozen=True):
    """A payout, one roll on each table that it lists, and the one option in `choose` that the player picks."""

    choose: Annotated[dict[ContentId, Reward], Meta(max_length=64)] = {}
    resets: Prestige | None = None


class Cost(Content, frozen=True):
    """Paid at issue, in full or not at all."""

    items: dict[ContentId, Amount] = {}
    skill_xp: ClassVar[dict[ContentId, Amount]] = {}
    reputation: dict[ContentId, Amount] = {}
    meta: Any = None


class Penalty(Content, frozen=True):
    """What an abandoned, failed or expired contract costs, in negative amounts. Balances stop at zero."""

    items: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    skill_xp: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    reputation: dict[ContentId, Standing] = {}
    meta: Any = None


class Pity(Content, frozen=True):
    """Certain `by` this roll since it last came up. From roll `rises_from`, it gains `step_percent` points a roll.

    Entries with the same `key` share one count, which outlives edits to their tables.
    """

    by: Rolls
    rises_from: Rolls | None = None
    step_percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    key: ContentId | None = None


class TableEntry(RewardAmounts, frozen=True):
    """One result of a roll, which may roll other `tables`. With `pity: N` it is certain by the Nth roll."""

    weight: Weight = 1
    pity: Rolls | Pity | None = None
    tables: tuple[ContentId, ...] = ()

    @property
    def pity_rule(self) -> Pity | None:
        """Its pity, in the long form."""
        return Pity(self.pity) if isinstance(self.pity, int) else self.pity


class RewardTable(Renamable, frozen=True, dict=True):
    """A roll picks one entry, by weight."""

    entries: Annotated[tuple[TableEntry, ...], Meta(min_length=1, max_length=1000)]

    @cached_property
    def cumulative_weights(self) -> list[int]:
        """The sum of the weights up to and including each entry."""
        return list(accumulate(entry.weight for entry in self.entries))

    @cached_property
    def nested(self) -> list[ContentId]:
        """The tables that its entries roll."""
        return list({id_: None for entry in self.entries for id_ in entry.tables})

    @cached_property
    def pity_positions(self) -> list[int]:
        """The positions of the entries that have pity."""
        return [position for position, entry in enumerate(self.entries) if entry.pity]

    @property
    def pity_rules(self) -> list[Pity]:
        """The pity of those entries, in the long form."""
        return [pity for position in self.pity_positions if (pity := self.entries[position].pity_rule)]

    @property
    def pity_keys(self) -> set[ContentId]:
        """The keys of the pity counts that it can share with other tables."""
        return {pity.key for pity in self.pity_rules if pity.key}

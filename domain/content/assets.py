"""The kinds of thing that a player earns: items, skill experience and reputation.

Every struct that carries amounts, from a pack's reward to a receipt, has one field for each kind, under the same name.
Code that treats the kinds alike loops over `ASSET_KINDS` and does not name them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from questledger.domain.content.values import ContentId

Amounts = dict[ContentId, int]


@dataclass(frozen=True, slots=True, eq=False)
class AssetKind:
    """One kind of asset, and the names that it has in packs, replies and a player's state."""

    # The field of rewards, commands, changes and replies.
    field: str
    # What the timeline and the forecast's measures call it.
    unit: str
    # The section of the pack that defines its ids, and what one of them is called. The noun also seeds rolls.
    section: str
    noun: str
    # The field of a player that holds it.
    held_in: str
    # The word after an id in a sentence, as in "5 piloting experience".
    label: str = ""

    def of(self, holder: object) -> dict[ContentId, Any]:
        """The amounts of this kind in a reward, a command, a change or a reply."""
        return getattr(holder, self.field)  # type: ignore[no-any-return]

    def held_by(self, player: object) -> Amounts:
        """What a player holds of this kind."""
        return getattr(player, self.held_in)  # type: ignore[no-any-return]

    def defined_in(self, pack: object) -> Mapping[ContentId, Any]:
        """A pack's definitions of this kind, by id."""
        return getattr(pack, self.section)  # type: ignore[no-any-return]


ITEM = AssetKind("items", "item", "items", "item", "items")
SKILL_XP = AssetKind("skill_xp", "skill_xp", "skills", "skill", "skill_xp", "experience")
REPUTATION = AssetKind("reputation", "reputation", "factions", "faction", "standings", "standing")

# In the order of the fields of `Grants`.
ASSET_KINDS = (ITEM, SKILL_XP, REPUTATION)
# The kinds that are plain balances, never below zero. Reputation has bounds, caps and ranks instead.
BALANCE_KINDS = tuple(kind for kind in ASSET_KINDS if kind is not REPUTATION)
KIND_OF_SECTION = {kind.section: kind for kind in ASSET_KINDS}
ASSET_SECTIONS = tuple(KIND_OF_SECTION)

Asset = tuple[AssetKind, ContentId]


def assets_in(holder: object, kinds: Iterable[AssetKind] = ASSET_KINDS) -> Iterator[tuple[AssetKind, ContentId, Any]]:
    """The kind, id and amount of everything in a reward, a command, a change or a reply."""
    for kind in kinds:
        for id_, amount in getattr(holder, kind.field).items():
            yield kind, id_, amount


def added(held: Amounts, amounts: Amounts) -> Amounts:
    """The sum of two sets of amounts, as a new one."""
    total = held.copy()
    for id_, amount in amounts.items():
        total[id_] = total.get(id_, 0) + amount
    return total


def negated(amounts: Amounts) -> Amounts:
    """The amounts with their signs reversed."""
    return {id_: -amount for id_, amount in amounts.items()}


def nonzero(amounts: Amounts) -> Amounts:
    """The amounts other than zero."""
    return {id_: amount for id_, amount in amounts.items() if amount}


def percent_of(amount: int, percent: int) -> int:
    """A share of an amount, truncated toward zero."""
    product = amount * percent
    return product // 100 if product >= 0 else -(-product // 100)

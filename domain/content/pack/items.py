"""Items and skills."""

from datetime import timedelta

from questledger.domain.content.pack.described import Renamable
from questledger.domain.content.values import Content, Count, Positive, Resets


class Regeneration(Content, frozen=True):
    """Adds `amount` after `every` interval, while the balance is below `up_to`."""

    amount: Positive
    every: timedelta
    up_to: Positive


class Item(Renamable, frozen=True):
    """Something players hold. The game's own inventory holds an `external` item, so it has no balance here.

    A player begins with `start` of it, and has that again at each of its `resets`.
    """

    external: bool = False
    max_reward: Positive | None = None
    start: Count = 0
    regenerates: Regeneration | None = None
    resets: Resets | None = None


class Skill(Renamable, frozen=True):
    """Something players earn experience in."""

    max_reward: Positive | None = None
    resets: Resets | None = None

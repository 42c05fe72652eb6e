"""Factions, with their ranks and the rules of their standings."""

from datetime import timedelta
from typing import Annotated, Any

from msgspec import Meta, field

from questledger.domain.content.pack.described import Renamable
from questledger.domain.content.pack.rewards import Reward
from questledger.domain.content.values import MAX_STANDING, Content, ContentId, Positive, Resets, Standing


class Rank(Renamable, frozen=True):
    """Held from a standing up to the next rank. Its reward is paid once, and again after the faction is reset."""

    from_: Standing = field(name="from")
    reward: Reward | None = None


class Spillover(Content, frozen=True):
    """Another faction's share of a change. A `limit` above its starting standing is a ceiling; one below, a floor."""

    percent: Annotated[int, Meta(ge=-1000, le=1000)]
    limit: Standing | None = None
    meta: Any = None


class Cap(Content, frozen=True):
    """Limits gains from one source: none past the standing `up_to`, and at most `per_day` a day.

    A day ends at midnight, unless `resets` says when.
    """

    up_to: Standing | None = None
    per_day: Positive | None = None
    meta: Any = None
    resets: Resets | None = None


class Band(Content, frozen=True):
    """From this standing up, gains count at `percent`."""

    from_: Standing = field(name="from")
    percent: Annotated[int, Meta(ge=1, le=100)]
    meta: Any = None


class Decay(Content, frozen=True):
    """After `every` interval, a standing moves `toward` a number: by an `amount`, or by a `percent` of the distance."""

    every: timedelta
    percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    amount: Annotated[int, Meta(ge=1, le=MAX_STANDING)] | None = None
    toward: Standing = 0


class Faction(Renamable, frozen=True):
    """A group that players have a standing with. `caps` is keyed by source kind, source id, template id or `*`."""

    min: Standing = -100
    max: Standing = 100
    ranks: dict[ContentId, Rank] = {}
    spillover: dict[ContentId, Spillover] = {}
    caps: dict[ContentId, Cap] = {}
    diminishing: tuple[Band, ...] = ()
    max_reward: Positive | None = None
    decays: Decay | None = None
    resets: Resets | None = None

    @property
    def start(self) -> int:
        """The standing of a player who has never dealt with the faction."""
        return min(max(0, self.min), self.max)

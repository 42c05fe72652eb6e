"""Shared goals and their tiers."""

from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from questledger.domain.content.pack.described import Described, Renamable
from questledger.domain.content.pack.objectives import LedgerEvent
from questledger.domain.content.pack.rewards import Reward
from questledger.domain.content.pack.templates import Window
from questledger.domain.content.values import ContentId, Filter, Positive, Resets


class Tier(Described, frozen=True):
    """Met by a player who has `contributed` at least this much, and is within the `top_percent` if that is given."""

    contributed: Positive = 1
    top_percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    reward: Reward = Reward()


class Goal(Renamable, frozen=True, kw_only=True):
    """A `target` that the amounts of many players' events add up to: everyone's, or each group's by a fact.

    It runs once, or again after each of its `resets`. A win pays each player the last of its `tiers` they meet.
    A late event still counts in its own period for `grace` after that has ended.
    """

    event: ContentId | None = None
    ledger_event: LedgerEvent | None = None
    where: dict[str, Filter] = {}
    target: Positive
    available: Window | None = None
    resets: Resets | None = None
    group_by: ContentId | None = None
    tiers: Annotated[dict[ContentId, Tier], Meta(max_length=64)] = {}
    grace: timedelta = timedelta(hours=1)

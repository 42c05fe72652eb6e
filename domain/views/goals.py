"""Shared goals as callers see them."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from questledger.domain.content.values import ContentId

Status = Literal["upcoming", "open", "closing", "won", "lost"]


class Leader(Struct, frozen=True):
    """One of the highest contributors. Ties share a `rank`."""

    rank: int
    player_id: str
    contributed: int


class GroupTotal(Struct, frozen=True):
    """One group's progress."""

    group: str
    status: Status
    total: int
    contributors: int


class GoalView(Struct, frozen=True, kw_only=True):
    """One period of a goal, for everyone or for one `group`. Totals follow play within a few seconds.

    Without a group, a goal that has `group_by` has no total of its own, and lists its leading `groups`. Once a goal is
    won, `tiers` has the least contribution that got each tier, and `unpaid` counts the players still to be paid.
    """

    goal_id: ContentId
    name: str | None
    description: str | None
    meta: Any
    group_by: ContentId | None
    group: str | None
    starts_at: datetime | None
    ends_at: datetime | None
    status: Status
    total: int
    target: int
    contributors: int
    closed_at: datetime | None = None
    pack_version: int | None = None
    leaders: list[Leader] = []
    groups: list[GroupTotal] = []
    tiers: dict[ContentId, int] = {}
    unpaid: int = 0


class PlayerGoal(GoalView, frozen=True, kw_only=True):
    """A goal with one player's part in it, and no other player's. `tier` is what they got, once it is won."""

    contributed: int
    tier: ContentId | None = None

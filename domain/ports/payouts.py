"""The durable queue of payouts to many players. Mass grants and shared goals both pay through it."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.goals import Thresholds
from questledger.domain.content.values import ContentId


class GrantTerms(Struct, frozen=True, tag="grant"):
    """What a mass grant gives. `list_digest` stands for the players that it named, and is None for everyone."""

    key: str
    items: dict[ContentId, int]
    list_digest: str | None
    actor: str
    reason: str
    external: tuple[ContentId, ...] = ()


class GoalTerms(Struct, frozen=True, tag="goal"):
    """A goal that was won, under its id in the pack version that it closed under, and what each tier took."""

    goal_id: ContentId
    period: str
    pack_version: int
    thresholds: Thresholds


class GrantReversal(Struct, frozen=True):
    """Who reversed a mass grant, when and why."""

    actor: str
    reason: str
    started_at: datetime


class MassPayout(Struct, frozen=True):
    """One payout to a fixed set of players."""

    id: int
    created_at: datetime
    terms: GrantTerms | GoalTerms
    reversal: GrantReversal | None = None


class PayoutStatus(StrEnum):
    """How far one player's payout has come. The last three end a reversal."""

    PENDING = "pending"
    PAID = "paid"
    REVERSING = "reversing"
    REVERSED = "reversed"
    REVERSED_IN_PART = "reversed_in_part"
    CANCELLED = "cancelled"


class DuePayout(Struct, frozen=True, gc=False):
    """A player to pay, or to take a grant back from. `seq` is an entry that they had when they became due."""

    payout: int
    status: PayoutStatus
    player: int
    seq: int
    contributed: int


class PayoutResult(Struct, frozen=True, gc=False):
    """A player's new status, or None to forget them. With the code of a `refusal`, they are tried again."""

    player: int
    status: PayoutStatus | None
    refusal: str | None = None


class PayoutStore(Protocol):
    """Mass payouts, and a row for each of their players."""

    async def add_grant(self, payout: MassPayout, keys: Collection[int] | None) -> bool:
        """Store a grant to these registered players, or to all, whole or not at all. False if it exists."""

    async def reverse(self, payout: int, reversal: GrantReversal, now: datetime) -> bool:
        """Make every player of a grant `REVERSING`, and due. False if it has been reversed before."""

    async def get(self, payout: int) -> MassPayout | None:
        """One payout."""

    async def grants(self, before: int | None, limit: int) -> list[MassPayout]:
        """Grants, latest first, from the one that is older than `before`."""

    async def counts(self, payout: int) -> list[tuple[PayoutStatus, str | None, int]]:
        """How many players have each status and refusal."""

    async def due(self, now: datetime, limit: int, payout: int | None = None) -> list[DuePayout]:
        """The rows that have been due longest, of one payout or of any."""

    async def record(self, payout: int, was: PayoutStatus, results: Sequence[PayoutResult], retry_at: datetime) -> None:
        """Store results, for the players whose status is still `was`."""

    async def retry(self, payout: int, now: datetime) -> None:
        """Make the players who were refused due now."""

    async def forget(self, player: int, before_seq: int) -> None:
        """Delete a player's rows from before their erasure."""

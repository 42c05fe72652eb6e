"""The totals of shared goals, as far as they have been folded from the feed."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.ports.feed import START, Cursor
from questledger.domain.ports.payouts import MassPayout


class GoalStatus(StrEnum):
    """A goal is `closing` from when it reaches its target or its time ends, until its result is final."""

    UPCOMING = "upcoming"
    OPEN = "open"
    CLOSING = "closing"
    WON = "won"
    LOST = "lost"


class Closing(Struct, frozen=True):
    """The rules that a goal closed under, and the last position that counts in each partition, by its first key."""

    closed_at: datetime
    pack_version: int
    target: int
    positions: dict[int, int]


class GoalTotal(Struct):
    """One group's total in one period of a goal. `goal_id` is the goal's first id, and `id` is also its payout's."""

    id: int
    goal_id: ContentId
    period: str
    group: str
    status: GoalStatus = GoalStatus.OPEN
    total: int = 0
    contributors: int = 0
    closing: Closing | None = None


class Contributor(Struct, frozen=True, gc=False):
    """What a player has contributed to a total, as of their entry `seq`."""

    total_id: int
    player: int
    seq: int
    amount: int


class FoldState(Struct, frozen=True):
    """How far the fold has come. `step` rises with each save.

    Every contribution from before `counted_until` has been counted. No entry after `cursor` has a contribution for as
    long as `idle_version` of the pack, which has no goals, is in force. Totals are judged under the pack's `version`,
    which rises once every contribution that was made under it has been counted.
    """

    step: int = 0
    cursor: Cursor = START
    counted_until: datetime | None = None
    idle_version: int | None = None
    version: int = 0


class GoalStore(Protocol):
    """Totals and their contributors. Each write is whole or nothing."""

    async def state(self) -> FoldState:
        """What was last saved."""

    async def save(
        self,
        state: FoldState,
        totals: Sequence[GoalTotal] = (),
        contributors: Sequence[Contributor] = (),
        erased: Sequence[int] = (),
        *,
        starts_over: bool = False,
    ) -> bool:
        """Delete the `erased` players, store the totals, and add to the contributors' amounts.

        False unless `state` is the step after the stored one.
        To start over is to delete the open totals and their contributors first.
        """

    async def totals(self, ids: Collection[int]) -> dict[int, GoalTotal]:
        """Those of these totals that anyone has contributed to."""

    async def unfinished(self) -> list[tuple[ContentId, str, GoalStatus, int]]:
        """Each goal, period and status that has open or closing totals, with the highest of those."""

    async def highest(self, goal_id: ContentId, period: str, status: GoalStatus | None, limit: int) -> list[GoalTotal]:
        """A period's totals of one status or of any, highest first."""

    async def players_by_amount(self, total_id: int) -> dict[int, int]:
        """How many players contributed each amount."""

    async def win(self, payout: MassPayout, least: int | None) -> bool:
        """Mark a closing total as won, and queue the players who contributed at least this much, if it is given."""

    async def leaders(self, total_id: int, limit: int) -> list[Contributor]:
        """The highest contributors. Ties are in key order."""

    async def contributed(self, player: int, total_ids: Collection[int]) -> dict[int, int]:
        """What counts of one player's contributions to these totals."""

    async def forget(self, player: int, before_seq: int) -> None:
        """Delete a player's contributions from before their erasure. The totals stay."""

"""A contract instance."""

from datetime import datetime
from enum import StrEnum

from questledger.domain.content.terms import PositionalStruct, Terms
from questledger.domain.content.values import ContentId


class Status(StrEnum):
    """A contract is active until it ends, in one of five ways, for good."""

    ACTIVE = "active"
    COMPLETED = "completed"
    EXPIRED = "expired"
    ABANDONED = "abandoned"
    FAILED = "failed"
    VOIDED = "voided"


class Contract(PositionalStruct, frozen=True, gc=False):
    """The player's `number`th contract. `progress` runs parallel to the goals in its terms."""

    number: int
    template_id: ContentId
    board_id: ContentId
    slot: int
    pack_version: int
    issued_at: datetime
    terms: Terms
    status: Status = Status.ACTIVE
    ended_at: datetime | None = None
    progress: tuple[int, ...] = ()
    period: str = ""
    expires_at: datetime | None = None
    seed_bucket: str | None = None
    multiplier_percent: int = 100
    expires_without_penalty: bool = False

    def due_at(self) -> datetime | None:
        """When it expires for good: its deadline, plus the board's grace for late reports."""
        if self.expires_at and self.terms.grace:
            return self.expires_at + self.terms.grace
        return self.expires_at

    def is_ready_to_auto_complete(self) -> bool:
        """Whether it completes itself, and has nothing left to do."""
        if not self.terms.auto_complete:
            return False
        for position, goal in enumerate(self.terms.goals):  # noqa: SIM110
            if self.progress[position] < goal.target:
                return False
        return True

    def lapsed(self, now: datetime) -> bool:
        """Whether its deadline has passed. A lapsed contract takes late reports only, and holds no slot."""
        return self.expires_at is not None and self.expires_at <= now

    def handed_in(self) -> dict[ContentId, int]:
        """The items that have been spent on its objectives."""
        spent: dict[ContentId, int] = {}
        for goal, current in zip(self.terms.goals, self.progress, strict=True):
            if goal.hand_in and current:
                spent[goal.hand_in] = spent.get(goal.hand_in, 0) + current
        return spent

"""A contract instance."""

from datetime import datetime, timedelta
from enum import StrEnum

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants, PositionalStruct, Terms
from questledger.domain.content.translation import translated_grants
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
    """A contract, which takes its terms from its pack version. `progress` runs parallel to their objectives.

    `reward` and `targets` are what was rolled, if the template has ranges. `grace` and `cooldown` are here so that a
    journal can be applied without any pack.
    """

    number: int
    template_id: ContentId
    board_id: ContentId
    slot: int
    pack_version: int
    issued_at: datetime
    status: Status = Status.ACTIVE
    ended_at: datetime | None = None
    progress: tuple[int, ...] = ()
    period: str = ""
    expires_at: datetime | None = None
    seed_bucket: str | None = None
    multiplier_percent: int = 100
    expires_without_penalty: bool = False
    reward: Grants | None = None
    targets: tuple[int, ...] = ()
    grace: timedelta | None = None
    cooldown: timedelta | None = None

    def terms(self, rules: Rulebook) -> Terms:
        """The terms that it was issued on."""
        terms = rules.terms(self.pack_version, self.template_id)
        if self.reward is None:
            return terms
        is_current = self.pack_version == rules.version or not rules.renames.former
        return terms.rolled(self.reward if is_current else translated_grants(rules.renames, self.reward), self.targets)

    def due_at(self) -> datetime | None:
        """When it expires for good: its deadline, plus the board's grace for late reports."""
        if self.expires_at and self.grace:
            return self.expires_at + self.grace
        return self.expires_at

    def is_ready_to_auto_complete(self, terms: Terms) -> bool:
        """Whether it completes itself, and has nothing left to do."""
        if not terms.auto_complete:
            return False
        for position, goal in enumerate(terms.goals):  # noqa: SIM110
            if self.progress[position] < goal.target:
                return False
        return True

    def lapsed(self, now: datetime) -> bool:
        """Whether its deadline has passed. A lapsed contract takes late reports only, and holds no slot."""
        return self.expires_at is not None and self.expires_at <= now

    def handed_in(self, rules: Rulebook) -> dict[ContentId, int]:
        """The items that have been spent on its objectives."""
        spent: dict[ContentId, int] = {}
        for goal, current in zip(self.terms(rules).goals, self.progress, strict=True):
            if goal.hand_in and current:
                spent[goal.hand_in] = spent.get(goal.hand_in, 0) + current
        return spent

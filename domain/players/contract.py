"""A contract instance."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.terms import Grants, PositionalStruct, Terms
from questledger.domain.content.translation import translated_grants
from questledger.domain.content.values import ContentId

HELD_BY_FREEZE = -1
# The `due_at` of a contract that a pause holds. It is always past, so the end of the pause is seen without a write.
DUE_ON_RESUMPTION = datetime(1970, 1, 1, tzinfo=UTC)


class Status(StrEnum):
    """A contract is active until it ends, in one of five ways. An ending is final."""

    ACTIVE = "active"
    COMPLETED = "completed"
    EXPIRED = "expired"
    ABANDONED = "abandoned"
    FAILED = "failed"
    VOIDED = "voided"


class Step(PositionalStruct, frozen=True, gc=False):
    """An event in the log of a contract or a counter: its time, its amount, and how it relates to each objective."""

    at: datetime
    amount: int
    matches: bytes


def with_step(steps: tuple[Step, ...], step: Step) -> tuple[Step, ...]:
    """The steps and one more, in order of time, and then of arrival."""
    place = bisect_right(steps, step.at, key=lambda each: each.at)
    return (*steps[:place], step, *steps[place:])


class Extras(PositionalStruct, frozen=True, gc=False):
    """What only some contracts have. It is apart so that the others store none of it.

    `parameters` and `options` were rolled, and `cost` was paid. `seen` has the digests of the values that `distinct`
    objectives have counted. One that `is_automatic` takes the events from `counts_from` on, or else from any time.
    It `needs_claim` unless it completes itself, and `uses_count` if it reads a counter and can be completed again.
    Its `issued_at` can be earlier than the entry that wrote it, `written_seq`.
    """

    parameters: dict[ContentId, int | str] = {}
    options: tuple[Grants, ...] = ()
    cost: Grants | None = None
    cooldown_after: tuple[str, ...] = ()
    is_automatic: bool = False
    counts_from: datetime | None = None
    seen: bytes = b""
    choice: ContentId | None = None
    needs_claim: bool = False
    uses_count: bool = False
    written_seq: int = 0


NO_EXTRAS = Extras()


class Hold(PositionalStruct, frozen=True, gc=False):
    """A contract was completed `at` a time, in entry `seq`. `by` is the pause or the freeze that delays its reward.

    `counters` has those that the completion reset, with their values before. A later hold has a higher `order`.
    """

    by: int
    at: datetime
    seq: int
    counters: dict[ContentId, int] = {}
    order: int = 0


class Contract(PositionalStruct, frozen=True, gc=False):
    """A contract, which takes its terms from its pack version. `progress` runs parallel to their objectives.

    `reward` and `targets` are what was rolled, if the template has ranges. `grace` and `cooldown` are here so that a
    journal can be applied without any pack. If the order of its events matters, `steps` has the latest, in order.
    One that has a `hold` counts as completed, and stays active only until its reward is paid.
    One that was claimed or is on an `auto_issue` board takes none of the board's slots, and its `slot` is negative.
    `last_event_at` is the latest time that its progress recorded. Once it is completed or has ended, that is the time
    of its ledger events, if a dated event ended it.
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
    period_end: datetime | None = None
    steps: tuple[Step, ...] = ()
    progress_before_steps: tuple[int, ...] = ()
    hold: Hold | None = None
    extras: Extras | None = None
    last_event_at: datetime | None = None

    def terms(self, rules: Rulebook) -> Terms:
        """The terms that it was issued on."""
        if self.reward is None:
            return rules.terms(self.pack_version, self.template_id)
        if last := rules.contract_terms.get(self.template_id):
            other, terms = last
            # Equal rewards may list their assets in another order, which decides the order of the changes.
            if (
                other.reward is self.reward
                and other.extras is self.extras
                and other.targets is self.targets
                and other.pack_version == self.pack_version
            ):
                return terms
        terms = rules.terms(self.pack_version, self.template_id)
        terms = terms.rolled(translated_grants(rules.renames, self.reward), self.targets)
        if extras := self.extras:
            options = [translated_grants(rules.renames, each) for each in extras.options]
            terms = terms.pinned(extras.parameters, options, self.cost(rules))
        rules.contract_terms[self.template_id] = self, terms
        return terms

    def cost(self, rules: Rulebook) -> Grants | None:
        """What was paid for it."""
        return translated_grants(rules.renames, self.extras.cost) if self.extras and self.extras.cost else None

    def with_extras(self, **fields: Any) -> "Contract":
        """The contract with these fields of its `extras` replaced."""
        return replace(self, extras=replace(self.extras or NO_EXTRAS, **fields))

    def due_at(self) -> datetime | None:
        """When it must be settled: its deadline, plus the board's grace for late reports."""
        if self.hold:
            return None if self.hold.by == HELD_BY_FREEZE else DUE_ON_RESUMPTION
        if self.expires_at and self.grace:
            return self.expires_at + self.grace
        return self.expires_at

    def is_due(self, now: datetime) -> bool:
        """Whether it must be settled by now."""
        return (at := self.due_at()) is not None and at <= now

    def is_finished(self, terms: Terms) -> bool:
        """Whether it has objectives, and all that it needs are done."""
        if terms.objectives_needed:
            return self.objectives_done(terms) >= terms.objectives_needed
        for position, objective in enumerate(terms.objectives):
            if self.progress[position] < objective.target:
                return False
        return bool(terms.objectives)

    def objectives_done(self, terms: Terms) -> int:
        """How many of its objectives have reached their targets."""
        return sum(current >= each.target for each, current in zip(terms.objectives, self.progress, strict=True))

    def lapsed(self, now: datetime) -> bool:
        """Whether its deadline has passed. A lapsed contract takes late reports only, and holds no slot."""
        return self.expires_at is not None and self.expires_at <= now

    def earned_at(self, now: datetime) -> datetime | None:
        """The moment to which its reward belongs, if a hold or its deadline puts that before the present."""
        at = self.hold.at if self.hold else now
        if self.expires_at and self.expires_at <= at:
            return self.expires_at - INSTANT
        return at if self.hold else None

    def handed_in(self, rules: Rulebook) -> dict[ContentId, int]:
        """The items that have been spent on its objectives."""
        spent: dict[ContentId, int] = {}
        for objective, current in zip(self.terms(rules).objectives, self.progress, strict=True):
            if objective.hand_in and current:
                spent[objective.hand_in] = spent.get(objective.hand_in, 0) + current
        return spent

"""Shared goals, compiled: when each runs, and what each of its tiers takes."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from fractions import Fraction
from math import ceil

from msgspec.structs import replace

from questledger.domain.content.pack import Goal, Pack, Tier, Trigger, Window
from questledger.domain.content.schedule import FOREVER, Period, occurrence, placed, schedule_of
from questledger.domain.content.timeline import Timeline
from questledger.domain.content.values import ContentId, FieldPath

# Each tier in the pack's order, with the least contribution that meets it.
Thresholds = dict[ContentId, int]


class CompiledGoal:
    """A goal with its trigger and its periods. `first_id` is the id that its totals are kept under."""

    def __init__(self, id_: ContentId, first_id: ContentId, goal: Goal, zone: tzinfo, timeline: Timeline) -> None:
        self.id = id_
        self.first_id = first_id
        self.goal = goal
        self.trigger = Trigger(event=goal.event, ledger_event=goal.ledger_event, where=goal.where)
        window = goal.available or Window()
        from_, until = (each and placed(each, zone).astimezone(UTC) for each in (window.from_, window.until))
        self._window = replace(window, from_=from_, until=until)
        self._schedule = timeline.periods_of("goals", first_id, goal.resets, zone)
        self._zone = zone
        self._last: Period | None = None

    def period_at(self, now: datetime) -> Period:
        """The period that holds this moment, or else the next one, or else the last.

        A goal that runs once has the empty label, so that moving its window does not start it again.
        """
        if self._last and self._last.holds(now):
            return self._last
        window = occurrence(self._window, self._zone, now)
        opens, closes = window.from_ or FOREVER.start, window.until
        at = min(max(now, opens), closes - closes.resolution) if closes else max(now, opens)
        reset = self._schedule.period_at(at)
        label = schedule_of(self._window.every, self._zone).period_at(at).label or reset.label
        self._last = Period(label, max(opens, reset.start), min(filter(None, (closes, reset.end)), default=None))
        return self._last

    def period_for(self, occurred_at: datetime, now: datetime) -> Period | None:
        """The period that an event counts in: the present one or, within the grace, the one before."""
        present = self.period_at(now)
        if present.holds(now) and present.holds(occurred_at):
            return present
        own = self.period_at(min(occurred_at, now))
        if own.end and own.holds(occurred_at) and own.end <= now < own.end + self.goal.grace:
            return own if self.period_at(own.end).label == present.label else None
        return None

    def has_ended(self, label: str, now: datetime) -> bool:
        """Whether a period and its grace are over. One that an edit of the schedule has replaced is."""
        period = self.period_at(now := now - self.goal.grace)
        if label == period.label:
            return period.end is not None and period.end <= now
        return not period.label or label < period.label


def tiers_of(pack: Pack) -> Iterator[tuple[FieldPath, Goal, Tier]]:
    """Every tier of every goal, and where it is in the pack."""
    for goal_id, goal in pack.goals.items():
        for tier_id, tier in goal.tiers.items():
            yield ("goals", goal_id, "tiers", tier_id), goal, tier


def thresholds_of(goal: Goal, players_by_amount: Mapping[int, int]) -> Thresholds:
    """What each tier takes, given how many players contributed each amount. Ties share the better tier."""
    return {
        id_: max(tier.contributed, _least_in_top(players_by_amount, tier.top_percent) if tier.top_percent else 1)
        for id_, tier in goal.tiers.items()
    }


def tier_for(thresholds: Thresholds, contributed: int) -> ContentId | None:
    """The last tier that a contribution meets."""
    return next((id_ for id_ in reversed(thresholds) if contributed >= thresholds[id_]), None)


def _least_in_top(players_by_amount: Mapping[int, int], percent: float) -> int:
    """The places are rounded up, so the best contributor is always among them."""
    places = ceil(sum(players_by_amount.values()) * Fraction(str(percent)) / 100)
    for amount in sorted(players_by_amount, reverse=True):
        if (places := places - players_by_amount[amount]) <= 0:
            return amount
    return 1

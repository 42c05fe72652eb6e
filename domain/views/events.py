"""What an event did, as callers see it."""

from collections.abc import Iterable, Mapping

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import Change, Contributed, EventRecorded
from questledger.domain.players.ids import contract_id
from questledger.domain.players.player import Player
from questledger.domain.players.rules.dispatch import COUNTING
from questledger.domain.views.contracts import View


class EventEffect(View, frozen=True, gc=False):
    """What an event did to an objective or a whole contract, or why it did nothing there."""

    contract_instance_id: str
    result: str
    objective_id: ContentId | None = None
    current: int | None = None
    target: int | None = None


class GoalContribution(View, frozen=True, gc=False):
    """What was added to a shared goal, and all that the player has `contributed` to it in this period."""

    goal_id: ContentId
    amount: int
    contributed: int
    group: str | None = None
    period: str | None = None
    event_id: str | None = None


class EventResult(View, frozen=True, gc=False):
    """What an event changed (`advanced`) and did not change (`ignored`). If it changed nothing, `reason` says why.

    `counters` has the new value of each counter that it moved, in the period in which it occurred.
    """

    id: str
    counted: bool
    reason: str | None
    advanced: list[EventEffect]
    ignored: list[EventEffect] = []
    type: ContentId | None = None
    amount: int | None = None
    detail: str | None = None
    counters: dict[ContentId, int] = {}
    contributions: list[GoalContribution] = []


def contributions_by_event(changes: Iterable[Change]) -> dict[str | None, list[GoalContribution]]:
    """What each event of an entry added to shared goals."""
    found: dict[str | None, list[GoalContribution]] = {}
    for change in changes:
        if type(change) is Contributed:
            found.setdefault(change.event_id, []).append(contribution_view(change))
    return found


def contribution_view(change: Contributed) -> GoalContribution:
    """What was added to a shared goal."""
    group, period = change.group or None, change.period or None
    return GoalContribution(change.goal_id, change.amount, change.resulting, group, period, change.event_id)


def event_result(
    player: Player, reported: EventRecorded, contributions: Mapping[str | None, list[GoalContribution]] = {}
) -> EventResult:
    """The result of an event."""
    advanced: list[EventEffect] = []
    ignored: list[EventEffect] = []
    counters: dict[ContentId, int] = {}
    for effect in reported.effects:
        if effect.contract:
            progress = (effect.objective_id, effect.current, effect.target) if effect.objective_id else ()
            view = EventEffect(contract_id(player.key, effect.contract), effect.result, *progress)
            (advanced if effect.result in COUNTING else ignored).append(view)
        elif effect.objective_id and effect.result in COUNTING:
            counters[effect.objective_id] = effect.current
    no_effects = "no_matching_objective" if reported.amount else "zero_amount"
    goals = contributions.get(reported.event_id, [])
    counted = bool(advanced or counters or goals)
    reason = None if counted else reported.effects[0].result if reported.effects else no_effects
    return EventResult(
        reported.event_id,
        counted,
        reason,
        advanced,
        ignored,
        reported.event_type,
        reported.amount,
        None,
        counters,
        goals,
    )

"""The events that the rules raise themselves. Refunds, reversals, corrections, imports and time raise none."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import LEDGER_PREFIX, LedgerEvent
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    GOAL_SOURCE,
    PENALTY_SOURCES,
    BalancesChanged,
    Change,
    ContractEnded,
    PayoutHeld,
    SeasonAmended,
    StandingChanged,
)
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.costs import COST
from questledger.domain.players.rules.progress import listening
from questledger.domain.players.rules.reputation import new_ranks

COMPLETED: LedgerEvent = "contract_completed"

_GAINS = frozenset({"contract_completion", "rank_reward", "grant", GOAL_SOURCE})
_SPENDING = frozenset({"spend", COST})
_STANDING_MOVES = frozenset({*_GAINS, "spillover", *PENALTY_SOURCES.values()})
_ENDINGS: dict[Status, LedgerEvent] = {Status.COMPLETED: COMPLETED, Status.FAILED: "contract_failed"}


class Origin(Struct, frozen=True, gc=False):
    """Where a ledger event came from: the player before it, and the contract behind it, if any.

    A hand-in is already `counted_in` the counters that its contract reset.
    """

    before: Player
    number: int = 0
    ended: Contract | None = None
    counted_in: tuple[ContentId, ...] = ()


def events_of(pending: PendingEntry, change: Change, before: Player) -> Iterator[tuple[Event, Origin]]:
    """The events of a change that anything listens for. An event's id is its subject.

    An attribute lists every id that the thing has had, so that a filter of any pack version matches. Those of a late
    reward are dated when it was earned, and those that a dated event leads to, when that occurred.
    """
    ids = pending.rules.renames.ids
    if type(change) is ContractEnded:
        contract = change.contract
        if _has_listener(pending, "item_spent"):
            resets = contract.terms(pending.rules).resets if contract.status is Status.COMPLETED else None
            origin = Origin(before, contract.number, counted_in=tuple(resets.counters) if resets else ())
            for event in hand_in_events(pending, contract, _hand_ins_kept(pending, contract)):
                yield event, origin
        if not contract.hold and (name := _ENDINGS.get(contract.status)) and _has_listener(pending, name):
            yield ending_event(pending, name, contract, pending.now), Origin(before, contract.number, contract)
    elif type(change) is PayoutHeld and change.is_new and _has_listener(pending, COMPLETED):
        contract = change.contract
        yield ending_event(pending, COMPLETED, contract, pending.now), Origin(before, contract.number, contract)
    elif type(change) is BalancesChanged:
        kind, number = change.source.kind, change.source.contract
        name = "item_gained" if kind in _GAINS else "item_spent" if kind in _SPENDING else None
        if name and _has_listener(pending, name):
            for id_, amount in (change.items | change.external_items).items():
                if (amount > 0) == (name == "item_gained"):
                    about = {"item": ids("items", id_), "source": (ContentId(kind),)}
                    yield _event(name, id_, abs(amount), about, pending.late.get(number)), Origin(before, number)
    elif type(change) is StandingChanged and _has_listener(pending, "rank_reached"):
        if (source := change.source).from_caller or source.kind in _STANDING_MOVES:
            at = _in_same_season(pending, change.faction_id, pending.late.get(source.contract))
            origin = Origin(before, source.contract)
            yield from _rank_events(pending, change.faction_id, new_ranks(pending, change), origin, at)
    elif type(change) is SeasonAmended:
        origin, at = Origin(before, change.contract), pending.late.get(change.contract)
        yield from _rank_events(pending, change.id, change.ranks_entered, origin, at)


def hand_in_events(context: RuleContext, contract: Contract, spent: dict[ContentId, int]) -> Iterator[Event]:
    """The events of the items that were handed in for a contract."""
    for id_, amount in spent.items():
        about = {"item": context.rules.renames.ids("items", id_), "source": (ContentId("hand_in"),)}
        yield _event("item_spent", id_, amount, about, contract.earned_at(context.now))


def dated(pending: PendingEntry, contract: Contract) -> Contract:
    """A contract that is ending, with the time of its ledger events: that of its latest event, if an event ends it."""
    if contract.hold:
        return contract
    latest = max(contract.issued_at, contract.last_event_at or contract.issued_at)
    if pending.occurred_at is None or (at := max(pending.occurred_at, latest)) == pending.now:
        return replace(contract, last_event_at=None) if contract.last_event_at else contract
    pending.late = {**pending.late, contract.number: at}
    return replace(contract, last_event_at=at)


def ending_event(context: RuleContext, name: LedgerEvent, contract: Contract, at: datetime) -> Event:
    """The event of a contract that ends at a moment. It is dated no later than the deadline."""
    ids = context.rules.renames.ids
    about = {"template": ids("templates", contract.template_id), "board": ids("boards", contract.board_id)}
    times = (contract.last_event_at, contract.earned_at(at) if contract.lapsed(at) else None)
    return _event(name, contract.template_id, 1, about, min(filter(None, times), default=None))


def _rank_events(
    pending: PendingEntry, id_: ContentId, rank_ids: Iterable[ContentId], origin: Origin, at: datetime | None
) -> Iterator[tuple[Event, Origin]]:
    ids = pending.rules.renames.ids
    for rank_id in rank_ids:
        about = {"faction": ids("factions", id_), "rank": ids("ranks", rank_id, id_)}
        yield _event("rank_reached", f"{id_}:{rank_id}", 1, about, at), origin


def _in_same_season(context: RuleContext, faction_id: ContentId, at: datetime | None) -> datetime | None:
    """A moment, unless the faction has been reset since. A rank of the season that is running counts in that season."""
    timed = context.rules.timeline.timed.get(("factions", faction_id))
    return None if at and timed and not timed.schedule.period_at(at).holds(context.now) else at


def _hand_ins_kept(pending: PendingEntry, ended: Contract) -> dict[ContentId, int]:
    """Hand-ins are spent only when their contract ends. Until then, a player can get them back to use again."""
    were_returned = ended.status is Status.VOIDED or (
        ended.status is not Status.COMPLETED and ended.is_finished(ended.terms(pending.rules))
    )
    return {} if were_returned else ended.handed_in(pending.rules)


def _has_listener(pending: PendingEntry, name: LedgerEvent) -> bool:
    type_ = LEDGER_PREFIX + name
    return (
        type_ in pending.rules.listeners.types or type_ in pending.rules.goals_by_event or type_ in listening(pending)
    )


def _event(name: LedgerEvent, subject: str, amount: int, about: dict[str, Any], at: datetime | None = None) -> Event:
    return Event(subject, LEDGER_PREFIX + name, amount, {key: list(ids) for key, ids in about.items()}, at)

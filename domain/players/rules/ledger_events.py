"""The events that the rules raise themselves. Refunds, reversals, corrections, imports and time raise none."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from questledger.domain.content.pack import LEDGER_PREFIX, LedgerEvent
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    GOAL_SOURCE,
    PENALTY_SOURCES,
    BalancesChanged,
    Change,
    ContractEnded,
    PeakReached,
    StandingChanged,
)
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.costs import COST
from questledger.domain.players.rules.dispatch import Origin, listening
from questledger.domain.players.rules.reputation import ranks_entered

_GAINS = frozenset({"contract_completion", "rank_reward", "grant", GOAL_SOURCE})
_SPENDING = frozenset({"spend", COST})
_STANDING_MOVES = frozenset({*_GAINS, "spillover", *PENALTY_SOURCES.values()})
_ENDINGS: dict[Status, LedgerEvent] = {Status.COMPLETED: "contract_completed", Status.FAILED: "contract_failed"}


def events_of(pending: PendingEntry, change: Change, before: Player) -> Iterator[tuple[Event, Origin]]:
    """The events of a change that anything listens for. An event's id is its subject.

    An attribute lists every id that the thing has had, so that a filter of any pack version matches.
    """
    ids = pending.rules.renames.ids
    if type(change) is ContractEnded:
        contract = change.contract
        # Work that is paid after its deadline counts in the period in which it was done.
        at = contract.expires_at - INSTANT if contract.expires_at and contract.lapsed(pending.now) else None
        if _has_listener(pending, "item_spent"):
            for id_, amount in _hand_ins_kept(pending, contract).items():
                about = {"item": ids("items", id_), "source": (ContentId("hand_in"),)}
                yield _event("item_spent", id_, amount, about, at), Origin(before, contract.number)
        if (name := _ENDINGS.get(contract.status)) and _has_listener(pending, name):
            about = {"template": ids("templates", contract.template_id), "board": ids("boards", contract.board_id)}
            yield _event(name, contract.template_id, 1, about, at), Origin(before, contract.number, contract)
    elif type(change) is BalancesChanged:
        kind = change.source.kind
        name = "item_gained" if kind in _GAINS else "item_spent" if kind in _SPENDING else None
        if name and _has_listener(pending, name):
            for id_, amount in (change.items | change.external_items).items():
                if (amount > 0) == (name == "item_gained"):
                    about = {"item": ids("items", id_), "source": (ContentId(kind),)}
                    yield _event(name, id_, abs(amount), about), Origin(before, change.source.contract)
    elif type(change) is StandingChanged and _has_listener(pending, "rank_reached"):
        id_, source = change.faction_id, change.source
        for rank_id in _new_ranks(pending, change) if source.from_caller or source.kind in _STANDING_MOVES else ():
            about = {"faction": ids("factions", id_), "rank": ids("ranks", rank_id, id_)}
            yield _event("rank_reached", f"{id_}:{rank_id}", 1, about), Origin(before, source.contract)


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


def _new_ranks(pending: PendingEntry, change: StandingChanged) -> list[ContentId]:
    """The ranks that a change entered for the first time since the faction was reset."""
    after, before = change.resulting, change.resulting - change.applied
    lowest, highest = pending.player.peaks.get(change.faction_id, (before, before))
    if lowest <= after <= highest:
        return []
    since = max(before, highest) if after > before else min(before, lowest)
    is_beyond = after > since if after > before else after < since
    if entered := ranks_entered(pending.rules.faction(change.faction_id), since, after) if is_beyond else []:
        pending.record(PeakReached(change.faction_id, min(lowest, after), max(highest, after)))
    return entered

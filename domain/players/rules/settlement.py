"""Settles contracts whose deadline has passed or whose pause has ended.

Each step is decided as of the moment at which it fell due, so the result is the same whenever a player is settled.
"""

from datetime import datetime

from questledger.domain.players.changes import PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import (
    complete_waiting,
    forfeit,
    gate_is_open,
    held_rival,
    hold_now,
    pay_out,
)


def settle_contracts(pending: PendingEntry) -> bool:
    """End or hold every contract that is due, earliest first. Returns whether any reached its deadline."""
    now, any_deadline = pending.now, False
    while due := [(at, each) for each in pending.player.contracts.values() if (at := _due_at(pending, each, now))]:
        for at in sorted({at for at, _ in due}):
            pending.now = at
            numbers = [each.number for each_at, each in due if each_at == at]
            any_deadline |= any(each.held_by is None for each_at, each in due if each_at == at)
            if _settle_together(pending, numbers):
                break
    pending.now = now
    return any_deadline


def _due_at(pending: PendingEntry, contract: Contract, now: datetime) -> datetime | None:
    if contract.held_by is None:
        return at if (at := contract.due_at()) and at <= now else None
    if contract.held_by == HELD_BY_FREEZE:
        return None
    if resumed_at := pending.rules.pauses.resumed_at(contract.template_id, contract.held_by):
        return min(now, resumed_at)
    return None if contract.template_id in pending.rules.paused else now


def _settle_together(pending: PendingEntry, numbers: list[int]) -> bool:
    """Settle contracts that are due at one moment. Returns whether any is now held, and so may be due again."""
    start = len(pending.changes)
    # Finished work comes first, and again while one payout opens the gate of another.
    while len(unpaid := [number for number in numbers if not _pay_or_hold(pending, number)]) < len(numbers):
        numbers = unpaid
    for number in numbers:
        if contract := pending.player.contracts.get(number):
            forfeit(pending, contract, Status.EXPIRED, contract.expires_at or pending.now)
    complete_waiting(pending, {})
    return any(isinstance(change, PayoutHeld) for change in pending.changes[start:])


def _pay_or_hold(pending: PendingEntry, number: int) -> bool:
    """Returns whether the contract needs nothing more for now."""
    if (contract := pending.player.contracts.get(number)) is None:
        return True
    terms = contract.terms(pending.rules)
    if contract.held_by is None and not (
        contract.is_finished(terms) and gate_is_open(pending, terms, {}) and not held_rival(pending, contract, terms)
    ):
        return False
    if pending.player.frozen:
        pending.record(PayoutHeld(number, HELD_BY_FREEZE))
    elif contract.held_by is None and (pause := hold_now(pending, contract.template_id)) is not None:
        pending.record(PayoutHeld(number, pause))
    else:
        pay_out(pending, contract, terms)
    return True

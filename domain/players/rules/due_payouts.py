"""Paying a contract that nobody asked to complete, unless a pause or a freeze holds its payout."""

from datetime import datetime

from questledger.domain.players.changes import PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.completion import gate_is_open, held_rival, hold_now, pay_out


def pay_or_hold(pending: PendingEntry, number: int, *, earned_by: RuleContext | None = None) -> bool:
    """Returns whether the contract needs nothing more for now. A claim is `earned_by` the player at the reset."""
    if (contract := pending.player.contracts.get(number)) is None:
        return True
    terms = contract.terms(pending.rules)
    if contract.held_by is None and not (
        (earned_by or contract.is_finished(terms))
        and gate_is_open(earned_by or pending, terms, {})
        and not held_rival(pending, contract, terms)
    ):
        return False
    if contract.held_by is not None and terms.requires_again and not gate_is_open(pending, terms, {}):
        return False
    if pending.player.frozen:
        pending.record(PayoutHeld(number, HELD_BY_FREEZE))
    elif contract.held_by is None and (pause := hold_now(pending, contract.template_id)) is not None:
        pending.record(PayoutHeld(number, pause))
    else:
        pay_out(pending, contract, terms)
    return True


def pay_finished_in_grace(pending: PendingEntry, reset_at: datetime) -> None:
    """Finished work does not wait out its grace past a reset, or it would be paid into the next season."""
    for each in pending.player.contracts.values():
        if each.grace and each.held_by is None and each.lapsed(reset_at):
            pay_or_hold(pending, each.number)

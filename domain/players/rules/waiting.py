"""Finished contracts that complete themselves, and wait for their gate, for room in a balance, or to reset tiers."""

from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import auto_complete
from questledger.domain.players.rules.completion_gates import gate_is_open, was_open_in_time
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.seasons import when_earned


def complete_waiting(pending: PendingEntry, facts: Facts) -> None:
    """Complete those whose gates are open. One that resets tiers waits until nothing is left to react to."""
    contracts = None
    # One payout may open the gate of another.
    while contracts is not pending.player.contracts:
        contracts = pending.player.contracts
        for contract in (waiting := _waiting(pending)):
            if (current := pending.player.contracts.get(contract.number)) and _is_payable(pending, current, facts):
                auto_complete(pending, current, facts)
        pending.may_have_waiting = bool(waiting)
    if pending.has_deferred and pending.reacted == len(pending.changes):
        pending.has_deferred, pending.is_ending_step = False, True
        complete_waiting(pending, facts)
        pending.is_ending_step = False


def has_payable(pending: PendingEntry, facts: Facts) -> bool:
    """Whether the gate of any is open, as after a mass grant or a reset, which pay nothing themselves."""
    return bool(waiting := _waiting(pending)) and any(_is_payable(pending, each, facts) for each in waiting)


def _waiting(pending: PendingEntry) -> list[Contract]:
    """Most commands run this, so it rules a contract out as cheaply as it can, and may list one that is unfinished."""
    waiting = []
    for contract in pending.player.contracts.values():
        if contract.hold or not any(progress := contract.progress):
            continue
        terms = pending.rules.terms(contract.pack_version, contract.template_id)
        if terms.auto_complete:
            target = contract.targets[-1] if contract.targets else terms.objectives[-1].target
            if (progress[-1] >= target or terms.objectives_needed) and contract.number != pending.asked_for:
                waiting.append(contract)
    return waiting


def _is_payable(pending: PendingEntry, contract: Contract, facts: Facts) -> bool:
    terms = contract.terms(pending.rules)
    if not contract.is_finished(terms):
        return False
    is_open = gate_is_open(when_earned(pending, contract), terms, facts, contract)
    return is_open or was_open_in_time(pending, contract, terms, facts)

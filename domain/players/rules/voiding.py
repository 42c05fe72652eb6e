"""Ending a contract as if it had not been issued."""

from msgspec.structs import replace

from questledger.domain.content.translation import translated_keys
from questledger.domain.players.changes import ContractEnded
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.costs import paid_in, refund
from questledger.domain.players.rules.counters import shift_counter, uncount_completion


def cancel(pending: PendingEntry, contract: Contract) -> None:
    """End a contract as if it had not been issued."""
    refund(pending, contract, paid_in(pending, contract))
    undo(pending, contract)


def undo(pending: PendingEntry, contract: Contract) -> None:
    """Void a contract, with no refund."""
    pending.record(ContractEnded(replace(contract, status=Status.VOIDED, ended_at=pending.now)))
    take_back(pending, contract)


def take_back(pending: PendingEntry, contract: Contract) -> None:
    """Undo what a held completion did to counters. A sum that it reset gets its count back."""
    if (hold := contract.hold) is None:
        return
    for id_, value in translated_keys(pending.rules.renames, "counters", hold.counters).items():
        if (compiled := pending.rules.counters.get(id_)) and compiled.counter.mode == "sum":
            shift_counter(pending, id_, value, "reversal", contract.earned_at(pending.now) or hold.at, contract.number)
    uncount_completion(pending, contract, hold.at, hold.seq)
    pending.completed += (contract.template_id,)

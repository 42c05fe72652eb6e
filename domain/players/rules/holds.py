"""The end of a hold: a contract that counts as completed is paid, or support takes the completion back."""

from datetime import timedelta

from msgspec.structs import replace

from questledger.domain.content.terms import Option
from questledger.domain.players.changes import ContractEnded, PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import hold_now, pay_out
from questledger.domain.players.rules.costs import paid_in, refund
from questledger.domain.players.rules.counters import uncount_completion
from questledger.domain.players.rules.gates import unmet
from questledger.domain.players.rules.late_claims import claim_again, claims_missed
from questledger.domain.players.rules.reactions import follow_up


def end_hold(pending: PendingEntry, contract: Contract, *, despite_pause: bool = False) -> None:
    """Pay a contract whose hold has ended, unless another hold takes over."""
    assert contract.hold
    if pending.player.frozen:
        by: int | None = HELD_BY_FREEZE
    else:
        # Settling reaches a pause's contracts at its last moment, when it still holds.
        by = None if despite_pause or pending.is_settling else hold_now(pending, contract.template_id)
    terms = contract.terms(pending.rules)
    if by is not None:
        if contract.hold.by != by and HELD_BY_FREEZE in (by, contract.hold.by):
            pending.record(PayoutHeld(replace(contract, hold=replace(contract.hold, by=by)), False))
    elif (
        terms.resets_assets
        and (gate := terms.requires_again)
        and any(each.kind != "facts" for each in unmet(pending, gate.condition, {}))
    ):
        cancel(pending, contract)
    else:
        release(pending, contract)


def release(pending: PendingEntry, contract: Contract, option: Option | None = None) -> None:
    """Pay a held contract, and make again the claims that were made without its reward."""
    assert contract.hold
    # Each reward is a cause of its own, unless this step held it: two templates could then repeat without end.
    if contract.hold.seq != pending.player.seq or contract.hold.at < pending.now:
        pending.completed = ()
    missed = claims_missed(pending, contract.earned_at(pending.now) or pending.now, timedelta.max)
    could_not_refuse, pending.cannot_refuse = pending.cannot_refuse, True
    pay_out(pending, contract, contract.terms(pending.rules), option)
    follow_up(pending, {})
    claim_again(pending, missed, {})
    pending.cannot_refuse = could_not_refuse


def cancel(pending: PendingEntry, contract: Contract) -> None:
    """End a contract as if it had not been issued."""
    refund(pending, contract, paid_in(pending, contract))
    pending.record(ContractEnded(replace(contract, status=Status.VOIDED, ended_at=pending.now)))
    if contract.hold:
        uncount_completion(pending, contract, contract.hold.at, contract.hold.seq)

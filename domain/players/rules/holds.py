"""The end of a hold: a contract that counts as completed is paid, or voided if it no longer qualifies."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from questledger.domain.content.terms import Option
from questledger.domain.players.changes import PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import hold_now, pay_out
from questledger.domain.players.rules.completion_gates import unmet_again
from questledger.domain.players.rules.late_claims import claim_again, claims_missed
from questledger.domain.players.rules.reactions import follow_up
from questledger.domain.players.rules.seasons import when_earned
from questledger.domain.players.rules.voiding import cancel, undo


def end_holds(pending: PendingEntry, contracts: Iterable[Contract]) -> None:
    """End the holds of any of these contracts, in the order in which they were completed."""
    for _, number in sorted((each.hold.order, each.number) for each in contracts if each.hold):
        if contract := pending.player.contracts.get(number):
            end_hold(pending, contract)


def end_hold(pending: PendingEntry, contract: Contract, *, despite_pause: bool = False) -> None:
    """Pay a contract whose hold has ended, unless another hold takes over."""
    assert contract.hold
    if pending.player.frozen:
        by: int | None = HELD_BY_FREEZE
    else:
        # Settling reaches a pause's contracts at its last moment, when it still holds.
        by = None if despite_pause or pending.is_settling else hold_now(pending, contract.template_id)
    if by is not None:
        if contract.hold.by != by and HELD_BY_FREEZE in (by, contract.hold.by):
            pending.record(PayoutHeld(replace(contract, hold=replace(contract.hold, by=by)), False))
    elif _no_longer_qualifies(pending, contract):
        cancel(pending, contract)
    else:
        release(pending, contract)


def _no_longer_qualifies(pending: PendingEntry, contract: Contract) -> bool:
    """Whether the gate of a held prestige has closed, other than by its own completion."""
    terms = contract.terms(pending.rules)
    if not (terms.resets_assets and terms.requires_again):
        return False
    undone = pending.fork()
    undo(undone, contract)
    return bool(unmet_again(when_earned(undone, contract), contract, terms, {}))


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

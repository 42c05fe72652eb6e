"""The ways a contract ends."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.terms import PinnedObjective
from questledger.domain.players.changes import PENALTY_SOURCES, ContractEnded, ProgressUpdated, Source
from questledger.domain.players.commands import Abandon, Complete, ContractCommand, Fail
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_number
from questledger.domain.players.journal import Entry, ending_of
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.gates import Facts, Unmet, check_not_paused, normalize_facts, refusal, unmet
from questledger.domain.players.rules.issuing import checked_multiplier
from questledger.domain.players.rules.rewards import pay, scaled, take, with_loot
from questledger.domain.refusals import INVALID_IDS, RefusalCode, RefusalKind, Refused

INSTANCE_NOT_FOUND = RefusalCode("instance_not_found", RefusalKind.MISSING)
INSTANCE_NOT_ACTIVE = RefusalCode("instance_not_active", RefusalKind.CONFLICT)
OBJECTIVES_INCOMPLETE = RefusalCode("objectives_incomplete", RefusalKind.CONFLICT)


class AlreadyDone(Exception):
    """The contract already ended the way that the command asks, in this entry."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry


def number_of(player: Player, contract_instance_id: str) -> int:
    """The number of the player's contract that has this id."""
    number = contract_number(player.key, contract_instance_id)
    if not number or number > player.issued:
        if not contract_instance_id.strip():
            raise INVALID_IDS("The contract instance id is empty.")
        raise INSTANCE_NOT_FOUND(f"The player has no contract {contract_instance_id!r}.")
    return number


def active_contract(draft: PendingEntry, command: ContractCommand, ends_as: Status | None = None) -> Contract:
    """The active contract that a command names. If it already ended as `ends_as`, the command is a replay."""
    number = number_of(draft.player, command.contract_instance_id)
    if contract := draft.player.contracts.get(number):
        return contract
    # A caller that keeps no past, such as a simulation, loses only the exact status.
    entry = draft.past.endings.get(number)
    status = ending_of(entry, number).contract.status if entry else Status.EXPIRED
    if entry and status is ends_as:
        raise AlreadyDone(entry)
    raise INSTANCE_NOT_ACTIVE(f"The contract is {status}.", contract_status=status)


def complete(draft: PendingEntry, command: Complete) -> None:
    """Complete a contract on the caller's word, if its objectives and its completion gate allow."""
    contract = active_contract(draft, command, Status.COMPLETED)
    if command.multiplier_percent is not None:
        contract = replace(contract, multiplier_percent=checked_multiplier(contract.terms, command.multiplier_percent))
    goals = zip(contract.terms.goals, contract.progress, strict=True)
    unfinished = [(goal, current) for goal, current in goals if current < goal.target]
    if lacking := [Unmet("objective", goal.id, done, goal.target) for goal, done in unfinished if not goal.hand_in]:
        names = ", ".join(f"{each.id} is at {each.current} of {each.needed}" for each in lacking)
        raise OBJECTIVES_INCOMPLETE(f"The objectives are not done: {names}.", unmet=lacking)
    check_not_paused(draft, contract.template_id)
    check_completion_gate(draft, contract, normalize_facts(command.facts))
    for goal, current in unfinished:
        contract = hand_over(draft, contract, goal, goal.target - current)
    pay_out(draft, contract)


def abandon(draft: PendingEntry, command: Abandon) -> None:
    """End a contract at the player's wish."""
    forfeit(draft, active_contract(draft, command, Status.ABANDONED), Status.ABANDONED, draft.now)


def fail(draft: PendingEntry, command: Fail) -> None:
    """End a contract at the game's word."""
    forfeit(draft, active_contract(draft, command, Status.FAILED), Status.FAILED, draft.now)


def expire(draft: PendingEntry) -> None:
    """End every overdue contract, earliest first."""
    due = [(at, each.number) for each in draft.player.contracts.values() if (at := each.due_at()) and at <= draft.now]
    for due_at, number in sorted(due):
        # One that was finished in time, but held by a pause, has its last chance to pay now.
        if (contract := draft.player.contracts.get(number)) and not draft.player.frozen:
            auto_complete(draft, contract, {})
        if contract := draft.player.contracts.get(number):
            forfeit(draft, contract, Status.EXPIRED, contract.expires_at or due_at)


def auto_complete(draft: PendingEntry, contract: Contract, facts: Facts, *, despite_pause: bool = False) -> str | None:
    """Complete a contract that completes itself, if it is done. Returns the code of what stopped it, if anything."""
    if not contract.is_ready_to_auto_complete():
        return None
    attempt = draft.fork()
    try:
        if not despite_pause:
            check_not_paused(attempt, contract.template_id)
        check_completion_gate(attempt, contract, facts)
        pay_out(attempt, contract)
    except Refused as refused:
        return refused.refusal.code
    draft.adopt(attempt)
    return None


def check_completion_gate(draft: PendingEntry, contract: Contract, facts: Facts) -> None:
    """Refuse unless the gate that the contract sets on its completion holds."""
    if (gate := contract.terms.requires_to_complete) and (lacking := list(unmet(draft, gate, facts))):
        raise refusal(f"complete {contract.template_id!r}", lacking)


def hand_over(draft: PendingEntry, contract: Contract, goal: PinnedObjective, amount: int) -> Contract:
    """Spend items on a hand-in objective, and return the contract with that progress."""
    assert goal.hand_in
    take(draft, {goal.hand_in: amount}, Source("hand_in", contract.number))
    goals = zip(contract.terms.goals, contract.progress, strict=True)
    progress = tuple(current + amount * (each.id == goal.id) for each, current in goals)
    draft.record(ProgressUpdated(contract.number, progress))
    return replace(contract, progress=progress)


def pay_out(draft: PendingEntry, contract: Contract) -> None:
    """Complete a contract that has passed its checks: pay it, and fail those that it excludes."""
    terms, source = contract.terms, Source("contract_completion", contract.number)
    grants = terms.reward if contract.multiplier_percent == 100 else scaled(terms.reward, contract.multiplier_percent)
    if terms.tables:
        grants = with_loot(draft, grants, terms.tables, source)
    granted = pay(draft, grants, source, contract.template_id, terms.external_items)
    draft.record(ContractEnded(replace(contract, status=Status.COMPLETED, ended_at=draft.now), granted))
    for rival in draft.player.contracts.values():
        if rival.template_id in terms.excludes or contract.template_id in rival.terms.excludes:
            forfeit(draft, rival, Status.FAILED, draft.now)


def forfeit(draft: PendingEntry, contract: Contract, status: Status, ended_at: datetime) -> None:
    """End a contract unpaid, and charge its penalty, unless a pause or a freeze kept the player from finishing it."""
    held = draft.player.frozen or contract.template_id in draft.rules.paused
    spared = held or (
        contract.lapsed(draft.now) and (contract.expires_without_penalty or contract.is_ready_to_auto_complete())
    )
    if contract.terms.penalty and not spared:
        pay(draft, contract.terms.penalty, Source(PENALTY_SOURCES[status], contract.number), contract.template_id)
    draft.record(ContractEnded(replace(contract, status=status, ended_at=ended_at)))

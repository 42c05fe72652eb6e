"""The ways a contract ends."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.terms import PinnedObjective, Terms
from questledger.domain.players.changes import PENALTY_SOURCES, ContractEnded, ProgressUpdated, Source
from questledger.domain.players.commands import Abandon, Complete, ContractCommand, Fail
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_number, ordinal_of
from questledger.domain.players.journal import Entry, ending_of
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.gates import Facts, Unmet, check_not_paused, normalize_facts, refusal, unmet
from questledger.domain.players.rules.issuing import checked_multiplier
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.rewards import pay, take, with_loot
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
    if not number or ordinal_of(number) > player.issued:
        if not contract_instance_id.strip():
            raise INVALID_IDS("The contract instance id is empty.")
        raise INSTANCE_NOT_FOUND(f"The player has no contract {contract_instance_id!r}.")
    return number


def active_contract(pending: PendingEntry, command: ContractCommand, ends_as: Status | None = None) -> Contract:
    """The active contract that a command names. If it already ended as `ends_as`, the command is a replay."""
    number = number_of(pending.player, command.contract_instance_id)
    if contract := pending.player.contracts.get(number):
        return contract
    if (entry := pending.past.endings.get(number)) is None:
        raise INSTANCE_NOT_FOUND(f"The player has no contract {command.contract_instance_id!r}.")
    if (status := ending_of(entry, number).contract.status) is ends_as:
        raise AlreadyDone(entry)
    raise INSTANCE_NOT_ACTIVE(f"The contract is {status}.", contract_status=status)


@decides(Complete)
def complete(pending: PendingEntry, command: Complete) -> None:
    """Complete a contract at the caller's request, if its objectives and its completion gate allow."""
    contract = active_contract(pending, command, Status.COMPLETED)
    terms = contract.terms(pending.rules)
    if command.multiplier_percent is not None:
        contract = replace(contract, multiplier_percent=checked_multiplier(terms, command.multiplier_percent))
    goals = zip(terms.goals, contract.progress, strict=True)
    unfinished = [(goal, current) for goal, current in goals if current < goal.target]
    if lacking := [Unmet("objective", goal.id, done, goal.target) for goal, done in unfinished if not goal.hand_in]:
        names = ", ".join(f"{each.id} is at {each.current} of {each.needed}" for each in lacking)
        raise OBJECTIVES_INCOMPLETE(f"The objectives are not done: {names}.", unmet=lacking)
    check_not_paused(pending, contract.template_id)
    check_completion_gate(pending, contract, terms, normalize_facts(command.facts))
    for goal, current in unfinished:
        contract = hand_over(pending, contract, goal, goal.target - current)
    pay_out(pending, contract, terms)


@decides(Abandon)
def abandon(pending: PendingEntry, command: Abandon) -> None:
    """End a contract that the player gives up."""
    forfeit(pending, active_contract(pending, command, Status.ABANDONED), Status.ABANDONED, pending.now)


@decides(Fail)
def fail(pending: PendingEntry, command: Fail) -> None:
    """End a contract that the game reports as failed."""
    forfeit(pending, active_contract(pending, command, Status.FAILED), Status.FAILED, pending.now)


def expire(pending: PendingEntry) -> None:
    """End every overdue contract, earliest first."""
    due = [
        (at, each.number) for each in pending.player.contracts.values() if (at := each.due_at()) and at <= pending.now
    ]
    for due_at, number in sorted(due):
        # One that was finished in time, but held by a pause, has its last chance to pay now.
        if (contract := pending.player.contracts.get(number)) and not pending.player.frozen:
            auto_complete(pending, contract, {})
        if contract := pending.player.contracts.get(number):
            forfeit(pending, contract, Status.EXPIRED, contract.expires_at or due_at)


def auto_complete(
    pending: PendingEntry, contract: Contract, facts: Facts, *, despite_pause: bool = False
) -> str | None:
    """Complete a contract that completes itself, if it is done. Returns the code of what stopped it, if anything."""
    if not contract.is_ready_to_auto_complete(terms := contract.terms(pending.rules)):
        return None
    attempt = pending.fork()
    try:
        if not despite_pause:
            check_not_paused(attempt, contract.template_id)
        check_completion_gate(attempt, contract, terms, facts)
        pay_out(attempt, contract, terms)
    except Refused as refused:
        return refused.refusal.code
    pending.adopt(attempt)
    return None


def check_completion_gate(pending: PendingEntry, contract: Contract, terms: Terms, facts: Facts) -> None:
    """Refuse unless the gate that the contract sets on its completion holds."""
    if (gate := terms.requires_to_complete) and (lacking := list(unmet(pending, gate.condition, facts))):
        raise refusal(f"complete {contract.template_id!r}", lacking)


def hand_over(pending: PendingEntry, contract: Contract, goal: PinnedObjective, amount: int) -> Contract:
    """Spend items on a hand-in objective, and return the contract with that progress."""
    assert goal.hand_in
    take(pending, {goal.hand_in: amount}, Source("hand_in", contract.number))
    goals = zip(contract.terms(pending.rules).goals, contract.progress, strict=True)
    progress = tuple(current + amount * (each.id == goal.id) for each, current in goals)
    pending.record(ProgressUpdated(contract.number, progress))
    return replace(contract, progress=progress)


def pay_out(pending: PendingEntry, contract: Contract, terms: Terms) -> None:
    """Complete a contract that has passed its checks: pay it, and fail those that it excludes."""
    source = Source("contract_completion", contract.number)
    grants = terms.reward if contract.multiplier_percent == 100 else terms.reward.scaled(contract.multiplier_percent)
    if terms.tables:
        grants = with_loot(pending, grants, terms.tables, source)
    granted = pay(pending, grants, source, contract.template_id, terms.external_items)
    pending.record(ContractEnded(replace(contract, status=Status.COMPLETED, ended_at=pending.now), granted))
    for rival in pending.player.contracts.values():
        if (
            rival.template_id in terms.excludes
            or contract.template_id in pending.rules.terms(rival.pack_version, rival.template_id).excludes
        ):
            forfeit(pending, rival, Status.FAILED, pending.now)


def forfeit(pending: PendingEntry, contract: Contract, status: Status, ended_at: datetime) -> None:
    """End a contract unpaid, and charge its penalty, unless a pause or a freeze kept the player from finishing it."""
    terms = contract.terms(pending.rules)
    held = pending.player.frozen or contract.template_id in pending.rules.paused
    spared = held or (
        contract.lapsed(pending.now) and (contract.expires_without_penalty or contract.is_ready_to_auto_complete(terms))
    )
    if terms.penalty and not spared:
        pay(pending, terms.penalty, Source(PENALTY_SOURCES[status], contract.number), contract.template_id)
    pending.record(ContractEnded(replace(contract, status=status, ended_at=ended_at)))

"""Settles contracts whose deadline has passed or whose pause has ended.

Each step is decided as of the moment at which it fell due, and under the pack that was in force then, so the result is
the same whenever a player is settled.
"""

from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.changes import PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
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
    rules, now, any_deadline = pending.rules, pending.now, False
    contracts = pending.player.contracts.values()
    while due := [(at, each) for each in pending.player.contracts.values() if (at := _due_at(rules, each, now))]:
        for at in sorted({at for at, _ in due}):
            pending.now = at
            numbers = [each.number for each_at, each in due if each_at == at]
            is_deadline = any(each.held_by is None for each_at, each in due if each_at == at)
            any_deadline |= is_deadline
            pending.rules = rules.with_economy_of(_version_at(rules, contracts, at, now, is_deadline))
            if _settle_together(pending, numbers):
                break
    pending.rules, pending.now = rules, now
    return any_deadline


def versions_to_settle(rules: Rulebook, player: Player, now: datetime) -> set[int]:
    """The earlier pack versions that settling a player may read. The player may still have old ids."""
    contracts = player.contracts.values()
    versions = {each.pack_version for each in contracts}
    if player.due_at and player.due_at <= now:
        renamed = (
            replace(each, template_id=rules.renames.current("templates", each.template_id)) for each in contracts
        )
        earliest = min(filter(None, (_due_at(rules, each, now) for each in renamed)), default=now)
        versions.update(range(_version_at(rules, contracts, earliest, now, True), rules.version))
    return versions - {rules.version}


def _version_at(
    rules: Rulebook, contracts: Collection[Contract], at: datetime, now: datetime, is_deadline: bool
) -> int:
    """The pack version in force at a moment. At one instant, the order is deadline, publish, resumption.

    Times can disagree after a step of the clock. So a version that is dated in the future counts as in force, and so
    does one that any of the player's contracts is under.
    """
    version = rules.version
    for published_at in reversed(rules.published_at):
        is_later = at <= published_at <= now and (is_deadline or at < published_at)
        if not is_later or any(each.pack_version >= version for each in contracts):
            break
        version -= 1
    return version


def _due_at(rules: Rulebook, contract: Contract, now: datetime) -> datetime | None:
    if contract.held_by is None:
        return at if (at := contract.due_at()) and at <= now else None
    if contract.held_by == HELD_BY_FREEZE:
        return None
    if resumed_at := rules.pauses.resumed_at(contract.template_id, contract.held_by):
        return min(now, resumed_at)
    return None if contract.template_id in rules.paused else now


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

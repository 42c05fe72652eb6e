"""Completing a contract that nobody asked to complete, and judging what a pause or a freeze would hold."""

from collections.abc import Iterable
from datetime import datetime

from questledger.domain.content.conditions import Gate
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.completion import hold_now, pay_or_hold, pay_reward
from questledger.domain.players.rules.completion_gates import gate_is_open
from questledger.domain.players.rules.counters import count_ledger_events
from questledger.domain.players.rules.gates import Facts, unmet


def complete_claim(pending: PendingEntry, contract: Contract, at_reset: RuleContext) -> bool:
    """Complete the contract of a claim at a reset, if its completion gate was open then."""
    terms = contract.terms(pending.rules)
    if not gate_is_open(at_reset, terms, {}, contract):
        return False
    compiled = at_reset.rules.templates.get(contract.template_id)
    if compiled and hold_now(pending, contract.template_id) is not None:
        held = (each for each in pending.player.contracts.values() if each.board_id == contract.board_id)
        if would_close(pending, held, compiled.template.gates.values(), {}):
            return False
    pay_or_hold(pending, contract, terms)
    return True


def in_grace(player: Player, board_id: ContentId, reset_at: datetime) -> list[int]:
    """The contracts of a board that wait for late reports at its reset. Its claim pays those that are finished."""
    waiting = (each for each in player.contracts.values() if each.grace and each.lapsed(reset_at))
    return [each.number for each in waiting if each.board_id == board_id]


def final_in_grace(context: RuleContext) -> list[Contract]:
    """The automatic contracts in their grace that need not wait: they offer no choice, and no late event can undo them.

    One without a limit waits, because a late event would otherwise issue it again.
    """
    return [
        each
        for each in context.player.contracts.values()
        if each.grace and each.extras and each.extras.is_automatic and each.lapsed(context.now)
        if (compiled := context.rules.templates.get(each.template_id)) and compiled.template.is_limited
        if not ((terms := each.terms(context.rules)).options or terms.fail_on)
        if not (terms.requires_to_complete and terms.requires_to_complete.can_close)
        if not any(objective.reset_on or objective.fail_on or objective.minus_on for objective in terms.objectives)
    ]


def would_close(pending: PendingEntry, contracts: Iterable[Contract], gates: Iterable[Gate], facts: Facts) -> bool:
    """Whether paying the held rewards of these contracts would close one of these gates."""
    opened = [gate for gate in gates if not any(unmet(pending, gate.condition, facts))]
    if not (opened and (held := [each for each in contracts if each.hold])):
        return False
    paid = pending.fork()
    paid.cannot_refuse = True
    for each in held:
        pay_reward(paid, each, each.terms(pending.rules), None)
    count_ledger_events(paid, paid.changes[:], pending.player)
    return any(any(unmet(paid, gate.condition, facts)) for gate in opened)

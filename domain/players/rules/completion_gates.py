"""Whether a contract may be completed: its completion gate, and the `requires` that a prestige checks again."""

from msgspec.structs import replace

from questledger.domain.content.assets import added
from questledger.domain.content.conditions import Requirement, walk
from questledger.domain.content.terms import Terms
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.costs import paid_in, refundable
from questledger.domain.players.rules.gates import (
    Facts,
    Unmet,
    refusal,
    surely_holds,
    unmet,
    unmet_since_issue,
)
from questledger.domain.players.rules.reputation import standing_of
from questledger.domain.players.rules.seasons import as_of, when_earned


def gate_is_open(context: RuleContext, terms: Terms, facts: Facts, contract: Contract | None = None) -> bool:
    """Whether the completion gate is known to hold. It is not if a fact that would close it has not been given."""
    if not surely_holds(context, terms.requires_to_complete, facts):
        return False
    return not (contract and unmet_again(context, contract, terms, facts))


def was_open_in_time(pending: PendingEntry, contract: Contract, terms: Terms, facts: Facts) -> bool:
    """Whether a late event shows that a contract was finished while its gate held, on amounts that have been reset."""
    gate, rules = terms.requires_to_complete, pending.rules
    if not (gate and pending.occurred_at and contract.last_event_at) or terms.requires_again:
        return False
    at = max(pending.occurred_at, contract.last_event_at)
    # Whether each reset since then is recent enough that the player still has what it ended.
    recent = []
    for part, _, _ in walk(gate.condition):
        timed = rules.timeline.timed.get((part.section or "", part.id)) if isinstance(part, Requirement) else None
        if timed and (end := timed.schedule.period_at(at).end) and end <= pending.now:
            counter = rules.counters.get(timed.id) if timed.section == "counters" else None
            recent.append(pending.now - end < (counter.grace if counter else rules.longest_grace))
    return bool(recent) and all(recent) and not contract.lapsed(at) and gate_is_open(as_of(pending, at), terms, facts)


def unmet_again(context: RuleContext, contract: Contract, terms: Terms, facts: Facts) -> list[Unmet]:
    """What a prestige's `requires` lacks at its payout. Its cost and hand-ins count, as do the facts of its issue."""
    if terms.requires_again is None:
        return []
    player, paid = context.player, refundable(context, contract, paid_in(context, contract))
    standings = {id_: standing_of(player, id_, context.rules.faction(id_)) + n for id_, n in paid.reputation.items()}
    player = replace(player, items=added(player.items, paid.items), standings=player.standings | standings)
    unspent = RuleContext(player, context.rules, context.now, context.secret)
    return unmet_since_issue(unspent, terms.requires_again, facts)


def check_completion_gate(pending: PendingEntry, contract: Contract, terms: Terms, facts: Facts) -> None:
    """Refuse unless the gate that the contract sets on its completion holds."""
    if (gate := terms.requires_to_complete) or terms.requires_again:
        then = when_earned(pending, contract)
        lacking = list(unmet(then, gate.condition, facts)) if gate else []
        if lacking := lacking or unmet_again(then, contract, terms, facts):
            raise refusal(f"complete {contract.template_id!r}", lacking)

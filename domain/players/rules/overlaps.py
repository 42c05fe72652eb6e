"""Two contracts of one template run at once during a `grace`. Both are paid only if `requires` allows two."""

from questledger.domain.content.conditions import FactGiven, Gate, Polarity, walk
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.counters import count_ledger_events
from questledger.domain.players.rules.gates import unmet
from questledger.domain.players.rules.seasons import as_of


def closed_by_completion(pending: PendingEntry, completed: Contract, before: Player, start: int) -> list[Contract]:
    """The template's other contracts whose `requires` a completion has closed. Its changes begin at `start`."""
    compiled = pending.rules.templates.get(completed.template_id)
    contracts = pending.player.contracts.values()
    others = [each for each in contracts if each.template_id == completed.template_id and not each.hold]
    if not (others and compiled and (gate := compiled.template.requires)) or _a_fact_could_open(gate):
        return []
    after = pending.fork()
    count_ledger_events(after, pending.changes[start:], before)
    moments = ((each, each.earned_at(pending.now) or pending.now) for each in others)
    return [
        each for each, at in moments if _holds(as_of(pending, at, before), gate) and not _holds(as_of(after, at), gate)
    ]


def _a_fact_could_open(gate: Gate) -> bool:
    parts = walk(gate.condition)
    return any(isinstance(part, FactGiven) and polarity is Polarity.OPTIONAL for part, polarity, _ in parts)


def _holds(context: RuleContext, gate: Gate) -> bool:
    """The facts were checked at issue."""
    return all(each.kind == "facts" for each in unmet(context, gate.condition, {}))

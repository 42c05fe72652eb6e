"""Two contracts of one template run at once during a `grace`. Both are paid only if `requires` allows two."""

from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.counters import count_ledger_events
from questledger.domain.players.rules.gates import unmet_since_issue
from questledger.domain.players.rules.seasons import as_of
from questledger.domain.players.rules.voiding import cancel, undo


def void_overlaps(pending: PendingEntry, completed: Contract, before: Player, start: int) -> None:
    """Void the template's other contracts if a completion has closed their `requires`. Its changes begin at `start`."""
    compiled = pending.rules.templates.get(completed.template_id)
    others = [
        each
        for each in pending.player.contracts.values()
        if each.template_id == completed.template_id and each.number != completed.number
        # The held repeats of one period were checked against each other at their issue.
        if not (each.hold and each.period and each.period == completed.period)
    ]
    if not (others and compiled and (gate := compiled.template.requires)):
        return
    after = pending.fork()
    count_ledger_events(after, pending.changes[start:], before)
    for each in others:
        at, judged = each.earned_at(pending.now) or pending.now, after.fork()
        if each.hold:
            # It already counts as completed, which must not count against it.
            undo(judged, each)
        was_open = not unmet_since_issue(as_of(pending, at, before), gate, {})
        if was_open and unmet_since_issue(as_of(judged, at), gate, {}):
            cancel(pending, each)

"""Two contracts of one template run at once during a `grace`. Both are paid only if its gate and limits allow two."""

from math import inf

from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.counters import count_ledger_events
from questledger.domain.players.rules.gates import unmet_since_issue
from questledger.domain.players.rules.seasons import as_of
from questledger.domain.players.rules.voiding import cancel, undo


def has_overlap(player: Player, contract: Contract) -> bool:
    """Whether a `grace` lets another contract of the same template run beside this one."""
    for each in player.contracts.values():
        if each.template_id == contract.template_id and each.number != contract.number:
            return bool(each.grace or contract.grace)
    return False


def void_overlaps(pending: PendingEntry, completed: Contract, before: Player, start: int) -> None:
    """Void the template's other contracts if a completion has closed it. Its changes begin at `start`."""
    if (compiled := pending.rules.templates.get(completed.template_id)) is None:
        return
    others = [
        each
        for each in pending.player.contracts.values()
        if each.template_id == completed.template_id and each.number != completed.number
        # The held repeats of one period were checked against each other at their issue.
        if not (each.hold and each.period and each.period == completed.period)
    ]
    # A held one was counted against the limits when it was completed.
    is_used_up = pending.player.completions[compiled.id] >= (compiled.template.max_completions or inf)
    for each in others if not completed.hold else ():
        period = pending.rules.boards[compiled.board_id].schedule.period_at(each.issued_at)
        is_full = pending.player.completed_in(compiled.id, period, each.issued_at) >= (
            compiled.template.max_per_period or inf
        )
        if (is_used_up or is_full or completed.cooldown) and not each.hold and each.extras and each.extras.is_automatic:
            cancel(pending, each)
    others = [each for each in others if each.number in pending.player.contracts]
    if not (others and (gate := compiled.template.requires)):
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

"""The claim at a board's reset, made again for what a late event or a held payout adds to the period that ended."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from msgspec import Struct

from questledger.domain.content.rulebook import BoardRules, Rulebook
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Event
from questledger.domain.players.events import fault_of
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.claims import open_claim, unclaimed
from questledger.domain.players.rules.completion_gates import gate_is_open
from questledger.domain.players.rules.due_payouts import complete_claim, in_grace
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.offers import active_template_ids
from questledger.domain.players.rules.reactions import complete_finished, follow_up
from questledger.domain.players.rules.seasons import as_of, rules_at


class MissedClaim(Struct, frozen=True):
    """A board that made its claim at `reset_at`, under `rules`. The `judged` offers owe nothing to what came late."""

    rules: Rulebook
    board: BoardRules
    reset_at: datetime
    judged: set[ContentId]


def with_late_claims(pending: PendingEntry, events: Sequence[Event], facts: Facts) -> Iterable[Event]:
    """The events, for the caller to apply. After each run of those that missed a reset, its claim is made again."""
    for event in events:
        if event.occurred_at and event.occurred_at < pending.rules.timeline.board_resets.period_at(pending.now).start:
            return _in_runs(pending, events, facts)
    return events


def _in_runs(pending: PendingEntry, events: Iterable[Event], facts: Facts) -> Iterator[Event]:
    resets = pending.rules.timeline.board_resets
    last_reset = resets.period_at(pending.now).start

    def next_reset(event: Event) -> datetime | None:
        at = None if fault_of(event) else event.occurred_at
        return resets.period_at(at).end if at and last_reset > at else None

    for reset_at, run in groupby(events, next_reset):
        missed = claims_missed(pending, reset_at - INSTANT, pending.rules.longest_grace) if reset_at else ()
        recorded = len(pending.changes)
        yield from run
        if missed and len(pending.changes) > recorded:
            claim_again(pending, missed, facts)


def claims_missed_in_grace(pending: PendingEntry) -> list[MissedClaim]:
    """The claims that were made while a contract could still be finished late."""
    now, contracts = pending.now, pending.player.contracts.values()
    moments = {at: None for each in contracts if each.grace and not each.hold and (at := each.earned_at(now))}
    missed = (claim for at in moments for claim in claims_missed(pending, at, timedelta.max))
    return list({(each.board.id, each.reset_at): each for each in missed}.values())


def claims_missed(pending: PendingEntry, at: datetime, grace: timedelta) -> list[MissedClaim]:
    """Each board's claim for the period of a moment, if that ended less than `grace` ago."""
    missed = []
    for timed in pending.rules.timeline.boards:
        end = timed.schedule.period_at(at).end
        if end is None or not pending.is_past(end) or pending.now - end >= grace:
            continue
        rules = rules_at(pending, end)
        if board := rules.boards.get(timed.id):
            earned = unclaimed(then := _before_reset(pending, rules, end), board, {}, set())
            judged = {each.id for each in earned if gate_is_open(then, each.terms, {})}
            missed.append(MissedClaim(rules, board, end, judged | active_template_ids(then)))
    return missed


def claim_again(pending: PendingEntry, missed: Sequence[MissedClaim], facts: Facts) -> None:
    """Pay the contracts that were finished late, and the offers that were earned late, as the reset would have."""
    could_not_refuse, pending.cannot_refuse = pending.cannot_refuse, True
    paid = None
    while paid != len(pending.changes):
        paid = len(pending.changes)
        for claim in missed:
            complete_finished(pending, in_grace(pending.player, claim.board.id, claim.reset_at), facts, pending.now)
            follow_up(pending, facts)
            _claim_next(pending, claim)
            # What a claim unlocks is not open to the events from before its reset.
            follow_up(pending, facts, claim.reset_at - INSTANT)
    pending.cannot_refuse = could_not_refuse


def _claim_next(pending: PendingEntry, claim: MissedClaim) -> None:
    then = _before_reset(pending, claim.rules, claim.reset_at)
    period = claim.board.schedule.period_at(then.now)
    for compiled in unclaimed(then, claim.board, {}, claim.judged):
        if then.player.completed_in(compiled.id, period, then.now):
            continue
        attempt = pending.fork()
        attempt.now, attempt.rules = then.now, then.rules
        contract = open_claim(attempt, compiled, {}, is_checked=True)
        attempt.now, attempt.rules = pending.now, pending.rules
        if complete_claim(attempt, contract, then):
            pending.adopt(attempt)
            claim.judged.add(compiled.id)
            return


def _before_reset(pending: PendingEntry, rules: Rulebook, reset_at: datetime) -> RuleContext:
    """The player at the last moment before a reset, with what they then held of everything that was reset since."""
    then = as_of(pending, reset_at - INSTANT)
    then.rules = rules
    return then

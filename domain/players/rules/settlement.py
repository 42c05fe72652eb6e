"""Settles what fell due since a player's last entry: deadlines, ends of pauses, claims at resets, and time rules.

Each step is decided as of the moment at which it fell due, and under the pack that was in force then, so the result is
the same whenever a player is settled.
"""

from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import PayoutHeld
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract, Status
from questledger.domain.players.journal import successor
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules.claims import open_claim, taken_and_removed, unclaimed
from questledger.domain.players.rules.completion import forfeit
from questledger.domain.players.rules.due_payouts import complete_claim, in_grace
from questledger.domain.players.rules.holds import end_holds
from questledger.domain.players.rules.late_claims import claim_again, claims_missed_in_grace
from questledger.domain.players.rules.reactions import complete_finished, follow_up, has_reactions, react
from questledger.domain.players.rules.timekeeping import Timekeeper, claims_due
from questledger.domain.players.rules.waiting import complete_waiting


def settle_due(pending: PendingEntry, since: datetime) -> bool:
    """Apply everything that is due, earliest first. Returns whether any contract reached its deadline."""
    rules, now, any_deadline = pending.rules, pending.now, False
    contracts, claims = pending.player.contracts.values(), claims_due(pending.player, rules, since, now)
    timekeeper = Timekeeper(pending, since) if rules.timeline.version else None
    while moments := _due_by_moment(pending.player, rules, claims, now):
        for at, due in sorted(moments.items()):
            if timekeeper:
                timekeeper.advance(at)
            if at != pending.now:
                pending.completed = ()
            # Time raises no ledger events.
            pending.now, pending.reacted, pending.before = at, len(pending.changes), replace(pending.player)
            boards, claims = [id_ for end, id_ in claims if end == at], [each for each in claims if each[0] != at]
            is_deadline = any(each.hold is None for each in due)
            any_deadline |= is_deadline
            ends_period = is_deadline or rules.timeline.resets.period_at(at).start == at
            pending.rules = rules.with_economy_of(_version_at(rules, contracts, at, now, ends_period))
            if _settle_together(pending, [each.number for each in due], boards, ends_period):
                break
    pending.rules, pending.now = rules, now
    if timekeeper:
        timekeeper.advance(now, is_end=True)
    return any_deadline


def versions_to_settle(rules: Rulebook, player: Player, now: datetime) -> set[int]:
    """The earlier pack versions that settling a player may read. The player may still have old ids."""
    contracts = player.contracts.values()
    versions = {each.pack_version for each in contracts}
    since, moments = player.changed_at or now, list[datetime]()
    if rules.timeline.version:
        moments = [at for at, _ in claims_due(successor(player, now), rules, since, now)]
    if player.due_at and player.due_at <= now:
        renamed = (
            replace(each, template_id=rules.renames.current("templates", each.template_id)) for each in contracts
        )
        moments.append(min(filter(None, (_due_at(rules, each, now) for each in renamed)), default=now))
    if rules.timeline.version:
        # A late reward reads the packs under which seasons and claims ended.
        moments += filter(None, (each.earned_at(now) for each in contracts))
    if moments:
        versions.update(range(rules.version_at(min(moments), now), rules.version))
    return versions - {rules.version}


def _due_by_moment(
    player: Player, rules: Rulebook, claims: list[tuple[datetime, ContentId]], now: datetime
) -> dict[datetime, list[Contract]]:
    moments: dict[datetime, list[Contract]] = {at: [] for at, _ in claims} if claims else {}
    if player.due_at and player.due_at <= now:
        for contract in player.contracts.values():
            if at := _due_at(rules, contract, now):
                moments.setdefault(at, []).append(contract)
    return moments


def _version_at(
    rules: Rulebook, contracts: Collection[Contract], at: datetime, now: datetime, is_deadline: bool
) -> int:
    """Times can disagree after a step of the clock, so a version that any contract is under counts as in force."""
    return max([rules.version_at(at, now, is_deadline), *(min(each.pack_version, rules.version) for each in contracts)])


def _due_at(rules: Rulebook, contract: Contract, now: datetime) -> datetime | None:
    if contract.hold is None:
        return at if (at := contract.due_at()) and at <= now else None
    if contract.hold.by == HELD_BY_FREEZE:
        return None
    if resumed_at := rules.pauses.resumed_at(contract.template_id, contract.hold.by):
        return min(now, resumed_at)
    return None if contract.template_id in rules.paused else now


def _settle_together(pending: PendingEntry, numbers: list[int], boards: list[ContentId], ends_period: bool) -> bool:
    """Settle what is due at one moment. Returns whether a contract was held or issued, and so may be due too."""
    start, issued, at = len(pending.changes), pending.player.issued, pending.now
    # What follows from work that is paid at a deadline belongs to the period that is ending.
    reacts, last_moment = has_reactions(pending), at - INSTANT if ends_period else at
    claimed: set[ContentId] = set()
    pending.now = last_moment
    end_holds(pending, filter(None, map(pending.player.contracts.get, numbers)))
    missed, late = claims_missed_in_grace(pending), pending.late
    pending.now = at
    # Finished work comes first, and again while one payout opens the gate of another.
    while True:
        paid = len(pending.changes)
        waiting = [number for id_ in boards for number in in_grace(pending.player, id_, at)]
        complete_finished(pending, numbers + waiting, {}, last_moment)
        pending.now = last_moment
        if reacts:
            follow_up(pending, {})
        else:
            complete_waiting(pending, {})
        for id_ in boards:
            _claim_at_reset(pending, id_, claimed)
        pending.now = at
        if paid == len(pending.changes):
            break
    if pending.late is not late:
        claim_again(pending, missed, {})
    for number in numbers:
        if (contract := pending.player.contracts.get(number)) and not contract.hold:
            forfeit(pending, contract, Status.EXPIRED, contract.expires_at or pending.now)
    if reacts:
        pending.now = last_moment
        follow_up(pending, {})
        pending.now = at
    else:
        complete_waiting(pending, {})
    return pending.player.issued != issued or any(isinstance(each, PayoutHeld) for each in pending.changes[start:])


def _claim_at_reset(pending: PendingEntry, board_id: ContentId, claimed: set[ContentId]) -> None:
    """Pay each offer that was earned, once. A pause or a freeze holds the payout.

    It stops if a payout leads to anything more, which may have issued an offer. The caller then reads the board again.
    """
    if (board := pending.rules.boards.get(board_id)) is None:
        return
    for contract in taken_and_removed(pending, board):
        if complete_claim(pending, contract, pending):
            return
    for compiled in unclaimed(pending, board, {}, claimed):
        attempt = pending.fork()
        if complete_claim(attempt, open_claim(attempt, compiled, {}, is_checked=True), attempt):
            pending.adopt(attempt)
            claimed.add(compiled.id)
            paid = len(pending.changes)
            react(pending, {})
            if paid < len(pending.changes):
                return

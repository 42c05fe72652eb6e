"""The contracts of `auto_issue` boards. An offer counts as taken, and is written when it first makes progress."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from math import inf

from msgspec.structs import replace

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Rulebook
from questledger.domain.content.schedule import FOREVER
from questledger.domain.content.terms import Terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded, CounterChanged, ProgressUpdated, TemplateUnlocked
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import Contract, Status, Step
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.completion import auto_complete, hold_now
from questledger.domain.players.rules.counters import count_ledger_events
from questledger.domain.players.rules.due_payouts import would_close
from questledger.domain.players.rules.gates import Facts, gate_schedules, is_eligible, surely_holds, unmet, was_locked
from questledger.domain.players.rules.issuing import MAX_ACTIVE_CONTRACTS, new_contract, no_slot, open_contract
from questledger.domain.players.rules.offers import active_template_ids, current_draw
from questledger.domain.players.rules.prestige import reached_by
from questledger.domain.players.rules.progress import (
    MAX_CLOCK_SKEW,
    advanced,
    any_matches,
    can_count,
    depends_on_order,
    logged,
    matches_of,
    unseen,
)
from questledger.domain.players.rules.seasons import as_of
from questledger.domain.players.rules.tallies import BY_EVENT, unpaid_rises
from questledger.domain.players.usage import Draw

# For one event or command. Once it has completed this many contracts, it writes no more.
MAX_CHAINED_COMPLETIONS = 1000
# How many rewards of one template a pause may hold.
MAX_HELD = 100

# Gives the templates of a pack version that may have to be written.
Finder = Callable[[Rulebook], Iterable[ContentId]]
# Gives the contract to write for an offer, or None if the offer makes no progress.
Judge = Callable[[Contract, Terms], Contract | None]


def issue_for_event(pending: PendingEntry, event: Event, type_: str, facts: Facts, before: Player | None) -> None:
    """Write the contracts that an event advances, or that must log it in case an earlier one arrives later.

    A ledger event counts only for what was open `before` its cause.
    """

    def if_advanced(contract: Contract, terms: Terms) -> Contract | None:
        if contract.is_due(pending.now):
            return None
        objectives = terms.objectives
        counts = {at: unseen(each, "", event, b"", 0)[1] for at, each in enumerate(objectives) if each.distinct_of}
        matches = matches_of(objectives, event, type_)
        _, results = advanced(objectives, contract.progress, matches, event.amount, counts)
        if "advanced" in results.values():
            return None if any_matches(terms.fail_on, event, type_) else contract
        is_logged = event.occurred_at and can_count(matches) and depends_on_order(objectives)
        return contract if is_logged and _is_free_to_start(pending.rules.boards[contract.board_id], terms) else None

    def listeners(rules: Rulebook) -> list[ContentId]:
        ids = rules.listeners.templates.find(type_, event.attributes)
        if before:
            earlier = (
                as_of(pending, at, before)
                if ids and at < pending.now
                else RuleContext(before, rules, at, pending.secret)
            )
            return [id_ for id_ in ids if _gate_holds(earlier, id_, facts)]
        return [id_ for id_ in ids if not was_locked(pending, id_, at)]

    at = event.occurred_at or pending.now
    _issue_by_version(pending, listeners, at, facts, if_advanced)


def issue_for_steps(pending: PendingEntry, done: Contract, steps: tuple[Step, ...], facts: Facts, start: int) -> None:
    """Write a template's next contract with the events that the last one logged and did not use.

    The changes of that one's completion begin at `start`.
    """
    counted, completed = pending.fork(), pending.completed
    count_ledger_events(counted, pending.changes[start:], pending.player)

    def find(rules: Rulebook) -> list[ContentId]:
        is_open = done.template_id in rules.templates and _gate_holds(counted, done.template_id, facts)
        return [done.template_id] if is_open else []

    def if_same(contract: Contract, terms: Terms) -> Contract | None:
        board, objectives = pending.rules.boards[contract.board_id], done.terms(pending.rules).objectives
        is_same = board.board.auto_issue and terms.objectives == objectives
        return contract if is_same and _is_free_to_start(board, terms) else None

    pending.completed = ()
    for contract in _issue_by_version(pending, find, steps[-1].at, facts, if_same):
        objectives = contract.terms(pending.rules).objectives
        for step in steps:
            before = pending.player.contracts[contract.number]
            progress, _ = advanced(objectives, before.progress, step.matches, step.amount)
            pending.record(ProgressUpdated(contract.number, progress))
            pending.record(logged(objectives, before, step))
    pending.completed = completed


def issue_for_counters(
    pending: PendingEntry, find: Finder, at: datetime, facts: Facts, change: CounterChanged | None = None
) -> list[Contract]:
    """Write those of the templates found that have an objective which its counter has reached.

    A ledger event can be dated in a period that has ended, as that of a late reward is. What it finishes there is paid.
    """

    def if_reached(contract: Contract, terms: Terms) -> Contract | None:
        if change:
            contract = replace(contract, progress=reached_by(pending, terms, contract.progress, change))
        if contract.is_due(pending.now):
            return contract if change and change.cause != BY_EVENT and contract.is_finished(terms) else None
        return contract if contract.objectives_done(terms) else None

    for contract in (written := _issue_by_version(pending, find, at, facts, if_reached)):
        if current := pending.player.contracts.get(contract.number):
            auto_complete(pending, current, facts, is_due=current.is_due(pending.now))
    return written


def record_unlocks(
    pending: PendingEntry, ids: Collection[ContentId], before: Player, at: datetime, facts: Facts
) -> None:
    """Note which of these templates' gates have just opened, and write those that their counters have reached."""
    earlier = RuleContext(before, pending.rules, pending.now, pending.secret)
    opened = [id_ for id_ in ids if _gate_holds(pending, id_, facts) and not _gate_holds(earlier, id_, facts)]
    late = [id_ for id_ in ids if at < pending.now and _is_in_earlier_period(pending, id_, at)]
    if late:
        then, until_then = as_of(pending, at), as_of(pending, at, before)
        late = [id_ for id_ in late if _gate_holds(then, id_, facts) and not _gate_holds(until_then, id_, facts)]
    for id_ in dict.fromkeys((*opened, *late)):
        compiled = pending.rules.templates[id_]
        if pending.rules.boards[compiled.board_id].board.offers or any(
            each.trigger for each in compiled.terms.objectives
        ):
            pending.record(TemplateUnlocked(id_, at))

    def unpaid(found: list[ContentId], moment: datetime) -> Finder:
        return lambda rules: [
            id_
            for id_ in found
            if id_ in rules.listeners.counted and unpaid_rises(pending, rules.templates[id_], moment)
        ]

    if late:
        issue_for_counters(pending, unpaid(late, at), at, facts)
    issue_for_counters(pending, unpaid(opened, pending.now), pending.now, facts)


def _is_in_earlier_period(context: RuleContext, template_id: ContentId, at: datetime) -> bool:
    """Whether an offer's board, or anything that its gate or its objectives read, has been reset since a moment."""
    rules, compiled = context.rules, context.rules.templates[template_id]
    schedules = [rules.boards[compiled.board_id].schedule, *gate_schedules(rules, compiled)]
    schedules += [rules.counters[each.counter].schedule for each in compiled.terms.objectives if each.counter]
    return any(at < each.period_at(context.now).start for each in schedules)


def _is_free_to_start(board: BoardRules, terms: Terms) -> bool:
    """Whether a player loses nothing if an offer is written before it makes progress."""
    return not (board.board.rerolls or terms.penalty or terms.fail_on or any(each.fail_on for each in terms.objectives))


def _gate_holds(context: RuleContext, template_id: ContentId, facts: Facts) -> bool:
    gate = context.rules.templates[template_id].template.requires
    return gate is None or not any(unmet(context, gate.condition, facts))


def _issue_by_version(
    pending: PendingEntry, find: Finder, at: datetime, facts: Facts, with_progress: Judge
) -> list[Contract]:
    """A period that ended before a publish keeps the offers of the pack under which it ended."""
    rules, now = pending.rules, pending.now
    first = rules.version if at >= now or pending.is_settling else rules.version_at(at, now)
    if first == rules.version:
        return _issue_each(pending, find(rules), at, facts, with_progress)

    def version_for(template_id: ContentId) -> int:
        end = pending.rules.boards[pending.rules.templates[template_id].board_id].schedule.period_at(at).end
        return rules.version_at(end, now) if end and now - end < grace else rules.version

    written, grace = [], rules.longest_grace
    for version in range(max(first, rules.version_at(now - grace, now)), rules.version + 1):
        pending.rules = rules.with_economy_of(version)
        ids = [id_ for id_ in find(pending.rules) if version_for(id_) == version]
        written += _issue_each(pending, ids, at, facts, with_progress)
    return written


def _issue_each(
    pending: PendingEntry,
    ids: Iterable[ContentId],
    at: datetime,
    facts: Facts,
    with_progress: Judge,
) -> list[Contract]:
    """Write the offers that were open at a moment and make progress. A template completes once for each cause."""
    rules, player = pending.rules, pending.player
    written: list[Contract] = []
    if at > pending.now + MAX_CLOCK_SKEW or len(pending.completed) >= MAX_CHAINED_COMPLETIONS:
        return written
    then = None
    draws: dict[ContentId, Draw] = {}
    for id_ in ids:
        compiled = rules.templates[id_]
        if player.completions.get(id_, 0) >= (compiled.template.max_completions or inf):
            continue
        # One that pays once a period can only be completed again for another period, as when a late day joins a streak.
        if id_ in pending.completed and compiled.template.max_per_period != 1:
            continue
        if then is None:
            then = as_of(pending, at)
            running = active_template_ids(then)
        judged = _as_if_completed(then, compiled) if id_ in running else then
        if judged is None or not is_eligible(judged, compiled, facts):
            continue
        if not (pending.has_facts or surely_holds(judged, compiled.template.requires, facts)):
            continue
        board = rules.boards[compiled.board_id]
        if board.board.offers and board.id not in draws:
            draws[board.id] = current_draw(then, board, facts)
        if ((draw := draws.get(board.id)) and id_ not in draw.places) or len(player.contracts) >= MAX_ACTIVE_CONTRACTS:
            continue
        judged.player.issued = player.issued
        offer = new_contract(judged, compiled, no_slot(pending), pending.tag)
        contract, is_held = with_progress(offer, offer.terms(rules)), hold_now(pending, id_) is not None
        if contract and not (is_held and _has_held_enough(pending, compiled, facts)):
            since = _counts_from(then, compiled, board)
            contract = replace(
                contract.with_extras(counts_from=since, written_seq=pending.player.seq), issued_at=since or at
            )
            now, pending.now = pending.now, at
            open_contract(pending, board, draw, contract)
            pending.now = now
            written.append(contract)
    return written


def _as_if_completed(context: RuleContext, compiled: CompiledTemplate) -> RuleContext | None:
    """The player with a template's contracts counted as completed, if all are finished and of earlier periods."""
    period = context.rules.boards[compiled.board_id].schedule.period_at(context.now).label
    completed = RuleContext(replace(context.player), context.rules, context.now, context.secret)
    for each in context.player.contracts.values():
        is_earlier = each.template_id == compiled.id and not each.hold and each.expires_at and each.period != period
        if is_earlier and each.is_finished(each.terms(context.rules)):
            ContractEnded(replace(each, status=Status.COMPLETED, ended_at=context.now), None, True).apply(
                completed.player
            )
    return None if compiled.id in active_template_ids(completed) else completed


def _has_held_enough(pending: PendingEntry, compiled: CompiledTemplate, facts: Facts) -> bool:
    """Whether a template's held rewards are at their limit, or would close its gates if they were paid."""
    held = [each for each in pending.player.contracts.values() if each.hold and each.template_id == compiled.id]
    return len(held) >= MAX_HELD or would_close(pending, held, compiled.template.gates.values(), facts)


def _counts_from(context: RuleContext, compiled: CompiledTemplate, board: BoardRules) -> datetime | None:
    """The latest of the period's start, the opening of its windows and its gate, and the end of its cooldown."""
    now, player = context.now, context.player
    moments = [
        board.schedule.period_at(now).start,
        *player.unlocked.get(compiled.id, ()),
        player.cooldowns.get(compiled.id),
    ]
    moments += [window.from_ for window in compiled.windows_at(now)]
    since = max(each for each in moments if each and each <= now)
    return None if since == FOREVER.start else since.astimezone(UTC)

"""What became payable with no event to pay it, as an automatic offer that opens when its counter is at its target."""

from collections.abc import Iterator

from questledger.domain.content.listeners import reached
from questledger.domain.content.rulebook import CompiledTemplate
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded, CountersChecked
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.automatic import issue_for_counters
from questledger.domain.players.rules.gates import Facts, surely_holds
from questledger.domain.players.rules.reactions import follow_up
from questledger.domain.players.rules.tallies import counter_value, unpaid_rises
from questledger.domain.players.rules.waiting import has_payable


def pay_owed(pending: PendingEntry, facts: Facts) -> tuple[ContentId, ...]:
    """Pay what a publish, an operator or time has made payable, as a step of its own. Returns the templates."""
    if pending.rules.listeners.counted:
        check_counters(pending, facts)
    if pending.player.contracts and has_payable(pending, facts):
        follow_up(pending, facts)
    if not pending.changes:
        return ()
    pending.completed = ()
    return tuple(
        each.contract.template_id
        for each in pending.changes
        if type(each) is ContractEnded and each.granted is not None
    )


def check_counters(pending: PendingEntry, facts: Facts) -> None:
    """Write the open offers whose targets the counters have reached."""
    if not _has_unchecked_counters(pending):
        return
    templates = pending.rules.templates
    unpaid = {id_: None for id_ in _unpaid(pending) if surely_holds(pending, templates[id_].template.requires, facts)}
    if pending.player.counters_checked != pending.rules.version:
        pending.record(CountersChecked(pending.rules.version))
    issue_for_counters(pending, lambda _: unpaid, pending.now, facts)
    follow_up(pending, facts)


def _has_unchecked_counters(context: RuleContext) -> bool:
    """Whether the player's counters may have reached an offer that is not written yet."""
    player, rules = context.player, context.rules
    if player.counters_checked != rules.version:
        return bool(player.counters)
    return bool(rules.listeners.watched) and any(_unpaid(context))


def _unpaid(context: RuleContext) -> Iterator[ContentId]:
    """After a publish or an operator's command, any offer may be new."""
    rules, player = context.rules, context.player
    thresholds = rules.listeners.watched if player.counters_checked == rules.version else rules.listeners.thresholds
    for counter_id in player.counters:
        for id_ in reached(thresholds, counter_id, counter_value(context, counter_id)):
            if _is_new_count(context, rules.templates[id_]):
                yield id_


def _is_new_count(context: RuleContext, compiled: CompiledTemplate) -> bool:
    """Whether a counter has risen in an offer's period and window, and has not paid it since, or had that reversed."""
    player, now, id_ = context.player, context.now, compiled.id
    if compiled.template.max_completions == 1 and id_ in player.completions:
        return False
    rises = unpaid_rises(context, compiled, now)
    if (paid := player.counts_paid.get(id_)) and not paid.number:
        return bool(rises)
    period = context.rules.boards[compiled.board_id].schedule.period_at(now)
    since = max(filter(None, (period.start, *(window.from_ for window in compiled.windows_at(now)))))
    # An import lists completions without saying which count they used.
    is_listed = player.completed_in(id_, period, now) if compiled.template.max_per_period else id_ in player.completions
    return any(since <= each.at and period.holds(each.at) and not (each.is_imported and is_listed) for each in rises)

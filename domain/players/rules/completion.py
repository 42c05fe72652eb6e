"""The ways a contract ends."""

from datetime import datetime
from functools import partial, reduce

from msgspec.structs import replace

from questledger.domain.content.assets import ITEM, Amounts, added
from questledger.domain.content.terms import Grants, Option, PinnedObjective, Terms
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import PENALTY_SOURCES, ContractEnded, PayoutHeld, ProgressUpdated, Source
from questledger.domain.players.commands import Abandon, Complete, ContractCommand, Fail
from questledger.domain.players.contract import HELD_BY_FREEZE, Contract, Hold, Status
from questledger.domain.players.ids import contract_number, ordinal_of
from questledger.domain.players.journal import Entry, ending_of
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.completion_gates import (
    check_completion_gate,
    gate_is_open,
    was_open_in_time,
)
from questledger.domain.players.rules.costs import refund
from questledger.domain.players.rules.gates import (
    REQUIREMENTS_UNMET,
    TEMPLATE_PAUSED,
    Facts,
    Unmet,
    check_not_paused,
    normalize_facts,
    surely_holds,
)
from questledger.domain.players.rules.issuing import checked_multiplier
from questledger.domain.players.rules.ledger_events import dated
from questledger.domain.players.rules.loot import with_loot
from questledger.domain.players.rules.offers import counted_progress
from questledger.domain.players.rules.overlaps import has_overlap, void_overlaps
from questledger.domain.players.rules.prestige import counted_at, prestige
from questledger.domain.players.rules.progress import is_blocked, time_of_progress
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.reputation import share_of
from questledger.domain.players.rules.rewards import check_held, pay, take
from questledger.domain.players.rules.seasons import ended_seasons, pay_as_of, when_earned
from questledger.domain.players.rules.tallies import counter_value, in_same_period
from questledger.domain.refusals import INVALID_IDS, RefusalCode, RefusalKind, Refused

INSTANCE_NOT_FOUND = RefusalCode("instance_not_found", RefusalKind.MISSING)
INSTANCE_NOT_ACTIVE = RefusalCode("instance_not_active", RefusalKind.CONFLICT)
OBJECTIVES_INCOMPLETE = RefusalCode("objectives_incomplete", RefusalKind.CONFLICT)
OBJECTIVE_NOT_OPEN = RefusalCode("objective_not_open", RefusalKind.CONFLICT)
CHOICE_REQUIRED = RefusalCode("choice_required", RefusalKind.INVALID)
UNKNOWN_CHOICE = RefusalCode("unknown_choice", RefusalKind.INVALID)


class AlreadyDone(Exception):
    """The contract already ended the way that the command asks, in this entry."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry


def number_of(player: Player, contract_instance_id: str) -> int:
    """The number of the player's contract that has this id."""
    number = contract_number(player.key, contract_instance_id)
    if not number or ordinal_of(number) > player.issued:
        if not contract_instance_id.strip():
            raise INVALID_IDS("The contract instance id is empty.")
        raise INSTANCE_NOT_FOUND(f"The player has no contract {contract_instance_id!r}.")
    return number


def active_contract(pending: PendingEntry, command: ContractCommand, ends_as: Status | None = None) -> Contract:
    """The active contract that a command names. If it already ended as `ends_as`, the command is a replay."""
    number = number_of(pending.player, command.contract_instance_id)
    if contract := pending.player.contracts.get(number):
        return contract
    if ending := just_ended(pending, number):
        status = ending.contract.status
        raise INSTANCE_NOT_ACTIVE(f"A payout is due that leaves the contract {status}.", contract_status=status)
    if (entry := pending.history.endings.get(number)) is None:
        raise INSTANCE_NOT_FOUND(f"The player has no contract {command.contract_instance_id!r}.")
    if (status := ending_of(entry, number).contract.status) is ends_as:
        raise AlreadyDone(entry)
    raise INSTANCE_NOT_ACTIVE(f"The contract is {status}.", contract_status=status)


def just_ended(pending: PendingEntry, number: int) -> ContractEnded | None:
    """The ending of a contract in the entry that is being made."""
    return next(
        (each for each in pending.changes if type(each) is ContractEnded and each.contract.number == number), None
    )


@decides(Complete)
def complete(pending: PendingEntry, command: Complete) -> None:
    """Complete a contract at the caller's request, if its objectives and its completion gate allow."""
    contract = active_contract(pending, command, Status.COMPLETED)
    terms = contract.terms(pending.rules)
    if command.multiplier_percent is not None:
        contract = replace(contract, multiplier_percent=checked_multiplier(terms, command.multiplier_percent))
    finish(pending, contract, terms, normalize_facts(command.facts), command.choice)


def finish(pending: PendingEntry, contract: Contract, terms: Terms, facts: Facts, choice: str | None) -> None:
    """Take the hand-ins that a contract still needs and pay it, or refuse."""
    owed = owed_hand_ins(pending, contract, terms) if terms.objectives else ()
    check_not_paused(pending, contract.template_id)
    check_completion_gate(pending, contract, terms, facts)
    option = chosen(terms, choice) if choice is not None or terms.options else None
    if len(owed) > 1:
        amounts = ({each.hand_in: amount} for each, amount in owed if each.hand_in)
        check_held(pending.player.items, reduce(added, amounts))
    for objective, amount in owed:
        contract = hand_over(pending, contract, objective, amount)
    pay_out(pending, contract, terms, option)


def owed_hand_ins(context: RuleContext, contract: Contract, terms: Terms) -> list[tuple[PinnedObjective, int]]:
    """The hand-ins that would finish a contract, and their amounts. Refuses if they are not enough."""
    progress = counted_progress(context, terms, contract.progress)
    unfinished = [(each, done) for each, done in zip(terms.objectives, progress, strict=True) if done < each.target]
    owed = [(each, each.target - done) for each, done in unfinished if each.hand_in]
    missing = len(unfinished)
    if terms.objectives_needed:
        missing = max(0, terms.objectives_needed - (len(terms.objectives) - len(unfinished)))
        owed = [each for each in owed if not is_blocked(terms.objectives, progress, each[0])]
        owed = _affordable_first(context.player.items, owed)
    if len(owed) < missing:
        lacking = [Unmet("objective", each.id, done, each.target) for each, done in unfinished if not each.hand_in]
        names = ", ".join(f"{each.id} is at {each.current} of {each.needed}" for each in lacking)
        needs = (
            f"{missing} more of the objectives must be done"
            if terms.objectives_needed
            else "The objectives are not done"
        )
        raise OBJECTIVES_INCOMPLETE(f"{needs}: {names}.", unmet=lacking)
    return owed[:missing]


def _affordable_first(held: Amounts, owed: list[tuple[PinnedObjective, int]]) -> list[tuple[PinnedObjective, int]]:
    """The hand-ins that the balances cover together, begun ones first, and then the others."""
    left, covered, others = dict(held), list[tuple[PinnedObjective, int]](), list[tuple[PinnedObjective, int]]()
    for objective, amount in sorted(owed, key=lambda each: each[1] == each[0].target):
        if objective.hand_in and left.get(objective.hand_in, 0) >= amount:
            left[objective.hand_in] -= amount
            covered.append((objective, amount))
        else:
            others.append((objective, amount))
    return covered + others


def chosen(terms: Terms, choice: str | None) -> Option:
    """The option that a caller names."""
    wanted, ids = content_id(choice or ""), [option.id for option in terms.options]
    if wanted in ids:
        return terms.options[ids.index(wanted)]
    if choice is None:
        raise CHOICE_REQUIRED(f"The reward needs a choice of {', '.join(ids)}.", choices=ids)
    offered = f"The options are {', '.join(ids)}." if ids else "The reward has no options."
    raise UNKNOWN_CHOICE(f"There is no option {choice!r}. {offered}", choices=ids)


@decides(Abandon)
def abandon(pending: PendingEntry, command: Abandon) -> None:
    """End a contract that the player gives up."""
    forfeit(pending, _unless_held(active_contract(pending, command, Status.ABANDONED)), Status.ABANDONED, pending.now)


@decides(Fail)
def fail(pending: PendingEntry, command: Fail) -> None:
    """End a contract that the game reports as failed."""
    forfeit(pending, _unless_held(active_contract(pending, command, Status.FAILED)), Status.FAILED, pending.now)


def auto_complete(
    pending: PendingEntry, contract: Contract, facts: Facts, *, despite_pause: bool = False, is_due: bool = False
) -> str | None:
    """Complete a finished contract that completes itself or `is_due`. Returns the code of what stopped it, if any."""
    terms = contract.terms(pending.rules)
    if contract.hold or not ((terms.auto_complete or is_due) and contract.is_finished(terms)):
        return None
    gate = terms.requires_to_complete
    if gate and not (pending.has_facts or surely_holds(when_earned(pending, contract), gate, facts)):
        pending.may_have_waiting = True
        return REQUIREMENTS_UNMET.name
    if (
        not (despite_pause or pending.is_ending_step)
        and resets_tiers(pending, terms)
        and _can_wait(pending, contract, terms, facts)
    ):
        pending.may_have_waiting = pending.has_deferred = True
        return None
    attempt = pending.fork()
    try:
        if not (gate and was_open_in_time(attempt, contract, terms, facts)):
            check_completion_gate(attempt, contract, terms, facts)
        pay_or_hold(attempt, contract, terms, despite_pause=despite_pause)
    except Refused as refused:
        pending.may_have_waiting = True
        return refused.refusal.code
    pending.adopt(attempt)
    return TEMPLATE_PAUSED.name if contract.number in pending.player.contracts else None


def resets_tiers(context: RuleContext, terms: Terms) -> bool:
    """Whether a reward resets a counter of gated offers. It is then paid at the end of its step."""
    return terms.resets is not None and not context.rules.listeners.tiered.isdisjoint(terms.resets.counters)


def _can_wait(pending: PendingEntry, contract: Contract, terms: Terms, facts: Facts) -> bool:
    """Whether the end of the step would pay a contract, and reset the same period's count."""
    change = pending.counter_change
    at = change.at if change else pending.occurred_at or pending.now
    counters = terms.resets.counters if terms.resets else ()
    is_timely = not contract.lapsed(pending.now) and all(
        in_same_period(pending, id_, at, pending.now) for id_ in counters
    )
    return is_timely and gate_is_open(pending, terms, facts, contract)


def hold_now(pending: PendingEntry, template_id: ContentId, *, despite_pause: bool = False) -> int | None:
    """What holds a template's reward at the moment being decided, if anything: a freeze, or the pause of a number."""
    rules = pending.rules
    if pending.player.frozen:
        return HELD_BY_FREEZE
    if pending.is_settling:
        return rules.pauses.number_at(template_id, pending.now, pending.player.changed_at or pending.now)
    return rules.pauses.next_number if template_id in rules.paused and not despite_pause else None


def hand_over(pending: PendingEntry, contract: Contract, objective: PinnedObjective, amount: int) -> Contract:
    """Spend items on a hand-in objective, and return the contract with that progress."""
    assert objective.hand_in
    if (at := contract.earned_at(pending.now)) and any(
        (each.kind, each.id) == (ITEM, objective.hand_in) for each in ended_seasons(pending, at)
    ):
        raise OBJECTIVE_NOT_OPEN(f"The contract is past its deadline, and {objective.hand_in!r} has been reset since.")
    take(pending, {objective.hand_in: amount}, Source("hand_in", contract.number))
    objectives = zip(contract.terms(pending.rules).objectives, contract.progress, strict=True)
    progress = tuple(current + amount * (each.id == objective.id) for each, current in objectives)
    pending.record(ProgressUpdated(contract.number, progress, time_of_progress(pending, contract.terms(pending.rules))))
    return replace(contract, progress=progress)


def pay_or_hold(pending: PendingEntry, contract: Contract, terms: Terms, *, despite_pause: bool = False) -> None:
    """Complete a contract that has passed its checks. A pause or a freeze holds its reward, and nothing else."""
    if (by := hold_now(pending, contract.template_id, despite_pause=despite_pause)) is None:
        pay_out(pending, contract, terms)
        return
    contract, before, start = dated(pending, contract), replace(pending.player), len(pending.changes)
    last = max((each.hold.order for each in pending.player.contracts.values() if each.hold), default=0)
    hold = Hold(by, pending.now, pending.player.seq, order=last + 1)
    if terms.resets and not terms.resets_assets:
        counters = {
            id_: counter_value(pending, id_, counted_at(pending, contract, id_)) for id_ in terms.resets.counters
        }
        hold = replace(hold, counters=counters)
        prestige(pending, terms.resets, contract)
    pending.record(PayoutHeld(replace(contract, hold=hold), True))
    if earned_at := contract.earned_at(pending.now):
        pending.late = {**pending.late, contract.number: earned_at}
    pending.completed += (contract.template_id,)
    _fail_rivals(pending, contract, terms)
    if has_overlap(pending.player, contract):
        void_overlaps(pending, contract, before, start)


def pay_out(pending: PendingEntry, contract: Contract, terms: Terms, option: Option | None = None) -> None:
    """End a contract that has passed its checks: pay it, and fail those that it excludes.

    Where nobody was asked to choose, as at a deadline, it pays the first option.
    """
    before, start = replace(pending.player) if has_overlap(pending.player, contract) else None, len(pending.changes)
    if pending.occurred_at or contract.last_event_at:
        contract = dated(pending, contract)
    if terms.options:
        contract = contract.with_extras(choice=(option or terms.options[0]).id)
    if terms.resets:
        prestige(pending, terms.resets, contract)
    granted = pay_reward(pending, contract, terms, option)
    pending.record(ContractEnded(_ended(contract, Status.COMPLETED, pending.now), granted, True))
    pending.completed += (contract.template_id,)
    if pending.player.contracts:
        _fail_rivals(pending, contract, terms)
        if before:
            void_overlaps(pending, contract, before, start)


def pay_reward(pending: PendingEntry, contract: Contract, terms: Terms, option: Option | None) -> Grants:
    """Roll and pay a contract's reward, as of the moment at which it was earned."""
    if (contract.hold or contract.expires_at) and (at := contract.earned_at(pending.now)):
        return pay_as_of(pending, at, contract.number, lambda then: _pay_reward(then, contract, terms, option))
    return _pay_reward(pending, contract, terms, option)


def _pay_reward(pending: PendingEntry, contract: Contract, terms: Terms, option: Option | None) -> Grants:
    source = Source("contract_completion", contract.number)
    grants, tables = terms.reward, [id_ for id_, _ in terms.tables] if terms.tables else []
    if terms.options:
        option = option or terms.options[0]
        grants, tables = grants + option.reward, [*tables, *option.tables]
    if (percent := contract.multiplier_percent) != 100:
        reputation = {id_: share_of(pending, id_, amount, percent) for id_, amount in grants.reputation.items()}
        grants = replace(grants.scaled(percent), reputation=reputation)
    if tables:
        grants = with_loot(pending, grants, tables, terms.all_tables, source)
    return pay(pending, grants, source, contract.template_id, terms.external_items)


def _fail_rivals(pending: PendingEntry, contract: Contract, terms: Terms) -> None:
    for rival in pending.player.contracts.values():
        # Within one pack version, exclusion is mutual.
        may_be_rival = terms.excludes or rival.pack_version != contract.pack_version
        if may_be_rival and not rival.hold and _are_rivals(pending, contract, terms, rival):
            forfeit(pending, rival, Status.FAILED, pending.now)


def _are_rivals(pending: PendingEntry, contract: Contract, terms: Terms, other: Contract) -> bool:
    return (
        other.template_id in terms.excludes
        or contract.template_id in pending.rules.terms(other.pack_version, other.template_id).excludes
    )


def forfeit(pending: PendingEntry, contract: Contract, status: Status, ended_at: datetime) -> None:
    """End a contract unpaid. If finished, refund its hand-ins. If not, apply its penalty unless held or withdrawn."""
    contract, terms = dated(pending, contract), contract.terms(pending.rules)
    if contract.is_finished(terms):
        refund(pending, contract, Grants(contract.handed_in(pending.rules)))
    elif terms.penalty and not (
        hold_now(pending, contract.template_id) is not None
        or (contract.expires_without_penalty and contract.lapsed(pending.now))
    ):
        source = Source(PENALTY_SOURCES[status], contract.number)
        penalize = partial(pay, grants=terms.penalty, source=source, template_id=contract.template_id)
        if contract.grace and pending.rules.timeline.assets and (at := contract.earned_at(pending.now)):
            pay_as_of(pending, at, contract.number, penalize)
        else:
            penalize(pending)
    if terms.reacts:
        contract = replace(contract, progress=counted_progress(pending, terms, contract.progress))
    pending.record(ContractEnded(_ended(contract, status, ended_at)))


def _unless_held(contract: Contract) -> Contract:
    if contract.hold:
        raise TEMPLATE_PAUSED(f"The contract is finished, and is paid when the pause of {contract.template_id!r} ends.")
    return contract


def _ended(contract: Contract, status: Status, ended_at: datetime) -> Contract:
    if contract.extras and contract.extras.seen:
        contract = contract.with_extras(seen=b"")
    return replace(contract, status=status, ended_at=ended_at, steps=())

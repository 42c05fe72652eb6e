"""What support can do to a player and to their active contracts."""

from functools import partial

from msgspec.structs import replace

from questledger.domain.content.assets import (
    BALANCE_KINDS,
    ITEM,
    AssetKind,
    nonzero,
)
from questledger.domain.content.terms import Grants, Terms
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import ContractAmended, FreezeChanged, Source
from questledger.domain.players.commands import Correct, ForceComplete, Freeze, Reterm, SetProgress, Unfreeze, Void
from questledger.domain.players.contract import NO_EXTRAS, Contract, Status
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.adjustments import by_id
from questledger.domain.players.rules.completion import (
    OBJECTIVE_NOT_OPEN,
    active_contract,
    auto_complete,
    chosen,
    pay_out,
)
from questledger.domain.players.rules.costs import forget_returned, refund
from questledger.domain.players.rules.counters import shift_counter
from questledger.domain.players.rules.holds import end_hold, end_holds, release
from questledger.domain.players.rules.issuing import new_contract
from questledger.domain.players.rules.objectives import UNKNOWN_OBJECTIVE
from questledger.domain.players.rules.offers import counted_progress
from questledger.domain.players.rules.reactions import follow_up
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.rewards import check_held, pay
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.players.rules.voiding import cancel, take_back
from questledger.domain.refusals import INVALID_REQUEST


@decides(Freeze, Unfreeze)
def freeze(pending: PendingEntry, command: Freeze | Unfreeze) -> None:
    """Freeze or unfreeze a player."""
    if pending.player.frozen != (frozen := isinstance(command, Freeze)):
        pending.record(FreezeChanged(frozen))
        if not frozen:
            end_holds(pending, pending.player.contracts.values())


@decides(Correct)
def correct(pending: PendingEntry, command: Correct) -> None:
    """Move balances by signed amounts, all of them or none."""
    moves = {kind: by_id(kind.of(command), partial(_correctable_id, pending, kind)) for kind in BALANCE_KINDS}
    grants = Grants.by_kind(lambda kind: moves.get(kind, {})).nonzero()
    counters = nonzero(by_id(command.counters, pending.rules.counter_id))
    if grants.is_empty() and not counters:
        fields = ", ".join(kind.field for kind in BALANCE_KINDS)
        raise INVALID_REQUEST(f"The correction is empty: give {fields} or counters, in amounts other than zero.")
    for kind, amounts in moves.items():
        external = pending.rules.external_items if kind is ITEM else ()
        check_held(
            kind.held_by(pending.player), {id_: -amount for id_, amount in amounts.items() if id_ not in external}
        )
    pay(pending, grants, Source("correction"))
    for id_, step in counters.items():
        if (current := counter_value(pending, id_)) + step < 0:
            raise INVALID_REQUEST(f"The counter {id_!r} is at {current}, and cannot go below zero.")
        shift_counter(pending, id_, step, "correction", pending.now)


@decides(SetProgress)
def set_progress(pending: PendingEntry, command: SetProgress) -> None:
    """Put one objective at a number. A contract that completes itself does so if that finishes it."""
    contract = active_contract(pending, command)
    wanted = pending.rules.id_of("objectives", command.objective_id, contract.template_id)
    objectives = contract.terms(pending.rules).objectives
    objective = next((objective for objective in objectives if objective.id == wanted), None)
    if objective is None:
        raise UNKNOWN_OBJECTIVE(f"The contract has no objective {command.objective_id!r}.")
    if objective.hand_in:
        # Voids and reversals refund by this number.
        raise OBJECTIVE_NOT_OPEN(f"{objective.id!r} counts the items handed in. Grant them, or force the completion.")
    if objective.counter and command.current not in (0, objective.target):
        raise OBJECTIVE_NOT_OPEN(
            f"{objective.id!r} reads the counter {objective.counter!r}. Correct that, or set it done."
        )
    if command.current > objective.target:
        raise INVALID_REQUEST(f"The objective {objective.id!r} goes up to {objective.target}, not {command.current}.")
    progress = (
        command.current if each is objective else done for each, done in zip(objectives, contract.progress, strict=True)
    )
    _go_on(pending, contract, _amend(pending, contract, replace(contract, progress=tuple(progress))))


@decides(ForceComplete)
def force_complete(pending: PendingEntry, command: ForceComplete) -> None:
    """Pay a contract whatever its objectives, its gate or a pause say. No hand-in is taken."""
    contract = active_contract(pending, command, Status.COMPLETED)
    terms = contract.terms(pending.rules)
    option = None if command.choice is None else chosen(terms, command.choice)
    if contract.hold:
        release(pending, contract, option)
    else:
        pay_out(pending, contract, terms, option)


@decides(Void)
def void(pending: PendingEntry, command: Void) -> None:
    """End a contract as if it had not been issued."""
    cancel(pending, active_contract(pending, command, Status.VOIDED))


@decides(Reterm)
def reterm(pending: PendingEntry, command: Reterm) -> None:
    """Give a contract the terms that the pack in force would have issued it on."""
    contract = old = active_contract(pending, command)
    if old.pack_version != pending.rules.version:
        contract = _amend(pending, old, _on_current_terms(pending, old))
        refund(pending, old, Grants(old.handed_in(pending.rules)) - Grants(contract.handed_in(pending.rules)))
        forget_returned(pending, old, contract)
        if _is_past_limit(pending, contract):
            if old.hold and not contract.hold:
                take_back(pending, old)
            cancel(pending, contract)
            return
    elif command.idempotency_key:
        # Its receipt shows the contract, so the entry that uses up the key must hold it.
        _amend(pending, old, old)
    # The pause applied to the old terms. Pay a finished contract now, as no later event may trigger it.
    _go_on(pending, old, contract, despite_pause=contract is not old)


def _is_past_limit(context: RuleContext, contract: Contract) -> bool:
    """Whether the player's other completions have used up the template. A held contract is among the completions."""
    player, id_, own = context.player, contract.template_id, contract.hold is not None
    template = context.rules.templates[id_].template
    if template.max_completions and player.completions.get(id_, 0) - own >= template.max_completions:
        return True
    period = context.rules.boards[context.rules.templates[id_].board_id].schedule.period_at(contract.issued_at)
    return bool(
        template.max_per_period
        and player.completed_in(id_, period, contract.issued_at) - own >= template.max_per_period
    )


def _go_on(pending: PendingEntry, old: Contract, new: Contract, *, despite_pause: bool = False) -> None:
    """Pay an amended contract if it is finished. Of a template's held repeats that no longer are, only one can run."""
    if new.hold:
        end_hold(pending, new, despite_pause=despite_pause)
    elif not old.hold:
        auto_complete(pending, new, {}, despite_pause=despite_pause)
    else:
        take_back(pending, old)
        others = (each for each in pending.player.contracts.values() if each.number != new.number and not each.hold)
        if any((each.template_id, each.period) == (new.template_id, new.period) for each in others):
            cancel(pending, new)
        _pay_restored(pending, new.terms(pending.rules))


def _pay_restored(pending: PendingEntry, terms: Terms) -> None:
    """A count that comes back in one piece may pass the target. The reset of that payout leaves the rest of it."""
    for each in terms.objectives:
        if (
            (id_ := each.counter)
            and terms.resets_counter(id_)
            and (rest := counter_value(pending, id_) - each.target) > 0
        ):
            shift_counter(pending, id_, -rest, "reversal", pending.now)
            follow_up(pending, {})
            shift_counter(pending, id_, rest, "reversal", pending.now)


def _amend(pending: PendingEntry, old: Contract, new: Contract) -> Contract:
    terms = new.terms(pending.rules)
    if new is not old:
        hold = new.hold if new.is_finished(terms) or not terms.objectives else None
        new = replace(new, steps=(), hold=hold, last_event_at=new.last_event_at if hold else None)
    pending.record(
        ContractAmended(
            new, old.pack_version, old.progress, {objective.id: objective.target for objective in terms.objectives}
        )
    )
    return new


def _on_current_terms(pending: PendingEntry, old: Contract) -> Contract:
    then = RuleContext(pending.player, pending.rules, old.issued_at, pending.secret)
    fresh = new_contract(then, pending.rules.template(old.template_id), old.slot, pending.tag)
    terms, old_objectives = fresh.terms(pending.rules), old.terms(pending.rules).objectives
    allowed = terms.multiplier_percent
    done = {
        (objective.id, objective.hand_in): current
        for objective, current in zip(old_objectives, old.progress, strict=True)
    }
    # A repair must not make a contract expire sooner.
    lasting = fresh if old.expires_at and (fresh.expires_at is None or old.expires_at < fresh.expires_at) else old
    percent = old.multiplier_percent
    progress = tuple(
        min(MAX_QUANTITY if each.minus_on else each.target, done.get((each.id, each.hand_in), 0))
        for each in terms.objectives
    )
    # What was paid for it stays, and nothing is charged again.
    kept = {
        name: getattr(old.extras or NO_EXTRAS, name)
        for name in ("cost", "seen", "is_automatic", "counts_from", "written_seq")
    }
    if kept["cost"] != terms.cost:
        # Only a contract that has its own reward shows its own cost.
        fresh = replace(fresh, reward=terms.reward, targets=tuple(each.target for each in terms.objectives))
        fresh = fresh.with_extras(options=tuple(each.reward for each in terms.options))
    return replace(
        old,
        pack_version=fresh.pack_version,
        reward=fresh.reward,
        targets=fresh.targets,
        grace=fresh.grace,
        cooldown=fresh.cooldown,
        extras=fresh.with_extras(**kept).extras if fresh.extras or old.extras else None,
        progress=counted_progress(pending, terms, progress),
        expires_at=lasting.expires_at,
        expires_without_penalty=lasting.expires_without_penalty,
        multiplier_percent=min(max(percent, allowed.min), allowed.max) if allowed and percent != 100 else 100,
    )


def _correctable_id(context: RuleContext, kind: AssetKind, named: str) -> ContentId:
    """What a player still holds can be corrected even after the pack drops it."""
    id_ = context.rules.id_of(kind.section, named)
    return id_ if kind.held_by(context.player).get(id_) else context.rules.asset_id(kind, named)

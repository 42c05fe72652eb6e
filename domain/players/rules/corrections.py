"""What support can do to a player and to their active contracts."""

from msgspec.structs import replace

from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import ContractAmended, ContractEnded, FreezeChanged, Source, added
from questledger.domain.players.commands import Correct, ForceComplete, Freeze, Reterm, SetProgress, Unfreeze, Void
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.adjustments import by_id
from questledger.domain.players.rules.completion import active_contract, auto_complete, pay_out
from questledger.domain.players.rules.issuing import new_contract
from questledger.domain.players.rules.objectives import OBJECTIVE_NOT_OPEN, UNKNOWN_OBJECTIVE
from questledger.domain.players.rules.rewards import check_held, pay
from questledger.domain.refusals import INVALID_REQUEST


def freeze(draft: PendingEntry, command: Freeze | Unfreeze) -> None:
    """Stop a player's play, or let it go on."""
    if draft.player.frozen != (frozen := isinstance(command, Freeze)):
        draft.record(FreezeChanged(frozen))


def correct(draft: PendingEntry, command: Correct) -> None:
    """Move balances by signed amounts, all of them or none."""
    player, rules = draft.player, draft.rules
    items = by_id(command.items, lambda named: _held(named, player.items) or rules.item_id(named))
    skill_xp = by_id(command.skill_xp, lambda named: _held(named, player.skill_xp) or rules.skill_id(named))
    if not any((*items.values(), *skill_xp.values())):
        raise INVALID_REQUEST("The correction is empty: give items or skill_xp, in amounts other than zero.")
    check_held(player.items, {id_: -amount for id_, amount in items.items() if id_ not in rules.external_items})
    check_held(player.skill_xp, {id_: -amount for id_, amount in skill_xp.items()})
    pay(draft, Grants({id_: amount for id_, amount in items.items() if amount}, skill_xp), Source("correction"))


def set_progress(draft: PendingEntry, command: SetProgress) -> None:
    """Put one objective at a number. A contract that completes itself does so if that finishes it."""
    contract, wanted = active_contract(draft, command), content_id(command.objective_id)
    goal = next((goal for goal in contract.terms.goals if goal.id == wanted), None)
    if goal is None:
        raise UNKNOWN_OBJECTIVE(f"The contract has no objective {command.objective_id!r}.")
    if goal.hand_in:
        # Voids and reversals refund by this number.
        raise OBJECTIVE_NOT_OPEN(f"{goal.id!r} counts the items handed in. Grant them, or force the completion.")
    if command.current > goal.target:
        raise INVALID_REQUEST(f"The objective {goal.id!r} goes up to {goal.target}, not {command.current}.")
    goals = zip(contract.terms.goals, contract.progress, strict=True)
    amended = replace(contract, progress=tuple(command.current if each is goal else done for each, done in goals))
    draft.record(ContractAmended(amended, contract.pack_version, contract.progress))
    auto_complete(draft, amended, {})


def force_complete(draft: PendingEntry, command: ForceComplete) -> None:
    """Pay a contract whatever its objectives, its gate or a pause say. No hand-in is taken."""
    pay_out(draft, active_contract(draft, command, Status.COMPLETED))


def void(draft: PendingEntry, command: Void) -> None:
    """End a contract as if it had not been issued."""
    contract = active_contract(draft, command, Status.VOIDED)
    _refund(draft, contract, contract.handed_in())
    draft.record(ContractEnded(replace(contract, status=Status.VOIDED, ended_at=draft.now)))


def reterm(draft: PendingEntry, command: Reterm) -> None:
    """Give a contract the terms that the pack in force would have issued it on."""
    contract = old = active_contract(draft, command)
    if old.pack_version != draft.rules.version:
        contract = _on_present_terms(draft, old)
        draft.record(ContractAmended(contract, old.pack_version, old.progress))
        _refund(draft, old, added(old.handed_in(), {id_: -amount for id_, amount in contract.handed_in().items()}))
    # A pause holds back the old terms. No further event may come to pay one that was finished meanwhile.
    auto_complete(draft, contract, {}, despite_pause=contract is not old)


def _on_present_terms(draft: PendingEntry, old: Contract) -> Contract:
    then = RuleContext(draft.player, draft.rules, old.issued_at, draft.secret)
    fresh = new_contract(then, draft.rules.listing(old.template_id), old.slot)
    terms, allowed = fresh.terms, fresh.terms.multiplier_percent
    done = {(goal.id, goal.hand_in): current for goal, current in zip(old.terms.goals, old.progress, strict=True)}
    # A repair must not make a contract expire sooner.
    lasting = fresh if old.expires_at and (fresh.expires_at is None or old.expires_at < fresh.expires_at) else old
    percent = old.multiplier_percent
    return replace(
        old,
        pack_version=fresh.pack_version,
        terms=terms,
        progress=tuple(min(goal.target, done.get((goal.id, goal.hand_in), 0)) for goal in terms.goals),
        expires_at=lasting.expires_at,
        expires_without_penalty=lasting.expires_without_penalty,
        multiplier_percent=min(max(percent, allowed.min), allowed.max) if allowed and percent != 100 else 100,
    )


def _refund(draft: PendingEntry, contract: Contract, items: dict[ContentId, int]) -> None:
    pay(draft, Grants({id_: amount for id_, amount in items.items() if amount}), Source("refund", contract.number))


def _held(named: str, balances: dict[ContentId, int]) -> ContentId | None:
    """What a player still holds can be corrected even after the pack drops it."""
    return id_ if balances.get(id_ := content_id(named)) else None

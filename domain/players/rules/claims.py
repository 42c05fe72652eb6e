"""Claims: issuing and completing in one step, for one template or for a whole board."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate
from questledger.domain.content.terms import Terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Claim
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.completion import INSTANCE_NOT_ACTIVE, finish
from questledger.domain.players.rules.gates import Facts, is_eligible, normalize_facts
from questledger.domain.players.rules.issuing import NOT_ON_OFFER, check_offered, new_contract, no_slot, open_contract
from questledger.domain.players.rules.offers import (
    active_template_ids,
    counted_progress,
    current_draw,
    templates_in,
    terms_for,
)
from questledger.domain.players.rules.reactions import end_step
from questledger.domain.players.rules.registry import decides
from questledger.domain.refusals import INVALID_REQUEST, Refused

# The most that one claim of a board pays. Another claim pays the rest.
MAX_BOARD_CLAIMS = 500


@decides(Claim)
def claim(pending: PendingEntry, command: Claim) -> None:
    """Claim a template, each time checked as a claim of its own, or everything that a board has ready."""
    rules, facts = pending.rules, normalize_facts(command.facts)
    board = None if command.board_id is None else rules.board(command.board_id)
    if command.template_id is not None:
        if command.quantity == 1:
            _claim_template(pending, command.template_id, board, facts, command.choice)
        else:
            _claim_many(pending, command.template_id, board, facts, command)
    elif board is None:
        raise INVALID_REQUEST("The claim is empty: give template_id or board_id.")
    elif command.quantity != 1 or command.choice is not None:
        raise INVALID_REQUEST("A claim of a whole board takes no quantity or choice. Give template_id.")
    else:
        _claim_board(pending, board, facts)


def is_earned(context: RuleContext, terms: Terms) -> bool:
    """Whether an offer needs no more progress: it has no objectives, or its counters have reached enough of them."""
    progress = counted_progress(context, terms, (0,) * len(terms.objectives))
    done = sum(current >= each.target for each, current in zip(terms.objectives, progress, strict=True))
    return done >= (terms.objectives_needed or len(terms.objectives))


def unclaimed(
    context: RuleContext, board: BoardRules, facts: Facts, done: set[ContentId]
) -> Iterator[CompiledTemplate]:
    """The offers that are earned, cost nothing more and reset nothing, paused ones too. Each is judged in its turn."""
    draw = current_draw(context, board, facts) if board.board.offers else None
    taken = _taken_offers(context)
    running = active_template_ids(context) - taken.keys()
    for compiled in templates_in(context, board, draw) if draw else board.shown:
        if compiled.id in done or compiled.id in running or compiled.terms.resets:
            continue
        if compiled.id in taken or (
            not compiled.template.cost
            and is_eligible(context, compiled, facts)
            and is_earned(context, terms_for(context, compiled))
        ):
            yield compiled


def open_claim(
    pending: PendingEntry, compiled: CompiledTemplate, facts: Facts, *, is_checked: bool = False
) -> Contract:
    """Issue a contract that takes no slot, unless the player has already taken the offer."""
    if taken := _taken_offers(pending).get(compiled.id):
        return taken
    board = pending.rules.boards[compiled.board_id]
    draw = current_draw(pending, board, facts) if board.board.offers else None
    if not is_checked:
        check_offered(pending, board, draw, facts, compiled)
    open_contract(pending, board, draw, contract := new_contract(pending, compiled, no_slot(pending), pending.tag))
    return contract


def taken_and_removed(context: RuleContext, board: BoardRules) -> list[Contract]:
    """The offers that a player took from a board and has yet to claim, and that a publish has since taken off it."""
    return [
        each
        for id_, each in _taken_offers(context).items()
        if each.board_id == board.id and not ((terms := each.terms(context.rules)).is_hidden or terms.resets)
        if not (now := context.rules.templates.get(id_)) or now.board_id != board.id or now.template.hidden
    ]


def _taken_offers(context: RuleContext) -> dict[ContentId, Contract]:
    """The running contracts that have no objectives, by template. Issuing one must not forfeit its claim."""
    return {
        each.template_id: each
        for each in context.player.contracts.values()
        if not each.progress and not each.hold and each.issued_at <= context.now and not each.lapsed(context.now)
    }


def _claim_many(pending: PendingEntry, named: str, board: BoardRules | None, facts: Facts, command: Claim) -> None:
    """No refusal may depend on loot: it would show the next rolls, and let a player pay only for those that win."""
    trial = pending.fork()
    trial.skipped_loot = []
    _claim_all(trial, named, board, facts, command)
    if not trial.skipped_loot:
        pending.adopt(trial)
        return
    for done in range(command.quantity):
        attempt = pending.fork()
        try:
            _claim_template(attempt, named, board, facts, command.choice)
        except Refused:
            if not done:
                raise
            # Loot has ruled out the rest. What was rolled is kept.
            return
        pending.adopt(attempt)
        end_step(pending, facts)


def _claim_all(pending: PendingEntry, named: str, board: BoardRules | None, facts: Facts, command: Claim) -> None:
    for done in range(command.quantity):
        try:
            _claim_template(pending, named, board, facts, command.choice)
        except Refused as refused:
            if not done:
                raise
            refusal = refused.refusal
            detail = f"Only {done} of {command.quantity} can be claimed, so none was. After those: {refusal.detail}"
            raise Refused(replace(refusal, detail=detail, facts=refusal.facts | {"claimable": done})) from None
        end_step(pending, facts)


def _claim_template(
    pending: PendingEntry, named: str, board: BoardRules | None, facts: Facts, choice: str | None
) -> None:
    rules = pending.rules
    contract = _under_way(pending, rules.id_of("templates", named)) if pending.player.contracts else None
    if board and board.id != (board_id := (contract or rules.template(named)).board_id):
        raise NOT_ON_OFFER(f"{named!r} belongs to the board {board_id!r}, not {board.id!r}.")
    contract = contract or open_claim(pending, rules.template(named), facts)
    terms = contract.terms(rules)
    if terms.cost and (terms.resets or terms.requires_to_complete):
        # The cost's ledger events come before the completion, as they do after an issue.
        completions = pending.player.completions.get(contract.template_id)
        end_step(pending, facts)
        if contract.number not in pending.player.contracts:
            if pending.player.completions.get(contract.template_id) == completions:
                raise INSTANCE_NOT_ACTIVE(f"Paying the cost of {named!r} would complete a template that excludes it.")
            return
        contract = pending.player.contracts[contract.number]
    finish(pending, contract, terms, facts, choice)


def _under_way(pending: PendingEntry, template_id: ContentId) -> Contract | None:
    """A finished contract comes first. An unfinished one of an earlier period is not what the caller means."""
    running = None
    for each in pending.player.contracts.values():
        if each.template_id == template_id:
            if each.is_finished(each.terms(pending.rules)):
                return each
            if running is None and not each.lapsed(pending.now):
                running = each
    return running


def _claim_board(pending: PendingEntry, board: BoardRules, facts: Facts) -> None:
    """Each template is claimed once. One claim may open another, so the board is read until it has no more."""
    done: set[ContentId] = set()
    paid = 0
    while True:
        paid_before = paid
        removed = {each.number for each in taken_and_removed(pending, board)}
        for number in pending.player.contracts:
            contract = pending.player.contracts.get(number)
            if contract and contract.board_id == board.id and paid < MAX_BOARD_CLAIMS:
                terms = contract.terms(pending.rules)
                is_ready = contract.is_finished(terms) or (number in removed and not terms.excludes)
                if is_ready and not terms.resets and _try(pending, contract, facts):
                    paid += 1
                    done.add(contract.template_id)
        for compiled in unclaimed(pending, board, facts, done):
            # Taking one of two that exclude each other is a choice too.
            if paid < MAX_BOARD_CLAIMS and not compiled.terms.excludes and _try(pending, compiled, facts):
                paid += 1
                done.add(compiled.id)
        if paid == paid_before:
            return


def _try(pending: PendingEntry, claimed: Contract | CompiledTemplate, facts: Facts) -> bool:
    """Claim something if nothing refuses it, as a pause, a completion gate or a choice does."""
    attempt = pending.fork()
    with suppress(Refused):
        contract = claimed if isinstance(claimed, Contract) else open_claim(attempt, claimed, facts)
        finish(attempt, contract, contract.terms(pending.rules), facts, None)
        pending.adopt(attempt)
        end_step(pending, facts)
        return True
    return False

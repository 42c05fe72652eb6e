"""Refuses templates whose payout could be lost to timing alone: to a held completion, or to a gate that time opens."""

from collections import defaultdict
from collections.abc import Iterator

from questledger.domain.content.assets import ITEM, REPUTATION
from questledger.domain.content.pack import Board, Pack, Template, board_id_of
from questledger.domain.content.thresholds import DOWN, UP, Clause, Threshold, clause_of
from questledger.domain.content.validation.completion_counters import counted_templates
from questledger.domain.content.validation.triggers import parameter_of
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId


def check_held_completions(validator: Validator) -> None:
    """A held completion counts in the period of its deadline, and only a counter outlasts that. Needs a valid pack."""
    pack, boards = validator.pack, validator.boards
    expiring, dated = defaultdict[ContentId, set[ContentId]](set), {}
    for id_, template in pack.templates.items():
        board = boards[board_id := board_id_of(pack, template)]
        if _ends_on_a_date(template, board):
            dated[id_] = template
        can_be_held = template.objectives or board.on_reset == "claim"
        if can_be_held and (template.time_limit or id_ in dated):
            expiring[board_id].add(id_)
    for template_id, template in dated.items():
        for objective_id, objective in template.objectives.items():
            if objective.ledger_event != "contract_completed":
                continue
            # A filter on a parameter is taken to pass.
            where = {name: each for name, each in objective.where.items() if not parameter_of(each)}
            counted = (id_ for board_id, ids in expiring.items() for id_ in counted_templates(where, board_id, ids))
            if held := min((id_ for id_ in counted if id_ != template_id), default=None):
                cause = (
                    f"would expire unpaid if a pause or a freeze held the completion of '{held}'; move `ledger_event` "
                    "and `where` to a counter with the board's `resets`, write `counter: ID` here, and give the board "
                    "`auto_issue`"
                )
                validator.error(("templates", template_id, "objectives", objective_id, "ledger_event"), cause)


def check_timed_gates(validator: Validator) -> None:
    """Only a command or a deadline pays a contract, and by then its gate may have closed again. Needs a valid pack."""
    pack = validator.pack
    for template_id, template in pack.templates.items():
        if template.auto_complete and template.requires_to_complete:
            clause = clause_of(pack, template.requires_to_complete, ("templates", template_id, "requires_to_complete"))
            if opened := next((each for each in _thresholds(clause) if _is_crossed_by_ticks(pack, each)), None):
                cause = (
                    "can be opened by regeneration or decay, which pays nothing, so the payout would depend on when "
                    "the player next acts; remove `auto_complete`, or move the condition to `requires`"
                )
                validator.error(opened.at, cause, ("templates", template_id, "auto_complete"))


def _ends_on_a_date(template: Template, board: Board) -> bool:
    windows = filter(None, (template.available, board.available))
    return bool(board.resets and board.on_reset != "keep") or any(
        (each.until or each.every) and each.on_close != "keep" for each in windows
    )


def _thresholds(clause: Clause) -> Iterator[Threshold]:
    for part in clause.parts:
        yield from _thresholds(part) if isinstance(part, Clause) else [part]


def _is_crossed_by_ticks(pack: Pack, threshold: Threshold) -> bool:
    """Whether ticks can take a number from where the threshold does not hold to where it does."""
    (field, id_), level = threshold.quantity, threshold.level
    if field == ITEM.field and (regenerates := pack.items[id_].regenerates):
        return threshold.direction == UP and 0 < level <= regenerates.up_to
    if field == REPUTATION.field and (decays := (faction := pack.factions[id_]).decays):
        if threshold.direction == DOWN:
            return decays.toward <= level < faction.max
        return faction.min < level <= decays.toward
    return False

"""Finds templates that a player could be paid for again and again, with nothing new to do."""

from questledger.domain.content.conditions import Counted, Polarity
from questledger.domain.content.pack import Board, Counter, Objective, Pack, Template, board_id_of
from questledger.domain.content.payouts import payouts_of
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.triggers import Listener, listeners_in, parameter_of
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, passes

_LIMITS = ("max_completions", "max_per_period", "cooldown", "cost", "objectives")
_REMEDY = "give it `max_completions`, `max_per_period`, a `cooldown` or a `cost`"


def check_repeats(validator: Validator) -> None:
    """What needs no new play and costs nothing must have a limit."""
    pack = validator.pack
    for template_id, template in pack.templates.items():
        board_id = board_id_of(pack, template)
        board = validator.boards.get(board_id)
        if board is None or template.max_completions or template.max_per_period or _has_cost(template):
            continue
        at: FieldPath = ("templates", template_id)
        if cause := _endless(pack, template_id, template, board_id, board):
            validator.error((*at, "reward"), cause, *((*at, name) for name in (*_LIMITS, "board")))


def check_feedback(validator: Validator) -> None:
    """Find automatic templates without a limit whose own completion advances them. Needs a valid pack."""
    pack = validator.pack
    for template_id, template in pack.templates.items():
        board_id = board_id_of(pack, template)
        if template.is_limited or not (template.auto_complete and validator.boards[board_id].auto_issue):
            continue
        for objective_id, objective in template.objectives.items():
            listener: Objective | Counter = pack.counters[objective.counter] if objective.counter else objective
            if _counts_completion(listener, template_id, board_id) or _counts_reward(pack, listener, template):
                cause = "counts what this template's own completion raises, so each completion advances the next"
                at = ("templates", template_id, "objectives", objective_id)
                validator.warn(at, cause, kind=WarningKind.FEEDS_ITSELF)


def _has_cost(template: Template) -> bool:
    return bool(template.cost and (template.cost.items or template.cost.reputation))


def _endless(pack: Pack, template_id: ContentId, template: Template, board_id: ContentId, board: Board) -> str | None:
    if board.on_reset == "claim" and not template.objectives:
        return (
            f"is free and has no objectives, and '{board_id}' claims at each reset; "
            "give it `max_per_period` or `max_completions`"
        )
    if template.cooldown:
        return None
    if board.client and not template.objectives:
        return f"a game client could claim this without end, as '{board_id}' has `client`; {_REMEDY}, or objectives"
    if not pack.counters:
        return None
    counted = [objective.counter for objective in template.objectives.values() if objective.counter]
    if len(counted) < (needed := template.objectives_needed or len(template.objectives)):
        return None
    # Whether the template cannot be completed without each counter that it reads.
    read = dict.fromkeys(counted, needed == len(counted))
    for _, condition, polarity in template.requirements():
        if isinstance(condition, Counted):
            is_needed = polarity is Polarity.NEEDED and (condition.needed.min or 0) > 0
            read[condition.id] = read.get(condition.id) or is_needed
    kept = [id_ for id_ in read if id_ in pack.counters and not _resets(pack, id_, template_id, board_id)]
    if not kept or any(is_needed and id_ not in kept for id_, is_needed in read.items()):
        return None
    return f"could be claimed without end once '{kept[0]}' is reached; {_REMEDY}, or reset that counter in its reward"


def _resets(pack: Pack, counter_id: ContentId, template_id: ContentId, board_id: ContentId) -> bool:
    """Whether completing a template puts a counter back to zero."""
    prestige = pack.templates[template_id].reward.resets
    return bool(prestige and counter_id in prestige.counters) or any(
        at[:1] == ("reset_on",)
        and not isinstance(listener, str)
        and _counts_completion(listener, template_id, board_id)
        for at, listener in listeners_in((), pack.counters[counter_id])
    )


def _counts_completion(listener: Listener, template_id: ContentId, board_id: ContentId) -> bool:
    return listener.ledger_event == "contract_completed" and _passes(listener, template=template_id, board=board_id)


def _counts_reward(pack: Pack, listener: Listener, template: Template) -> bool:
    return listener.ledger_event == "item_gained" and any(
        _passes(listener, item=item_id, source="contract_completion")
        for payout in payouts_of(pack, template.reward)
        for item_id in payout.items
    )


def _passes(listener: Listener, **attributes: str) -> bool:
    """A filter on a parameter is taken not to pass."""
    return all(not parameter_of(each) and passes(attributes.get(name), each) for name, each in listener.where.items())

"""Checks of boards and templates: gates, parameters and the settings that need each other."""

from questledger.domain.content.assets import ITEM
from questledger.domain.content.conditions import (
    MAX_GATE_DEPTH,
    AllOf,
    Counted,
    Gate,
    InArm,
    RankBounds,
    Requirement,
    walk,
)
from questledger.domain.content.pack import Template, board_id_of
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.objectives import check_objectives
from questledger.domain.content.validation.triggers import check_distinct_count, check_filter, check_listeners
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, Range


def check_boards(validator: Validator) -> None:
    """Find board settings that cannot work together."""
    pack = validator.pack
    used = {board_id_of(pack, template) for template in pack.templates.values()}
    for board_id, board in pack.boards.items():
        at: FieldPath = ("boards", board_id)
        if board.rerolls and board.offers is None:
            validator.error((*at, "rerolls"), "needs `offers`: without a draw there is nothing to reroll", at)
        if board.rerolls and board.shared:
            validator.error((*at, "rerolls"), "is not allowed on a shared board, whose draw is the same for all")
        if board.on_reset == "claim" and board.resets is None:
            validator.error((*at, "on_reset"), "`claim` needs `resets`", (*at, "resets"))
        if board_id not in used:
            validator.warn(at, "no template is on this board", kind=WarningKind.UNUSED_BOARD)


def check_templates(validator: Validator) -> None:
    """Find broken references and impossible settings in each template."""
    for template_id, template in validator.pack.templates.items():
        at: FieldPath = ("templates", template_id)
        _check_placement(validator, at, template)
        for position, other_id in enumerate(template.excludes):
            if other_id == template_id:
                validator.error((*at, "excludes", position), "a template cannot exclude itself; use max_completions")
            validator.refer((*at, "excludes", position), "templates", other_id)
        for name, gate in template.gates.items():
            _check_gate(validator, (*at, name), gate)
        for name, parameter in template.parameters.items():
            if isinstance(parameter, Range):
                validator.ordered((*at, "parameters", name), parameter)
        check_listeners(validator, at, template)
        check_objectives(validator, at, template)
        if template.cooldown_after and not template.cooldown:
            validator.error((*at, "cooldown_after"), "needs a `cooldown`", (*at, "cooldown"))
        if template.auto_complete and template.reward.choose:
            validator.error((*at, "auto_complete"), "does not go with `choose`, since the player must pick an option")
        if template.auto_complete and not template.objectives:
            validator.error((*at, "auto_complete"), "needs at least one objective", (*at, "objectives"))


def _check_placement(validator: Validator, at: FieldPath, template: Template) -> None:
    board_id = board_id_of(validator.pack, template)
    if not validator.refer((*at, "board"), "boards", board_id):
        return
    board = validator.boards[board_id]
    if template.max_per_period is not None and board.resets is None:
        cause = f"needs a board with `resets`, and '{board_id}' has none"
        validator.error((*at, "max_per_period"), cause, (*at, "board"), ("boards", board_id, "resets"))
    if template.weight == 0 and board.offers is not None and not template.hidden:
        cause = f"unreachable: '{board_id}' issues only what it draws, and a weight of 0 is never drawn"
        validator.warn((*at, "weight"), cause, kind=WarningKind.NEVER_DRAWN)
    if board.auto_issue:
        _check_automatic(validator, at, template, board_id)


def _check_automatic(validator: Validator, at: FieldPath, template: Template, board_id: ContentId) -> None:
    for name in ("cost", "time_limit"):
        if getattr(template, name) is not None:
            validator.error((*at, name), f"is not allowed, because '{board_id}' has `auto_issue`", (*at, "board"))
    if not template.hidden and all(objective.hand_in for objective in template.objectives.values()):
        cause = f"needs an objective that is not a hand-in, because '{board_id}' has `auto_issue`"
        validator.error((*at, "objectives"), cause, (*at, "board"), (*at, "hidden"))


def _check_gate(validator: Validator, at: FieldPath, gate: Gate) -> None:
    for condition, _, depth in walk(gate.condition):
        if isinstance(condition, Requirement):
            _check_requirement(validator, (*at, *condition.at), condition)
        elif isinstance(condition, AllOf) and depth == MAX_GATE_DEPTH:
            validator.error((*at, *condition.at), f"gates nest at most {MAX_GATE_DEPTH} deep")


def _check_requirement(validator: Validator, at: FieldPath, condition: Requirement) -> None:
    if condition.section == ITEM.section:
        known = validator.held(at, condition.id, "required")
    else:
        known = condition.section is None or validator.refer(at, condition.section, condition.id)
    if not isinstance(condition.needed, RankBounds):
        check_filter(validator, at, condition.needed)
    elif known:
        _check_ranks(validator, at, condition.id, condition.needed)
    if known and isinstance(condition, InArm):
        arms = validator.pack.experiments[condition.id].arms
        for arm in condition.needed:
            if validator.refer_within(at, ("experiments", condition.id, "arms"), arms, arm) and not arms[arm]:
                validator.warn(at, f"nobody is in '{arm}', which has a weight of 0")
    elif known and isinstance(condition, Counted) and validator.pack.counters[condition.id].mode == "distinct":
        check_distinct_count(validator, at, condition.needed.min or 0)


def _check_ranks(validator: Validator, at: FieldPath, faction_id: ContentId, wanted: RankBounds) -> None:
    ranks = validator.pack.factions[faction_id].ranks
    home = ("factions", faction_id, "ranks")
    known = [
        end for end in (wanted.min, wanted.max) if end is not None and validator.refer_within(at, home, ranks, end)
    ]
    if len(known) == 2 and ranks[known[0]].from_ > ranks[known[1]].from_:
        validator.error(at, f"min ('{known[0]}') is a higher rank than max ('{known[1]}')")

"""Checks of boards and templates: gates, objectives and the settings that need each other."""

from graphlib import CycleError, TopologicalSorter

from questledger.domain.content.assets import ITEM
from questledger.domain.content.conditions import MAX_GATE_DEPTH, AllOf, Gate, RankBounds, Requirement, walk
from questledger.domain.content.pack import Objective, Template, Trigger, Triggers, default_board
from questledger.domain.content.validation.findings import Validator, WarningKind
from questledger.domain.content.values import Bounds, ContentId, FieldPath, Filter, Variable

MAX_OBJECTIVES = 64


def check_boards(validator: Validator) -> None:
    """Find board settings that cannot work together."""
    pack = validator.pack
    used = {template.board or default_board(pack) for template in pack.templates.values()}
    for board_id, board in pack.boards.items():
        at: FieldPath = ("boards", board_id)
        if board.rerolls and board.offers is None:
            validator.error((*at, "rerolls"), "needs `offers`: without a draw there is nothing to reroll", at)
        if board.rerolls and board.shared:
            validator.error((*at, "rerolls"), "is not allowed on a shared board, whose draw is the same for all")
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
        for name, gate in gates_of(template):
            _check_gate(validator, (*at, name), gate)
        _check_triggers(validator, (*at, "fail_on"), template.fail_on)
        _check_objectives(validator, (*at, "objectives"), template.objectives)
        if template.auto_complete and not template.objectives:
            validator.error((*at, "auto_complete"), "needs at least one objective", (*at, "objectives"))


def gates_of(template: Template) -> list[tuple[str, Gate]]:
    """A template's gates, each with its field's name."""
    gates = (("requires", template.requires), ("requires_to_complete", template.requires_to_complete))
    return [(name, gate) for name, gate in gates if gate is not None]


def _check_placement(validator: Validator, at: FieldPath, template: Template) -> None:
    board_id = template.board or default_board(validator.pack)
    if not validator.refer((*at, "board"), "boards", board_id):
        return
    board = validator.boards[board_id]
    if template.max_per_period is not None and board.resets is None:
        cause = f"needs a board with `resets`, and '{board_id}' has none"
        validator.error((*at, "max_per_period"), cause, (*at, "board"), ("boards", board_id, "resets"))
    if template.weight == 0 and board.offers is not None and not template.hidden:
        cause = f"unreachable: '{board_id}' issues only what it draws, and a weight of 0 is never drawn"
        validator.warn((*at, "weight"), cause, kind=WarningKind.NEVER_DRAWN)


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
        _check_filter(validator, at, condition.needed)
    elif known:
        _check_ranks(validator, at, condition.id, condition.needed)


def _check_ranks(validator: Validator, at: FieldPath, faction_id: ContentId, wanted: RankBounds) -> None:
    ranks = validator.pack.factions[faction_id].ranks
    home = ("factions", faction_id, "ranks")
    known = [
        end for end in (wanted.min, wanted.max) if end is not None and validator.refer_within(at, home, ranks, end)
    ]
    if len(known) == 2 and ranks[known[0]].from_ > ranks[known[1]].from_:
        validator.error(at, f"min ('{known[0]}') is a higher rank than max ('{known[1]}')")


def _check_filter(validator: Validator, at: FieldPath, wanted: Filter | Bounds) -> None:
    if isinstance(wanted, Bounds):
        validator.ordered(at, wanted)
    elif wanted == ():
        validator.error(at, "no value passes an empty list")


def _check_triggers(validator: Validator, at: FieldPath, triggers: Triggers) -> None:
    if isinstance(triggers, tuple):
        for position, trigger in enumerate(triggers):
            _check_triggers(validator, (*at, position), trigger)
    elif isinstance(triggers, Trigger):
        for attribute, wanted in triggers.where.items():
            _check_filter(validator, (*at, "where", attribute), wanted)


def _check_objectives(validator: Validator, at: FieldPath, objectives: dict[ContentId, Objective]) -> None:
    if len(objectives) > MAX_OBJECTIVES:
        validator.error(at, f"a template has at most {MAX_OBJECTIVES} objectives, not {len(objectives)}")
        return
    earlier = {}
    for objective_id, objective in objectives.items():
        _check_objective(validator, (*at, objective_id), objective)
        if after := objective.after if isinstance(objective.after, tuple) else (objective.after,):
            here = (*at, objective_id, "after")
            earlier[objective_id] = [name for name in after if validator.refer_within(here, at, objectives, name)]
    if earlier:
        try:
            TopologicalSorter(earlier).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            validator.error((*at, cycle[0], "after"), f"objectives wait for each other: {' -> '.join(cycle)}")


def _check_objective(validator: Validator, at: FieldPath, objective: Objective) -> None:
    if (objective.event is None) == (objective.hand_in is None):
        validator.error(at, "needs exactly one of `event` and `hand_in`")
    if objective.hand_in is not None:
        validator.held((*at, "hand_in"), objective.hand_in, "handed in")
        if objective.where or objective.mode != "sum":
            validator.warn(at, "`where` and `mode` apply to events, not to a hand-in")
    count = objective.count
    if isinstance(count, Variable) and validator.ordered((*at, "count"), count) and (count.min or 0) < 1:
        validator.error((*at, "count"), "a count starts at 1 or more")
    for attribute, wanted in objective.where.items():
        _check_filter(validator, (*at, "where", attribute), wanted)
    _check_triggers(validator, (*at, "reset_on"), objective.reset_on)
    _check_triggers(validator, (*at, "fail_on"), objective.fail_on)

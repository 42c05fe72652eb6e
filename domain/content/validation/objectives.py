"""Checks of a template's objectives: what each counts, and their order."""

from graphlib import CycleError, TopologicalSorter

from questledger.domain.content.pack import Objective, Template
from questledger.domain.content.validation.triggers import check_distinct_count, check_mode
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, as_tuple

MAX_OBJECTIVES = 64


def check_objectives(validator: Validator, at: FieldPath, template: Template) -> None:
    """Find objectives that cannot be finished. `at` is the template's path."""
    home, objectives = (*at, "objectives"), template.objectives
    if len(objectives) > MAX_OBJECTIVES:
        validator.error(home, f"a template has at most {MAX_OBJECTIVES} objectives, not {len(objectives)}")
        return
    if (needed := template.objectives_needed) and needed > len(objectives):
        validator.error((*at, "objectives_needed"), f"is {needed}, but there are {len(objectives)} objectives", home)
    earlier = {}
    for objective_id, objective in objectives.items():
        _check_objective(validator, (*home, objective_id), objective, template)
        if after := as_tuple(objective.after):
            here = (*home, objective_id, "after")
            earlier[objective_id] = [name for name in after if validator.refer_within(here, home, objectives, name)]
        if objective.mode == "distinct":
            _check_beside_distinct(validator, home, objective_id, objectives)
    if earlier:
        _check_order(validator, home, objectives, earlier)


def _check_objective(validator: Validator, at: FieldPath, objective: Objective, template: Template) -> None:
    if (objective.event, objective.ledger_event, objective.hand_in, objective.counter).count(None) != 3:
        validator.error(at, "needs exactly one of `event`, `ledger_event`, `hand_in` and `counter`")
    is_distinct = objective.mode == "distinct"
    if objective.counter is not None:
        if validator.refer((*at, "counter"), "counters", objective.counter):
            is_distinct = validator.pack.counters[objective.counter].mode == "distinct"
        plain = Objective()
        for name in ("after", "where", "mode", "of", "reset_on", "minus_on"):
            if getattr(objective, name) != getattr(plain, name):
                validator.error((*at, name), "does not go with `counter`: the objective reads the counter as it is")
    else:
        check_mode(validator, at, objective)
    if objective.hand_in is not None:
        validator.held((*at, "hand_in"), objective.hand_in, "handed in")
        if objective.minus_on or is_distinct:
            validator.error((*at, "mode" if is_distinct else "minus_on"), "applies to events, not to a hand-in")
        elif objective.where or objective.mode != "sum":
            validator.warn(at, "`where` and `mode` apply to events, not to a hand-in")
    if (is_distinct or not isinstance(objective.count, int)) and (
        span := validator.span((*at, "count"), objective.count, template.parameters)
    ):
        if span.min < 1:
            validator.error((*at, "count"), f"a count starts at 1 or more, and this can be {span.min}")
        if is_distinct:
            check_distinct_count(validator, (*at, "count"), span.max)


def _check_beside_distinct(
    validator: Validator, home: FieldPath, distinct_id: ContentId, objectives: dict[ContentId, Objective]
) -> None:
    if objectives[distinct_id].after:
        validator.error((*home, distinct_id, "after"), "does not go with `mode: distinct`")
    for other_id, other in objectives.items():
        if (other.after or other.reset_on) and other.mode != "distinct":
            cause = f"is not allowed in a template that has a `distinct` objective, as '{distinct_id}' is"
            validator.error((*home, other_id, "after" if other.after else "reset_on"), cause)


def _check_order(
    validator: Validator,
    home: FieldPath,
    objectives: dict[ContentId, Objective],
    earlier: dict[ContentId, list[ContentId]],
) -> None:
    for objective_id, names in earlier.items():
        for name in names:
            if objectives[name].counter is not None:
                validator.error((*home, objective_id, "after"), f"'{name}' reads a counter, so nothing comes after it")
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        validator.error((*home, cycle[0], "after"), f"objectives wait for each other: {' -> '.join(cycle)}")

"""Checks of shared goals. Their times and rewards are checked with the others."""

from questledger.domain.content.pack import Goal
from questledger.domain.content.validation.triggers import check_listener
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import FieldPath


def check_goals(validator: Validator) -> None:
    """Find goals that cannot count, and tiers that nobody can get."""
    for goal_id, goal in validator.pack.goals.items():
        at = ("goals", goal_id)
        if (goal.event is None) == (goal.ledger_event is None):
            validator.error(at, "needs exactly one of `event` and `ledger_event`")
        if goal.resets is not None and goal.available and goal.available.every:
            validator.error((*at, "resets"), "does not go with `every`, which starts the goal again already")
        if goal.available and goal.available.on_close == "keep":
            validator.error((*at, "available", "on_close"), "is for contracts; a goal ends when its window closes")
        check_listener(validator, at, goal)
        _check_tiers(validator, (*at, "tiers"), goal)


def _check_tiers(validator: Validator, at: FieldPath, goal: Goal) -> None:
    tiers = list(goal.tiers.items())
    for position, (id_, tier) in enumerate(tiers):
        for later_id, later in tiers[position + 1 :]:
            if later.contributed <= tier.contributed and (later.top_percent or 100) >= (tier.top_percent or 100):
                cause = f"nobody gets it: whoever meets it gets '{later_id}', since the last tier that is met pays"
                validator.error((*at, id_), cause, (*at, later_id))
                break

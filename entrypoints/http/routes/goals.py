"""Routes that read shared goals."""

from datetime import datetime
from typing import Annotated

from dishka.integrations.litestar import FromDishka
from litestar import get
from litestar.params import FromPath, QueryParameter

from questledger.domain.players.commands import MAX_TEXT_CHARS
from questledger.domain.services.goals.queries import LEADERS, MAX_LEADERS, GoalQueries
from questledger.domain.views.goals import GoalView, PlayerGoal
from questledger.entrypoints.http.paths import PLAYER

Group = Annotated[str | None, QueryParameter(max_length=MAX_TEXT_CHARS, description="A value of the `group_by` fact.")]
At = Annotated[datetime | None, QueryParameter(description="Read the period that holds this time. By default, now.")]
Leaders = Annotated[int, QueryParameter(ge=0, le=MAX_LEADERS, description="How many leaders or groups to list.")]


@get("/v1/goals")
async def list_goals(goals: FromDishka[GoalQueries]) -> list[GoalView]:
    """List the pack's goals, each in its present period."""
    return await goals.all()


@get("/v1/goals/{goal_id:str}")
async def read_goal(
    goals: FromDishka[GoalQueries],
    goal_id: FromPath[str],
    group: Group = None,
    at: At = None,
    leaders: Leaders = LEADERS,
) -> GoalView:
    """Read a goal's status, total and leaders."""
    return await goals.goal(goal_id, group, at, leaders)


@get(PLAYER + "/goals")
async def list_player_goals(goals: FromDishka[GoalQueries], player_id: FromPath[str]) -> list[PlayerGoal]:
    """List the goals that have started, with this player's group, contribution and tier in each."""
    return await goals.player(player_id)


ROUTES = [list_goals, read_goal, list_player_goals]

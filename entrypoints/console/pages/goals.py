"""The pages about shared goals."""

from datetime import datetime, tzinfo

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromQuery

from questledger.domain.content.goals import CompiledGoal
from questledger.domain.content.schedule import INSTANT, schedule_of
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.goals import GoalView
from questledger.entrypoints.console.pages.content import pack_at
from questledger.entrypoints.console.request import ConsoleRequest

_LEADERS = 25


@get("/goals", needs="list_goals")
async def list_goals(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], goals: FromDishka[GoalQueries]
) -> Response[str]:
    """Every goal in its present period."""
    _, now = await queries.rules_and_time()
    return request.page("goals", goals=await goals.all(), now=now)


@get("/goals/goal", needs="read_goal")
async def show_goal(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    goals: FromDishka[GoalQueries],
    packs: FromDishka[Packs],
    id: FromQuery[str] = "",
    group: FromQuery[str] = "",
    at: FromQuery[datetime | None] = None,
) -> Response[str]:
    """One period of a goal, with its leaders or its leading groups. Once closed, it has the tiers that it closed on."""
    goal = await goals.goal(id, group, at, _LEADERS)
    rules, now = await queries.rules_and_time()
    compiled, pack = rules.goal(goal.goal_id), await pack_at(packs, rules, goal.pack_version or rules.version)
    written = (pack.goals[each] for each in rules.renames.ids("goals", compiled.id) if each in pack.goals)
    return request.page(
        "goal",
        goal=goal,
        written=next(written, compiled.goal),
        earlier=_earlier(compiled, goal, rules.zone),
        pack=pack,
        now=now,
    )


def _earlier(compiled: CompiledGoal, goal: GoalView, zone: tzinfo) -> datetime | None:
    """A moment in the period before this one, if there is one."""
    if goal.starts_at is None:
        return None
    at = goal.starts_at - INSTANT
    if (window := compiled.goal.available) and window.every and not compiled.period_at(at).holds(at):
        at = max(schedule_of(window.every, zone).period_at(at).start, at.replace(year=at.year - 4, day=1))
    return at if compiled.period_at(at).start < goal.starts_at else None


ROUTES = [list_goals, show_goal]

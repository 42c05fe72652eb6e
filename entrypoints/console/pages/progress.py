"""What a player has outside their balances and contracts: counters, seasons, arms, pity, goals and claims."""

from collections.abc import Iterator
from datetime import datetime

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromPath, FromQuery
from msgspec import Struct

from questledger.domain.content.assets import KIND_OF_SECTION
from questledger.domain.content.pack import TableEntry
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Claim, name_of
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import PityState, Reset
from questledger.domain.players.rules.experiments import arm_of
from questledger.domain.players.rules.loot import pity_entries
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.console.causes import Causes
from questledger.entrypoints.console.pages.players import PLAYER, about
from questledger.entrypoints.console.request import ConsoleRequest, paginate
from questledger.entrypoints.console.timeline import ANY_NUMBER, TimelineFilter, filter_timeline

_COUNTERS_LISTED = 20
_CLAIMS_LISTED = 6


class Season(Struct, frozen=True):
    """An item, a skill or a faction that resets, or that a prestige has reset."""

    unit: str
    id: ContentId
    last: Reset | None
    next_at: datetime | None


class PityCount(Struct, frozen=True):
    """The rolls since an entry of a table last came up."""

    table_id: ContentId
    entry: TableEntry
    misses: int


@get(PLAYER + "/progress", needs="read_player")
async def show_progress(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    goals: FromDishka[GoalQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Each part leads to the lines of the timeline that made it."""
    context, pending = await queries.context(player_id)
    rules, player = context.rules, context.player
    counters = paginate(sorted(rules.counters, key=lambda id_: id_ not in player.counters), page, _COUNTERS_LISTED)
    claims = await filter_timeline(history, player_id, TimelineFilter(kind=name_of(Claim)), None, _CLAIMS_LISTED)
    numbers = TimelineFilter(number=ANY_NUMBER)
    return request.page(
        "progress",
        counters=counters,
        values={id_: counter_value(context, id_) for id_ in counters.rows},
        seasons=list(_seasons(context)),
        arms={id_: arm_of(context, id_) for id_ in player.arms | rules.pack.experiments},
        pity=list(_pity_counts(context)),
        goals=await goals.of(context, {}),
        claims=await causes.with_limits([numbers.narrowed(each) for each in claims.items]),
        has_older=claims.next_cursor is not None,
        **await about(context, pending, causes),
    )


def _seasons(context: RuleContext) -> Iterator[Season]:
    timeline = context.rules.timeline
    for section, kind in KIND_OF_SECTION.items():
        for id_ in kind.defined_in(context.rules.pack):
            timed = timeline.assets.get(key := timeline.key_of(section, id_))
            last, next_at = context.player.last_reset(key), timed.schedule.period_at(context.now).end if timed else None
            if last or next_at:
                yield Season(kind.unit, id_, last, next_at)


def _pity_counts(context: RuleContext) -> Iterator[PityCount]:
    """Those of the tables that the player has rolled, or whose shared count they have."""
    player = context.player
    for id_, table in context.rules.pack.reward_tables.items():
        for name, position in pity_entries(table, context.rules.renames).items():
            rule = table.entries[position].pity_rule
            if rule and (id_ in player.pity or rule.key in player.pity_keys):
                own = player.pity.get(id_, PityState()).misses.get(name, 0)
                yield PityCount(id_, table.entries[position], player.pity_keys.get(rule.key, 0) if rule.key else own)


ROUTES = [show_progress]

"""Routes that read all players at once."""

from typing import Annotated

from dishka.integrations.litestar import FromDishka
from litestar import get
from litestar.params import QueryParameter

from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.services.queries.player_list import PlayerList, PlayerSummary
from questledger.domain.services.queries.top import DEFAULT_TOP, TopEarners, TopList
from questledger.domain.views.paging import DEFAULT_LIMIT, Page
from questledger.entrypoints.http.routes.players import Cursor, Limit, Since, Until, parse_time


@get("/v1/players")
async def list_players(
    players: FromDishka[PlayerList], cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[PlayerSummary]:
    """List every player, in the order of their keys."""
    return await players.page(cursor, limit)


@get("/v1/top")
async def list_top_earners(
    earners: FromDishka[TopEarners],
    item_id: Annotated[str, QueryParameter(max_length=MAX_ID_CHARS, description="The item that was gained.")],
    template_id: Annotated[
        str | None, QueryParameter(max_length=MAX_ID_CHARS, description="Only what contracts of this template paid.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = DEFAULT_TOP,
) -> TopList:
    """List who gained the most of an item. A reversed contract counts for nothing."""
    return await earners.top(item_id, template_id, parse_time("since", since), parse_time("until", until), limit)


ROUTES = [list_players, list_top_earners]

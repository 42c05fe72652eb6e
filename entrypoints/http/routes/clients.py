"""Routes that a game client draws its screen from."""

from hashlib import sha256
from typing import Annotated, Any

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromPath, HeaderParameter, QueryParameter

from questledger.domain.content.texts import DEFAULT_LOCALE
from questledger.domain.services.queries.quest_logs import QuestLogs
from questledger.domain.views.quest_log import QuestLog
from questledger.domain.views.stream import PlayerChange
from questledger.entrypoints.http.authentication import TOKEN_PARAMETER, ApiRequest
from questledger.entrypoints.http.event_stream import MEDIA_TYPE, serve_stream
from questledger.entrypoints.http.fast_path import FastPath
from questledger.entrypoints.http.paths import PLAYER
from questledger.entrypoints.http.routes.players import FactList, parse_facts

Locale = Annotated[str, QueryParameter(description="The language of names and descriptions, such as `pt-BR`.")]
IfNoneMatch = Annotated[
    str | None, HeaderParameter(name="If-None-Match", description="The last `ETag`. While it holds, the reply is 304.")
]
After = Annotated[str | None, QueryParameter(description="Begin after this event id or `seq`. By default, begin now.")]
LastEventId = Annotated[
    str | None, HeaderParameter(name="Last-Event-ID", description="The last id received. It overrides `after`.")
]
Token = Annotated[
    str | None,
    QueryParameter(name=TOKEN_PARAMETER, description="A player token, for a client that cannot set a header."),
]


@get(PLAYER + "/quest-log")
async def read_quest_log(
    request: ApiRequest,
    quest_logs: FromDishka[QuestLogs],
    player_id: FromPath[str],
    locale: Locale = DEFAULT_LOCALE,
    fact: FactList = None,
    if_none_match: IfNoneMatch = None,
) -> Response[QuestLog]:
    """Read all that a player's screen draws: boards, progress, locked rewards, balances, ranks, counters, goals."""
    facts = request.user.principal.facts(parse_facts(fact or []))
    body: Any = msgspec.json.encode(await quest_logs.read(player_id, locale, facts))
    # A digest of the reply itself, since time, a publish and the facts each change it with no entry in the journal.
    tag = f'"{sha256(body).hexdigest()[:32]}"'
    headers = {"etag": tag, "cache-control": "private, no-cache"}
    if {tag, "*"} & {each.strip().removeprefix("W/") for each in (if_none_match or "").split(",")}:
        return Response(body[:0], status_code=304, headers=headers)
    return Response(body, headers=headers)


@get(
    PLAYER + "/stream",
    media_type=MEDIA_TYPE,
    middleware=[FastPath(serve_stream, ("after", "last_event_id", "token"))],
    opt={"takes_token_in_query": True},
)
async def stream_player(after: After = None, last_event_id: LastEventId = None, token: Token = None) -> PlayerChange:
    """Follow a player's changes as server-sent events. The data of each is one change.

    A `reset` event says to read the player's state again. An `end` event says why the stream ends, as a problem.
    """
    raise AssertionError("This function describes the route, and `serve_stream` answers it.")


ROUTES = [read_quest_log, stream_player]

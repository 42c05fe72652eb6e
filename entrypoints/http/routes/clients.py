"""Routes that a game client draws its screen from."""

from typing import Annotated

from litestar import get
from litestar.params import HeaderParameter, QueryParameter

from questledger.domain.views.stream import PlayerChange
from questledger.entrypoints.http.authentication import TOKEN_PARAMETER
from questledger.entrypoints.http.event_stream import MEDIA_TYPE, serve_stream
from questledger.entrypoints.http.fast_path import FastPath
from questledger.entrypoints.http.paths import PLAYER

After = Annotated[int | None, QueryParameter(ge=0, description="Begin after this `seq`. By default, begin now.")]
LastEventId = Annotated[
    str | None, HeaderParameter(name="Last-Event-ID", description="The last `seq` received. It overrides `after`.")
]
Token = Annotated[
    str | None,
    QueryParameter(name=TOKEN_PARAMETER, description="A player token, for a client that cannot set a header."),
]


@get(
    PLAYER + "/stream",
    media_type=MEDIA_TYPE,
    middleware=[FastPath(serve_stream, ("after", "last_event_id", "token"))],
    opt={"takes_token_in_query": True},
)
async def stream_player(after: After = None, last_event_id: LastEventId = None, token: Token = None) -> PlayerChange:
    """Follow a player's changes as server-sent events. The data of each is one change, and its id is the `seq`.

    A `reset` event says to read the player's state again. An `end` event says why the stream ends, as a problem.
    """
    raise AssertionError("This function describes the route, and `serve_stream` answers it.")


ROUTES = [stream_player]

"""Routes that read a player."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import get
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.types import Scope

from questledger.adapters.text.timeline import read_story
from questledger.domain.content.values import Value
from questledger.domain.players.contract import Status
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import KINDS, JournalFilter
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.contracts import Instance, Outcome
from questledger.domain.views.journal import JournalEntry
from questledger.domain.views.movements import Delta
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT, Page
from questledger.domain.views.players import BOARD_PAGE, BoardView, PlayerView, Standing
from questledger.domain.views.story import Chapter
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.fast_path import fast_path
from questledger.entrypoints.http.paths import BOARD, CONTRACT, PLAYER, STANDING
from questledger.entrypoints.http.state import services_of

_TIME = {"format": "date-time"}

Limit = Annotated[int, QueryParameter(ge=1, le=MAX_LIMIT, description="The most items to return.")]
Cursor = Annotated[str | None, QueryParameter(description="The `next_cursor` of the page before.")]
Since = Annotated[str | None, QueryParameter(description="Entries from this time on.", schema_extra=_TIME)]
Until = Annotated[str | None, QueryParameter(description="Entries before this time.", schema_extra=_TIME)]
FactList = Annotated[list[str] | None, QueryParameter(max_items=64, description="What the game knows, as `level:23`.")]


@get(PLAYER, middleware=[fast_path()])
async def read_player(scope: Scope) -> PlayerView:
    """Read a player's balances, standings and active contracts."""
    return await services_of(scope).queries.player(**scope["path_params"])


@get(STANDING, middleware=[fast_path()])
async def read_standing(scope: Scope) -> Standing:
    """Read a player's standing and rank with one faction."""
    return await services_of(scope).queries.standing(**scope["path_params"])


@get(BOARD)
async def read_board(
    request: ApiRequest,
    queries: FromDishka[PlayerQueries],
    player_id: FromPath[str],
    board_id: FromPath[str],
    fact: FactList = None,
    cursor: Cursor = None,
    limit: Limit = BOARD_PAGE,
) -> BoardView:
    """Read a board as one player sees it: offers, locked templates and active contracts."""
    principal = request.user.principal
    facts = principal.facts(parse_facts(fact or []))
    return await queries.board(player_id, board_id, facts, cursor, limit, for_client=principal.token is not None)


@get(PLAYER + "/contracts")
async def list_contracts(
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    status: FromQuery[Status | None] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Instance]:
    """List a player's contracts in the order of issue."""
    return await history.contracts(player_id, status, cursor, limit)


@get(CONTRACT)
async def read_contract(
    history: FromDishka[HistoryQueries], player_id: FromPath[str], contract_instance_id: FromPath[str]
) -> Instance:
    """Read one contract."""
    return await history.contract(player_id, contract_instance_id)


@get(CONTRACT + "/outcomes")
async def list_outcomes(
    history: FromDishka[HistoryQueries], player_id: FromPath[str], contract_instance_id: FromPath[str]
) -> Page[Outcome]:
    """List what a contract paid: one outcome if it was completed, and otherwise none."""
    return await history.outcomes(player_id, contract_instance_id)


@get(PLAYER + "/reputation")
async def list_deltas(
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    faction_id: FromQuery[str | None] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Delta]:
    """List every change to a player's standings, with its cause."""
    return await history.deltas(player_id, faction_id, cursor, limit)


def selection(
    since: Since = None,
    until: Until = None,
    kind: Annotated[list[str] | None, QueryParameter(max_items=64, description=f"Any of {', '.join(KINDS)}.")] = None,
    template_id: Annotated[
        str | None, QueryParameter(description="Entries that touch a contract of this template.")
    ] = None,
    correlation_id: FromQuery[str | None] = None,
    order: FromQuery[Literal["oldest_first", "newest_first"]] = "oldest_first",
) -> JournalFilter:
    """The journal filters in a query string."""
    return JournalFilter(
        since=parse_time("since", since),
        until=parse_time("until", until),
        kinds=tuple(kind or ()),
        template_id=template_id,
        correlation_id=correlation_id,
        newest_first=order == "newest_first",
    )


def parse_time(name: str, text: str | None) -> datetime | None:
    """A time in a query string. Litestar would take `2030` for that many seconds into 1970."""
    try:
        return None if text is None else msgspec.convert(text, datetime)
    except msgspec.ValidationError as error:
        raise INVALID_REQUEST(f"`{name}` is a time such as 2030-01-31T18:00:00Z, not {text!r:.60}.") from error


_FILTERED = {"only": Provide(selection, sync_to_thread=False)}


@get(PLAYER + "/journal", dependencies=_FILTERED)
async def list_journal(
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    only: NamedDependency[JournalFilter],
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[JournalEntry]:
    """List a player's journal. Under a filter a page may be short or empty: go on until `next_cursor` is null."""
    return await history.journal(player_id, cursor, limit, only)


@get(PLAYER + "/story", dependencies=_FILTERED)
async def list_story(
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    only: NamedDependency[JournalFilter],
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Chapter]:
    """List a player's journal in words, with each number linked to its cause."""
    return await read_story(history, player_id, cursor, limit, only)


def parse_facts(written: list[str]) -> dict[str, Value]:
    """Facts from `name:value` pairs. A value that is no JSON number, boolean or quoted string is plain text."""
    facts = {}
    for pair in written:
        name, colon, text = pair.partition(":")
        if not colon:
            raise INVALID_REQUEST(f"A fact is written name:value, as in level:23, not {pair!r}.")
        try:
            facts[name] = msgspec.json.decode(text, type=Value)
        except msgspec.DecodeError:
            facts[name] = text
    return facts


ROUTES = [
    read_player,
    read_standing,
    read_board,
    list_contracts,
    read_contract,
    list_outcomes,
    list_deltas,
    list_journal,
    list_story,
]

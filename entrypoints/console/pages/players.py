"""The pages that read a player."""

import re
from collections.abc import Sequence
from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromPath, FromQuery

from questledger.adapters.text.timeline import TimelineLine
from questledger.domain.content.assets import BALANCE_KINDS, REPUTATION
from questledger.domain.content.values import ContentId
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.ports.commit import HashedEntry
from questledger.domain.ports.ledger import JournalStore
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import KINDS
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.search import PlayerSearch
from questledger.domain.views.journal import entry_view
from questledger.domain.views.players import player_view
from questledger.entrypoints.console.causes import Causes
from questledger.entrypoints.console.formatting import player_url
from questledger.entrypoints.console.offers import obstacles_to
from questledger.entrypoints.console.payouts import is_finished
from questledger.entrypoints.console.request import ConsoleRequest, checked, paginate
from questledger.entrypoints.console.timeline import ANY_NUMBER, TimelineFilter, filter_timeline
from questledger.entrypoints.http.routes.players import parse_facts

ENTRY_NOT_FOUND = RefusalCode("entry_not_found", RefusalKind.MISSING)

PLAYER = "/players/{player_id:str}"
_LISTED = 25
_LATEST = 6
_ACTIVE_SHOWN = 12


async def about(context: RuleContext, pending: Sequence[Entry], causes: Causes) -> dict[str, Any]:
    """What every page about a player shows. `pending` are the entries that the read assumed."""
    shown = {"context": context, "player": context.player, "pack": context.rules.pack, "now": context.now}
    last, changed_at = await causes.last_recorded(context.player, pending)
    return shown | {"freeze": await causes.freeze(context.player), "last": last, "changed_at": changed_at}


@get("/players", needs="read_player")
async def find_players(
    request: ConsoleRequest,
    search: FromDishka[PlayerSearch],
    queries: FromDishka[PlayerQueries],
    q: FromQuery[str] = "",
    after: FromQuery[str] = "",
    jump: FromQuery[str] = "",
) -> Response[str]:
    """Search, or list recent players if the query is empty. Enter opens an exact or only match."""
    q = q.strip()
    found = await search.search(q, after, _LISTED + 1) if q else []
    ends = [id_ for id_ in await search.search_ends(q, _LISTED) if id_ not in found] if q and not after else []
    if jump and (q in found or len(found + ends) == 1):
        return request.redirect(player_url(q if q in found else (found + ends)[0]))
    recent = [] if q else await search.recent(_LISTED)
    more = found[_LISTED - 1] if len(found) > _LISTED else None
    _, now = await queries.rules_and_time()
    return request.page("players", q=q, found=found[:_LISTED], ends=ends, more=more, recent=recent, now=now)


@get(PLAYER, needs="read_player")
async def show_player(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Standings, balances, active contracts and the latest changes."""
    context, pending = await queries.context(player_id)
    standings = [
        (id_, faction, standing := standing_of(context.player, id_, faction), rank_at(faction, standing))
        for id_, faction in context.rules.pack.factions.items()
    ]
    standings.sort(key=lambda each: each[0] not in context.player.standings)
    latest = await filter_timeline(history, player_id, TimelineFilter(number=ANY_NUMBER), None, _LATEST)
    active = (view := player_view(context)).active_contracts
    return request.page(
        "player",
        standings=paginate(standings, page, 12),
        balances=[(kind, *each) for kind in BALANCE_KINDS for each in kind.held_by(context.player).items()],
        timers=view.timers,
        due=await _due(context, pending, causes, TimelineFilter()),
        active=active[:_ACTIVE_SHOWN],
        active_count=len(active),
        obstacles=[await causes.obstacle(each) if is_finished(each) else None for each in active[:_ACTIVE_SHOWN]],
        chapters=await causes.with_limits(latest.items[:_LATEST]),
        **await about(context, pending, causes),
    )


@get(PLAYER + "/boards", needs="read_board")
async def show_board(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    board: FromQuery[str] = "",
    facts: FromQuery[str] = "",
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    """A board as the player sees it, given what the game would say of them."""
    context, pending = await queries.context(player_id)
    board_id = context.rules.board(board or context.rules.default_board).id
    values = {
        "boards": context.rules.boards,
        "board_id": board_id,
        "facts": facts,
        **await about(context, pending, causes),
    }
    try:
        pairs = [re.sub(r"\s*:\s*", ":", pair.strip(), count=1) for pair in facts[:2000].split(",") if pair.strip()]
        given = normalize_facts(typed := parse_facts(pairs))
        view = await queries.board(player_id, board_id, typed, cursor, 60)
    except Refused as refused:
        return request.refused("board", refused, view=None, **values)
    obstacles = {each.template_id: obstacles_to(context, view, each) for each in view.offers}
    return request.page("board", view=view, given=given, obstacles=obstacles, **values)


@get(PLAYER + "/timeline", needs="list_story")
async def show_timeline(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    """The journal in words, newest first."""
    context, pending = await queries.context(player_id)
    filters = checked(dict(request.query_params), TimelineFilter)
    page = {
        "filters": filters,
        "kinds": KINDS,
        "filtered": filters != TimelineFilter(),
        **await about(context, pending, causes),
    }
    try:
        entries = await filter_timeline(history, player_id, filters.resolved(context.rules.pack), cursor)
    except Refused as refused:
        return request.refused("timeline", refused, **page)
    chapters, unrecorded = await causes.with_limits(entries.items), None if cursor else _unrecorded(context, filters)
    is_by_line = filters == TimelineFilter(number=filters.number, contract=filters.contract)
    page["due"] = await _due(context, pending, causes, filters) if is_by_line and not cursor else []
    return request.page("timeline", chapters=chapters, older=entries.next_cursor, unrecorded=unrecorded, **page)


async def _due(
    context: RuleContext, pending: Sequence[Entry], causes: Causes, filters: TimelineFilter
) -> list[TimelineLine]:
    """What has fallen due. The player's numbers include it, and the journal does not yet."""
    return [line for each in await causes.worded(context, pending) for line in filters.narrowed(each).lines]


def _unrecorded(context: RuleContext, filters: TimelineFilter) -> tuple[int, int] | None:
    """How far the standing that is traced is from the sum of its changes, and where it is, if its bounds moved it."""
    unit, _, id_ = map(ContentId, filters.number.partition(":"))
    if unit != REPUTATION.unit or (faction := context.rules.pack.factions.get(id_)) is None:
        return None
    standing = standing_of(context.player, id_, faction)
    return (step, standing) if (step := standing - context.player.standings.get(id_, 0)) else None


@get(PLAYER + "/entries/{seq:int}", needs="list_journal")
async def show_entry(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    journal: FromDishka[JournalStore],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    seq: FromPath[int],
) -> Response[str]:
    """One journal entry: what changed, who did it, and under which pack."""
    context, pending = await queries.context(player_id)
    player, last = context.player, context.player.seq - len(pending)
    rows: list[HashedEntry] = await journal.page(player.key, seq - 1, 1) if 1 <= seq <= last else []
    if not rows:
        raise ENTRY_NOT_FOUND(f"The journal of this player has the entries 1 to {last:,}.")
    entry, (chapter,) = entry_view(player, rows[0].entry, rows[0].hash), await causes.worded(context, [rows[0].entry])
    return request.page("entry", entry=entry, chapter=chapter, **await about(context, pending, causes))


ROUTES = [find_players, show_player, show_board, show_timeline, show_entry]

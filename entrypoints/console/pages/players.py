"""The pages that read a player."""

import asyncio
import re
from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromPath, FromQuery
from msgspec.structs import replace

from questledger.adapters.text.timeline import WordedEntry, headline_of, worded
from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Status
from questledger.domain.players.ids import contract_id, ordinal_of
from questledger.domain.players.journal import Entry, contracts_in
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.completion import number_of
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.ports.commit import HashedEntry
from questledger.domain.ports.ledger import ContractInstanceStore, JournalStore
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import KINDS
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.search import PlayerSearch
from questledger.domain.views.journal import entry_view
from questledger.domain.views.players import player_view
from questledger.domain.views.story import TimelineEntry
from questledger.entrypoints.console.formatting import player_url
from questledger.entrypoints.console.request import ConsoleRequest, checked, paginate
from questledger.entrypoints.console.timeline import ANY_NUMBER, TimelineFilter, filter_timeline
from questledger.entrypoints.http.routes.players import parse_facts

ENTRY_NOT_FOUND = RefusalCode("entry_not_found", RefusalKind.MISSING)

PLAYER = "/players/{player_id:str}"
_LISTED = 25
_LATEST = 6
_ACTIVE_SHOWN = 12


def about(context: RuleContext) -> dict[str, Any]:
    """What every page about a player shows."""
    return {"player": context.player, "pack": context.rules.pack, "now": context.now}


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
    if jump and (q in found or len(found) == 1):
        return request.redirect(player_url(q if q in found else found[0]))
    recent = [] if q else await search.recent(_LISTED)
    more = found[_LISTED - 1] if len(found) > _LISTED else None
    _, now = await queries.rules_and_time()
    return request.page(
        "players", q=q, found=found[:_LISTED], more=more, recent=recent, now=now, headline_of=headline_of
    )


@get(PLAYER, needs="read_player")
async def show_player(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Standings, balances, active contracts and the latest changes."""
    context, _ = await queries.context(player_id)
    standings = [
        (id_, faction, standing := standing_of(context.player, id_, faction), rank_at(faction, standing))
        for id_, faction in context.rules.pack.factions.items()
    ]
    standings.sort(key=lambda each: each[0] not in context.player.standings)
    latest = await filter_timeline(history, player_id, TimelineFilter(number=ANY_NUMBER), None, _LATEST)
    active = player_view(context).active_contracts
    return request.page(
        "player",
        standings=paginate(standings, page, 12),
        balances=[(kind.unit, *each) for kind in BALANCE_KINDS for each in kind.held_by(context.player).items()],
        active=active[:_ACTIVE_SHOWN],
        active_count=len(active),
        chapters=latest.items[:_LATEST],
        **about(context),
    )


@get(PLAYER + "/boards", needs="read_board")
async def show_board(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    player_id: FromPath[str],
    board: FromQuery[str] = "",
    facts: FromQuery[str] = "",
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    """A board as the player sees it, given what the game would say of them."""
    context, _ = await queries.context(player_id)
    board_id = context.rules.board(board or context.rules.default_board).id
    values = {"boards": context.rules.boards, "board_id": board_id, "facts": facts, **about(context)}
    try:
        pairs = [re.sub(r"\s*:\s*", ":", pair.strip(), count=1) for pair in facts[:2000].split(",") if pair.strip()]
        given = normalize_facts(typed := parse_facts(pairs))
        view = await queries.board(player_id, board_id, typed, cursor, 60)
    except Refused as refused:
        return request.refused("board", refused, view=None, **values)
    return request.page("board", view=view, context=context, given=given, **values)


@get(PLAYER + "/timeline", needs="list_story")
async def show_timeline(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    """The journal in words, newest first."""
    context, _ = await queries.context(player_id)
    filters = checked(dict(request.query_params), TimelineFilter)
    entries = await filter_timeline(history, player_id, filters, cursor)
    return request.page(
        "timeline",
        entries=entries,
        filters=filters,
        kinds=KINDS,
        filtered=filters != TimelineFilter(),
        **about(context),
    )


@get(PLAYER + "/entries/{seq:int}", needs="list_journal")
async def show_entry(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    journal: FromDishka[JournalStore],
    contracts: FromDishka[ContractInstanceStore],
    player_id: FromPath[str],
    seq: FromPath[int],
    done: FromQuery[str] = "",
) -> Response[str]:
    """One journal entry: what changed, who did it, and under which pack."""
    context, pending = await queries.context(player_id)
    player, last = context.player, context.player.seq - len(pending)
    rows: list[HashedEntry] = await journal.page(player.key, seq - 1, 1) if 1 <= seq <= last else []
    if not rows:
        raise ENTRY_NOT_FOUND(f"The journal of this player has the entries 1 to {last:,}.")
    entry, chapter = entry_view(player, rows[0].entry, rows[0].hash), await _worded(contracts, context, rows[0].entry)
    return request.page("entry", entry=entry, chapter=chapter, last=last, done=done, **about(context))


@get(PLAYER + "/contracts", needs="list_contracts")
async def list_contracts(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    active: FromQuery[str] = "",
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Contracts, newest first."""
    context, _ = await queries.context(player_id)
    player = context.player
    paged = paginate(sorted(player.contracts, reverse=True) if active else range(player.issued, 0, -1), page, _LISTED)
    numbers = list(paged.rows)
    if numbers and not active:
        numbers = (await history.numbers_from(player.key, numbers[-1], len(numbers)))[::-1]
    ids, ordinals = [contract_id(player.key, number) for number in numbers], list(map(ordinal_of, numbers))
    contracts = await asyncio.gather(*(history.contract(player_id, id_) for id_ in ids))
    return request.page(
        "contracts", paged=paged, contracts=contracts, ordinals=ordinals, active=active, **about(context)
    )


@get(PLAYER + "/contracts/{instance_id:str}", needs="read_contract")
async def show_contract(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    contracts: FromDishka[ContractInstanceStore],
    player_id: FromPath[str],
    instance_id: FromPath[str],
) -> Response[str]:
    """A contract's terms, its progress and how it ended."""
    context, _ = await queries.context(player_id)
    contract = await history.contract(player_id, instance_id)
    place = (context.player.key, number_of(context.player, instance_id))
    endings = [] if contract.status is Status.ACTIVE else await contracts.endings([place])
    chapters = [await _worded(contracts, context, entry) for _, entry in endings if entry]
    own = TimelineFilter(contract=contract.contract_instance_id)
    chapters = [replace(each, lines=list(filter(own.keeps, each.lines))) for each in chapters]
    return request.page("contract", contract=contract, chapters=chapters, **about(context))


async def _worded(contracts: ContractInstanceStore, context: RuleContext, entry: Entry) -> WordedEntry:
    numbers = contracts_in(entry)
    templates: dict[int, ContentId] = await contracts.templates(context.player.key, numbers) if numbers else {}
    return worded(TimelineEntry(context.player.key, entry, templates))


ROUTES = [find_players, show_player, show_board, show_timeline, show_entry, list_contracts, show_contract]

"""The pages that read a player's contracts."""

import asyncio

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromPath, FromQuery

from questledger.domain.players.commands import ForceComplete, Reterm, Reverse, Void, name_of
from questledger.domain.players.contract import Status
from questledger.domain.players.ids import contract_id, ordinal_of
from questledger.domain.players.journal import contract_in, endings_in
from questledger.domain.players.rules.completion import number_of
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.contracts import Instance
from questledger.entrypoints.console.causes import Causes
from questledger.entrypoints.console.pages.actions import ACTIONS
from questledger.entrypoints.console.pages.players import PLAYER, about
from questledger.entrypoints.console.payouts import is_finished, paid
from questledger.entrypoints.console.request import ConsoleRequest, paginate
from questledger.entrypoints.console.timeline import TimelineFilter

_LISTED = 25


@get(PLAYER + "/contracts", needs="list_contracts")
async def list_contracts(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    active: FromQuery[str] = "",
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Contracts, newest first, with what each paid."""
    context, pending = await queries.context(player_id)
    player = context.player
    paged = paginate(sorted(player.contracts, reverse=True) if active else range(player.issued, 0, -1), page, _LISTED)
    numbers = list(paged.rows)
    if numbers and not active:
        numbers = (await history.numbers_from(player.key, numbers[-1], len(numbers)))[::-1]
    contracts = await asyncio.gather(*(history.contract(player_id, contract_id(player.key, each)) for each in numbers))
    payouts = paid(await causes.endings(player, pending, numbers))
    rows = [(each, ordinal_of(number), payouts.get(number)) for each, number in zip(contracts, numbers, strict=True)]
    return request.page("contracts", paged=paged, rows=rows, active=active, **await about(context, pending, causes))


@get(PLAYER + "/contracts/{instance_id:str}", needs="read_contract")
async def show_contract(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    instance_id: FromPath[str],
) -> Response[str]:
    """A contract's terms and progress, how it ended or why it is unpaid, and what can be done to it."""
    context, pending = await queries.context(player_id)
    player, contract = context.player, await history.contract(player_id, instance_id)
    number = number_of(player, instance_id)
    entries = await causes.endings(player, pending, [number])
    entries = [entry for entry in entries if any(each.contract.number == number for each in endings_in(entry))][:1]
    payout = paid(entries).get(number)
    stored = player.contracts.get(number) or contract_in(entries[0], number)
    if contract.reversed_at and (reversal := await causes.reversal(player, number)):
        entries.append(reversal)
    own, chapters = TimelineFilter(contract=contract.contract_instance_id), await causes.worded(context, entries)
    return request.page(
        "contract",
        contract=contract,
        payout=payout,
        is_automatic=bool(stored.extras and stored.extras.is_automatic),
        chapters=[*map(own.narrowed, chapters[:1]), *chapters[1:]],
        obstacle=await causes.obstacle(contract) if is_finished(contract) else None,
        is_finished=is_finished(contract),
        offered={kind: ACTIONS[kind].title for kind in await _offered(request, causes, contract)},
        **await about(context, pending, causes),
    )


async def _offered(request: ConsoleRequest, causes: Causes, contract: Instance) -> list[str]:
    """The actions that this reader may take, and that would work."""
    is_active = contract.status is Status.ACTIVE
    kinds = ["set_progress"] if is_active and not all(each.hand_in for each in contract.objectives.values()) else []
    for kind in (ForceComplete, Reterm, Void) if is_active else (Reverse,):
        command = kind(contract.player_id, contract.contract_instance_id, reason="preview")
        if request.may(name_of(kind)) and await causes.would_apply(command):
            kinds.append(name_of(kind))
    return [kind for kind in kinds if request.may(kind, "preview_command")]


ROUTES = [list_contracts, show_contract]

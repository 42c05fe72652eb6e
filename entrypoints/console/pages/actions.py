"""What support does to a player: a form, a preview, and a confirmation that applies once."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.exceptions import NotFoundException
from litestar.params import FromPath
from msgspec import Struct

from questledger.domain.content.assets import ASSET_KINDS, BALANCE_KINDS, assets_in
from questledger.domain.players import commands
from questledger.domain.players.commands import Command, ContractCommand, name_of
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.refusals import INVALID_REQUEST, Refusal, Refused
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.receipts import Receipt
from questledger.entrypoints.console.formatting import player_url
from questledger.entrypoints.console.pages.players import PLAYER, about
from questledger.entrypoints.console.request import ConsoleRequest, Form, checked, reason_in, whole_number
from questledger.entrypoints.http.problems import STATUSES

ROWS = 3
_FIELDS = {kind.unit: kind.field for kind in ASSET_KINDS}


class Action(Struct, frozen=True):
    """A command as the console offers it. `units` are what its form takes amounts of."""

    command: type[Command]
    title: str
    meaning: str
    units: tuple[str, ...] = ()


ACTIONS = {
    name_of(action.command): action
    for action in (
        Action(
            commands.Grant,
            "Grant",
            "Give items, experience or standing. Standing spills over and pays ranks, as it does in play.",
            tuple(kind.unit for kind in ASSET_KINDS),
        ),
        Action(
            commands.Correct,
            "Adjust balances",
            "Add or take away: a negative amount takes. This works on a frozen player too.",
            tuple(kind.unit for kind in BALANCE_KINDS),
        ),
        Action(commands.SetStanding, "Set a standing", "Set it outright. Nothing spills over, and no rank pays."),
        Action(commands.Freeze, "Freeze", "Play stops until they are unfrozen. Support can still adjust them."),
        Action(commands.Unfreeze, "Unfreeze", "The player can take and complete contracts again."),
        Action(commands.Reverse, "Reverse", "Take back what this contract paid, or give back what it cost."),
        Action(commands.Void, "Void", "End this contract with no penalty, and return what was handed in."),
        Action(commands.ForceComplete, "Complete and pay", "Pay this contract now, whatever its objectives say."),
        Action(commands.SetProgress, "Set progress", "Set how far one objective has come."),
        Action(commands.Reterm, "Update terms", "Move this contract to the pack in force, and keep its progress."),
    )
}


class Move(Struct, frozen=True):
    """One number that a command would move. The game's own inventory has no `after` here."""

    unit: str
    subject_id: str
    amount: int
    after: int | None
    source_kind: str
    requested: int | None = None


@get(PLAYER + "/do/{kind:str}", needs="preview_command")
async def show_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    player_id: FromPath[str],
    kind: FromPath[str],
) -> Response[str]:
    """An action's form."""
    return request.page("action", **await _context(request, queries, history, player_id, kind, request.query_params))


@post(PLAYER + "/do/{kind:str}/preview", needs="preview_command")
async def preview_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    preview: FromDishka[Preview],
    player_id: FromPath[str],
    kind: FromPath[str],
    data: Form,
) -> Response[str]:
    """What the form would do. Its confirmation carries a new idempotency key."""
    context = await _context(request, queries, history, player_id, kind, data)
    confirmation = data | {"once": f"console-{secrets.token_hex(12)}"}
    try:
        receipt = await preview.receipt(CommandEnvelope(_command(kind, player_id, confirmation), request.user.actor))
    except Refused as refused:
        return request.page("action", STATUSES[refused.refusal.kind], error=str(refused), **context)
    moves = list(_moves(context["player"], receipt)) if isinstance(receipt, Receipt) else []
    return request.page("action", receipt=receipt, moves=moves, confirmation=confirmation, **context)


@post(PLAYER + "/do/{kind:str}", needs="read_player")
async def apply_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    ledger: FromDishka[Ledger],
    player_id: FromPath[str],
    kind: FromPath[str],
    data: Form,
) -> Response[str]:
    """Apply what was previewed. Sent twice, it leads to the same journal entry."""
    context = await _context(request, queries, history, player_id, kind, data)
    result: Any = await ledger.submit(
        CommandEnvelope(_command(kind, player_id, data), request.user.actor, request.user.request_id)
    )
    if isinstance(result, Refusal):
        # The commit may have succeeded without a reply, so another try must carry the same key.
        again = {"confirmation": data} if STATUSES[result.kind] >= 429 else {}
        return request.page("action", STATUSES[result.kind], error=result.detail, **again, **context)
    done = "before" if result.replayed else "now"
    return request.redirect(player_url(context["player"].player_id, f"/entries/{result.seq}", done=done))


async def _context(
    request: ConsoleRequest,
    queries: PlayerQueries,
    history: HistoryQueries,
    player_id: str,
    kind: str,
    form: Mapping[str, str],
) -> dict[str, Any]:
    if kind not in ACTIONS:
        raise NotFoundException
    request.require(kind)
    context, _ = await queries.context(player_id)
    action, contract = ACTIONS[kind], None
    if issubclass(action.command, ContractCommand):
        contract = await history.contract(player_id, form.get("contract", ""))
    return {"kind": kind, "action": action, "contract": contract, "form": form, "rows": ROWS, **about(context)}


def _command(kind: str, player_id: str, form: Mapping[str, str]) -> Command:
    action = ACTIONS[kind]
    values: dict[str, Any] = {
        "player_id": player_id,
        "reason": reason_in(form),
        "idempotency_key": form.get("once", ""),
    }
    values["correlation_id"] = form.get("ticket", "").strip() or None
    if issubclass(action.command, ContractCommand):
        values["contract_instance_id"] = form.get("contract", "")
    if action.units:
        values |= _amounts(form, action.units)
    elif action.command is commands.SetStanding:
        values |= {"faction_id": form.get("what", ""), "standing": whole_number(form.get("amount", ""), "The standing")}
    elif action.command is commands.SetProgress:
        values |= {"objective_id": form.get("what", ""), "current": whole_number(form.get("amount", ""), "Progress")}
    return checked(values, action.command)


def _amounts(form: Mapping[str, str], units: tuple[str, ...]) -> dict[str, dict[str, int]]:
    amounts: dict[str, dict[str, int]] = {}
    for row in range(ROWS):
        what, typed = form.get(f"what{row}", ""), form.get(f"amount{row}", "").strip()
        if row and not (what or typed):
            continue
        unit, _, id_ = what.partition(":")
        if unit not in units:
            raise INVALID_REQUEST(f"Choose what the amount in row {row + 1} is of.")
        amount = whole_number(typed, "An amount")
        if amount < 1 and unit != "reputation" and "reputation" in units:
            raise INVALID_REQUEST("A grant gives at least 1. To take something away, use Adjust.")
        own = amounts.setdefault(_FIELDS[unit], {})
        own[id_] = own.get(id_, 0) + amount
    return amounts


def _moves(player: Player, receipt: Receipt) -> Iterator[Move]:
    held = {kind: dict(kind.held_by(player)) for kind in BALANCE_KINDS}
    for transfer in receipt.transfers:
        for kind, id_, amount in assets_in(transfer, BALANCE_KINDS):
            after = held[kind][id_] = held[kind].get(id_, 0) + amount
            yield Move(kind.unit, id_, amount, after, transfer.source_kind)
        for id_, amount in transfer.external_items.items():
            yield Move("external_item", id_, amount, None, transfer.source_kind)
    for each in receipt.deltas:
        moved = (each.delta_amount, each.resulting_standing, each.source_kind, each.requested_amount)
        yield Move("reputation", each.faction_id, *moved)


ROUTES = [show_action, preview_action, apply_action]

"""What support does to a player: a form, a preview, and a confirmation that applies once."""

import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.exceptions import NotFoundException
from litestar.params import FromPath
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, BALANCE_KINDS
from questledger.domain.players import commands
from questledger.domain.players.changes import KeyUsed
from questledger.domain.players.commands import Command, ContractCommand, name_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.completion import number_of
from questledger.domain.ports.ledger import CommandEnvelope, JournalStore
from questledger.domain.refusals import INVALID_REQUEST, Refusal, Refused
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.console.causes import Causes
from questledger.entrypoints.console.formatting import COUNTERS, player_url
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.pages.players import PLAYER, about
from questledger.entrypoints.console.payouts import counters_moved, effect_digest, gates_moved, moves_in, ranks_paid
from questledger.entrypoints.console.refusals import why_refused
from questledger.entrypoints.console.request import (
    DATABASE_DOWN,
    ConsoleRequest,
    Form,
    checked,
    reason_in,
    whole_number,
)
from questledger.entrypoints.http.problems import STATUSES

ROWS = 3
_FIELDS = {kind.unit: kind.field for kind in ASSET_KINDS} | {COUNTERS: COUNTERS}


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
            "Adjust",
            "Move balances or counters: a negative amount takes. This works on a frozen player too.",
            (*(kind.unit for kind in BALANCE_KINDS), COUNTERS),
        ),
        Action(commands.SetStanding, "Set a standing", "Set it outright. Nothing spills over, and no rank pays."),
        Action(commands.Freeze, "Freeze", "Play stops until they are unfrozen. Support can still adjust them."),
        Action(commands.Unfreeze, "Unfreeze", "The player can take and complete contracts again."),
        Action(commands.Reverse, "Reverse", "Take back what this contract paid, and give back what it cost."),
        Action(commands.Void, "Void", "End this contract with no penalty, and return its cost and hand-ins."),
        Action(commands.ForceComplete, "Complete and pay", "Pay this contract now, whatever its objectives say."),
        Action(commands.SetProgress, "Set progress", "Set how far one objective has come."),
        Action(commands.Reterm, "Update terms", "Move this contract to the pack in force, and keep its progress."),
    )
}


def _refill(path: Mapping[str, str], form: Mapping[str, str]) -> str:
    """The form's page, filled in as it was, for someone who must sign in first."""
    typed = {name: value for name, value in form.items() if name not in ("form_token", "once", "expected")}
    return player_url(path["player_id"], f"/do/{quote(path['kind'])}", **typed)


@get(PLAYER + "/do/{kind:str}", needs="preview_command")
async def show_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    player_id: FromPath[str],
    kind: FromPath[str],
) -> Response[str]:
    """An action's form."""
    page = await _page(request, queries, history, causes, player_id, kind, request.query_params)
    return request.page("action", **page)


@post(PLAYER + "/do/{kind:str}/preview", needs="preview_command", refill=_refill)
async def preview_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    preview: FromDishka[Preview],
    player_id: FromPath[str],
    kind: FromPath[str],
    data: Form,
) -> Response[str]:
    """What the form would do."""
    page = await _page(request, queries, history, causes, player_id, kind, data)
    try:
        return request.page("action", **page, **await _previewed(request, causes, preview, page))
    except Refused as refused:
        return _refused(request, refused.refusal, page)


@post(PLAYER + "/do/{kind:str}", needs="read_player", refill=_refill)
async def apply_action(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    history: FromDishka[HistoryQueries],
    causes: FromDishka[Causes],
    preview: FromDishka[Preview],
    journal: FromDishka[JournalStore],
    ledger: FromDishka[Ledger],
    player_id: FromPath[str],
    kind: FromPath[str],
    data: Form,
) -> Response[str]:
    """Apply what was previewed, or if its effect has changed, preview it again. Sent twice, it applies once."""
    page = await _page(request, queries, history, causes, player_id, kind, data)
    player, once, expected = page["player"], data.get("once"), data.get("expected")
    if not (once and expected):
        raise INVALID_REQUEST("Preview this first.")
    envelope = CommandEnvelope(_command(kind, player_id, data, once), request.user.actor, request.user.request_id)
    try:
        fresh = await _previewed(request, causes, preview, page)
        is_stale = fresh["receipt"].replayed or fresh["confirmation"]["expected"] != expected
        if is_stale and not getattr(await preview.receipt(envelope), "replayed", False):
            return request.page("action", 409, is_stale=True, **page, **fresh)
    except Refused:
        pass  # The ledger gives the same refusal and logs it, or else the first receipt of a repeat.
    result: Any = await ledger.submit(envelope)
    if isinstance(result, Refusal):
        # The commit may have succeeded without a reply, so another try must carry the same key.
        outcome = {"confirmation": data} if STATUSES[result.kind] >= 429 else {"is_refused": True}
        return _refused(request, result, page | outcome)
    (row,) = await journal.page(player.key, result.seq - 1, 1)
    notice = _notice(row.entry, once, effect_digest(result, player) == expected)
    return request.redirect(player_url(player.player_id, f"/entries/{result.seq}"), notice)


def _notice(entry: Entry, once: str, is_as_previewed: bool) -> Notice:
    if entry.idempotency_key != once:
        return Notice(f"Nothing was done: {entry.actor} had already done it, and this is the record.", "warn")
    if entry.changes == [KeyUsed()]:
        return Notice("Nothing was changed: it was already so.", "warn")
    if not is_as_previewed:
        return Notice("It was applied, but not as previewed: the player had just changed. Check this record.", "warn")
    return Notice("Done. It was applied as previewed, and this is its record.")


def _refused(request: ConsoleRequest, refusal: Refusal, page: dict[str, Any]) -> Response[str]:
    status = STATUSES[refusal.kind]
    error = DATABASE_DOWN if status == 503 else why_refused(page["context"], refusal)
    return request.page("action", status, error=error, **page)


async def _page(
    request: ConsoleRequest,
    queries: PlayerQueries,
    history: HistoryQueries,
    causes: Causes,
    player_id: str,
    kind: str,
    form: Mapping[str, str],
) -> dict[str, Any]:
    if kind not in ACTIONS:
        raise NotFoundException
    request.require(kind)
    context, pending = await queries.context(player_id)
    action, contract = ACTIONS[kind], None
    if issubclass(action.command, ContractCommand):
        contract = await history.contract(player_id, form.get("contract", ""))
    shown = {"kind": kind, "action": action, "contract": contract, "form": form}
    return shown | await about(context, pending, causes)


async def _previewed(request: ConsoleRequest, causes: Causes, preview: Preview, page: dict[str, Any]) -> dict[str, Any]:
    """What a form would do now, and a confirmation with a new idempotency key."""
    before, form, contract, player = page["context"], page["form"], page["contract"], page["player"]
    once, command = f"console-{secrets.token_hex(12)}", _command(page["kind"], player.player_id, form, None)
    # A command that changes nothing is seen to only if it has no key to use up.
    command = replace(command, idempotency_key=once) if command.needs_key else command
    dry_run = preview.dry_run_ledger()
    (receipt,) = await dry_run.submit_all([CommandEnvelope(command, request.user.actor)])
    if isinstance(receipt, Refusal):
        raise Refused(receipt)
    after = RuleContext(dry_run.player or player, before.rules, before.now, before.secret)
    shown = {
        "receipt": receipt,
        "moves": [*moves_in(receipt, player), *counters_moved(before, after)],
        "gates": gates_moved(before, after),
        "same_ticket": await causes.under_ticket(player, form.get("ticket", "")),
        "confirmation": dict(form) | {"once": once, "expected": effect_digest(receipt, player)},
    }
    if isinstance(command, commands.Reverse):
        number = number_of(player, contract.contract_instance_id)
        shown["ranks"] = list(ranks_paid(await causes.endings(player, (), [number]), number, after))
    elif isinstance(command, commands.ForceComplete):
        shown["obstacle"] = await causes.obstacle(contract)
    return shown


def _command(kind: str, player_id: str, form: Mapping[str, str], key: str | None) -> Command:
    action = ACTIONS[kind]
    values: dict[str, Any] = {"player_id": player_id, "reason": reason_in(form), "idempotency_key": key}
    values["correlation_id"] = form.get("ticket", "").strip() or None
    if issubclass(action.command, ContractCommand):
        values["contract_instance_id"] = form.get("contract", "")
    if action.units:
        values |= amounts_in(form, action.units)
    elif action.command is commands.SetStanding:
        values |= {"faction_id": form.get("what", ""), "standing": whole_number(form.get("amount", ""), "The standing")}
    elif action.command is commands.SetProgress:
        values |= {"objective_id": form.get("what", ""), "current": whole_number(form.get("amount", ""), "Progress")}
    elif action.command is commands.ForceComplete:
        values["choice"] = form.get("choice") or None
    return checked(values, action.command)


def amounts_in(form: Mapping[str, str], units: tuple[str, ...]) -> dict[str, dict[str, int]]:
    """The rows of a form, as the fields of a command. Only a form that takes counters takes balances away."""
    amounts: dict[str, dict[str, int]] = {}
    for row in range(ROWS):
        what, typed = form.get(f"what{row}", ""), form.get(f"amount{row}", "").strip()
        if row and not (what or typed):
            continue
        unit, _, id_ = what.partition(":")
        if unit not in units:
            raise INVALID_REQUEST(f"Choose what the amount in row {row + 1} is of.")
        amount = whole_number(typed, "An amount")
        if amount < 1 and unit != "reputation" and COUNTERS not in units:
            raise INVALID_REQUEST("A grant gives at least 1. To take something away, use Adjust.")
        own = amounts.setdefault(_FIELDS[unit], {})
        own[id_] = own.get(id_, 0) + amount
    return amounts


ROUTES = [show_action, preview_action, apply_action]

"""The pages that preview, start, follow and reverse a mass grant."""

from collections.abc import Mapping
from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromQuery
from msgspec.structs import replace

from questledger.domain.content.assets import ITEM
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants
from questledger.entrypoints.console.formatting import counted, url
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.pages.actions import amounts_in
from questledger.entrypoints.console.request import ConsoleRequest, Form, checked, reason_in

_LISTED = 10


@get("/grants", needs="list_mass_grants")
async def list_grants(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    grants: FromDishka[MassGrants],
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    """The grants, latest first. The progress of each is fetched when it comes into view."""
    return request.page("grants", page=await grants.stored_page(cursor, _LISTED), **await _about(queries))


@get("/grants/new", needs="start_mass_grant")
async def show_grant_form(request: ConsoleRequest, queries: FromDishka[PlayerQueries]) -> Response[str]:
    """The form of a new grant."""
    return request.page("grant_form", form={}, **await _about(queries))


@post("/grants/preview", needs="start_mass_grant")
async def preview_grant(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], grants: FromDishka[MassGrants], data: Form
) -> Response[str]:
    """Who would be paid, and how much in all."""
    page = {"form": data, **await _about(queries)}
    try:
        return request.page("grant_form", grant=await grants.start(_dry_run(data), request.user.actor), **page)
    except Refused as refused:
        return request.refused("grant_form", refused, **page)


@post("/grants", needs="start_mass_grant")
async def start_grant(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], grants: FromDishka[MassGrants], data: Form
) -> Response[str]:
    """Queue the payouts. Sent twice, it makes one grant."""
    try:
        grant = await grants.start(asked := _dry_run(data), request.user.actor)
        notice = Notice(f"Nothing was added: {grant.actor} had already started this grant.", "warn")
        if grant.status == "new":
            grant = await grants.start(replace(asked, dry_run=False), request.user.actor)
            notice = Notice(f"The grant has started, for {counted(grant.players, 'player')}.")
    except Refused as refused:
        return request.refused("grant_form", refused, form=data, **await _about(queries))
    return request.redirect(url("/grants/grant", key=grant.key), notice)


@get("/grants/grant", needs="read_mass_grant")
async def show_grant(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    grants: FromDishka[MassGrants],
    key: FromQuery[str] = "",
) -> Response[str]:
    """A grant's terms, and how many of its players are at each stage."""
    return request.page("grant", grant=await grants.get(key), **await _about(queries))


@post("/grants/reverse", needs="reverse_mass_grant")
async def reverse_grant(request: ConsoleRequest, grants: FromDishka[MassGrants], data: Form) -> Response[str]:
    """Stop a grant, and queue taking it back."""
    grant = await grants.get(data.get("key", ""))
    if grant.reversal:
        notice = Notice(f"Nothing was done: {grant.reversal.actor} had already reversed it.", "warn")
    else:
        await grants.reverse(grant.key, request.user.actor, reason_in(data))
        notice = Notice("The grant is stopped, and its reversal has started.")
    return request.redirect(url("/grants/grant", key=grant.key), notice)


def _dry_run(form: Mapping[str, str]) -> MassGrantRequest:
    listed = [line.strip() for line in form.get("players", "").splitlines() if line.strip()]
    if (to_all := form.get("who") == "all") == bool(listed):
        raise INVALID_REQUEST("Choose every player and leave the list empty, or choose the list and fill it in.")
    values = {"key": form.get("key", "").strip(), "reason": reason_in(form), **amounts_in(form, (ITEM.unit,))}
    if not values["key"]:
        raise INVALID_REQUEST("Give the grant a name, such as outage-0412.")
    return checked(values | {"all_players": to_all, "player_ids": listed or None, "dry_run": True}, MassGrantRequest)


async def _about(queries: PlayerQueries) -> dict[str, Any]:
    rules, now = await queries.rules_and_time()
    return {"pack": rules.pack, "now": now}


ROUTES = [list_grants, show_grant_form, preview_grant, start_grant, show_grant, reverse_grant]

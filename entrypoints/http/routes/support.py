"""Routes for support work: previews, pauses, repairs, mass grants, export and erasure."""

from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import get, post
from litestar.params import FromPath, JSONBody
from litestar.response import Stream

from questledger.adapters.files.players import export_json
from questledger.domain.players.commands import Input, Text
from questledger.domain.ports import ledger
from questledger.domain.ports.packs import Pause
from questledger.domain.services.packs.pauses import Pauses, Pausing
from questledger.domain.services.support.erasure import Erased, Erasure
from questledger.domain.services.support.exports import Exports
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants, MassGrantView
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.support.repairs import Repair, Repairs, RepairStep
from questledger.domain.views.paging import Page
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.paths import PLAYER
from questledger.entrypoints.http.routes.commands import AnyCommand
from questledger.entrypoints.http.routes.players import Cursor

TEMPLATE = "/v1/templates/{template_id:str}"


class Why(Input, frozen=True):
    """A reason, for the audit log."""

    reason: Text | None = None


class GrantReversalRequest(Why, frozen=True):
    """A reason, for the journal. A dry run needs none."""

    dry_run: bool = False


class Previewed(Input, frozen=True):
    """One command, written as in a batch."""

    command: AnyCommand


@post("/v1/preview", status_code=200)
async def preview_command(request: ApiRequest, preview: FromDishka[Preview], data: JSONBody[Previewed]) -> Any:
    """Get the receipt or refusal that a command would get now. Nothing is applied."""
    return await preview.receipt(ledger.CommandEnvelope(data.command, request.user.actor))


@get("/v1/pauses")
async def list_pauses(pauses: FromDishka[Pauses]) -> list[Pause]:
    """List the paused templates."""
    return await pauses.all()


@post(TEMPLATE + "/pause", status_code=200)
async def pause_template(
    request: ApiRequest, pauses: FromDishka[Pauses], template_id: FromPath[str], data: JSONBody[Why]
) -> Pausing:
    """Stop issuing a template at once, and hold the payouts of its active contracts."""
    return await pauses.pause(template_id, request.user.actor, data.reason)


@post(TEMPLATE + "/resume", status_code=200)
async def resume_template(
    request: ApiRequest, pauses: FromDishka[Pauses], template_id: FromPath[str], data: JSONBody[Why]
) -> Pausing:
    """Issue and pay a paused template again."""
    return await pauses.resume(template_id, request.user.actor, data.reason)


@post("/v1/repairs", status_code=200)
async def repair_contracts(
    request: ApiRequest, repairs: FromDishka[Repairs], data: JSONBody[Repair], cursor: Cursor = None
) -> RepairStep:
    """Void, re-term or reverse a template's contracts, a few thousand a call. Totals are those of this call."""
    return await repairs.step(data, request.user.actor, cursor, request_id=request.user.request_id)


@post("/v1/grants", status_code=200)
async def start_mass_grant(
    request: ApiRequest, grants: FromDishka[MassGrants], data: JSONBody[MassGrantRequest]
) -> MassGrantView:
    """Queue a grant to everyone or to a list of players. The worker pays each once."""
    return await grants.start(data, request.user.actor)


@get("/v1/grants")
async def list_mass_grants(grants: FromDishka[MassGrants], cursor: Cursor = None) -> Page[MassGrantView]:
    """List the mass grants with their progress, latest first."""
    return await grants.page(cursor)


@get("/v1/grants/{key:str}")
async def read_mass_grant(grants: FromDishka[MassGrants], key: FromPath[str]) -> MassGrantView:
    """Read a mass grant's progress."""
    return await grants.get(key)


@post("/v1/grants/{key:str}/reverse", status_code=200)
async def reverse_mass_grant(
    request: ApiRequest, grants: FromDishka[MassGrants], key: FromPath[str], data: JSONBody[GrantReversalRequest]
) -> MassGrantView:
    """Stop a mass grant, and queue taking back what players still hold of it."""
    return await grants.reverse(key, request.user.actor, data.reason, dry_run=data.dry_run)


@get(PLAYER + "/export", opt={"reply": {"application/json": {"type": "object"}}})
async def export_player(request: ApiRequest, exports: FromDishka[Exports], player_id: FromPath[str]) -> Stream:
    """Download everything that is stored about a player."""
    export = await exports.export(player_id, request.user.actor, request.user.request_id)
    return Stream(export_json(export), media_type="application/json")


@post(PLAYER + "/erase", status_code=200)
async def erase_player(
    request: ApiRequest, erasure: FromDishka[Erasure], player_id: FromPath[str], data: JSONBody[Why]
) -> Erased:
    """Delete everything about a player, for good. Their id cannot be used until it is restarted."""
    return await erasure.erase(player_id, request.user.actor, data.reason, request.user.request_id)


ROUTES = [preview_command, list_pauses, pause_template, resume_template, repair_contracts, export_player, erase_player]
ROUTES += [start_mass_grant, list_mass_grants, read_mass_grant, reverse_mass_grant]

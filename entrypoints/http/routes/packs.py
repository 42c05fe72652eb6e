"""Routes for the pack and its versions."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore
from typing import Annotated, Any, TypeVar

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, HeaderParameter, JSONBody, QueryParameter
from msgspec import Meta, Struct

from questledger.adapters.packs import PACK_FORMAT, Checked, Remark, pack_schema
from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.odds import UNKNOWN_TABLE, Odds, odds_of
from questledger.domain.content.pack import Pack
from questledger.domain.players.commands import Input, Text
from questledger.domain.ports.packs import PackVersion, Published
from questledger.domain.refusals import OVERLOADED
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.publisher import Proposal, Publisher
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.effects import Effect
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.reference import BYTES, FILE

MAX_PACK_BYTES = 16 * 2**20
MAX_PACKS_WAITING = 8

# A pack takes many times its size while it is checked, and more threads would only starve the event loop.
_checker = ThreadPoolExecutor(1, "packs")
_sent_packs = Semaphore(MAX_PACKS_WAITING)

Result = TypeVar("Result")
Version = Annotated[int | None, QueryParameter(ge=1, description="A pack version. By default, the one in force.")]
Reason = Annotated[str | None, QueryParameter(max_length=1000, pattern=r"^[^\x00]*$")]
Force = Annotated[
    bool, QueryParameter(description="Publish even if it is unsafe or expectations fail. The audit log records it.")
]
IfMatch = Annotated[
    str | None,
    HeaderParameter(name="If-Match", max_length=1000, description="The ETag of the version that this was made from."),
]
_TAKES_PACK: dict[str, Any] = {
    "status_code": 200,
    "request_max_body_size": MAX_PACK_BYTES,
    "opt": {"request_body": {BYTES: FILE}},
}


class CurrentPack(Struct):
    """One version's content."""

    version: int
    pack: Pack


class PublishReceipt(Struct):
    """The version in force. `changed` is false if it already had this content. `overridden` is what `force` passed.

    `effects` is what it did to existing players, and `based_on` is the tag to give the next edit.
    """

    version: int
    digest: str
    changed: bool
    warnings: list[Remark]
    overridden: str | None = None
    effects: list[Effect] = []
    based_on: str = ""


class Review(Struct):
    """What publishing a pack would change, and what that would do to existing players."""

    differences: list[Difference]
    warnings: list[Remark]
    effects: list[Effect] = []


class Rollback(Input, frozen=True):
    """The version whose content to publish again. By default, the one before the present."""

    version: Annotated[int, Meta(ge=1)] | None = None
    reason: Text | None = None
    force: bool = False


@get("/v1/pack")
async def read_pack(packs: FromDishka[Packs], version: Version = None) -> Response[CurrentPack]:
    """Read the pack. Its `based_on` and the ETag name this version, so an edit of it cannot overwrite a later one."""
    found, pack = await packs.export(version)
    return Response(CurrentPack(found.version, pack), headers={"etag": f'"{found.tag}"'})


@get("/v1/pack/versions")
async def list_pack_versions(packs: FromDishka[Packs]) -> list[PackVersion]:
    """List every version, oldest first."""
    return await packs.versions()


@get("/v1/pack/schema")
async def read_pack_schema() -> dict[str, Any]:
    """Read the JSON Schema of a pack file."""
    return pack_schema()


@get("/v1/pack/odds/{table_id:str}")
async def read_odds(queries: FromDishka[PlayerQueries], table_id: FromPath[str]) -> list[Odds]:
    """Read the odds of a reward table, with pity and nested tables."""
    rules, _ = await queries.rules_and_time()
    if (table := rules.pack.reward_tables.get(rules.id_of("reward_tables", table_id))) is None:
        raise UNKNOWN_TABLE(f"The pack has no reward table {table_id!r}.")
    return odds_of(table, rules.pack)


@get("/v1/pack/diff")
async def diff_versions(
    packs: FromDishka[Packs], old: Annotated[int, QueryParameter(ge=1)], new: Version = None
) -> list[Difference]:
    """List what changed between two versions."""
    return await asyncio.to_thread(diff_packs, await packs.get(old), await packs.get(new))


@post("/v1/pack/diff", **_TAKES_PACK)
async def review_pack(
    request: ApiRequest, queries: FromDishka[PlayerQueries], publisher: FromDishka[Publisher]
) -> Review:
    """Check a pack, sent as YAML or JSON, and list how it differs from the one in force and what that does."""
    checked, (rules, _) = await _sent_pack(request), await queries.rules_and_time()
    differences = await asyncio.to_thread(diff_packs, rules.pack, checked.value)
    return Review(differences, checked.warnings, await publisher.effects(checked.value))


@post("/v1/pack", **_TAKES_PACK)
async def publish_pack(
    request: ApiRequest,
    publisher: FromDishka[Publisher],
    reason: Reason = None,
    force: Force = False,
    if_match: IfMatch = None,
) -> Response[PublishReceipt]:
    """Check a pack, sent as YAML or JSON, test its expectations and its effects on players, and put it in force.

    Contracts already issued keep their terms.
    """
    checked = await _sent_pack(request)
    proposal = Proposal(request.user.actor, reason, _tags(if_match), force)
    return _receipt(await publisher.publish(checked.value, proposal), checked.warnings)


@post("/v1/pack/rollback", status_code=200)
async def rollback_pack(
    request: ApiRequest,
    publisher: FromDishka[Publisher],
    data: JSONBody[Rollback],
    force: Force = False,
    if_match: IfMatch = None,
) -> Response[PublishReceipt]:
    """Publish an earlier version's content as a new version."""
    proposal = Proposal(request.user.actor, data.reason, _tags(if_match), force or data.force)
    return _receipt(await publisher.rollback(data.version, proposal), [])


def _tags(if_match: str | None) -> list[str]:
    """The tags in an If-Match header. A proxy that compresses a reply marks its ETag as weak."""
    if if_match is None or if_match.strip() == "*":
        return []
    return [each.strip().removeprefix("W/").strip('"') for each in if_match.split(",")]


def _receipt(published: Published, warnings: list[Remark]) -> Response[PublishReceipt]:
    current, overridden, effects = published.current, published.overridden, published.effects
    receipt = PublishReceipt(
        current.version, current.digest, published.changed, warnings, overridden, effects, current.tag
    )
    return Response(receipt, headers={"etag": f'"{current.tag}"'})


async def _sent_pack(request: ApiRequest) -> Checked[Pack]:
    return await check_in_turn(PACK_FORMAT.parse, await request.body(), "pack")


async def check_in_turn(check: Callable[..., Result], *arguments: object) -> Result:
    """Run a check of a pack on the one thread for that, unless too many are waiting."""
    if not _sent_packs.acquire(blocking=False):
        raise OVERLOADED(f"{MAX_PACKS_WAITING} packs are waiting to be checked. Try again shortly.")
    try:
        return await asyncio.wrap_future(_checker.submit(check, *arguments))
    finally:
        _sent_packs.release()


ROUTES = [
    read_pack,
    list_pack_versions,
    read_pack_schema,
    read_odds,
    diff_versions,
    review_pack,
    publish_pack,
    rollback_pack,
]

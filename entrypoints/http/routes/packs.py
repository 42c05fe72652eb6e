"""Routes for the pack and its versions."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore
from typing import Annotated, Any

from dishka.integrations.litestar import FromDishka
from litestar import Request, get, post
from litestar.params import FromPath, JSONBody, QueryParameter
from msgspec import Meta, Struct

from questledger.adapters.forecasts.publisher import Publisher
from questledger.adapters.packs import PACK_FORMAT, Checked, Remark, pack_schema
from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.odds import Odds, odds_of
from questledger.domain.content.pack import Pack
from questledger.domain.players.commands import Input, Text
from questledger.domain.ports.packs import PackVersion
from questledger.domain.refusals import OVERLOADED, RefusalCode, RefusalKind
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.http.reference import BYTES, FILE

UNKNOWN_TABLE = RefusalCode("unknown_table", RefusalKind.MISSING)

MAX_PACK_BYTES = 16 * 2**20
MAX_PACKS_WAITING = 8

# A pack takes many times its size while it is checked, and more threads would only starve the event loop.
_checker = ThreadPoolExecutor(1, "packs")
_sent_packs = Semaphore(MAX_PACKS_WAITING)

Version = Annotated[int | None, QueryParameter(ge=1, description="A pack version. By default, the one in force.")]
Reason = Annotated[str | None, QueryParameter(max_length=1000, pattern=r"^[^\x00]*$")]
Force = Annotated[bool, QueryParameter(description="Publish even if expectations fail. The audit log records it.")]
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
    """The version in force. `changed` is false if it already had this content. `overridden` is what `force` passed."""

    version: int
    digest: str
    changed: bool
    warnings: list[Remark]
    overridden: str | None = None


class Review(Struct):
    """What publishing a pack would change."""

    differences: list[Difference]
    warnings: list[Remark]


class Rollback(Input, frozen=True):
    """The version whose content to publish again. By default, the one before the present."""

    version: Annotated[int, Meta(ge=1)] | None = None
    reason: Text | None = None


@get("/v1/pack")
async def read_pack(
    packs: FromDishka[Packs], queries: FromDishka[PlayerQueries], version: Version = None
) -> CurrentPack:
    """Read the pack."""
    if version is not None:
        return CurrentPack(version, await packs.get(version))
    rules, _ = await queries.rules_and_time()
    return CurrentPack(rules.version, rules.pack)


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
    """Read the odds of a reward table."""
    rules, _ = await queries.rules_and_time()
    if (table := rules.pack.reward_tables.get(rules.id_of("reward_tables", table_id))) is None:
        raise UNKNOWN_TABLE(f"The pack has no reward table {table_id!r}.")
    return odds_of(table)


@get("/v1/pack/diff")
async def diff_versions(
    packs: FromDishka[Packs], old: Annotated[int, QueryParameter(ge=1)], new: Version = None
) -> list[Difference]:
    """List what changed between two versions."""
    return await asyncio.to_thread(diff_packs, await packs.get(old), await packs.get(new))


@post("/v1/pack/diff", **_TAKES_PACK)
async def review_pack(request: Request[Any, Any, Any], queries: FromDishka[PlayerQueries]) -> Review:
    """Check a pack, sent as YAML or JSON, and list how it differs from the one in force."""
    checked, (rules, _) = await _sent_pack(request), await queries.rules_and_time()
    return Review(await asyncio.to_thread(diff_packs, rules.pack, checked.value), checked.warnings)


@post("/v1/pack", **_TAKES_PACK)
async def publish_pack(
    request: Request[Any, Any, Any], publisher: FromDishka[Publisher], reason: Reason = None, force: Force = False
) -> PublishReceipt:
    """Check a pack, sent as YAML or JSON, test its expectations, and put it in force.

    Contracts already issued keep their terms.
    """
    checked = await _sent_pack(request)
    published, overridden = await publisher.publish(checked.value, request.user.actor, reason, force=force)
    current = published.current
    return PublishReceipt(current.version, current.digest, published.changed, checked.warnings, overridden)


@post("/v1/pack/rollback", status_code=200)
async def rollback_pack(
    request: Request[Any, Any, Any], packs: FromDishka[Packs], data: JSONBody[Rollback]
) -> PublishReceipt:
    """Publish an earlier version's content as a new version."""
    published = await packs.rollback(data.version, request.user.actor, data.reason)
    return PublishReceipt(published.current.version, published.current.digest, published.changed, [])


async def _sent_pack(request: Request[Any, Any, Any]) -> Checked[Pack]:
    body = await request.body()
    if not _sent_packs.acquire(blocking=False):
        raise OVERLOADED(f"{MAX_PACKS_WAITING} packs are waiting to be checked. Try again shortly.")
    try:
        return await asyncio.wrap_future(_checker.submit(PACK_FORMAT.parse, body, "pack"))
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

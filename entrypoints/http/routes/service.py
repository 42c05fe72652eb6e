"""Routes about the server itself."""

from datetime import UTC, datetime
from typing import Annotated

from dishka.integrations.litestar import FromDishka
from litestar import get, head, post
from litestar.params import JSONBody
from litestar.types import Scope
from msgspec import Meta, Struct

from questledger.domain.players.commands import Input
from questledger.domain.ports.ledger import AuditLog, PlayerStore
from questledger.domain.refusals import INVALID_REQUEST
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.state import services_of

_TEST_YEARS = range(1971, 3000)


class Health(Struct):
    """The server is up."""

    status: str


class Readiness(Health):
    """The server can reach its database."""

    pack_version: int


class TestTime(Input, frozen=True):
    """The moment at which the clock stands still."""

    now: Annotated[datetime, Meta(tz=True)]


@get("/healthz", tags=["service"])
async def check_health() -> Health:
    """Answer as long as the process runs."""
    return Health("ok")


@get("/readyz", tags=["service"])
async def check_readiness(scope: Scope) -> Readiness:
    """Answer if commands can be committed and read, and 503 if not."""
    await services_of(scope).ledger.check_ready()
    rules, _ = await services_of(scope).queries.rules_and_time()
    return Readiness("ready", rules.version)


@head("/healthz", include_in_schema=False)
async def probe_health() -> None:
    """The status of `check_health`, with no body."""


@head("/readyz", include_in_schema=False)
async def probe_readiness(scope: Scope) -> None:
    """The status of `check_readiness`, with no body."""
    await check_readiness.fn(scope)


@post("/v1/test/clock", status_code=200)
async def set_test_clock(
    request: ApiRequest,
    players: FromDishka[PlayerStore],
    log: FromDishka[AuditLog],
    data: JSONBody[TestTime],
) -> TestTime:
    """Set the time for every process on this database. Exists only under --test-clock."""
    if data.now.year not in _TEST_YEARS:
        raise INVALID_REQUEST(f"The test clock runs from the year {_TEST_YEARS[0]} to {_TEST_YEARS[-1]}.")
    await players.set_test_now(now := data.now.astimezone(UTC))
    log.event("test_clock_set", now=now, actor=request.user.actor, request_id=request.user.request_id)
    return TestTime(now)


OPEN_ROUTES = [check_health, check_readiness, probe_health, probe_readiness]

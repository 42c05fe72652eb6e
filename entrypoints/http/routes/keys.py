"""Routes for named keys and player tokens."""

from typing import Annotated

from dishka.integrations.litestar import FromDishka
from litestar import delete, get, post
from litestar.datastructures import CacheControlHeader
from litestar.params import FromPath, JSONBody
from msgspec import Meta

from questledger.domain.players.commands import Facts, Input
from questledger.domain.ports.access import ApiKey, Role
from questledger.domain.services.access.keys import Keys, NewKey
from questledger.domain.services.access.policy import TokenClaims, TokenScope
from questledger.domain.services.access.tokens import (
    DEFAULT_TTL_S,
    MAX_REQUESTS_PER_SECOND,
    MAX_TTL_S,
    NO_CLAIMS,
    PlayerToken,
    PlayerTokens,
)
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.paths import PLAYER

_SECRET = CacheControlHeader(no_store=True)


class KeyOrder(Input, frozen=True):
    """The name and role of a new key."""

    name: str
    role: Role


class TokenOrder(Input, frozen=True):
    """How long a player token lasts, what it may do, and the facts that it does so on."""

    ttl_seconds: Annotated[int, Meta(ge=1, le=MAX_TTL_S)] = DEFAULT_TTL_S
    scopes: list[TokenScope] = []
    facts: Facts = {}
    requests_per_second: Annotated[int, Meta(ge=1, le=MAX_REQUESTS_PER_SECOND)] = NO_CLAIMS.requests_per_second


@post("/v1/keys", cache_control=_SECRET)
async def create_key(request: ApiRequest, keys: FromDishka[Keys], data: JSONBody[KeyOrder]) -> NewKey:
    """Make a named key. Its secret is in this reply and nowhere else."""
    return await keys.create(data.name, data.role, request.user.actor, request.user.request_id)


@get("/v1/keys")
async def list_keys(keys: FromDishka[Keys]) -> list[ApiKey]:
    """List every named key, oldest first."""
    return await keys.all()


@delete("/v1/keys/{name:str}", status_code=200)
async def revoke_key(request: ApiRequest, keys: FromDishka[Keys], name: FromPath[str]) -> ApiKey:
    """Revoke a key and the player tokens that it minted. Its name stays taken."""
    return await keys.revoke(name, request.user.actor, request.user.request_id)


@post(PLAYER + "/tokens", status_code=200, cache_control=_SECRET)
async def mint_token(
    request: ApiRequest,
    tokens: FromDishka[PlayerTokens],
    player_id: FromPath[str],
    data: JSONBody[TokenOrder],
) -> PlayerToken:
    """Mint a short-lived token. With it a game client can read this player's boards, and do what its scopes add."""
    claims = TokenClaims(tuple(sorted(set(data.scopes))), data.facts, data.requests_per_second)
    return await tokens.mint(request.user.actor, player_id, data.ttl_seconds, claims)


ROUTES = [create_key, list_keys, revoke_key, mint_token]

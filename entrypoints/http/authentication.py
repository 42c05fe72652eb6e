"""Who is calling: the bearer key, what it may do, and the request id."""

import re
import secrets
import time
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from litestar import Request
from litestar.types import Scope
from msgspec import Struct

from questledger.domain.refusals import INVALID_IDS, INVALID_REQUEST
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.policy import Principal
from questledger.domain.services.access.rate_limit import RateLimiter
from questledger.domain.services.access.tokens import PREFIX, UNAUTHENTICATED, PlayerTokens
from questledger.entrypoints.http.state import services_of

# As in RFC 6750.
TOKEN_PARAMETER = "access_token"

_is_request_id = re.compile(rb"[\x21-\x7e]{1,128}").fullmatch
_numbers = count(1)
_SINGLE_HEADERS = (b"authorization", b"idempotency-key", b"if-match", b"last-event-id")


class Caller(Struct, frozen=True, gc=False):
    """An authenticated request. Handlers find it as `request.user`."""

    actor: str
    request_id: str
    headers: dict[bytes, bytes]
    principal: Principal


ApiRequest = Request[Caller, Any, Any]


class Authenticator:
    """Accepts requests whose key or token the policy allows on their route."""

    def __init__(self, key_cache: ApiKeyCache, tokens: PlayerTokens) -> None:
        self._key_cache = key_cache
        self._tokens = tokens
        self._rate_limiter = RateLimiter(time.monotonic)
        self._id_prefix = secrets.token_hex(6)

    def request_id(self, headers: dict[bytes, bytes]) -> str:
        """The caller's `X-Request-Id` if it is short plain text, or else a new one."""
        given = headers.get(b"x-request-id")
        return given.decode() if given and _is_request_id(given) else f"{self._id_prefix}-{next(_numbers)}"

    async def authenticate(self, scope: Scope) -> Caller:
        """Identify the caller, or refuse."""
        headers = dict(scope["headers"])
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            key = _token_in_query(scope)
        principal = self._key_cache.recognize(key) or await self._identify(key.strip())
        caller = scope["user"] = Caller(principal.actor, self.request_id(headers), headers, principal)
        if len(headers) < len(scope["headers"]):  # type: ignore[arg-type]
            _refuse_conflicting_headers(scope, headers)
        # Routes match the decoded path, where an escaped slash would make one id read as a longer route.
        if b"%2" in (path := scope["raw_path"]) and b"%2f" in path.lower():
            raise INVALID_IDS("An id in the path has a slash.")
        action = scope["route_handler"].opt["action"]
        if denial := principal.authorize(action, scope["path_params"].get("player_id", "")):
            raise denial
        if token := principal.token:
            self._rate_limiter.take(token.signature, token.claims.requests_per_second)
        return caller

    async def _identify(self, key: bytes) -> Principal:
        if principal := await (self._tokens if key.startswith(PREFIX) else self._key_cache).identify(key):
            return principal
        raise UNAUTHENTICATED("The key is not known, or has been revoked.")


def _token_in_query(scope: Scope) -> bytes:
    """A browser's `EventSource` cannot set a header. Proxies log URLs, so only a short-lived token is taken there."""
    if scope["route_handler"].opt.get("takes_token_in_query"):
        token = dict(parse_qsl(scope["query_string"].decode("latin-1"))).get(TOKEN_PARAMETER, "").encode()
        if token.startswith(PREFIX):
            return token
        raise UNAUTHENTICATED(f"Send `Authorization: Bearer KEY`, or a player token as `?{TOKEN_PARAMETER}=`.")
    raise UNAUTHENTICATED("Send a key in the header `Authorization: Bearer KEY`.")


def _refuse_conflicting_headers(scope: Scope, last_values: dict[bytes, bytes]) -> None:
    for name, value in scope["headers"]:
        if name in _SINGLE_HEADERS and value != last_values[name]:
            raise INVALID_REQUEST(f"The header `{name.decode()}` takes one value, and was given several.")


def request_id_of(scope: Scope) -> str:
    """The id of any request, authenticated or not. It is the same each time."""
    if caller := scope.get("user"):
        return str(caller.request_id)
    state: dict[str, Any] = scope["state"]
    if "request_id" not in state:
        state["request_id"] = services_of(scope).authenticator.request_id(dict(scope["headers"]))
    return str(state["request_id"])

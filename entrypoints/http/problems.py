"""Refusals as RFC 9457 problem details: the one place where a fault becomes a status."""

from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException
from litestar.types import Scope
from msgspec import UNSET, Struct, UnsetType

from questledger.adapters.packs.yaml_tree import Remark
from questledger.domain.players.contract import Status
from questledger.domain.players.rules.gates import Unmet
from questledger.domain.ports.access import Role
from questledger.domain.refusals import INTERNAL_ERROR, INVALID_REQUEST, Refusal, RefusalCode, RefusalKind, Refused
from questledger.domain.services.access.policy import TokenScope
from questledger.domain.simulation.verdicts import Verdict
from questledger.domain.views.effects import Effect
from questledger.entrypoints.http.authentication import Caller, request_id_of
from questledger.entrypoints.http.state import services_of

MEDIA_TYPE = "application/problem+json"

STATUSES = {
    RefusalKind.MALFORMED: 400,
    RefusalKind.UNAUTHENTICATED: 401,
    RefusalKind.FORBIDDEN: 403,
    RefusalKind.MISSING: 404,
    RefusalKind.TIMED_OUT: 408,
    RefusalKind.CONFLICT: 409,
    RefusalKind.PRECONDITION_FAILED: 412,
    RefusalKind.TOO_LARGE: 413,
    RefusalKind.INVALID: 422,
    RefusalKind.OVERLOADED: 429,
    RefusalKind.BUG: 500,
    RefusalKind.UNAVAILABLE: 503,
}
RETRY_AFTER_S = {RefusalKind.OVERLOADED: 1, RefusalKind.UNAVAILABLE: 1}
_HEADERS = {
    RefusalKind.UNAUTHENTICATED: {"www-authenticate": "Bearer"},
    **{kind: {"retry-after": str(seconds)} for kind, seconds in RETRY_AFTER_S.items()},
}
_ROUTING = {
    404: RefusalCode("route_not_found", RefusalKind.MISSING),
    405: RefusalCode("method_not_allowed", RefusalKind.MALFORMED),
}
_MAX_DETAIL_IN_LOG = 1000
_LOGGED_FOR_READS = {RefusalKind.UNAUTHENTICATED, RefusalKind.FORBIDDEN, RefusalKind.UNAVAILABLE, RefusalKind.BUG}
_PUBLIC_DETAIL = "The server cannot answer now. Try again shortly. Its log has the cause."


class Shortfall(Struct, kw_only=True):
    """An item, or standing with a faction, that a player has too little of."""

    item_id: str | UnsetType = UNSET
    faction_id: str | UnsetType = UNSET
    current: int
    needed: int


class Problem(Struct):
    """Why a request was refused. Programs read `code`; some codes add fields, such as `unmet`."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    # Every fact that a refusal may carry. tests/unit/http/test_problems.py fails if one is missing.
    unmet: list[Unmet] | UnsetType = UNSET
    shortfall: list[Shortfall] | UnsetType = UNSET
    claimable: int | UnsetType = UNSET
    contract_status: Status | UnsetType = UNSET
    choices: list[str] | UnsetType = UNSET
    frozen: bool | UnsetType = UNSET
    sent: bool | UnsetType = UNSET
    action: str | UnsetType = UNSET
    roles: list[Role] | UnsetType = UNSET
    scopes: list[TokenScope] | UnsetType = UNSET
    in_force: str | UnsetType = UNSET
    effects: list[Effect] | UnsetType = UNSET
    faults: list[Remark] | UnsetType = UNSET
    failed: list[Verdict] | UnsetType = UNSET
    ids: list[str] | UnsetType = UNSET
    experiment_id: str | UnsetType = UNSET
    version: int | UnsetType = UNSET
    line: int | UnsetType | None = UNSET
    column: str | UnsetType = UNSET
    scope_id: str | UnsetType = UNSET
    outcome_id: str | UnsetType = UNSET
    suggestions: list[str] | UnsetType = UNSET
    cycle: list[str] | UnsetType = UNSET
    world_sets: dict[str, str | None] | UnsetType = UNSET


def problem_of(refusal: Refusal, status: int | None = None) -> dict[str, Any]:
    """The body that reports a refusal."""
    status = status or STATUSES[refusal.kind]
    problem = Problem("about:blank", HTTPStatus(status).phrase, status, refusal.code, refusal.detail)
    return refusal.facts | dict(msgspec.to_builtins(problem))


def public_problem_of(refusal: Refusal, status: int | None = None) -> dict[str, Any]:
    """The body that reports a refusal to someone who has no key."""
    if STATUSES[refusal.kind] >= 500:
        # The detail may quote the database driver, with paths, a host and a port.
        flags = {name: value for name, value in refusal.facts.items() if isinstance(value, bool)}
        refusal = Refusal(refusal.kind, refusal.code, _PUBLIC_DETAIL, flags)
    return problem_of(refusal, status)


def response_for(scope: Scope, refusal: Refusal, status: int | None = None) -> Response[bytes]:
    """The reply that reports a refusal."""
    body = (problem_of if _has_key(scope) else public_problem_of)(refusal, status)
    headers = {"x-request-id": request_id_of(scope), **_HEADERS.get(refusal.kind, {})}
    return Response(msgspec.json.encode(body), status_code=body["status"], media_type=MEDIA_TYPE, headers=headers)


def handle_exception(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    """Answer and log whatever a request raised. Commands that reach the ledger are logged there instead."""
    scope = request.scope
    services = services_of(scope)
    status, headers = None, None
    if isinstance(error, Refused):
        refusal = error.refusal
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status, headers = error.status_code, error.headers
        refusal = _ROUTING.get(status, INVALID_REQUEST)(_cause(request, error)).refusal
    else:
        services.log.exception(error, request_id=request_id_of(scope), method=request.method, path=scope["path"])
        refusal = INTERNAL_ERROR("The server failed on this request. Its log has the cause.").refusal
    if refusal.kind in _LOGGED_FOR_READS or request.method not in ("GET", "HEAD"):
        services.log.event(
            "request_refused",
            code=refusal.code,
            detail=refusal.detail[:_MAX_DETAIL_IN_LOG],
            method=request.method,
            path=scope["path"][:_MAX_DETAIL_IN_LOG],
            actor=caller.actor if (caller := scope.get("user")) else None,
            request_id=request_id_of(scope),
        )
    else:
        # The log counts the refusals that it is given, and this one is not logged.
        services.metrics.refusals("request", refusal.code).inc()
    response = response_for(scope, refusal, status)
    response.headers.update(headers or {})
    return response


def _has_key(scope: Scope) -> bool:
    caller: Caller | None = scope.get("user")
    return caller is not None and caller.principal.token is None


def _cause(request: Request[Any, Any, Any], error: HTTPException) -> str:
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        return "; ".join(f"{fault.get('key')}: {fault.get('message')}" for fault in error.extra)
    if error.status_code in _ROUTING:
        return f"There is no {request.method} {request.scope['path']}. The API reference is at /docs."
    return error.detail

"""A route for each command, and the batch route that takes any of them."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, cast, get_type_hints

import msgspec
from litestar import post
from litestar.handlers import HTTPRouteHandler
from litestar.params import Body, JSONBody
from litestar.types import Method, Scope
from msgspec import NODEFAULT, Meta, Raw, Struct

from questledger.domain.players.commands import Command, Input, Key, kind_of, name_of
from questledger.domain.ports.ledger import AuditEvent, CommandEnvelope
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.access.clients import client_command
from questledger.domain.services.command_table import COMMANDS
from questledger.entrypoints.http.authentication import Caller
from questledger.entrypoints.http.batches import BatchResult, encoded_result, run_batch
from questledger.entrypoints.http.bodies import decoder_for, envelope_decoder_for, explain
from questledger.entrypoints.http.fast_path import fast_path
from questledger.entrypoints.http.paths import COMMAND_ROUTES
from questledger.entrypoints.http.state import services_of

MAX_BATCH = 1000
MAX_BATCH_BYTES = 4 * 2**20

AnyCommand: Any = reduce(or_, COMMAND_ROUTES)


class Batch(Input, frozen=True):
    """Commands to run in order. Each succeeds or fails on its own."""

    commands: Annotated[list[AnyCommand], Meta(max_length=MAX_BATCH)]


class _UnreadBatch(Input, frozen=True):
    """A `Batch` whose commands are read one by one, so that a malformed one fails alone."""

    commands: Annotated[list[Raw], Meta(max_length=MAX_BATCH)]


class BatchResults(Struct):
    """One result for each command, in order."""

    results: list[BatchResult]


def command_route(kind: type[Command], method: Method, path: str) -> HTTPRouteHandler:
    """The route of one command. Its body is the command, less what the path and headers give."""
    fields = [
        (field.name, field.type, field.default if field.default_factory is NODEFAULT else field.default_factory())
        for field in msgspec.structs.fields(kind)
        if field.name != "idempotency_key" and f"{{{field.name}:" not in path
    ]
    body = msgspec.defstruct(f"{kind.__name__}Body", fields, bases=(Input,), frozen=True, kw_only=True, gc=False)
    build: Any = kind

    async def handle(scope: Scope, data: Any) -> Any:
        caller: Caller = scope["user"]
        key = caller.headers.get(b"idempotency-key")
        given = msgspec.structs.asdict(data)
        command = build(**scope["path_params"], **given, idempotency_key=None if key is None else _checked_key(key))
        if token := caller.principal.token:
            command = client_command(command, token.claims.facts)
        envelope = CommandEnvelope(command, caller.actor, caller.request_id, token is not None)
        return await services_of(scope).ledger.submit(envelope)

    handle.__annotations__ |= {
        "data": Annotated[body, Body()],
        "return": get_type_hints(COMMANDS[kind].receipt)["return"],
    }
    handle.__name__, handle.__doc__ = name_of(kind), kind.__doc__
    opt = {"command": kind}
    return HTTPRouteHandler(
        path, http_method=method, status_code=200, middleware=[fast_path(decoder_for(body))], opt=opt
    )(handle)


@post("/v1/batch", status_code=200, middleware=[fast_path(envelope_decoder_for(_UnreadBatch), MAX_BATCH_BYTES)])
async def batch(scope: Scope, data: JSONBody[Batch]) -> BatchResults:
    """Run up to 1,000 commands in order, each on its own. Even a malformed one fails alone, within a 200 reply."""
    caller: Caller = scope["user"]
    services = services_of(scope)
    decode = decoder_for(AnyCommand)
    requests, unrun, malformed, forbidden = [], [], {}, {}
    for position, raw in enumerate(data.commands):
        try:
            request = CommandEnvelope(decode(raw), caller.actor, caller.request_id)
        except Refused as refused:
            malformed[position] = refused.refusal
            continue
        if denial := caller.principal.authorize(kind_of(request.command)):
            forbidden[position] = denial.refusal
            unrun.append(AuditEvent(request, denial.refusal))
        else:
            requests.append(request)
    if unrun:
        services.log.commands(unrun)
    if malformed:
        first = next(iter(malformed.values()))
        fields = {"method": "POST", "path": scope["path"], "actor": caller.actor, "request_id": caller.request_id}
        services.log.event("request_refused", code=first.code, detail=first.detail, **fields, positions=list(malformed))
    results = await run_batch(services.ledger, requests)
    for position, refusal in sorted((malformed | forbidden).items()):
        results.insert(position, encoded_result(refusal))
    return BatchResults(cast(list[BatchResult], results))


def _checked_key(header: bytes) -> str:
    try:
        return str(msgspec.convert(header.decode().strip(), Key))
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise INVALID_REQUEST(f"The Idempotency-Key header is not valid: {explain(error)}") from error


ROUTES = [*(command_route(kind, *where) for kind, where in COMMAND_ROUTES.items()), batch]

"""Decodes request bodies strictly."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

import msgspec
from litestar import Request

from questledger.domain.players.commands import MAX_EVENTS, MAX_TEXT_CHARS, Event, Key
from questledger.domain.players.events import MalformedEvent
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.entrypoints.http.state import services_of

MAX_BODY_BYTES = 2**20

_STRING_OR_NON_NUMBER = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|Infinity', re.DOTALL)
_DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError)
_STAND_IN = msgspec.Raw(b'{"id": "-", "type": "-"}')
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_events = msgspec.json.Decoder(Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_EVENTS)]).decode
_decode_event = msgspec.json.Decoder(Event).decode
_decode_string = msgspec.json.Decoder(str).decode


@cache
def decoder_for(kind: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    """Decodes JSON into a type, with no coercion. An empty body reads as `{}`.

    An event that cannot be decoded becomes a `MalformedEvent`, so that the rest of its report still counts.
    """
    decode = msgspec.json.Decoder(kind).decode

    def strictly(body: bytes | msgspec.Raw) -> Any:
        try:
            return decode(body or b"{}")
        except _DECODE_ERRORS as error:
            if (repaired := _decode_around_bad_events(decode, bytes(body))) is not None:
                return repaired
            raise INVALID_REQUEST(explain(error)) from error
        except RecursionError as error:
            raise INVALID_REQUEST("The JSON is nested too deeply.") from error

    return strictly


def envelope_decoder_for(kind: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    """Like `decoder_for`, for a type with `Raw` parts. A bad string or a NaN in a part fails when that is decoded."""
    decode = decoder_for(kind)

    def leniently(body: bytes | msgspec.Raw) -> Any:
        try:
            return decode(body)
        except Refused:
            return decode(_STRING_OR_NON_NUMBER.sub(_defer_fault, bytes(body)))

    return leniently


def _decode_around_bad_events(decode: Callable[[bytes], Any], body: bytes) -> Any:
    """A report, or a preview of one, with its bad events replaced. None if anything else is wrong with the body."""
    if b'"events"' not in body:
        return None
    try:
        outer = _decode_fields(_STRING_OR_NON_NUMBER.sub(_defer_fault, body))
        fields = _decode_fields(outer["command"]) if "command" in outer else outer
        events = list(map(_event_or_fault, _decode_events(fields["events"])))
        fields["events"] = msgspec.Raw(msgspec.json.encode([_STAND_IN] * len(events)))
        decoded = decode(msgspec.json.encode(outer if fields is outer else outer | {"command": fields}))
    except (*_DECODE_ERRORS, KeyError, RecursionError):
        return None
    (decoded if fields is outer else decoded.command).events[:] = events
    return decoded


def _event_or_fault(raw: msgspec.Raw) -> Event:
    try:
        return _decode_event(raw)
    except _DECODE_ERRORS as error:
        event_id = ""
        with suppress(*_DECODE_ERRORS, KeyError):
            event_id = msgspec.json.decode(_decode_fields(raw)["id"], type=Key)
        return MalformedEvent(event_id, "", fault=explain(error)[:MAX_TEXT_CHARS])


def _defer_fault(match: re.Match[bytes]) -> bytes:
    """Replace an invalid token with one that msgspec can skip, but cannot decode."""
    if not (token := match[0]).startswith(b'"'):
        return b"1e999"
    try:
        _decode_string(token)
    except _DECODE_ERRORS:
        return b'"\xff"'
    return token


def explain(error: Exception) -> str:
    """A decoder's error message, with our patterns put in words."""
    if isinstance(error, UnicodeDecodeError):
        return "Text must be valid UTF-8, with no lone surrogate, unknown escape or unescaped control character."
    cause, _, place = str(error).partition(" - at ")
    if cause.startswith("Expected `str` matching regex '^[^"):
        cause = "Text must not hold a NUL, nor an id any control character"
    return f"{cause} - at {place}" if place else cause


class StrictRequest(Request[Any, Any, Any]):
    """Gives ordinary handlers the same limits and strict `data`. Litestar's own would read "5" as 5."""

    async def body(self) -> bytes:
        state: dict[str, Any] = self.scope["state"]
        if "body" not in state:
            limit = self.route_handler.resolve_request_max_body_size() or MAX_BODY_BYTES
            state["body"] = await services_of(self.scope).bodies.read(self.receive, dict(self.scope["headers"]), limit)
        # Litestar takes an empty body for missing `data`, where we read it as `{}`.
        return bytes(state["body"] or (b"{}" if "data" in self.route_handler.parsed_fn_signature.parameters else b""))

    async def json(self) -> Any:
        data = self.route_handler.parsed_fn_signature.parameters.get("data")
        return decoder_for(data.annotation if data else Any)(await self.body())

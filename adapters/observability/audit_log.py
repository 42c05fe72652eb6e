"""The audit log: one JSON object per line, through structlog."""

from collections.abc import Callable, MutableMapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import structlog

from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.players.changes import ContractAmended, ContractEnded, ContractIssued, ContractReversed
from questledger.domain.players.commands import Reverse, kind_of
from questledger.domain.ports.ledger import AuditEvent
from questledger.domain.views.journal import contract_step, undone
from questledger.domain.views.movements import totals_of

_encoder = msgspec.json.Encoder(enc_hook=str)


class _Lines:
    """A structlog logger that passes rendered lines to a function."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.info = self.error = write


def _render(_: object, level: str, event: MutableMapping[str, Any]) -> bytes:
    event["level"] = level
    return _encoder.encode(event) + b"\n"


def _render_commands(_: object, level: str, commit: MutableMapping[str, Any]) -> bytes:
    shared, now = {"event": commit["event"], "level": level}, commit["timestamp"]
    return _encoder.encode_lines([_fields(event, now, shared) for event in commit["commands"]])


class StructlogAuditLog:
    """Writes the events that docs/audit.md describes."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        lines = _Lines(write)
        wrapper = structlog.make_filtering_bound_logger("info")
        self._log = structlog.wrap_logger(lines, [_render], wrapper).bind()
        self._commands = structlog.wrap_logger(lines, [_render_commands], wrapper).bind()
        self._failures = structlog.wrap_logger(lines, [structlog.processors.format_exc_info, _render], wrapper).bind()

    def commands(self, events: Sequence[AuditEvent]) -> None:
        # These are nearly all of the log, so a whole commit is rendered in one call and written at once.
        if events:
            self._commands.info("command", timestamp=datetime.now(UTC), commands=events)

    def event(self, event: str, **fields: Any) -> None:
        self._log.info(event, timestamp=datetime.now(UTC), **fields)

    def exception(self, error: BaseException, **fields: Any) -> None:
        self._failures.error("failure", timestamp=datetime.now(UTC), exc_info=error, **fields)


def _fields(event: AuditEvent, now: datetime, shared: dict[str, str]) -> dict[str, Any]:
    request, hashed = event.request, event.hashed
    command = request.command
    fields: dict[str, Any] = {
        "timestamp": now,
        "player_id": command.player_id.strip()[:MAX_ID_CHARS],
        "command": hashed.entry.kind if hashed else kind_of(command),
        "result": "applied" if hashed else "refused" if event.refusal else "replayed",
        "actor": request.actor,
        "request_id": request.request_id,
    }
    if command.correlation_id:
        fields["correlation_id"] = command.correlation_id
    if command.reason:
        fields["reason"] = command.reason
    if event.refusal:
        fields["code"], fields["detail"] = event.refusal.code, event.refusal.detail
    if event.seq:
        fields["seq"] = event.seq
    if hashed:
        entry = hashed.entry
        fields["hash"], fields["pack_version"] = hashed.hash.hex(), entry.pack_version
        for name, amounts in msgspec.structs.asdict(totals_of(entry)).items():
            if amounts:
                fields[name] = amounts
        if steps := [
            contract_step(event.key, change.contract)
            for change in entry.changes
            if type(change) is ContractIssued or type(change) is ContractEnded or type(change) is ContractAmended
        ]:
            fields["contracts"] = steps
        if type(command) is Reverse:
            for change in entry.changes:
                if type(change) is ContractReversed:
                    fields["reversal"] = undone(event.key, change)
    fields.update(shared)
    return fields

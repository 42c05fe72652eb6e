"""Reads audit logs back, as they are found: mixed with other output, compressed, or cut off in a line."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
from msgspec import Meta, Struct

from questledger.adapters.observability.log_sink import GAP_EVENT
from questledger.domain.ports.audit import LoggedErasure, LoggedHash
from questledger.domain.refusals import RefusalCode, RefusalKind

UNREADABLE_LOG = RefusalCode("unreadable_log", RefusalKind.INVALID)

MAX_LINE_BYTES = 4 * 2**20
# Every event begins with this key, which tells its start from any other brace.
_EVENT_START = b'{"timestamp":'


class _Event(Struct, gc=False):
    event: str
    player_id: str | None = None
    player_key: str | None = None
    seq: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    hash: str | None = None
    count: int = 0


_decode = msgspec.json.Decoder(_Event).decode


class LogFiles:
    """Audit logs, plain or gzip. `skipped` counts the lines that held no event, and `gaps` lists each gap's size."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self.skipped = 0
        self.gaps: list[int] = []

    def records(self) -> Iterator[LoggedHash | LoggedErasure]:
        """Every entry and erasure that the logs record."""
        for path in self._paths:
            opener: Any = gzip.open if path.suffix == ".gz" else open
            try:
                with opener(path, "rb") as file:
                    for line in _bounded_lines(file):
                        if record := self._read(line or b"?"):
                            yield record
            except (OSError, EOFError, zlib.error) as error:
                raise UNREADABLE_LOG(f"{path} cannot be read: {error}.") from error

    def _read(self, line: bytes) -> LoggedHash | LoggedErasure | None:
        try:
            event = _decode(line)
            if event.event == "command" and event.hash and event.player_id and event.seq:
                return LoggedHash(event.player_id, event.seq, bytes.fromhex(event.hash))
        except (msgspec.DecodeError, ValueError, RecursionError):
            # A collector may put its own prefix before an event, and a restart may append one to a cut line.
            if (start := line.rfind(_EVENT_START)) > 0:
                return self._read(line[start:])
            self.skipped += bool(line.strip())
            return None
        if event.event == GAP_EVENT:
            self.gaps.append(event.count)
        return LoggedErasure(event.player_key) if event.event == "player_erased" and event.player_key else None


def _bounded_lines(file: BinaryIO) -> Iterator[bytes | None]:
    """The lines of a binary file, with None for one that is too long to hold."""
    while line := file.readline(MAX_LINE_BYTES + 1):
        too_long = len(line) > MAX_LINE_BYTES
        while too_long and line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)
        yield None if too_long else line

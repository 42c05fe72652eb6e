"""Writes the audit log's lines to a file, a pipe or a socket."""

import fcntl
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from questledger.adapters.observability.background_writer import BackgroundWriter
from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.observability.standard_error import write_some

GAP_EVENT = "log_gap"

# A write ends at the first line break after this many bytes, so that a slow reader's progress can be seen.
_WRITE_BYTES = 2**17


@contextmanager
def open_log(target: str | int, metrics: Metrics, *, may_block: bool) -> Iterator[Callable[[bytes], None]]:
    """A function that writes whole lines to a path or descriptor. A server must not block; a command should."""
    sink = LogSink(target, metrics)
    if may_block:
        with closing(sink):
            yield sink.write
        return
    writer = BackgroundWriter(sink, metrics.unlogged.inc)
    try:
        yield writer.write
    finally:
        if lost := writer.close():
            _to_stderr(f"The audit log is not being read or written. Up to {lost:,} events are missing from its end.\n")


class LogSink:
    """Never raises: the commands that it reports are committed, and their callers must be told so."""

    def __init__(self, target: str | int, metrics: Metrics) -> None:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self._descriptor = os.open(target, flags, 0o666) if isinstance(target, str) else os.dup(target)
        mode = os.fstat(self._descriptor).st_mode
        # A file keeps each write whole. A pipe or a socket mixes the long writes of several processes.
        self._needs_lock = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self._metrics = metrics
        self._failing = self._mid_line = False
        self._missing = 0
        self.bytes_written = 0

    def write(self, lines: bytes, dropped_after: int = 0) -> None:
        """Write whole lines, and a gap event wherever some are missing. Lines that fail go to standard error."""
        unwritten, error = lines, self._write_gap()
        if lines and not error:
            unwritten, error = self._append(lines)
        self._missing += dropped_after
        if error:
            self._missing += (count := unwritten.count(b"\n"))
            self._metrics.unlogged.inc(count)
            warning = f"Cannot write the audit log: {error.strerror}. Its events follow here until that ends.\n"
            _to_stderr(("" if self._failing else warning) + unwritten.decode())
        else:
            if self._failing:
                _to_stderr("The audit log is being written again.\n")
            self._write_gap()
        self._failing = bool(error)

    def close(self) -> None:
        """Record any gap that is left, and close the descriptor."""
        self._write_gap()
        with suppress(OSError):
            os.close(self._descriptor)

    def _write_gap(self) -> OSError | None:
        if not self._missing:
            return None
        event = {"timestamp": datetime.now(UTC), "count": self._missing, "event": GAP_EVENT, "level": "error"}
        _, error = self._append(msgspec.json.encode(event) + b"\n")
        if not error:
            self._missing = 0
        return error

    def _append(self, lines: bytes) -> tuple[bytes, OSError | None]:
        """Returns the lines that were not written whole, and why."""
        # A line that was cut short must not swallow the next.
        start, written = b"\n" * self._mid_line, 0
        whole = start + lines
        self._lock(fcntl.LOCK_EX)
        try:
            while written < len(whole):
                end = whole.find(b"\n", written + _WRITE_BYTES) + 1 or len(whole)
                count = write_some(self._descriptor, whole[written:end])
                written += count
                self.bytes_written += count
        except OSError as error:
            return whole[max(len(start), whole.rfind(b"\n", 0, written) + 1) :], error
        finally:
            self._lock(fcntl.LOCK_UN)
            if written:
                self._mid_line = not whole.endswith(b"\n", 0, written)
        return b"", None

    def _lock(self, operation: int) -> None:
        if self._needs_lock:
            # The lines are worth more than the lock.
            with suppress(OSError):
                fcntl.lockf(self._descriptor, operation)


def _to_stderr(text: str) -> None:
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)

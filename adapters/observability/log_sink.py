"""Writes the audit log's lines to a file, a pipe or a socket."""

import errno
import fcntl
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from questledger.adapters.observability.background_writer import BackgroundWriter
from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.observability.nonblocking import nonblocking_write
from questledger.adapters.observability.standard_error import write_some

GAP_EVENT = "log_gap"

# A write ends at the first line break after this many bytes, so that a slow reader's progress can be seen.
_WRITE_BYTES = 2**17
# A healthy stream is busy for a moment when another process is writing, or when a commit is larger than its buffer.
# A server retries for this long at once, and for this share of its time, before it leaves the lines to a thread.
_RETRY_S = 0.25
_RETRY_SHARE = 0.1
_RETRY_INTERVAL_S = 0.0001


@contextmanager
def open_log(target: str | int, metrics: Metrics, *, may_block: bool) -> Iterator[Callable[[bytes], None]]:
    """A function that writes whole lines to a path or descriptor. Only `may_block` waits for a stalled reader."""
    sink = LogSink(target, metrics)
    if may_block or not sink.has_reader:
        with closing(sink):
            yield sink.write
        return
    writer = BackgroundWriter(sink, metrics.unlogged.inc, sink.try_write)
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
        self.has_reader = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(self._descriptor)
        self._resources = ExitStack()
        self._resources.callback(os.close, self._descriptor)
        if self.has_reader:
            self._write_now = nonblocking_write(self._descriptor, self._resources)
        self._retry_s, self._retried_at = _RETRY_S, time.monotonic()
        # How much `try_write` wrote of the first line that it returned.
        self._already_written = 0
        self._metrics = metrics
        self._failing = self._mid_line = False
        self._missing = 0
        self.bytes_written = 0

    def try_write(self, lines: bytes) -> bytes:
        """Write what a reader has room for. Returns the lines not written whole, which must go to `write` next."""
        if self._failing or self._missing:
            return lines
        rest, deadline = memoryview(lines), None
        while rest:
            try:
                self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB)
                rest = rest[self._write_now(rest) :]
            except BlockingIOError:
                deadline = deadline or self._retry_deadline()
                if time.monotonic() >= deadline:
                    break
                time.sleep(_RETRY_INTERVAL_S)
            except OSError:
                break
        if deadline:
            self._retried_at = time.monotonic()
            self._retry_s = deadline - self._retried_at
        if not rest:
            self._lock(fcntl.LOCK_UN)
            return b""
        # The lock is kept until `write` has finished the line.
        written = len(lines) - len(rest)
        line_start = lines.rfind(b"\n", 0, written) + 1
        self._already_written = written - line_start
        return lines[line_start:]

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
            self._resources.close()

    def _retry_deadline(self) -> float:
        now = time.monotonic()
        return now + min(_RETRY_S, self._retry_s + (now - self._retried_at) * _RETRY_SHARE)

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
        # A line that was cut short must not run into the next.
        start, written = b"\n" * self._mid_line, self._already_written
        whole, self._already_written = start + lines, 0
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
        # A file keeps each write whole. Other streams mix the long writes of several processes.
        if self.has_reader:
            try:
                fcntl.lockf(self._descriptor, operation)
            except OSError as error:
                # Where the stream cannot be locked at all, the lines are still written.
                if operation & fcntl.LOCK_NB and error.errno in (errno.EAGAIN, errno.EACCES):
                    raise BlockingIOError from None


def _to_stderr(text: str) -> None:
    with suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)

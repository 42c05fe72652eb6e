"""Writes from a thread, so that a reader that stalls cannot block the event loop."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

MAX_PENDING_BYTES = 16 * 2**20
# At exit, how long to wait for a stream that takes nothing, and how long to wait in all.
_STALL_S = 3
_CLOSE_S = 15


class Sink(Protocol):
    """A stream whose methods may block."""

    # Rises whenever the stream takes something.
    bytes_written: int

    def write(self, lines: bytes, dropped_after: int = 0) -> None:
        """Write lines, and then report that this many later ones were dropped."""

    def close(self) -> None:
        """Release the stream."""


class BackgroundWriter:
    """A bounded queue in front of a sink. Once it is full, it drops lines and counts them until the sink takes more."""

    def __init__(
        self,
        sink: Sink,
        on_drop: Callable[[int], object] = lambda _: None,
        try_write: Callable[[bytes], bytes] = lambda lines: lines,
    ) -> None:
        """While the queue is empty, lines go to `try_write` first, and only those that it returns are queued."""
        self._sink = sink
        self._on_drop = on_drop
        self._try_write = try_write
        # Reentrant, because a signal handler or a finalizer may write to standard error.
        self._lock = threading.RLock()
        self._pending = bytearray()
        self._in_flight = b""
        self._dropped = 0
        self._closed = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="log-writer", daemon=True)
        self._thread.start()

    def write(self, lines: bytes) -> None:
        """Write or queue lines."""
        with self._lock:
            if not (self._pending or self._in_flight or self._closed) and not (lines := self._try_write(lines)):
                return
            if len(self._pending) < MAX_PENDING_BYTES:
                if not self._pending:
                    self._wake.set()
                self._pending += lines
                return
            self._dropped += (count := lines.count(b"\n"))
        self._on_drop(count)

    def close(self) -> int:
        """Wait for the queue to be written, unless the sink stalls. Returns the most lines that may be unreported."""
        with self._lock:
            self._closed = True
            self._wake.set()
        deadline, seen = time.monotonic() + _CLOSE_S, -1
        while self._thread.is_alive() and seen != (seen := self._sink.bytes_written) and time.monotonic() < deadline:
            self._thread.join(_STALL_S)
        with self._lock:
            return self._in_flight.count(b"\n") + self._pending.count(b"\n") + self._dropped

    def _run(self) -> None:
        closed = False
        while not closed:
            self._wake.wait()
            with self._lock:
                self._wake.clear()
                self._in_flight, dropped, closed = bytes(self._pending), self._dropped, self._closed
                self._pending, self._dropped = bytearray(), 0
            self._sink.write(self._in_flight, dropped)
            self._in_flight = b""
        self._sink.close()

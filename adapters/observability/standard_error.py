"""A standard error that never blocks, for processes that must keep serving when nobody reads it."""

import atexit
import io
import os
import select
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from questledger.adapters.observability.background_writer import BackgroundWriter

_STDERR = 2


@cache
def make_stderr_nonblocking() -> None:
    """Replace `sys.stderr` with a stream that a thread writes. What is queued is written at exit."""
    writer = BackgroundWriter(_StderrSink())
    atexit.register(writer.close)
    sys.stderr = io.TextIOWrapper(_Stream(writer), sys.stderr.encoding, "backslashreplace", write_through=True)


def write_some(descriptor: int, data: bytes) -> int:
    """`os.write`, which also waits on a descriptor that another program made non-blocking."""
    while True:
        try:
            return os.write(descriptor, data)
        except BlockingIOError:
            select.select([], [descriptor], [])


class _StderrSink:
    bytes_written = 0

    def write(self, lines: bytes, dropped_after: int = 0) -> None:
        if dropped_after:
            lines += f"{dropped_after:,} lines were dropped here, because standard error was not read.\n".encode()
        with suppress(OSError):
            # A pipe keeps a short write whole, so that the lines of several processes do not mix.
            for line in lines.splitlines(keepends=True):
                while line:
                    self.bytes_written += (count := write_some(_STDERR, line))
                    line = line[count:]

    def close(self) -> None:
        pass


class _Stream(io.RawIOBase):
    name = "<stderr>"

    def __init__(self, writer: BackgroundWriter) -> None:
        self._writer = writer

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _STDERR

    def write(self, data: Any) -> int:
        self._writer.write(bytes(data))
        return len(data)

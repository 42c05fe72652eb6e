"""Where the audit log's lines go."""

import os
import select
from contextlib import suppress

from questledger.adapters.observability.metrics import Metrics

_STDERR = 2


class LogSink:
    """Writes the audit log, and never fails: the commands that it reports are durable, and must be answered so."""

    def __init__(self, descriptor: int, metrics: Metrics) -> None:
        self._descriptor = descriptor
        self._metrics = metrics
        self._failing = self._mid_line = False

    def write(self, lines: bytes) -> None:
        """Write whole lines. Those that the log does not take go to standard error."""
        # A line that was cut short must not swallow the next.
        start, written = b"\n" * self._mid_line, 0
        whole = start + lines
        try:
            while written < len(whole):
                try:
                    written += os.write(self._descriptor, whole[written:])
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
        except OSError as error:
            if written:
                self._mid_line = not whole.endswith(b"\n", 0, written)
            unwritten = whole[max(len(start), whole.rfind(b"\n", 0, written) + 1) :]
            self._metrics.unlogged.inc(unwritten.count(b"\n"))
            warning = f"Cannot write the audit log: {error.strerror}. Its events follow here until that ends.\n"
            _tell(unwritten if self._failing else warning.encode() + unwritten)
            self._failing = True
        else:
            if self._failing:
                _tell(b"The audit log is being written again.\n")
            self._failing = self._mid_line = False


def _tell(text: bytes) -> None:
    with suppress(OSError):
        os.write(_STDERR, text)

"""Tells long polls and streams that the server is stopping. Lifespan shutdown cannot, as it waits for them."""

import asyncio
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType

# A reader has this long to take the end of its stream.
_STREAM_GRACE_S = 1

Peer = tuple[str, int]


class ShutdownSignal:
    """`begun` is done once the process is told to stop. The server's own signal handlers still run."""

    def __init__(self) -> None:
        self.begun = asyncio.Future[None]()
        # The connections that carry one stream and nothing else.
        self.stream_peers: set[Peer] = set()
        if threading.current_thread() is threading.main_thread():
            for stop in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(stop)):
                    signal.signal(stop, partial(self._handle, handler))

    def _handle(self, handler: Callable[[int, FrameType | None], object], stop: int, frame: FrameType | None) -> None:
        if not (loop := self.begun.get_loop()).is_closed():
            loop.call_soon_threadsafe(self._begin)
        handler(stop, frame)

    def _begin(self) -> None:
        if self.begun.cancel() and self.stream_peers:
            self.begun.get_loop().call_later(_STREAM_GRACE_S, _disconnect, set(self.stream_peers))


def _disconnect(peers: set[Peer]) -> None:
    """Granian would wait for a reader that has stopped reading, and ASGI has no way to drop a connection."""
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            connection = socket.socket(fileno=int(descriptor.name))
            try:
                if connection.getpeername()[:2] in peers:
                    connection.shutdown(socket.SHUT_RDWR)
            finally:
                connection.detach()

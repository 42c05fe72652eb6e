"""Tells long polls that the server is stopping. Lifespan shutdown cannot, as it waits for them."""

import asyncio
import signal
import threading
from collections.abc import Callable
from functools import partial
from types import FrameType


class ShutdownSignal:
    """`begun` is done once the process is told to stop. The server's own signal handlers still run."""

    def __init__(self) -> None:
        self.begun = asyncio.Future[None]()
        if threading.current_thread() is threading.main_thread():
            for stop in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(stop)):
                    signal.signal(stop, partial(self._handle, handler))

    def _handle(self, handler: Callable[[int, FrameType | None], object], stop: int, frame: FrameType | None) -> None:
        if not (loop := self.begun.get_loop()).is_closed():
            loop.call_soon_threadsafe(self.begun.cancel)
        handler(stop, frame)

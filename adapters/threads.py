"""Threads for blocking calls that can hang, kept apart from the event loop's shared pool."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")


class Bulkhead:
    """A bounded set of threads. Unlike an executor's they are daemons, so a hung call does not delay an exit."""

    def __init__(self, name: str, threads: int) -> None:
        self._name = name
        self._spare = threads
        self._queue: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._lock = threading.Lock()

    async def run(self, work: Callable[[], _T]) -> _T:
        """Wait for a thread and the result. Cancelling drops work that has not begun, and abandons work that has."""
        result: Future[_T] = Future()
        with self._lock:
            self._queue.append((work, result))
            if self._spare:
                threading.Thread(target=self._drain, name=self._name, daemon=True).start()
                self._spare -= 1
        return await asyncio.wrap_future(result)

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._spare += 1
                    return
                work, result = self._queue.popleft()
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(work())
                except BaseException as error:
                    result.set_exception(error)

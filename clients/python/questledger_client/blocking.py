"""Blocking calls, which run the asynchronous client on a thread of its own."""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from functools import wraps
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from questledger_client.caller import Caller

P = ParamSpec("P")
T = TypeVar("T")


class LoopThread:
    """An asynchronous client, and the thread that runs its event loop."""

    def __init__(self, client: Caller) -> None:
        self.client, self.pid = client, os.getpid()
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Event()
        self.thread = threading.Thread(target=self._serve, name="questledger-client", daemon=True)
        self.thread.start()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Wait for a coroutine. `asyncio.run_coroutine_threadsafe` does the same with much more locking."""
        if threading.current_thread() is self.thread:
            coroutine.close()
            raise RuntimeError("`on_retry` cannot call its own client.")
        started, finished = list[asyncio.Task[T]](), SimpleQueue[asyncio.Task[T]]()

        def start() -> None:
            started.append(task := self._loop.create_task(coroutine))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(finished.put)

        self._loop.call_soon_threadsafe(start)
        try:
            task = finished.get()
        except BaseException:
            self._loop.call_soon_threadsafe(lambda: started[0].cancel())
            raise
        if task.cancelled():
            raise RuntimeError("The client is closed.")
        return task.result()

    def stop(self) -> None:
        """Begin to close the client and end the thread."""
        if self.pid == os.getpid():
            self._loop.call_soon_threadsafe(self._stopping.set)

    def _serve(self) -> None:
        async def until_stopped() -> None:
            async with self.client:
                await self._stopping.wait()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_stopped())


class BlockingCaller:
    """Starts its thread at the first call, and again in a forked process."""

    def __init__(self, make_client: Callable[[], Caller]) -> None:
        # Making one checks the arguments now.
        make_client()
        self._make_client = make_client
        self._lock = threading.Lock()
        self._loop_thread: LoopThread | None = None
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for the commands that were already made, and close the connections."""
        with self._lock:
            self._is_closed = True
        if self._loop_thread:
            self._stop()
            self._loop_thread.thread.join()

    def _runner(self) -> LoopThread:
        with self._lock:
            if self._is_closed:
                raise RuntimeError("The client is closed.")
            if self._loop_thread is None or self._loop_thread.pid != os.getpid():
                self._loop_thread = LoopThread(self._make_client())
                self._stop = weakref.finalize(self, self._loop_thread.stop)
            return self._loop_thread


def blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """The blocking form of an asynchronous client's method."""

    @wraps(method)
    def call(self: BlockingCaller, /, *args: P.args, **kwargs: P.kwargs) -> T:
        runner = self._runner()
        return runner.run(method(runner.client, *args, **kwargs))

    return call


def blocking_iterator(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    """The blocking form of an asynchronous client's generator."""

    @wraps(method)
    def iterate(self: BlockingCaller, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = method(self._runner().client, *args, **kwargs)
        # When `items` is dropped unfinished, its event loop closes it.
        with suppress(StopAsyncIteration):
            while True:
                yield self._runner().run(_next(items))

    return iterate


async def _next(items: AsyncGenerator[T, None]) -> T:
    return await anext(items)

"""Polls the partitions' heads, once for all the readers of a process, and only while one of them waits."""

import asyncio
import math
from typing import Any

from questledger.domain.ports.feed import FeedStore, Heads

POLL_EVERY_S = 0.05
_RECENT_S = 1.0


class HeadWatcher:
    """`heads` is the last answer. It stays the same object until a head moves."""

    def __init__(self, store: FeedStore) -> None:
        self.heads: Heads = ()
        self._store = store
        self._polled_at = -math.inf
        self._waiters = 0
        self._poller: asyncio.Task[None] | None = None
        self._next_poll: asyncio.Future[None] | None = None
        self._next_change: asyncio.Future[None] | None = None

    def is_recent(self) -> bool:
        """Whether `heads` is new enough for a reader that has a backlog to work through."""
        return asyncio.get_running_loop().time() - self._polled_at < _RECENT_S

    async def refresh(self) -> None:
        """Wait for a poll that begins after this call, and so sees everything that was committed before it."""
        self._next_poll = self._next_poll or asyncio.Future()
        await self._wait(None, self._next_poll)

    async def wait_for_change(self, seen: Heads, timeout_s: float, interrupt: asyncio.Future[None]) -> None:
        """Wait until the heads are not those seen, the time is up, or `interrupt` is done."""
        if self.heads is seen:
            self._next_change = self._next_change or asyncio.Future()
            await self._wait(timeout_s, self._next_change, interrupt)

    async def close(self) -> None:
        """Stop polling."""
        if self._poller:
            self._poller.cancel()
            await asyncio.gather(self._poller, return_exceptions=True)

    async def _wait(self, timeout_s: float | None, *wanted: asyncio.Future[Any]) -> None:
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
            # An outage is no error once nobody is waiting.
            self._poller.add_done_callback(lambda poller: poller.cancelled() or poller.exception())
        poller = self._poller
        self._waiters += 1
        try:
            await asyncio.wait([poller, *wanted], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiters -= 1
        if poller.done():
            poller.result()

    async def _poll(self) -> None:
        while self._waiters:
            polled, self._next_poll = self._next_poll, None
            heads = await self._store.heads()
            self._polled_at = asyncio.get_running_loop().time()
            if heads != self.heads:
                changed, self._next_change, self.heads = self._next_change, None, heads
                if changed:
                    changed.set_result(None)
            if polled:
                polled.set_result(None)
            await asyncio.sleep(POLL_EVERY_S)

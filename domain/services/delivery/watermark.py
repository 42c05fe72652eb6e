"""How far the feed may be read. Commits finish out of order, so the last visible entry may have a gap before it."""

import asyncio
import math
from typing import Any

from questledger.domain.ports.delivery import START, FeedHeadSnapshot, FeedPosition, FeedStore
from questledger.domain.refusals import RefusalCode, RefusalKind

FEED_UNSETTLED = RefusalCode("feed_unsettled", RefusalKind.UNAVAILABLE)

LOOK_EVERY_S = 0.05
_TRUSTED_FOR_S = 1.0
_PATIENCE_S = 5.0


class FeedWatermark:
    """The place up to which no entry can still appear. A process's readers share one, which looks only for them."""

    def __init__(self, store: FeedStore) -> None:
        self.place = START
        self._store = store
        self._seen_at = -math.inf
        self._waiters = 0
        self._watcher: asyncio.Task[None] | None = None
        self._asked = 0
        # A sighting whose commits are still in flight, and the last asker before it. It outlasts impatient readers.
        self._unsettled: tuple[FeedHeadSnapshot, int] | None = None
        self._askers: dict[int, asyncio.Future[None]] = {}
        self._moved: asyncio.Future[None] | None = None

    def is_recent(self) -> bool:
        """Whether `place` may be used without a new look. An old one may be from before a restore."""
        return asyncio.get_running_loop().time() - self._seen_at < _TRUSTED_FOR_S

    async def catch_up(self, timeout_s: float) -> bool:
        """Move past everything that was committed before this call. False if a slow commit is in the way."""
        number = self._asked = self._asked + 1
        answer = self._askers[number] = asyncio.Future[None]()
        try:
            await self._wait(timeout_s, answer)
        finally:
            del self._askers[number]
        return answer.done()

    async def now(self) -> FeedPosition:
        """A place with every finished commit before it, and every later one after."""
        if not await self.catch_up(_PATIENCE_S):
            raise FEED_UNSETTLED("A slow commit keeps the end of the feed from being known. Try again.")
        return self.place

    async def pass_by(self, position: int, timeout_s: float, alarm: asyncio.Future[None]) -> None:
        """Wait until the horizon is past a position or has moved at all, the time is up, or the alarm is done."""
        if self.place.position <= position:
            moved = self._moved = self._moved or asyncio.Future()
            await self._wait(timeout_s, moved, alarm)

    async def close(self) -> None:
        """Stop looking."""
        if self._watcher:
            self._watcher.cancel()
            await asyncio.gather(self._watcher, return_exceptions=True)

    async def _wait(self, timeout_s: float, *wanted: asyncio.Future[Any]) -> None:
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
            # An outage that nobody is left waiting to hear of is no error.
            self._watcher.add_done_callback(lambda watcher: watcher.cancelled() or watcher.exception())
        watcher = self._watcher
        self._waiters += 1
        try:
            await asyncio.wait([watcher, *wanted], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiters -= 1
        if watcher.done():
            watcher.result()

    async def _watch(self) -> None:
        while self._waiters:
            asked = self._asked
            seen = await self._store.sight(self.place.position)
            if seen.head.position < self.place.position:
                self.place, self._unsettled = START, None
            if not seen.in_flight:
                self._settle(seen.head, asked)
            elif self._unsettled and self._unsettled[0].in_flight.isdisjoint(seen.in_flight):
                self._settle(self._unsettled[0].head, self._unsettled[1])
            if seen.in_flight and not self._unsettled:
                self._unsettled = (seen, asked)
            await asyncio.sleep(LOOK_EVERY_S)

    def _settle(self, place: FeedPosition, covered: int) -> None:
        if place != self.place and self._moved:
            self._moved.set_result(None)
            self._moved = None
        self.place, self._unsettled, self._seen_at = place, None, asyncio.get_running_loop().time()
        for number, asker in self._askers.items():
            if number <= covered and not asker.done():
                asker.set_result(None)

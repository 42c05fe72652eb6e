"""Group commit: jobs that arrive while a batch is in flight share the next one."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Generic, TypeVar

from questledger.domain.refusals import OVERLOADED

Job = TypeVar("Job")
Answer = TypeVar("Answer")

MAX_BATCH = 512
MAX_WAITING = 32_768
MAX_IN_FLIGHT = 2


class Backlog:
    """The weight of the jobs that wait in some batchers, which share one limit."""

    def __init__(self) -> None:
        self.weight = 0

    def reserve(self, weight: int) -> None:
        """Refuse unless there is room for this much more."""
        if self.weight and self.weight + weight > MAX_WAITING:
            raise OVERLOADED("Too much work is waiting. Nothing was applied; try again shortly.")


class Batcher(Generic[Job, Answer]):
    """Runs jobs in batches, in arrival order. There is no timer, so a lone job waits for nothing.

    A batch answers None for a job that must run again, which then leads the next batch. Jobs with the same key are
    never in two batches at once.
    """

    def __init__(self, run_batch: Callable[[list[Job]], Awaitable[Sequence[Answer | None]]], backlog: Backlog) -> None:
        self._run_batch = run_batch
        self._backlog = backlog
        self._queue: deque[tuple[Job, Hashable, int, asyncio.Future[Answer]]] = deque()
        self._waiting = 0
        self._in_flight = 0
        self._busy_keys: set[Hashable] = set()
        self._runners: set[asyncio.Task[None]] = set()
        self._is_starting = False

    def submit(self, job: Job, key: Hashable = None, weight: int = 1) -> asyncio.Future[Answer]:
        """Queue a job that the backlog had room for. Cancelling its future cancels no work."""
        future: asyncio.Future[Answer] = asyncio.Future()
        self._queue.append((job, key, weight, future))
        self._waiting += weight
        self._backlog.weight += weight
        # A second batch overlaps the first one's round trip. It is worth a call only once it is as large.
        if not self._is_starting and self._waiting >= self._in_flight and len(self._runners) < MAX_IN_FLIGHT:
            self._is_starting = True
            self._runners.add(asyncio.create_task(self._run()))
        return future

    async def drain(self) -> None:
        """Wait until everything accepted has been answered."""
        while self._runners:
            await asyncio.wait(self._runners)

    async def _run(self) -> None:
        self._is_starting = False
        try:
            while self._waiting >= self._in_flight and await self._next_batch():
                pass
        finally:
            self._runners.discard(asyncio.current_task())

    async def _next_batch(self) -> bool:
        queue, busy = self._queue, self._busy_keys
        taken, held_back, weight = [], [], 0
        while queue and weight < MAX_BATCH:
            if (waiter := queue.popleft())[1] in busy:
                held_back.append(waiter)
            else:
                taken.append(waiter)
                weight += waiter[2]
        queue.extendleft(reversed(held_back))
        if not taken:
            return False
        keys = {waiter[1] for waiter in taken}
        busy |= keys
        self._waiting -= weight
        self._backlog.weight -= weight
        self._in_flight += len(taken)
        try:
            answers = await self._run_batch([waiter[0] for waiter in taken])
        except Exception as error:
            for *_, future in taken:
                if not future.done():
                    future.set_exception(error)
            return True
        finally:
            busy -= keys
            self._in_flight -= len(taken)
        again = []
        for (job, key, _, future), answer in zip(taken, answers, strict=True):
            if answer is None:
                # With no weight, so that the limit on a batch never separates one key's jobs that ran together.
                again.append((job, key, 0, future))
            elif not future.done():
                future.set_result(answer)
        queue.extendleft(reversed(again))
        return True

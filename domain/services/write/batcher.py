"""Group commit: work that arrives while a round is in flight shares the next one."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from questledger.domain.refusals import OVERLOADED

Job = TypeVar("Job")
Answer = TypeVar("Answer")

MAX_BATCH = 2048
MAX_WAITING = 32_768


class Batcher(Generic[Job, Answer]):
    """Runs rounds back to back, in arrival order. There is no timer, so a lone job waits for nothing.

    A round answers None for a job that must go again, which then leads the next round.
    """

    def __init__(self, run_round: Callable[[list[Job]], Awaitable[Sequence[Answer | None]]]) -> None:
        self._run_round = run_round
        self._queue: deque[tuple[Job, int, asyncio.Future[Answer]]] = deque()
        self._waiting = 0
        self._runner: asyncio.Task[None] | None = None

    def reserve(self, weight: int) -> None:
        """Refuse unless the queue has room for this much more."""
        if self._waiting and self._waiting + weight > MAX_WAITING:
            raise OVERLOADED("Too much work is waiting. Nothing was applied; try again shortly.")

    def submit(self, job: Job, weight: int = 1) -> asyncio.Future[Answer]:
        """Queue a job that `reserve` had room for. Cancelling its future cancels no work."""
        future: asyncio.Future[Answer] = asyncio.Future()
        self._queue.append((job, weight, future))
        self._waiting += weight
        if self._runner is None:
            self._runner = asyncio.create_task(self._run())
        return future

    async def drain(self) -> None:
        """Wait until everything accepted has been answered."""
        while self._runner:
            await asyncio.wait([self._runner])

    async def _run(self) -> None:
        try:
            while self._queue:
                await self._next_round()
                # Answers go out, and their callers' next requests come in, before the next round is cut.
                await asyncio.sleep(0)
        finally:
            self._runner = None

    async def _next_round(self) -> None:
        taken, weight = [], 0
        while self._queue and weight < MAX_BATCH:
            taken.append(waiter := self._queue.popleft())
            weight += waiter[1]
        self._waiting -= weight
        try:
            answers = await self._run_round([job for job, _, _ in taken])
        except Exception as error:
            for _, _, future in taken:
                if not future.done():
                    future.set_exception(error)
            return
        again = []
        for waiter, answer in zip(taken, answers, strict=True):
            if answer is None:
                again.append(waiter)
                self._waiting += waiter[1]
            elif not waiter[2].done():
                waiter[2].set_result(answer)
        self._queue.extendleft(reversed(again))

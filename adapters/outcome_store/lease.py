"""The lease that lets a reader answer from its cache without asking the database first.

A reader trusts a look-up for `LEASE_S`, counted from before it asked. A writer waits as long before it returns. So
no query misses an import that was acknowledged, even if the reader has lost its connection.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from time import monotonic

from questledger.domain.refusals import Refused

LEASE_S = 0.25
IDLE_S = 600.0
# The share of a lease after which it is renewed. The rest is the time that the database has to answer.
_RENEW_AFTER = 0.5


class Renewal:
    """Calls `renew` in the background, until it fails or the reader has been idle for `IDLE_S`."""

    def __init__(self, renew: Callable[[], Awaitable[None]], lease_s: float) -> None:
        self._renew = renew
        self._lease_s = lease_s
        self._used_at = 0.0
        self._task: asyncio.Task[None] | None = None

    def keep_running(self) -> None:
        """Note that the reader is in use."""
        self._used_at = monotonic()
        if self._lease_s and (self._task is None or self._task.done()):
            # A new context, so that the task does not keep the request id of the query that started it.
            self._task = asyncio.create_task(self._run(), context=Context())

    async def stop(self) -> None:
        """Cancel the renewals, and wait for one that is in flight."""
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        # After an outage the lease runs out, and the next query asks the database and reports the cause.
        with suppress(Refused):
            while monotonic() - self._used_at < IDLE_S:
                await asyncio.sleep(self._lease_s * _RENEW_AFTER)
                await self._renew()

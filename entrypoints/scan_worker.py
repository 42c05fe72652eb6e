"""A process of a scan: it reads a service and its query, then answers each range of players until input ends."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from questledger.adapters.subprocesses import lower_priority, serve
from questledger.domain.ports.scan import KeyRange, Scan
from questledger.domain.refusals import Refusal, Refused
from questledger.entrypoints.container import make_container
from questledger.entrypoints.settings import Settings

# It gets about a tenth of a core that a server wants too.
_NICENESS = 10


class _Worker:
    def __init__(self, setup: tuple[Settings, type[Scan[Any, object]], object]) -> None:
        settings, self._service, self._query = setup
        self._container = make_container(settings, ledger_only=True)
        self._loop = asyncio.new_event_loop()
        self._work: Callable[[KeyRange], Awaitable[object]] | None = None

    def __call__(self, keys: KeyRange) -> tuple[KeyRange, object] | Refusal:
        try:
            return keys, self._loop.run_until_complete(self._answer(keys))
        except Refused as refused:
            return refused.refusal

    async def _answer(self, keys: KeyRange) -> object:
        self._work = self._work or await (await self._container.get(self._service)).prepare(self._query)
        return await self._work(keys)


if __name__ == "__main__":
    lower_priority(_NICENESS)
    serve(_Worker)

"""The run's players and feed reader on the Python client library, which does all their retrying."""

import asyncio
from itertools import cycle
from math import inf

from msgspec.json import encode

from questledger_client import AsyncClient, Refused
from tests.support.servers import ADMIN_KEY
from tests.torture import wire
from tests.torture.clients import Clients

_TIMEOUT_S = 5


class LibraryClients(Clients):
    """Calls take turns on two clients, so that duplicates and shared players race as they do between processes."""

    def __init__(self, session, urls, *arguments):
        super().__init__(session, urls, *arguments)
        options = {"timeout": _TIMEOUT_S, "retry_for": inf, "on_retry": self._count_retry}
        self._ledgers = [AsyncClient(each, ADMIN_KEY, **options) for each in (urls, urls[::-1])]
        self._turns, self._commands = cycle(self._ledgers), {}

    async def follow(self, caught_up):
        cursor = None

        async def read():
            nonlocal cursor
            async for page in self._ledgers[0].follow(limit=1000):
                for item in wire.page(encode(page.to_dict())).items:
                    self._evidence.feed.setdefault(item.player_id, []).append(item.entry())
                if self.stall:
                    self.stall.feed_entries += len(page.items)
                cursor = page.next_cursor

        async with self._ledgers[0], self._ledgers[1], asyncio.TaskGroup() as tasks:
            reader = tasks.create_task(read())
            while True:
                done = caught_up()
                is_at_end = not (await self._ledgers[1].read_feed(cursor=cursor, limit=1)).items
                self._feed_ends += is_at_end
                if done and is_at_end:
                    break
                await asyncio.sleep(0.1)
            reader.cancel()

    async def _send_until_answered(self, send, requests):
        ledger = next(self._turns)
        await asyncio.gather(*(self._call(ledger, command, fields) for command, fields in requests))

    async def _call(self, ledger, command, fields):
        self._commands[command.id] = command
        if command.kind == "events":
            # A duplicate is a second call. Under a key that the client made, it would be journaled as one.
            fields = fields | {"idempotency_key": command.id}
        try:
            reply = await getattr(ledger, command.kind)(command.player, **fields)
        except Refused as refused:
            reply = refused.problem
        command.answers += (wire.body(encode(reply.to_dict())).answer(),)

    def _count_retry(self, operation, arguments, error):
        if command := self._commands.get(arguments.get("correlation_id")):
            self._evidence.retries[getattr(error, "code", "no reply")] += 1
            command.unknown_tries += error.may_have_applied
            if isinstance(error, Refused):
                self._evidence.errors_seen.add((error.code, error.detail))

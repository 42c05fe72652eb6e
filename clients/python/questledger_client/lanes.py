"""Sharing requests: the commands that are made while a request is in flight go in the next one."""

import asyncio
from collections import deque
from copy import copy
from typing import Any

from questledger_client.batches import Result, batch_request, batch_results
from questledger_client.errors import NoReply, QuestledgerError, Refused
from questledger_client.request import Request
from questledger_client.retries import Call, OnRetry, is_temporary
from questledger_client.transport import Server, Transport

_MAX_COMMANDS = 500
# Under the 1 MiB that proxies commonly allow.
_MAX_BYTES = 2**19


class Command(Call):
    """A command that is yet to be answered. It has a `request` of its own, or else goes in a batch, `encoded`."""

    player_id: str
    answer: asyncio.Future[Any]
    encoded = b""
    request: Request | None = None


class Lane:
    """The commands of some players, with one request in flight.

    A player's command is sent only once their last one is answered, so that no retry can change their order.
    """

    def __init__(self, number: int, transport: Transport, timeout: float, on_retry: OnRetry | None) -> None:
        self._number, self._transport, self._timeout, self._on_retry = number, transport, timeout, on_retry
        self._ready = deque[Command]()
        self._by_player: dict[str, list[Command]] = {}
        self._sender: asyncio.Task[None] | None = None

    def submit(self, command: Command) -> None:
        """Queue a command behind those of its player."""
        if queue := self._by_player.get(command.player_id):
            queue.append(command)
        else:
            self._by_player[command.player_id] = [command]
            self._make_ready(command)

    async def drain(self) -> None:
        """Wait until every caller is answered, then stop."""
        if answers := [command.answer for queue in self._by_player.values() for command in queue]:
            await asyncio.wait(answers)
        if self._sender:
            self._sender.cancel()

    def _make_ready(self, command: Command) -> None:
        self._ready.append(command)
        if self._sender is None:
            self._sender = asyncio.create_task(self._send_all())

    async def _send_all(self) -> None:
        try:
            while batch := self._next_batch():
                server = self._transport.server_for(self._number)
                try:
                    results = await self._send(server, batch)
                except Exception as error:
                    if not isinstance(error, QuestledgerError):
                        server.avoid()
                    for command in batch:
                        self._fail(command, _copy_of(error))
                    continue
                for command, result in zip(batch, results, strict=True):
                    if isinstance(result, QuestledgerError):
                        if is_temporary(result):
                            server.avoid()
                        self._fail(command, result)
                    else:
                        if not command.answer.done():
                            command.answer.set_result(result)
                        self._release(command)
        finally:
            self._sender = None

    def _next_batch(self) -> list[Command]:
        ready, batch, size = self._ready, list[Command](), 0
        while ready and len(batch) < _MAX_COMMANDS:
            command = ready[0]
            size += len(command.encoded)
            if batch and (command.request or size > _MAX_BYTES):
                break
            ready.popleft()
            if command.answer.done():
                # Its caller was cancelled.
                self._release(command)
            else:
                batch.append(command)
        return batch

    async def _send(self, server: Server, batch: list[Command]) -> list[Result]:
        if request := batch[0].request:
            return [await self._transport.send(server, self._number, request, self._timeout)]
        request = batch_request([command.encoded for command in batch])
        reply = await self._transport.send(server, self._number, request, self._timeout, as_json=False)
        return batch_results(reply, len(batch))

    def _fail(self, command: Command, error: QuestledgerError) -> None:
        if isinstance(error, Refused) and error.code == "store_unavailable":
            # For a command this is certain, whatever `sent` says.
            error.may_have_applied = False
        try:
            wait = command.wait_after(error, self._on_retry)
        except QuestledgerError as final:
            if not command.answer.done():
                command.answer.set_exception(final)
            self._release(command)
        else:
            asyncio.get_running_loop().call_later(wait, self._make_ready, command)

    def _release(self, command: Command) -> None:
        queue = self._by_player[command.player_id]
        if len(queue) == 1:
            del self._by_player[command.player_id]
        else:
            del queue[0]
            self._ready.append(queue[0])


def _copy_of(error: Exception) -> QuestledgerError:
    """An error for one command of a failed batch, which will get that command's key."""
    return copy(error) if isinstance(error, QuestledgerError) else NoReply(f"The reply is not a batch's: {error!r}")

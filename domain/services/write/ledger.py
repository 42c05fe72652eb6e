"""The entry point for commands."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from questledger.domain.players.commands import Report
from questledger.domain.ports.ledger import (
    AuditEvent,
    AuditLog,
    CommandEnvelope,
    DatabaseIdentity,
    PlayerStore,
    Writer,
)
from questledger.domain.refusals import Refused
from questledger.domain.services.write.batch import PendingCommand, Result, pending_command
from questledger.domain.services.write.batcher import Backlog, Batcher
from questledger.domain.services.write.processor import CommandProcessor


class Ledger:
    """Takes commands from any number of callers. It answers only from durable state."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        processor: CommandProcessor,
        players: PlayerStore,
        writer: Writer,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._partition_of = players.partition_of
        self._writer = writer
        self._log = log
        self._backlog = backlog = Backlog()
        # A queue for each partition, so that one which is down holds up no other.
        self._batchers = defaultdict[int, Batcher[PendingCommand, Result]](lambda: Batcher(processor.run, backlog))
        self._probe: asyncio.Future[None] | None = None

    def submit(self, request: CommandEnvelope) -> asyncio.Future[Result]:
        """Queue one command. Await the future for its receipt or refusal."""
        self._backlog.reserve(weight := _weight(request))
        return self._queue(request, weight)

    async def submit_all(self, requests: Sequence[CommandEnvelope]) -> list[Result]:
        """Run commands in order, each on its own. If the queues have no room for all, none is run."""
        weights = list(map(_weight, requests))
        self._backlog.reserve(sum(weights))
        futures = list(map(self._queue, requests, weights))
        return [await future for future in futures]

    async def check_ready(self) -> None:
        """Raise `Refused` unless a commit would go through now. Callers at the same time share one check."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.ensure_future(self._writer.probe())
        await asyncio.shield(self._probe)

    async def drain(self) -> None:
        """Wait until every accepted command is answered."""
        for batcher in list(self._batchers.values()):
            await batcher.drain()

    def _queue(self, request: CommandEnvelope, weight: int) -> asyncio.Future[Result]:
        try:
            pending = pending_command(request, self._secret)
        except Refused as refused:
            self._log.commands([AuditEvent(request, refused.refusal)])
            answered: asyncio.Future[Result] = asyncio.Future()
            answered.set_result(refused.refusal)
            return answered
        return self._batchers[self._partition_of(pending.key)].submit(pending, pending.key, weight)


def _weight(request: CommandEnvelope) -> int:
    return len(request.command.events) if type(request.command) is Report else 1

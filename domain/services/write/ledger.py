"""The way in for commands."""

import asyncio
from collections.abc import Sequence

from questledger.domain.players.commands import Report
from questledger.domain.players.ids import player_id_of, player_key
from questledger.domain.ports.ledger import AuditEvent, AuditLog, CommandEnvelope, DatabaseIdentity
from questledger.domain.refusals import Refused
from questledger.domain.services.write.batcher import Batcher
from questledger.domain.services.write.processor import CommandProcessor, PendingCommand, Result


class Ledger:
    """Takes commands from any number of callers. No answer leaves before what it rests on is durable."""

    def __init__(self, identity: DatabaseIdentity, processor: CommandProcessor, log: AuditLog) -> None:
        self._secret = identity.secret
        self._log = log
        self._batcher = Batcher[PendingCommand, Result](processor.run)

    def submit(self, request: CommandEnvelope) -> asyncio.Future[Result]:
        """Queue one command. Await the future for its receipt or refusal."""
        self._reserve([request], weight := _weight(request))
        return self._queue(request, weight)

    async def submit_all(self, requests: Sequence[CommandEnvelope]) -> list[Result]:
        """Run commands in order, each on its own. If the queue has no room for all, none is run."""
        weights = list(map(_weight, requests))
        self._reserve(requests, sum(weights))
        futures = list(map(self._queue, requests, weights))
        return [await future for future in futures]

    async def drain(self) -> None:
        """Wait until every accepted command is answered."""
        await self._batcher.drain()

    def _reserve(self, requests: Sequence[CommandEnvelope], weight: int) -> None:
        try:
            self._batcher.reserve(weight)
        except Refused as refused:
            self._log.commands([AuditEvent(request, refused.refusal) for request in requests])
            raise

    def _queue(self, request: CommandEnvelope, weight: int) -> asyncio.Future[Result]:
        try:
            return self._batcher.submit(pending_command(request, self._secret), weight)
        except Refused as refused:
            self._log.commands([AuditEvent(request, refused.refusal)])
            answered: asyncio.Future[Result] = asyncio.Future()
            answered.set_result(refused.refusal)
            return answered


def pending_command(request: CommandEnvelope, secret: bytes) -> PendingCommand:
    """Work out whose command this is."""
    player_id = player_id_of(request.command.player_id)
    return PendingCommand(request, player_id, player_key(secret, player_id))


def _weight(request: CommandEnvelope) -> int:
    return len(request.command.events) if isinstance(request.command, Report) else 1

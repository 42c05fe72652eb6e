"""What a command would do."""

from collections.abc import Sequence

from msgspec.structs import replace

from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import CommandEnvelope, DatabaseIdentity
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.write.batch import Result, pending_command
from questledger.domain.services.write.processor import CommandProcessor
from questledger.domain.views.contracts import View


class DryRunLedger:
    """Takes commands as the ledger does, and commits and logs nothing.

    A command sees those before it in the same call, and those of earlier calls while the player stays the same.
    """

    def __init__(self, identity: DatabaseIdentity, processor: CommandProcessor) -> None:
        self._secret = identity.secret
        self._processor = processor
        # The last command's player, as they would be left.
        self.player: Player | None = None

    async def submit_all(self, requests: Sequence[CommandEnvelope]) -> list[Result]:
        """The receipt or refusal that each command would get."""
        batch, unnamed = [], {}
        for position, request in enumerate(requests):
            try:
                batch.append(pending_command(request, self._secret))
            except Refused as refused:
                unnamed[position] = refused.refusal
        results: list[Result] = []
        if batch:
            results, self.player = await self._processor.dry_run(batch, self.player)
        for position, refusal in unnamed.items():
            results.insert(position, refusal)
        return results


class Preview:
    """Decides commands on the current state, and leaves no trace."""

    def __init__(self, identity: DatabaseIdentity, processor: CommandProcessor) -> None:
        self._identity = identity
        self._processor = processor

    async def receipt(self, request: CommandEnvelope) -> View:
        """The receipt that a command would get now. It needs no idempotency key. Raises its refusal."""
        if request.command.needs_key and request.command.idempotency_key is None:
            request = replace(request, command=replace(request.command, idempotency_key="\x01preview"))
        (result,) = await self.dry_run_ledger().submit_all([request])
        if isinstance(result, Refusal):
            raise Refused(result)
        return result

    def dry_run_ledger(self) -> DryRunLedger:
        """A stand-in for the ledger, for a dry run."""
        return DryRunLedger(self._identity, self._processor)

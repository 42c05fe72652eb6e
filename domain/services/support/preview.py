"""What a command would do."""

from collections.abc import Sequence

from msgspec.structs import replace

from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import Realm, Request
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.write.ledger import ticket_for
from questledger.domain.services.write.processor import Result, Rounds
from questledger.domain.views.contracts import View


class Rehearsal:
    """Takes commands as the ledger does, and commits and logs nothing.

    A command sees those before it in the same call, and those of earlier calls while the player stays the same.
    """

    def __init__(self, realm: Realm, rounds: Rounds) -> None:
        self._secret = realm.secret
        self._rounds = rounds
        self._last: Player | None = None

    async def submit_all(self, requests: Sequence[Request]) -> list[Result]:
        """The receipt or refusal that each command would get."""
        tickets, unnamed = [], {}
        for position, request in enumerate(requests):
            try:
                tickets.append(ticket_for(request, self._secret))
            except Refused as refused:
                unnamed[position] = refused.refusal
        results: list[Result] = []
        if tickets:
            results, self._last = await self._rounds.rehearse(tickets, self._last)
        for position, refusal in unnamed.items():
            results.insert(position, refusal)
        return results


class Preview:
    """Decides commands on the current state, and leaves no trace."""

    def __init__(self, realm: Realm, rounds: Rounds) -> None:
        self._realm = realm
        self._rounds = rounds

    async def receipt(self, request: Request) -> View:
        """The receipt that a command would get now. It needs no idempotency key. Raises its refusal."""
        if request.command.needs_key and request.command.idempotency_key is None:
            request = replace(request, command=replace(request.command, idempotency_key="\tpreview"))
        (result,) = await self.rehearsal().submit_all([request])
        if isinstance(result, Refusal):
            raise Refused(result)
        return result

    def rehearsal(self) -> Rehearsal:
        """A stand-in for the ledger, for a dry run."""
        return Rehearsal(self._realm, self._rounds)

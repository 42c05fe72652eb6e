"""What bulk work shares: finding listed players, running commands in batches, and summing what they moved."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct, field

from questledger.domain.players.ids import player_id_of, player_key
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.ports.support import Roster
from questledger.domain.refusals import Refusal, RefusalKind, Refused
from questledger.domain.services.support.preview import DryRunLedger
from questledger.domain.services.write.batch import Result
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.receipts import Receipt

COMMANDS_AT_ONCE = 500

PlayerIds = Annotated[list[str], Meta(min_length=1)]
Runner = Ledger | DryRunLedger


class Amounts(Struct):
    """Sums by id."""

    items: dict[str, int] = field(default_factory=Counter)
    skill_xp: dict[str, int] = field(default_factory=Counter)
    reputation: dict[str, int] = field(default_factory=Counter)
    external_items: dict[str, int] = field(default_factory=Counter)

    def take_in(self, receipt: Receipt) -> None:
        """Add what a receipt moved."""
        for transfer in receipt.transfers:
            self.add(transfer)
        for delta in receipt.deltas:
            self.reputation[delta.faction_id] += delta.delta_amount

    def add(self, other: object) -> None:
        """Add whichever of these amounts a value has."""
        for name in self.__struct_fields__:
            sums = getattr(self, name)
            for id_, amount in getattr(other, name, {}).items():
                sums[id_] += amount


async def find_players(roster: Roster, secret: bytes, player_ids: Iterable[str]) -> tuple[list[int], list[str]]:
    """The sorted keys of the listed players who are registered, and the ids of those who are not."""
    ids = {player_key(secret, id_): id_ for id_ in map(player_id_of, player_ids)}
    found = await roster.registered(ids) if ids else set()
    return sorted(found), [id_ for key, id_ in ids.items() if key not in found]


async def run_all(runner: Runner, requests: Sequence[CommandEnvelope]) -> list[Result]:
    """Each command's result. Raises if the database is unavailable, since every later command would fail too."""
    results = await runner.submit_all(requests)
    for result in results:
        if isinstance(result, Refusal) and result.kind is RefusalKind.UNAVAILABLE:
            raise Refused(result)
    return results

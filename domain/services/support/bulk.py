"""What imports and repairs share: running commands in batches, and summing what they moved."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, field

from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.refusals import Refusal, RefusalKind, Refused
from questledger.domain.services.support.preview import DryRunLedger
from questledger.domain.services.write.batch import Result
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.receipts import Receipt

COMMANDS_AT_ONCE = 500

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


async def run_all(runner: Runner, requests: Sequence[CommandEnvelope]) -> list[Result]:
    """Each command's result. Raises if the database is unavailable, since every later command would fail too."""
    results = await runner.submit_all(requests)
    for result in results:
        if isinstance(result, Refusal) and result.kind is RefusalKind.UNAVAILABLE:
            raise Refused(result)
    return results

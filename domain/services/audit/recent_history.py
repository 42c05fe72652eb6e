"""What the rules need of a player's past when their journal is decided again, in bounded memory."""

from collections.abc import Iterable

from questledger.domain.players.changes import EventRecorded
from questledger.domain.players.commands import Command, Report, Reverse, name_of
from questledger.domain.players.ids import contract_number
from questledger.domain.players.inputs import command_of
from questledger.domain.players.journal import Entry, IdempotencyHistory, endings_in
from questledger.domain.ports.ledger import ContractInstanceStore

_REVERSE = name_of(Reverse)


class RecentHistory(IdempotencyHistory, gc=False):
    """A history that forgets once it is large. When it `is_partial`, the journal stands in for what it lacks."""

    LIMIT = 50_000

    is_partial: bool = False

    def trim(self) -> None:
        """Forget everything, if it has passed the limit."""
        if len(self.keyed) + len(self.event_ids) + len(self.endings) > self.LIMIT:
            self.keyed, self.event_ids, self.endings, self.is_partial = {}, set(), {}, True


def repeated_events(command: Command, entry: Entry) -> set[str]:
    """The ids of a command's events that its entry passed over, because they had been seen before."""
    if type(command) is not Report:
        return set()
    sent = {event.id.strip() for event in command.events}
    return sent.difference([change.event_id for change in entry.changes if type(change) is EventRecorded])


async def reversed_endings(contracts: ContractInstanceStore, key: int, entries: Iterable[Entry]) -> dict[int, Entry]:
    """The stored entry that ended each contract that these entries reverse, by the contract's number."""
    wanted = set()
    for entry in entries:
        if entry.kind == _REVERSE and entry.inputs:
            try:
                command = command_of(entry, "")
            except ValueError:
                continue
            assert isinstance(command, Reverse)
            wanted.add(contract_number(key, command.contract_instance_id) or 0)
    found = await contracts.endings([(key, number) for number in wanted]) if wanted else []
    return {ended.contract.number: entry for _, entry in found if entry for ended in endings_in(entry)}

"""What is written for one player in one commit: journal entries, and the rows that they imply."""

from datetime import datetime

from msgspec import Struct

from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    ProgressUpdated,
    StandingChanged,
)
from questledger.domain.players.contract import Contract
from questledger.domain.players.journal import Entry, reversal_key
from questledger.domain.players.player import Player


class HashedEntry(Struct, frozen=True, gc=False):
    """An entry with its stored bytes and their place in the player's hash chain."""

    entry: Entry
    body: bytes
    hash: bytes


class ContractRow(Struct, frozen=True, gc=False):
    """A contract, and the entry that opened, amended or ended it."""

    seq: int
    contract: Contract


class OutcomeRow(Struct, frozen=True, gc=False):
    """The grant snapshot of a completed contract. A contract has at most one."""

    number: int
    seq: int
    granted: Grants
    recorded_at: datetime


class DeltaRow(Struct, frozen=True, gc=False):
    """A change of standing, at its position in its entry."""

    seq: int
    position: int
    shifted: StandingChanged
    recorded_at: datetime


class Commit(Struct, gc=False):
    """Applies whole, and only while the player's chain still ends in `previous_head`."""

    player: Player
    previous_head: bytes
    head: bytes
    entries: list[HashedEntry] = []
    contracts: dict[int, ContractRow] = {}
    outcomes: list[OutcomeRow] = []
    standings: dict[ContentId, int] = {}
    deltas: list[DeltaRow] = []
    keys: dict[str, int] = {}
    event_ids: dict[str, int] = {}

    def add(self, hashed: HashedEntry, player: Player) -> None:
        """Take in the next entry, and the player as the command that made it left them."""
        entry = hashed.entry
        seq, self.player, self.head = entry.seq, player, hashed.hash
        self.entries.append(hashed)
        if entry.idempotency_key:
            self.keys[entry.idempotency_key] = seq
        for position, change in enumerate(entry.changes):
            if isinstance(change, EventRecorded):
                self.event_ids[change.event_id] = seq
            elif isinstance(change, StandingChanged):
                self.standings[change.faction_id] = change.resulting
                self.deltas.append(DeltaRow(seq, position, change, entry.recorded_at))
            elif isinstance(change, ContractIssued):
                self.contracts[change.contract.number] = ContractRow(seq, change.contract)
            elif isinstance(change, ContractEnded):
                self.contracts[change.contract.number] = ContractRow(seq, change.contract)
                if change.granted is not None:
                    self.outcomes.append(OutcomeRow(change.contract.number, seq, change.granted, entry.recorded_at))
            elif isinstance(change, ProgressUpdated) and (contract := player.contracts.get(change.number)):
                opened = self.contracts.get(change.number)
                self.contracts[change.number] = ContractRow(opened.seq if opened else seq, contract)
            elif isinstance(change, ContractAmended):
                self.contracts[change.contract.number] = ContractRow(seq, change.contract)
            elif isinstance(change, ContractReversed):
                self.keys[reversal_key(change.contract.number)] = seq

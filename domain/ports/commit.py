"""What is written for one player in one commit: journal entries, and the rows that index them."""

from datetime import datetime

from msgspec import Struct, field

from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    PayoutHeld,
    ProgressUpdated,
    StandingChanged,
)
from questledger.domain.players.contract import Contract
from questledger.domain.players.journal import Entry, IdempotencyHistory, ending_of, reversal_key
from questledger.domain.players.player import Player


class HashedEntry(Struct, frozen=True, gc=False):
    """An entry with its stored bytes and its hash in the player's chain."""

    entry: Entry
    body: bytes
    hash: bytes


class ContractRow(Struct, frozen=True, gc=False):
    """A contract, and the entry that issued, amended or ended it. `seq` is 0 if it only progressed or was held."""

    seq: int
    contract: Contract


class OutcomeRow(Struct, frozen=True, gc=False):
    """What a completed contract granted. A contract has at most one."""

    number: int
    seq: int
    granted: Grants
    recorded_at: datetime


class DeltaRow(Struct, frozen=True, gc=False):
    """A change of standing, at its position in its entry."""

    entry: Entry
    position: int
    change: StandingChanged


class Commit(Struct, gc=False):
    """Applies whole, and only while the player's chain still ends in `previous_head` and its claims are unused.

    `history` is the part of the player's history that the next command in this commit is decided on.
    """

    player: Player
    previous_head: bytes
    head: bytes
    history: IdempotencyHistory = field(default_factory=IdempotencyHistory)
    entries: list[HashedEntry] = []
    contracts: dict[int, ContractRow] = {}
    keys: dict[str, int] = {}
    event_ids: dict[str, int] = {}

    def add(self, hashed: HashedEntry, player: Player) -> None:
        """Take in the next entry, and the player as the command that made it left them."""
        entry, history, contracts = hashed.entry, self.history, self.contracts
        seq, self.player, self.head = entry.seq, player, hashed.hash
        self.entries.append(hashed)
        history.remember(entry)
        if entry.idempotency_key:
            self.keys[entry.idempotency_key] = seq
        for change in entry.changes:
            if isinstance(change, (ContractIssued, ContractEnded, ContractAmended)):
                contracts[change.contract.number] = ContractRow(seq, change.contract)
            elif isinstance(change, EventRecorded):
                self.event_ids[change.event_id] = seq
            elif isinstance(change, (ProgressUpdated, PayoutHeld)) and (
                contract := player.contracts.get(change.number)
            ):
                before = contracts.get(change.number)
                contracts[change.number] = ContractRow(before.seq if before else 0, contract)
            elif isinstance(change, ContractReversed):
                self.keys[reversal_key(change.contract.number)] = seq


def outcome_in(entry: Entry, number: int) -> OutcomeRow | None:
    """The outcome of a contract that this entry ended, if it was completed."""
    granted = ending_of(entry, number).granted
    return None if granted is None else OutcomeRow(number, entry.seq, granted, entry.recorded_at)


def deltas_in(entry: Entry, faction_id: ContentId | None, after: tuple[int, int]) -> list[DeltaRow]:
    """An entry's changes of one standing, or of any, that come after this (seq, position)."""
    return [
        DeltaRow(entry, position, change)
        for position, change in enumerate(entry.changes)
        if isinstance(change, StandingChanged)
        and faction_id in (None, change.faction_id)
        and (entry.seq, position) > after
    ]

"""The journal: one entry per accepted command, hash-chained per player."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.terms import PositionalStruct
from questledger.domain.players.changes import (
    Change,
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    LedgerEventRaised,
    PayoutHeld,
    ProgressUpdated,
)
from questledger.domain.players.contract import Contract
from questledger.domain.players.player import Player

# The kind of the one entry that an erased player has. If they are restarted, their chain goes on from it.
ERASE = "erase"


class Entry(PositionalStruct, frozen=True, gc=False):
    """Who changed what, when and under which pack. `fingerprint` tells a retry from a reused key.

    `inputs` is the command, and `revision` names the pack version and pauses that decided it. Entries of format 1 have
    neither, and no `tag`.
    """

    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    pack_version: int
    changes: list[Change]
    correlation_id: str | None = None
    reason: str | None = None
    idempotency_key: str | None = None
    fingerprint: bytes | None = None
    revision: int | None = None
    tag: int = 0
    inputs: bytes = b""


class IdempotencyHistory(Struct, gc=False):
    """The part of a player's history that some commands need: used keys, seen events, and how contracts ended."""

    keyed: dict[str, Entry] = {}
    event_ids: set[str] = set()
    endings: dict[int, Entry] = {}

    def remember(self, entry: Entry) -> None:
        """Add an entry, so that the next command sees it."""
        if entry.idempotency_key:
            self.keyed[entry.idempotency_key] = entry
        for change in entry.changes:
            if type(change) is ContractEnded:
                self.endings[change.contract.number] = entry
            elif type(change) is EventRecorded:
                self.event_ids.add(change.event_id)
            elif type(change) is ContractReversed:
                self.keyed[reversal_key(change.contract.number)] = entry


def reversal_key(number: int) -> str:
    """The idempotency key that a contract's reversal uses up. No caller's key can begin with a tab."""
    return f"\treverse {number}"


def successor(player: Player, now: datetime) -> Player:
    """The copy of a player that the changes of the next entry apply to."""
    return replace(player, seq=player.seq + 1, changed_at=now)


def apply(player: Player, entries: Iterable[Entry]) -> Player:
    """The player after these entries."""
    for entry in entries:
        player = successor(player, entry.recorded_at)
        for change in entry.changes:
            change.apply(player)
    return player


def endings_in(entry: Entry) -> list[ContractEnded]:
    """The changes by which this entry ended contracts."""
    return [change for change in entry.changes if type(change) is ContractEnded]


def contracts_in(entry: Entry) -> set[int]:
    """The numbers of the contracts that this entry changed, or that one of its events reached."""
    numbers = set()
    for change in entry.changes:
        if isinstance(change, ContractIssued | ContractEnded | ContractAmended | ContractReversed):
            numbers.add(change.contract.number)
        elif isinstance(change, ProgressUpdated | PayoutHeld):
            numbers.add(change.number)
        elif isinstance(change, EventRecorded | LedgerEventRaised):
            numbers.update(effect.contract for effect in change.effects if effect.contract)
    return numbers


def ending_of(entry: Entry, number: int) -> ContractEnded:
    """The change by which this entry ended a contract."""
    for change in reversed(entry.changes):
        if isinstance(change, ContractEnded) and change.contract.number == number:
            return change
    raise LookupError(f"entry {entry.seq} did not end contract {number}")


def contract_in(entry: Entry, number: int) -> Contract:
    """A contract as this entry opened, amended or ended it."""
    steps = (
        change.contract
        for change in reversed(entry.changes)
        if isinstance(change, ContractIssued | ContractAmended | ContractEnded)
    )
    return next(contract for contract in steps if contract.number == number)


def first_link(player_id: str) -> bytes:
    """What a player's first entry is chained to, so that a chain is valid for only one player."""
    return sha256(player_id.encode()).digest()


def chain_start(player_id: str, key: int, first: Entry) -> tuple[Player, bytes]:
    """The player and the hash before the first entry of a journal. The notice of an erasure starts a new chain."""
    if first.kind == ERASE:
        return Player("", key, first.seq - 1), first_link("")
    return Player(player_id, key), first_link(player_id)


def next_link(previous: bytes, body: bytes) -> bytes:
    """The hash of an entry, from the hash before it and its exact stored bytes."""
    return sha256(previous + body).digest()

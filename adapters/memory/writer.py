"""Commits to the memory tables, with the same constraints as PostgreSQL's."""

from collections.abc import Sequence

from questledger.adapters.memory.stores import MemoryPlayerStore
from questledger.adapters.memory.tables import PlayerRows, Tables
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import first_link
from questledger.domain.players.rules.completion import INSTANCE_NOT_ACTIVE
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS
from questledger.domain.ports.commit import Commit, ContractRow
from questledger.domain.ports.ledger import DUPLICATE_ROW, STALE, CommitResult, Lookup, VersionedPlayer
from questledger.domain.refusals import INVALID_IDS, Refused


class MemoryWriter:
    """The `Writer`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    async def commit(self, commits: Sequence[Commit], revision: int, lookup: Lookup) -> CommitResult:
        failures = {}
        for commit in commits:
            player = commit.player
            rows = self._tables.players.get(player.key) or PlayerRows(
                VersionedPlayer(player, first_link(player.player_id))
            )
            if revision != self._tables.revision or _is_stale(rows, commit):
                failures[player.key] = STALE
                continue
            try:
                _check_rows(rows, commit)
                rows.active_slots = _slots_after(rows, commit)
            except Refused as refused:
                failures[player.key] = refused.refusal
                continue
            _write(rows, commit)
            self._tables.append(rows, commit.entries)
            self._tables.players[player.key] = rows
        if (
            not (stale := [commit for commit in commits if failures.get(commit.player.key) is STALE])
            and not lookup.players
        ):
            return CommitResult(failures)
        wanted = Lookup(
            lookup.players | {commit.player.key for commit in stale},
            lookup.keys + [(commit.player.key, key) for commit in commits for key in commit.keys],
            lookup.event_ids + [(commit.player.key, id_) for commit in commits for id_ in commit.event_ids],
        )
        return CommitResult(failures, await MemoryPlayerStore(self._tables).load(wanted))

    async def probe(self) -> None:
        """Memory is always ready."""


def _is_stale(rows: PlayerRows, commit: Commit) -> bool:
    return (
        rows.head.hash != commit.previous_head
        or not rows.keys.keys().isdisjoint(commit.keys)
        or not rows.event_ids.keys().isdisjoint(commit.event_ids)
    )


def _check_rows(rows: PlayerRows, commit: Commit) -> None:
    ids = [commit.player.player_id, *(row.contract.template_id for row in commit.contracts.values())]
    if not all(ids) or min(commit.contracts, default=1) < 1:
        raise INVALID_IDS("A row has an empty id.")
    if commit.entries[0].entry.seq <= len(rows.journal):
        raise DUPLICATE_ROW("A row with this id is already stored.")


def _slots_after(rows: PlayerRows, commit: Commit) -> dict[tuple[ContentId, int], int]:
    slots = rows.active_slots.copy()
    for number in sorted(commit.contracts):
        contract = commit.contracts[number].contract
        if (stored := rows.contracts.get(number)) and stored.contract.status is not Status.ACTIVE:
            raise INSTANCE_NOT_ACTIVE("A finished contract never changes.")
        # A contract holds the slot that it was issued in, even if its board has been renamed since.
        if contract.status is not Status.ACTIVE:
            slots = {slot: holder for slot, holder in slots.items() if holder != number}
        elif not stored and slots.setdefault((contract.board_id, contract.slot), number) != number:
            raise ACTIVE_CONTRACT_EXISTS("The slot already holds an active contract.")
    return slots


def _write(rows: PlayerRows, commit: Commit) -> None:
    rows.head = VersionedPlayer(commit.player, commit.head)
    rows.keys |= commit.keys
    rows.event_ids |= commit.event_ids
    for number, row in commit.contracts.items():
        rows.contracts[number] = row if row.seq else ContractRow(rows.contracts[number].seq, row.contract)

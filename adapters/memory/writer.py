"""Commits to the memory tables, behind the same gates as PostgreSQL's."""

from collections.abc import Sequence

from questledger.adapters.memory.tables import PlayerRows, Tables
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import first_link
from questledger.domain.players.rules.completion import INSTANCE_NOT_ACTIVE
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import DUPLICATE_ROW, STALE, VersionedPlayer
from questledger.domain.refusals import INVALID_IDS, Refusal, Refused


class MemoryWriter:
    """The `Writer`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    async def commit(self, commits: Sequence[Commit], revision: int) -> dict[int, Refusal]:
        failures = {}
        for commit in commits:
            player = commit.player
            rows = self._tables.players.get(player.key) or PlayerRows(
                VersionedPlayer(player, first_link(player.player_id))
            )
            if rows.head.hash != commit.previous_head or revision != self._tables.revision:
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
        return failures


def _check_rows(rows: PlayerRows, commit: Commit) -> None:
    ids = [commit.player.player_id, *commit.standings, *(delta.shifted.faction_id for delta in commit.deltas)]
    ids += [row.contract.template_id for row in commit.contracts.values()]
    paid = [outcome.number for outcome in commit.outcomes]
    if not all(ids) or min([*paid, *commit.contracts], default=1) < 1:
        raise INVALID_IDS("A row has an empty id.")
    places = [(delta.seq, delta.position) for delta in (*rows.deltas[-1:], *commit.deltas)]
    if (
        commit.entries[0].entry.seq <= len(rows.journal)
        or len({number for number in paid if number not in rows.outcomes}) < len(paid)
        or places != sorted(set(places))
        or any(key in rows.keys for key in commit.keys)
        or any(event_id in rows.event_ids for event_id in commit.event_ids)
    ):
        raise DUPLICATE_ROW("A row with this id is already stored.")


def _slots_after(rows: PlayerRows, commit: Commit) -> dict[tuple[ContentId, int], int]:
    slots = rows.active_slots.copy()
    for number in sorted(commit.contracts):
        contract = commit.contracts[number].contract
        if (stored := rows.contracts.get(number)) and stored.contract.status is not Status.ACTIVE:
            raise INSTANCE_NOT_ACTIVE("A finished contract never changes.")
        slot = (contract.board_id, contract.slot)
        if contract.status is Status.ACTIVE:
            if slots.setdefault(slot, number) != number:
                raise ACTIVE_CONTRACT_EXISTS("The slot already holds an active contract.")
        elif slots.get(slot) == number:
            del slots[slot]
    return slots


def _write(rows: PlayerRows, commit: Commit) -> None:
    rows.head = VersionedPlayer(commit.player, commit.head)
    rows.keys |= commit.keys
    rows.event_ids |= commit.event_ids
    rows.contracts |= commit.contracts
    rows.outcomes |= {outcome.number: outcome for outcome in commit.outcomes}
    rows.standings |= commit.standings
    rows.deltas += commit.deltas

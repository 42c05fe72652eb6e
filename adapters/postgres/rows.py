"""The rows of a commit, named as `commit_players` reads them."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Raw, Struct

from questledger.adapters.serializers import GRANT_SNAPSHOTS
from questledger.domain.players.contract import Status
from questledger.domain.ports.commit import Commit


class _Row(Struct, omit_defaults=True, gc=False):
    pass


class _Player(_Row, gc=False):
    key: int
    seq: int
    player_id: str
    head: bytes
    previous_head: bytes
    state: Raw | None = None
    state_seq: int | None = None


class _Entry(_Row, gc=False):
    player: int
    seq: int
    hash: bytes
    body: bytes


class _Contract(_Row, gc=False):
    player: int
    number: int
    seq: int
    status: Status
    pack_version: int
    slot: int
    board_id: str
    template_id: str
    due_at: datetime | None = None
    progress: tuple[int, ...] = ()


class _Outcome(_Row, gc=False):
    player: int
    number: int
    seq: int
    granted: bytes
    recorded_at: datetime


class _Standing(_Row, gc=False):
    player: int
    faction_id: str
    standing: int


class _Delta(_Row, gc=False):
    player: int
    seq: int
    position: int
    recorded_at: datetime
    faction_id: str
    requested: int
    applied: int
    resulting: int
    source_kind: str
    contract: int
    source_id: str | None = None


class _Claim(_Row, gc=False):
    player: int
    seq: int
    is_event: bool
    name: str


def rows_of(commits: Sequence[Commit], states: Sequence[Raw | None]) -> list[list[_Row]]:
    """One list for each table, in the order of the function's arguments."""
    tables: list[list[_Row]] = [[] for _ in range(7)]
    players, entries, contracts, outcomes, standings, deltas, claims = tables
    for commit, state in zip(commits, states, strict=True):
        key, seq = commit.player.key, commit.player.seq
        state_seq = None if state is None else seq
        players.append(_Player(key, seq, commit.player.player_id, commit.head, commit.previous_head, state, state_seq))
        for hashed in commit.entries:
            entries.append(_Entry(key, hashed.entry.seq, hashed.hash, hashed.body))
        # A slot's older contract must close before the next one opens in it.
        for number in sorted(commit.contracts):
            row = commit.contracts[number]
            each = row.contract
            live = (each.due_at(), each.progress) if each.status is Status.ACTIVE else ()
            place = (each.pack_version, each.slot, each.board_id, each.template_id)
            contracts.append(_Contract(key, number, row.seq, each.status, *place, *live))
        for paid in commit.outcomes:
            outcomes.append(
                _Outcome(key, paid.number, paid.seq, GRANT_SNAPSHOTS.encode(paid.granted), paid.recorded_at)
            )
        for faction_id, standing in commit.standings.items():
            standings.append(_Standing(key, faction_id, standing))
        for delta in commit.deltas:
            shift, source = delta.shifted, delta.shifted.source
            amounts = (shift.faction_id, shift.requested, shift.applied, shift.resulting)
            cause = (source.kind, source.contract, source.id)
            deltas.append(_Delta(key, delta.seq, delta.position, delta.recorded_at, *amounts, *cause))
        for name, at in commit.keys.items():
            claims.append(_Claim(key, at, False, name))
        for name, at in commit.event_ids.items():
            claims.append(_Claim(key, at, True, name))
    return tables

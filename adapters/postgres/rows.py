"""The rows of a commit, as the columns that `commit_players` takes."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from questledger.adapters.postgres.arrays import blobs, literal, texts
from questledger.domain.players.changes import StandingChanged
from questledger.domain.players.contract import Status
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import Lookup

Column = str | bytes | None
_Row = tuple[Any, ...]
_Encoders = tuple[Callable[[Any], Column], ...]

_PLAYER: _Encoders = (literal, literal, lambda ids: texts(ids) if any(each is not None for each in ids) else None)
_PLAYER += (literal, blobs, blobs, blobs)
_ENTRY: _Encoders = (literal, literal, blobs, blobs, literal)
_CONTRACT: _Encoders = (literal, literal, literal, literal, literal, literal, blobs, literal, texts, texts)
_CLAIM: _Encoders = (literal, literal, texts, literal)

_to_json = msgspec.json.Encoder().encode


def commit_columns(
    commits: Sequence[Commit], known: Sequence[int], states: Sequence[bytes | None], lookup: Lookup
) -> list[Column]:
    """Every table's columns, in the order of the function's arguments."""
    players, entries, contracts = [], [], []
    claims = _claim_rows(lookup)
    for commit, known_seq, state in zip(commits, known, states, strict=True):
        player = commit.player
        key, new_id = player.key, player.player_id if commit.entries[0].entry.seq == player.erased_seq + 1 else None
        players.append((key, known_seq, new_id, player.seq, commit.previous_head, commit.head, state))
        for hashed in commit.entries:
            moves_standing = StandingChanged in map(type, hashed.entry.changes)
            entries.append((key, hashed.entry.seq, hashed.hash, hashed.body, moves_standing))
        # A slot's older contract must end before the next one is issued in it.
        for number in sorted(commit.contracts) if len(commit.contracts) > 1 else commit.contracts:
            each = (row := commit.contracts[number]).contract
            due_at = progress = None
            if each.status is Status.ACTIVE:
                due_at, progress = each.due_at(), _to_json(each.progress) if each.progress else None
            contracts.append(
                (key, number, row.seq, each.status, each.pack_version, due_at, progress,
                 each.slot, each.board_id, each.template_id)
            )  # fmt: skip
        for name, seq in commit.keys.items():
            claims.append((key, False, name, seq))
        for name, seq in commit.event_ids.items():
            claims.append((key, True, name, seq))
    return [
        *_columns(players, _PLAYER),
        *_columns(entries, _ENTRY),
        *_columns(contracts, _CONTRACT),
        *_columns(claims, _CLAIM),
    ]


def claim_columns(lookup: Lookup) -> list[Column]:
    """The keys and event ids to look up, as `load_players` takes them."""
    return _columns(_claim_rows(lookup), _CLAIM)[:-1]


def _claim_rows(lookup: Lookup) -> list[_Row]:
    rows: list[_Row] = [(player, False, name, None) for player, name in lookup.keys]
    return rows + [(player, True, name, None) for player, name in lookup.event_ids]


def _columns(rows: Sequence[_Row], encoders: _Encoders) -> list[Column]:
    """Null arrays for no rows, so that SQL can skip the statement."""
    if not rows:
        return [None] * len(encoders)
    return [encode(column) for encode, column in zip(encoders, zip(*rows, strict=True), strict=True)]

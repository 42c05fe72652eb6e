"""Reads entries and states of format 1, in which a contract holds a copy of its terms.

The copy equals the terms in the contract's pack version but for what was rolled, so only that is kept.
"""

from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any, get_args

import msgspec
from msgspec import Raw
from msgspec.structs import astuple, replace

from questledger.domain.content.terms import Grants, PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players import changes
from questledger.domain.players.changes import Change
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player


class _Objective(PositionalStruct, frozen=True, gc=False):
    id: ContentId
    target: int


class _Terms(PositionalStruct, frozen=True, gc=False):
    reward: Grants
    objectives: tuple[_Objective, ...]
    auto_complete: Raw
    tables: Raw
    penalty: Raw
    time_limit: Raw
    grace: timedelta | None
    cooldown: timedelta | None


class _Contract(PositionalStruct, frozen=True, gc=False):
    number: int
    template_id: ContentId
    board_id: ContentId
    slot: int
    pack_version: int
    issued_at: datetime
    terms: _Terms
    status: Status
    ended_at: datetime | None
    progress: tuple[int, ...]
    period: str
    expires_at: datetime | None
    seed_bucket: str | None
    multiplier_percent: int
    expires_without_penalty: bool

    def pinned(self) -> Contract:
        terms, fields = self.terms, msgspec.structs.asdict(self)
        del fields["terms"]
        targets = tuple(each.target for each in terms.objectives)
        return Contract(**fields, reward=terms.reward, targets=targets, grace=terms.grace, cooldown=terms.cooldown)


def _with_field(kind: type[msgspec.Struct], name: str, annotation: Any, *default: Any) -> Any:
    field: Any = (name, annotation, *default)
    return msgspec.defstruct(kind.__name__, [field], bases=(kind,), tag=kind.__struct_config__.tag)


_HOLDERS = (changes.ContractIssued, changes.ContractEnded, changes.ContractAmended, changes.ContractReversed)
# Each class that reads a change with a copy of terms, and the change that it stands for.
_READERS: dict[type, Any] = {_with_field(kind, "contract", _Contract): kind for kind in _HOLDERS}
_Change: Any = reduce(or_, [*_READERS, *(kind for kind in get_args(Change) if kind not in _HOLDERS)])
_decode_entry = msgspec.msgpack.Decoder(_with_field(Entry, "changes", list[_Change])).decode
_decode_state = msgspec.json.Decoder(_with_field(Player, "contracts", dict[int, _Contract], {})).decode


def decode_entry(body: bytes) -> Entry:
    """The entry in MessagePack."""
    stored = _decode_entry(body)
    for position, change in enumerate(stored.changes):
        if kind := _READERS.get(type(change)):
            current = kind(change.contract.pinned(), *astuple(change)[1:])
            if kind is changes.ContractAmended:
                current = replace(
                    current, objectives={each.id: each.target for each in change.contract.terms.objectives}
                )
            stored.changes[position] = current
    return Entry(*astuple(stored))


def decode_state(text: bytes) -> Player:
    """The state in JSON."""
    player = Player(*astuple(stored := _decode_state(text)))
    player.contracts = {number: contract.pinned() for number, contract in stored.contracts.items()}
    return player

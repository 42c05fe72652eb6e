"""Journal entries as rows of four flat tables. Rows come from an entry's changes, whatever its command was."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from questledger.domain.content.assets import BALANCE_KINDS, REPUTATION
from questledger.domain.players.changes import (
    BalancesChanged,
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    StandingChanged,
)
from questledger.domain.players.ids import contract_id, public_key
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.rules.dispatch import COUNTING


class EntryRow(Struct, omit_defaults=True, gc=False):
    """An accepted command."""

    player_id: str | None
    player_key: str
    seq: int
    recorded_at: datetime
    kind: str
    actor: str
    pack_version: int
    hash: str
    correlation_id: str | None = None
    reason: str | None = None
    idempotency_key: str | None = None


class ChangeRow(Struct, omit_defaults=True, gc=False):
    """A part of an entry. In its table, the `SHARED_COLUMNS` of the entry take the place of its index, `entry`."""

    entry: int
    position: int


class MovementRow(ChangeRow, gc=False):
    """An amount that moved, and why."""

    asset_kind: str
    asset_id: str
    amount: int
    source_kind: str
    source_id: str | None = None
    contract_instance_id: str | None = None
    template_id: str | None = None


class ContractRow(ChangeRow, gc=False):
    """A step in the life of a contract."""

    step: str
    contract_instance_id: str
    template_id: str
    board_id: str
    pack_version: int
    issued_at: datetime
    expires_at: datetime | None = None


class EventRow(ChangeRow, gc=False):
    """An event, and the number of objectives that it `advanced`."""

    event_id: str
    event_type: str
    amount: int
    advanced: int
    occurred_at: datetime | None = None
    attributes: str | None = None


SHARED_COLUMNS = ("player_id", "player_key", "seq", "recorded_at")
TABLES: dict[str, type[Struct]] = {
    "entries": EntryRow,
    "movements": MovementRow,
    "contracts": ContractRow,
    "events": EventRow,
}

# An ending goes by the contract's status.
_STEPS: dict[type, str | None] = {
    ContractIssued: "issued",
    ContractEnded: None,
    ContractAmended: "amended",
    ContractReversed: "reversed",
}
_BALANCES = [*((kind.unit, kind.field) for kind in BALANCE_KINDS), ("external_item", "external_items")]
_NOTHING = (None, None)
_to_json = msgspec.json.Encoder(order="sorted").encode


class Rows(Struct):
    """The rows of each table."""

    entries: list[EntryRow] = []
    movements: list[MovementRow] = []
    contracts: list[ContractRow] = []
    events: list[EventRow] = []

    def add(self, key: int, player_id: str | None, hash_: bytes, entry: Entry) -> None:
        """Add the rows of one entry."""
        # This is most of an export's time, so it unpacks no arguments and compares types by identity.
        index = len(self.entries)
        self.entries.append(EntryRow(
            player_id, public_key(key), entry.seq, entry.recorded_at, entry.kind, entry.actor, entry.pack_version,
            hash_.hex(), entry.correlation_id, entry.reason, entry.idempotency_key,
        ))  # fmt: skip
        named: dict[int, tuple[str | None, str | None]] = {0: _NOTHING}
        changes: list[Any] = entry.changes
        has_moved, reported = False, None
        for position, change in enumerate(changes):
            if (kind := type(change)) is BalancesChanged or kind is StandingChanged:
                has_moved = True
            elif kind in _STEPS:
                contract = change.contract
                id_ = contract_id(key, contract.number)
                named[contract.number] = (id_, contract.template_id)
                self.contracts.append(ContractRow(
                    index, position, _STEPS[kind] or contract.status, id_, contract.template_id, contract.board_id,
                    contract.pack_version, contract.issued_at, contract.expires_at,
                ))  # fmt: skip
            elif kind is EventRecorded:
                reported = _reported(entry) if reported is None else reported
                occurred_at, attributes = reported.get(change.event_id, _NOTHING)
                advanced = len([effect for effect in change.effects if effect.result in COUNTING])
                self.events.append(
                    EventRow(
                        index,
                        position,
                        change.event_id,
                        change.event_type,
                        change.amount,
                        advanced,
                        occurred_at,
                        attributes,
                    )
                )
        if not has_moved:
            return
        # A second pass, because a movement may come before the change that names its contract.
        for position, change in enumerate(changes):
            if (kind := type(change)) is BalancesChanged:
                amounts = [(unit, id_, n) for unit, field in _BALANCES for id_, n in getattr(change, field).items()]
            elif kind is StandingChanged and change.applied:
                amounts = [(REPUTATION.unit, change.faction_id, change.applied)]
            else:
                continue
            source = change.source
            instance_id, template_id = named.get(source.contract) or (contract_id(key, source.contract), None)
            for unit, id_, amount in amounts:
                self.movements.append(
                    MovementRow(index, position, unit, id_, amount, source.kind, source.id, instance_id, template_id)
                )


def _reported(entry: Entry) -> dict[str, tuple[datetime | None, str]]:
    """The time and attributes that each event was sent with. Of two with one id, the first is taken."""
    events = (inputs_of(entry) or {}).get("events", ())
    return {
        event["id"].strip(): (event.get("occurred_at"), _to_json(event.get("attributes", {})).decode())
        for event in reversed(events)
        if "fault" not in event
    }

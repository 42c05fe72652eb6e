"""Ids of players and of what they own. All derive from the player's key, so none needs a look-up or an index."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from questledger.domain.content.values import MAX_ID_CHARS, ContentId
from questledger.domain.refusals import INVALID_IDS

LAST_KEY = 2**63 - 1
_TAG_BITS = 32
_TAG_MASK = 2**_TAG_BITS - 1
_split_contract_id = re.compile(r"([0-9a-f]{16})-([0-9]{1,9})(?:-([0-9a-f]{8}))?").fullmatch
_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


def player_id_of(text: str) -> str:
    """Spell a player id as it is stored: trimmed, with its case kept."""
    player_id = text.strip()
    if not player_id:
        raise INVALID_IDS("The player id is empty.")
    if len(player_id) > MAX_ID_CHARS:
        raise INVALID_IDS(f"The player id is longer than {MAX_ID_CHARS} characters.")
    if not player_id.isprintable() or "/" in player_id or player_id in (".", ".."):
        raise INVALID_IDS(f"The player id {player_id!r} has a slash or an unprintable character, or is only dots.")
    # Bytes that are not UTF-8 all decode to this one character, which would make different ids the same.
    if "\ufffd" in player_id:
        raise INVALID_IDS(f"The player id {player_id!r} was not sent as UTF-8.")
    return player_id


def canonical_key(idempotency_key: str) -> str:
    """Spell an idempotency key as it is stored: trimmed, and unquoted if it is a structured-field string (RFC 8941)."""
    # The ledger's own keys begin with a tab, which no caller can send.
    if idempotency_key[:1] == "\t":
        return idempotency_key
    key = idempotency_key.strip()
    while key[:1] == '"' and (quoted := _QUOTED.fullmatch(key)):
        key = re.sub(r"\\(.)", r"\1", quoted[1]).strip()
    return key


def player_key(secret: bytes, player_id: str) -> int:
    """The 63-bit keyed hash that is the first key column of each of this player's rows."""
    return int.from_bytes(blake2b(player_id.encode(), key=secret, digest_size=8, person=b"player").digest()) >> 1


@lru_cache(maxsize=1024)
def public_key(key: int) -> str:
    """A player's key as callers see it. It begins the id of everything that the player owns."""
    return f"{key:016x}"


def tag_of(inputs: bytes, now: datetime) -> int:
    """An entry's tag: 32 bits of its command and time. It is never 0, which is the tag of an entry of format 1.

    A restored database counts contracts and entries again from the backup, so ids end in the tag too.
    """
    return crc32(inputs, int(now.timestamp() * 1e6) & _TAG_MASK) or 1


def contract_number_for(ordinal: int, tag: int) -> int:
    """The number of a player's nth contract. Numbers rise in the order of issue."""
    return ordinal << _TAG_BITS | tag


def ordinal_of(number: int) -> int:
    """Which of the player's contracts this is, from 1. A number of format 1 has no tag."""
    return number >> _TAG_BITS or number


# Receipts and log lines name the same contracts, so this holds those of the commits in flight.
@lru_cache(maxsize=2048)
def contract_id(key: int, number: int) -> str:
    """The public id of a contract."""
    if ordinal := number >> _TAG_BITS:
        return f"{public_key(key)}-{ordinal}-{number & _TAG_MASK:08x}"
    return f"{public_key(key)}-{number}"


def contract_number(key: int, contract_instance_id: str) -> int | None:
    """The number in a contract's public id, or None if the id cannot be this player's."""
    parts = _split_contract_id(contract_instance_id.strip().lower())
    if not parts or parts[1] != public_key(key) or not (ordinal := int(parts[2])):
        return None
    return ordinal << _TAG_BITS | int(parts[3], 16) if parts[3] else ordinal


def outcome_id(key: int, number: int) -> str:
    """The public id of a contract's outcome."""
    return f"{contract_id(key, number)}-outcome"


def outcome_key(player_id: str, contract_instance_id: str) -> str:
    """The idempotency key of a contract's payout."""
    return f"{player_id}:contract_complete:{contract_instance_id}"


def change_id(key: int, seq: int, tag: int, position: int) -> str:
    """The public id of one change in one journal entry, such as a reputation delta."""
    return f"{public_key(key)}-{seq}.{position}-{tag:08x}" if tag else f"{public_key(key)}-{seq}.{position}"


def payout_id(key: int, idempotency_key: str, items: Mapping[ContentId, int]) -> str:
    """The public id of the external items that a mass grant, its reversal or a goal delivers to one player."""
    paid = "\0".join([idempotency_key, *(f"{id_}={amount}" for id_, amount in sorted(items.items()))])
    return f"{public_key(key)}-{blake2b(paid.encode(), digest_size=8).hexdigest()}"

"""The stored forms of grant snapshots and journal entries: one byte that names the format, then MessagePack."""

from hashlib import sha256
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.terms import Grants
from questledger.domain.players.commands import Command
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player

Stored = TypeVar("Stored")

FORMAT = b"\x01"

_pack = msgspec.msgpack.Encoder().encode
_canonical = msgspec.json.Encoder(order="sorted").encode


class Serializer(Generic[Stored]):
    """Writes the current format, and refuses to guess at any other."""

    def __init__(self, kind: type[Stored]) -> None:
        self._unpack = msgspec.msgpack.Decoder(kind).decode

    def encode(self, value: Stored) -> bytes:
        """The bytes to store."""
        return FORMAT + _pack(value)

    def decode(self, body: bytes) -> Stored:
        """The value in stored bytes. Raises ValueError if they hold none."""
        if body[:1] != FORMAT:
            raise ValueError(
                f"the stored format is {body[:1].hex() or 'missing'}, and this release reads {FORMAT.hex()}"
            )
        try:
            return self._unpack(body[1:])
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"the stored bytes are damaged: {error}") from error


class JournalCodec(Serializer[Entry]):
    """The ledger's `Codec`."""

    def __init__(self) -> None:
        super().__init__(Entry)

    def fingerprint(self, command: Command) -> bytes:
        """A digest of what a command asks for. A retry may carry a new correlation id."""
        return sha256(_canonical(replace(command, player_id="", correlation_id=None))).digest()[:16]


class StateCodec(Serializer[Player]):
    """Stores a player's state. One that was last written by release 0.1.0 is JSON."""

    def decode(self, body: bytes) -> Player:
        return msgspec.json.decode(body, type=Player) if body[:1] == b"{" else super().decode(body)


STATES = StateCodec(Player)
GRANT_SNAPSHOTS = Serializer(Grants)
JOURNAL = JournalCodec()


def pack_document(pack: Pack) -> tuple[bytes, str]:
    """A pack as it is stored, and the digest that names its content."""
    document = msgspec.json.encode(pack)
    return document, sha256(document).hexdigest()

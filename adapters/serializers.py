"""The stored forms of journal entries and players' states: one byte that names the format, then MessagePack."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from questledger.adapters import format_1
from questledger.domain.content.pack import Pack
from questledger.domain.players.commands import Command
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player

Stored = TypeVar("Stored")

_pack = msgspec.msgpack.Encoder().encode
_canonical = msgspec.json.Encoder(order="sorted").encode


class Serializer(Generic[Stored]):
    """Writes one format, reads that and the `earlier` ones by their first byte, and refuses to guess at any other."""

    def __init__(
        self, kind: type[Stored], format_byte: bytes = b"\x01", earlier: Mapping[bytes, Callable[[bytes], Stored]] = {}
    ) -> None:
        self._format = format_byte
        self._unpack = msgspec.msgpack.Decoder(kind).decode
        self._earlier = earlier

    def encode(self, value: Stored) -> bytes:
        """The bytes to store."""
        return self._format + _pack(value)

    def decode(self, body: bytes) -> Stored:
        """The value in stored bytes. Raises ValueError if they hold none."""
        try:
            if (first := body[:1]) == self._format:
                return self._unpack(body[1:])
            if read := self._earlier.get(first):
                return read(body)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"the stored bytes are damaged: {error}") from error
        raise ValueError(
            f"the stored format is {first.hex() or 'missing'}, and this release reads {self._format.hex()}"
        )


class JournalCodec(Serializer[Entry]):
    """The ledger's `Codec`."""

    def __init__(self) -> None:
        super().__init__(Entry, b"\x02", {b"\x01": lambda body: format_1.decode_entry(body[1:])})

    def fingerprint(self, command: Command) -> bytes:
        """A digest of what a command asks for. A retry may carry a new correlation id."""
        return sha256(_canonical(replace(command, player_id="", correlation_id=None))).digest()[:16]


JOURNAL = JournalCodec()
STATES = Serializer(Player, b"\x02", {b"{": format_1.decode_state})


def pack_document(pack: Pack) -> tuple[bytes, str]:
    """A pack as it is stored, and the digest that names its content."""
    document = msgspec.json.encode(pack)
    return document, sha256(document).hexdigest()

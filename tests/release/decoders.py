"""Today's decoder for each kind of stored bytes. When the product's names change, this is the one file to edit."""

import msgspec

from questledger.adapters.outcome_store.codec import unpack
from questledger.adapters.serializers import GRANT_SNAPSHOTS, JOURNAL
from questledger.domain.content.pack import Pack
from questledger.domain.players.player import Player

DECODERS = {
    "entries": JOURNAL.decode,
    "grants": GRANT_SNAPSHOTS.decode,
    "packs": msgspec.json.Decoder(Pack).decode,
    "states": msgspec.json.Decoder(Player).decode,
    "chunks": lambda chunk: unpack(chunk).tolist(),
}

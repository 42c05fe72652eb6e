"""Today's decoder for each kind of stored bytes. When the product's names change, this is the one file to edit."""

from functools import cache

import msgspec

from questledger.adapters.outcome_store.codec import unpack
from questledger.adapters.serializers import JOURNAL, STATES, Serializer
from questledger.domain.content.pack import Described, Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants, Terms
from questledger.domain.players.changes import TableRolled
from questledger.domain.players.contract import Contract
from questledger.domain.players.player import Player
from tests.release.records import recorded


@cache
def rulebook(version):
    return Rulebook(DECODERS["packs"](bytes.fromhex(recorded("golden.json")["packs"][version - 1]["hex"])), version)


def derived_fields(value):
    """What the release stored in a struct, and today's code looks up or names otherwise."""
    if isinstance(value, Player | TableRolled):
        return {"luck": value.pity}
    if isinstance(value, Described):
        return {"name": value.names, "description": value.descriptions}
    if isinstance(value, Terms):
        return {"goals": value.objectives}
    return {"terms": value.terms(rulebook(value.pack_version))} if isinstance(value, Contract) else {}


DECODERS = {
    "entries": JOURNAL.decode,
    "grants": Serializer(Grants).decode,
    "packs": msgspec.json.Decoder(Pack).decode,
    "states": STATES.decode,
    "chunks": lambda chunk: unpack(chunk).tolist(),
}

"""The sample pack with random edits: each is loaded whole or refused with its faults."""

import json
import random
import re

import msgspec

from questledger.adapters.packs import (
    SAMPLE_PACK,
    pack_from,
    parse_pack,
    read_pack,
)
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.refusals import Refused

SAMPLE = SAMPLE_PACK.read_text(encoding="utf-8")
FRAGMENTS = [*"{}[]:,-#&*!|>'\"%?\n\t\0é", "", "<<: ", "*bounty", "---\n", "~", ".nan", "-1", "0", "9" * 19, "{}", "[]"]


def test_mangled_text_is_loaded_or_refused():
    rng = random.Random(1)
    pieces = re.findall(r"\w+|\W", re.sub(r" *#.*", "", SAMPLE))
    words = [at for at, piece in enumerate(pieces) if piece.isalnum()]
    loaded = 0
    for _ in range(60):
        mangled = list(pieces)
        for _ in range(rng.randint(1, 2)):
            mangled[rng.choice(words)] = rng.choice([rng.choice(FRAGMENTS), pieces[rng.choice(words)]])
        loaded += loads(parse_pack, "".join(mangled))

    assert 0 < loaded < 60


ODD_VALUES = [None, {}, [], [[]], 0, -1, 2**53 - 1, 10**9, 1.5, True, "", "intro", "credits", "P9999999D", "9999-12-31"]
ODD_VALUES += [{"min": 2, "max": 1}, {"min": 0, "max": 0}, ["eye_of_the_storm"], {"not": {}}, "1#2/2 L * * 1#2/2"]


def test_mangled_data_is_loaded_or_refused():
    rng = random.Random(2)
    encoded = msgspec.json.encode(read_pack(SAMPLE_PACK))
    loaded = 0
    for _ in range(150):
        data = json.loads(encoded)
        holder, key = rng.choice(list(slots(data)))
        holder[key] = rng.choice(ODD_VALUES)
        loaded += loads(pack_from, data)

    assert 0 < loaded < 150


def slots(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from slots(data[key])


def loads(load, source):
    try:
        pack = load(source)
    except Refused as refused:
        assert len(str(refused).splitlines()) == len(refused.refusal.facts["faults"]) > 0
        return False
    assert msgspec.json.decode(msgspec.json.encode(pack), type=Pack) == pack
    assert Rulebook(pack).templates.keys() == pack.templates.keys()
    return True

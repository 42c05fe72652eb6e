from datetime import UTC, datetime

from questledger.adapters.packs import parse_pack
from questledger.adapters.text.phrases import with_ids, with_names
from questledger.adapters.text.timeline import worded
from questledger.domain.players.changes import BalancesChanged, EventRecorded, Source
from questledger.domain.players.journal import Entry
from questledger.domain.views.story import TimelineEntry

PACK = parse_pack("""
items: {gold: {name: Gold}}
factions: {guild: {name: The Guild, ranks: {friend: {from: 10, name: Friend}}}}
templates: {job: {name: Odd Job}}
""")


def line_of(change):
    entry = Entry(2, "events", datetime(2030, 1, 1, tzinfo=UTC), "game", 1, [change])
    (line,) = worded(TimelineEntry(1, entry, {1: "job"})).lines
    return line


def test_a_line_reads_with_ids_or_with_names():
    text = line_of(BalancesChanged(Source("rank_reward", 1, "guild:friend"), {"gold": 5})).text

    assert with_ids(text) == "+5 gold, for reaching the rank guild:friend, through job #1"
    assert with_names(PACK, text) == "+5 Gold, for reaching the rank Friend with The Guild, through Odd Job #1"


def test_a_callers_text_that_looks_like_a_reference_is_left_alone():
    assert with_names(PACK, line_of(EventRecorded("job #1", "kill", 1)).text).startswith("Event job #1 (kill, 1)")

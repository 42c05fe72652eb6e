"""All that the checker may know: what clients asked and were told, and what the public API showed."""

from collections import Counter
from datetime import datetime

from msgspec import Struct, field

# Amounts are tuples of gold, combat experience and guild standing.
NOTHING = (0, 0, 0)


def plus(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


class Terms(Struct, frozen=True, gc=False):
    """A contract as its receipt of issue described it."""

    id: str
    template: str
    pack_version: int
    reward: tuple
    penalty: tuple


class Answer(Struct, frozen=True, gc=False):
    """A receipt, or a final refusal."""

    refusal: str | None = None
    replayed: bool = False
    seq: int = 0
    moved: tuple = NOTHING
    terms: Terms | None = None


class Command(Struct, gc=False):
    """One command, however often it was sent. `id` travels as its correlation id.

    `unknown_tries` counts the tries that may have applied: those with no reply, or with `commit_unknown`.
    `pack_version` is the latest whose publication was acknowledged before the first try.
    """

    id: str
    player: str
    kind: str
    asked: tuple = NOTHING
    contract: str | None = None
    events: tuple = ()
    pack_version: int = 0
    unknown_tries: int = 0
    answers: tuple = ()
    squad: str | None = None
    quantity: int = 0


class Entry(Struct, frozen=True, gc=False):
    """A journal entry as the feed gave it. `steps` pairs contracts with their new status."""

    seq: int
    kind: str
    command: str | None
    moved: tuple
    steps: tuple
    events: tuple
    hash: str
    # (period, squad, amount, the player's sum) for each kill.
    contributions: tuple = ()
    medals: int = 0
    at: datetime | None = None
    # What it moved of energy, potions and trophies.
    live: tuple = NOTHING


class Goal(Struct, frozen=True):
    """One squad's total in one period, after the run. `leaders` pairs all its players with their kills."""

    status: str
    total: int
    contributors: int
    unpaid: int
    pack_version: int | None
    leaders: tuple


class Holdings(Struct, frozen=True):
    """A player after the run, and the hash that ends their journal."""

    seq: int
    amounts: tuple
    active: frozenset
    hash: str | None
    # Potions, trophies, and the counter of kills.
    live: tuple = NOTHING


class Stall(Struct):
    """The progress that was made while one stall lasted.

    `applied` has a count for each client that the stall should not stop: its commands that were first sent, and then
    answered as new, during the stall. `feed_entries` counts the entries that the feed gave meanwhile.
    """

    name: str
    applied: dict[str, int]
    feed_entries: int = 0


class Evidence(Struct):
    """`feed` has each player's entries in order of arrival. `packs` maps acknowledged versions to their editions.

    `errors_seen` has the code and detail of each refusal that asked for another try. `late_terms` has the contracts
    that the feed shows and no receipt does, as read afterwards: a try with no reply can apply after a refused retry.
    """

    commands: list[Command] = []
    feed: dict[str, list[Entry]] = {}
    holdings: dict[str, Holdings] = {}
    packs: dict[int, int] = field(default_factory=lambda: {1: 0})
    listed_packs: list[int] = []
    retries: Counter = field(default_factory=Counter)
    errors_seen: set[tuple[str, str]] = set()
    late_terms: dict[str, Terms] = {}
    goals: dict[tuple[str, str], Goal] = {}
    stalls: list[Stall] = []
    unexpected: list[str] = []
    audit_status: int | None = None
    audit_output: str = ""
    replay_status: int | None = None
    replay_output: str = ""

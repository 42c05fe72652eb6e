"""The work that is compared.

The plain cycle issues a contract, then completes it for two items, a skill and a reputation change. The mix gives a
veteran of the sample pack a contract with a rolled reward, reports its event, and completes it for a roll on a table.
"""

import os
import re
import subprocess
import uuid
from itertools import count
from pathlib import Path

import msgspec

from questledger.adapters.packs import SAMPLE_PACK, read_pack
from tests.benchmarks.harness import Players, batch, run_all, scalar
from tests.benchmarks.load import request
from tests.support.clusters import postgres_program

BASELINE = Path(__file__).with_name("baseline")
PLAYERS = 10_000
BATCH = 100
PACK = """
items: {iron: {}, herb: {}}
skills: {combat: {}}
factions: {guild: {}}
templates:
  escort:
    reward: {items: {iron: 3, herb: 1}, skill_xp: {combat: 50}, reputation: {guild: 5}}
"""

_SAMPLE = msgspec.to_builtins(read_pack(SAMPLE_PACK))
_PARTS = [f"part_{n}" for n in range(40)]
VETERAN = {
    "items": dict.fromkeys([id_ for id_, item in _SAMPLE["items"].items() if not item.get("external")] + _PARTS, 250),
    "skill_xp": dict.fromkeys(_SAMPLE["skills"], 20_000),
    "standings": {"dockers": 200, "wardens": 100, "nightjars": -40},
    "completions": {id_: 1 if "max_completions" in each else 80 for id_, each in _SAMPLE["templates"].items()},
}

contract_id = re.compile(rb'"contract_instance_id":"([^"]+)"').search
_event_ids = count()


def mixed_pack():
    """The sample pack, with the template and the 100-entry table that the mix plays."""
    entries = [{"weight": n, "items": {_PARTS[n % 40]: {"min": 1, "max": 3}}} for n in range(1, 101)]
    reward = {"items": {"credits": {"min": 20, "max": 40}}, "skill_xp": {"piloting": 10}, "reputation": {"wardens": 2}}
    salvage = {
        "board": "bounties",
        "requires": {"completed": ["intro"]},
        "objectives": {"strip": {"event": "wreck_stripped"}},
        "reward": reward | {"tables": ["hold"]},
    }
    return _SAMPLE | {
        "items": _SAMPLE["items"] | {id_: {} for id_ in _PARTS},
        "reward_tables": _SAMPLE["reward_tables"] | {"hold": {"entries": entries}},
        "templates": _SAMPLE["templates"] | {"salvage": salvage},
        "expectations": {},
    }


class Questledger:
    """Scripts for our server, which count the cycles that it acknowledged."""

    def __init__(self, port, players=PLAYERS, *, veterans=False):
        self.port, self.cycles, self._entries_a_cycle = port, 0, 3 if veterans else 2
        ids = [str(uuid.uuid4()) for _ in range(players)]
        # A veteran also has two other contracts under way.
        active = [{"template_id": "heavy_freight"}, {"template_id": "fill_the_lamps"}]
        first = {"type": "import", **VETERAN, "active_contracts": active} if veterans else {"type": "register"}
        run_all(port, [first | {"player_id": id_} for id_ in ids], size=BATCH)
        self.ids = [id_.encode() for id_ in ids]
        self.players = Players(self.ids)

    def mix(self, running):
        while running:
            player = self.players.take()
            issued = yield request(b"POST", b"/v1/players/%s/contracts" % player, b'{"template_id":"salvage"}')
            event = b'{"events":[{"id":"e%d","type":"wreck_stripped"}]}' % next(_event_ids)
            yield request(b"POST", b"/v1/players/%s/events" % player, event)
            yield request(b"POST", b"/v1/players/%s/contracts/%s/complete" % (player, contract_id(issued)[1]))
            self.cycles += 1
            self.players.give(player)

    def cycle(self, running):
        while running:
            player = self.players.take()
            issued = yield request(b"POST", b"/v1/players/%s/contracts" % player, b'{"template_id":"escort"}')
            yield request(b"POST", b"/v1/players/%s/contracts/%s/complete" % (player, contract_id(issued)[1]))
            self.cycles += 1
            self.players.give(player)

    def batched(self, running):
        while running:
            players = [self.players.take().decode() for _ in range(BATCH)]
            issued = yield from batch([{"type": "issue", "player_id": id_, "template_id": "escort"} for id_ in players])
            contracts = [contract_id(body)[1].decode() for body in issued]
            pairs = zip(players, contracts, strict=True)
            yield from batch(
                [{"type": "complete", "player_id": id_, "contract_instance_id": each} for id_, each in pairs]
            )
            self.cycles += BATCH
            for player in players:
                self.players.give(player.encode())

    def standing(self, running):
        while running:
            self.players.give(player := self.players.take())
            yield request(b"GET", b"/v1/players/%s/standings/guild" % player)

    def check_rows(self, database_url):
        """Every acknowledged cycle is stored, and paid, exactly once."""
        for query in (
            "count(*) FROM contract_instance WHERE status = 'completed'",
            "count(*) FROM journal WHERE may_move_standing AND seq > 1",
            f"count(*) / {self._entries_a_cycle}.0 FROM journal WHERE seq > 1",
        ):
            assert (stored := scalar(database_url, f"SELECT {query}")) == self.cycles, (query, stored, self.cycles)


class BareSql:
    """The same work as plain SQL under pgbench, a transaction for each step and no application."""

    def __init__(self, database_url):
        self._database_url = database_url
        scalar(database_url, (BASELINE / "schema.sql").read_text())

    def cycles_per_second(self, seconds):
        options = ["-n", "-M", "prepared", "-c", "16", "-T", str(max(1, round(seconds))), "-f", BASELINE / "cycle.sql"]
        environment = os.environ | {"PGOPTIONS": "-c enable_seqscan=off"}
        command = [postgres_program("pgbench"), *options, self._database_url]
        printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
        return float(re.search(r"tps = ([\d.]+)", printed)[1])

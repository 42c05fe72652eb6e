"""The cycle that is compared: issue a contract, then complete it for two items, a skill and a reputation change."""

import base64
import json
import os
import re
import subprocess
import uuid
from pathlib import Path
from urllib.parse import urlsplit

from questledger.adapters.postgres.embedded.session import postgres_program
from tests.benchmarks.harness import Players, batch, run_all, scalar
from tests.benchmarks.load import drive, request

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

contract_id = re.compile(rb'"contract_instance_id":"([^"]+)"').search


class Questledger:
    """Scripts for our server, which count the cycles that it acknowledged."""

    def __init__(self, port, players=PLAYERS):
        self.port, self.cycles = port, 0
        ids = [str(uuid.uuid4()) for _ in range(players)]
        run_all(port, [{"type": "register", "player_id": id_} for id_ in ids])
        self.ids = [id_.encode() for id_ in ids]
        self.players = Players(self.ids)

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
        for count in (
            "count(*) FROM contract_instance WHERE status = 'completed'",
            "count(*) FROM reputation_delta",
            "(count(*) - (SELECT count(*) FROM player)) / 2.0 FROM journal",
        ):
            assert (stored := scalar(database_url, f"SELECT {count}")) == self.cycles, (count, stored, self.cycles)


class Nakama:
    """Scripts for a Nakama on loopback that has its default keys and the RPCs of baseline/rpcs.lua."""

    def __init__(self, url):
        assert urlsplit(url).hostname in ("127.0.0.1", "localhost"), "load goes to loopback only"
        self.port, ids, left = urlsplit(url).port, [], iter(range(PLAYERS))
        basic = b"authorization: Basic %s\r\n" % base64.b64encode(b"defaultkey:")

        def register(running):
            for _ in left:
                body = b'{"id":"%s"}' % str(uuid.uuid4()).encode()
                token = json.loads(
                    (yield request(b"POST", b"/v2/account/authenticate/custom?create=true", body, basic))
                )
                ids.append(json.loads(base64.urlsafe_b64decode(token["token"].split(".")[1] + "=="))["uid"].encode())

        drive(self.port, 16, register)
        self.players = Players(ids)

    def cycle(self, running):
        while running:
            player = self.players.take()
            # The reply to `issue` is the body that `complete` takes.
            yield self._rpc(b"complete", (yield self._rpc(b"issue", b'{"player":"%s"}' % player)))
            self.players.give(player)

    def standing(self, running):
        while running:
            self.players.give(player := self.players.take())
            yield self._rpc(b"standing", b'{"player":"%s"}' % player)

    def _rpc(self, name, body):
        return request(b"POST", b"/v2/rpc/%s?http_key=defaulthttpkey&unwrap" % name, body, b"")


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

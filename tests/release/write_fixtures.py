"""Writes the files in v0_1_0/. It is run against the code of release 0.1.0, commit 65ae628, and no other.

Copy tests/release/ into a checkout of that commit, and there run:

    make .venv/development && .venv/bin/python -m tests.release.write_fixtures

Each run draws a new database secret, so every file changes. Never run it to make a failing test pass.
"""

import asyncio
import gzip
import json
import re
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import psycopg

from questledger.adapters.postgres.binaries import postgres_program
from questledger.adapters.postgres.embedded import embedded_postgres
from questledger.domain.access.tokens import PlayerTokens
from questledger.domain.ledger.selection import KINDS
from tests.release.decoders import DECODERS
from tests.release.records import FILES, hashes_by_player, plain, read_feed, read_pages, read_tallies, send, without
from tests.support.delivery import Receiver
from tests.support.servers import Server, eventually, questledger

RELEASE = "65ae628"
CROWD = [f"p{number:02}" for number in range(40)]
FEATURED = ["veteran", "Zoë 7", "mended", "frozen", "moved", "quoted", "twins"]
FACTS = {"level": 12, "class": "monk", "online": True, "realm": "eu", "season": 2}
WOLF = {"kind": "wolf", "level": 4, "zone": "north", "tame": False, "tier": 3}
WHY = {"reason": "ticket 7"}


class Script:
    """Sends requests, and keeps each with its reply."""

    def __init__(self, client, prefix):
        self.client, self.sent = client, []
        self._names = (f"{prefix}-{number}" for number in count(1))

    def call(self, method, path, body=None, *, refused=False, **more):
        request = {"method": method, "path": path, "json": body, **more}
        reply = send(self.client, request)
        assert (reply["status"] >= 400) == refused, (request, reply)
        self.sent.append({"request": request, "reply": reply})
        return reply["body"]

    def get(self, path, refused=False, **params):
        return self.call("GET", path, refused=refused, params=params)

    def do(self, player, path, body=None, *, method="POST", key=True, bearer=None, refused=False):
        headers = {"idempotency-key": next(self._names) if key is True else key} if key else {}
        headers |= {"authorization": f"Bearer {bearer}"} if bearer else {}
        return self.call(method, f"/v1/players/{player}{path}", body or {}, headers=headers, refused=refused)

    def register(self, player):
        self.do(player, "", method="PUT", key=None)

    def issue(self, player, template=None, **body):
        receipt = self.do(player, "/contracts", body | ({"template_id": template} if template else {}))
        return f"/contracts/{receipt['contract']['contract_instance_id']}"

    def finish(self, player, template=None, **body):
        self.do(player, (contract := self.issue(player, template, **body)) + "/complete", key=None)
        return contract

    def event(self, player, kind, amount=1, /, **attributes):
        event = {"id": next(self._names), "type": kind, "amount": amount, "attributes": attributes}
        return self.do(player, "/events", {"events": [event]}, key=None)

    def clock(self, now):
        self.call("POST", "/v1/test/clock", {"now": now})

    def peek(self, path, **params):
        return self.client.get(path, params=params).raise_for_status().json()


def play_first_pack(script, keys):
    script.clock("2031-03-04T09:00:00Z")
    for player in [*CROWD, "veteran", "Zoë 7", "mended", "frozen", "quoted", "twins", "erased"]:
        script.register(player)
    for number, player in enumerate(CROWD):
        script.finish(player, "errand")
        script.issue(player, ("hunt", "retired", "errand", "rush")[number % 4])
        if number % 4 < 2:
            script.event(player, ("kill", "walk")[number % 4], 2, **WOLF)

    script.clock("2031-03-04T10:15:30.123456Z")
    player = "veteran"
    grant = {"items": {"ore": 40, "gold": 2**40, "chip": 3}, "skill_xp": {"combat": 5}, "reputation": {"guild": 2}}
    script.do(player, "/grants", grant | {"correlation_id": "match-1", "reason": "Übung ✓"}, bearer=keys["game"])
    for _ in range(5):
        script.finish(player, "errand", multiplier_percent=150, seed_bucket="lucky")
    script.issue(player, "traitor")
    script.finish(player, "loyal")
    script.do(player, script.issue(player, "errand") + "/abandon", key=None)
    script.do(player, script.issue(player, "errand") + "/fail", key=None)
    script.do(player, script.issue(player, "supply") + "/hand-in", {"objective_id": "ore", "amount": 4})
    script.issue(player, "trial", facts=FACTS)
    script.issue(player, "hunt", multiplier_percent=120)
    for template in ("retired", "held", "errand"):
        script.issue(player, template)
    script.event(player, "kill", 2, **WOLF)
    script.event(player, "death")
    script.event(player, "kill", kind="boar", level=2.5)
    script.event(player, "kill", 6, **WOLF)
    script.event(player, "score", 70)
    script.event(player, "score", 40)
    script.do(player, "/spends", {"items": {"gold": 25}})
    script.do(player, "/spends", {"items": {"gem": 9999}}, refused=True)
    script.finish(player, board_id="wanted")

    player = "Zoë 7"
    script.issue(player, "hunt")
    script.event(player, "crime", severity=5)
    script.issue(player, "hunt")
    events = [
        {"id": "wolves", "type": "kill", "amount": 6, "attributes": WOLF, "occurred_at": "2031-03-04T11:16:00+01:00"},
        {"id": "shot", "type": "score", "amount": 100},
    ]
    script.do(player, "/events", {"events": events, "facts": {"level": 1.5}})
    script.issue(player, board_id="daily")
    script.do(player, "/standings/bandits", {"standing": 30}, method="PUT", bearer=keys["desk"])

    player = "mended"
    script.do(player, "/grants", {"items": {"ore": 30}})
    paid = script.finish(player, "errand")
    script.do(player, script.finish(player, "loyal") + "/reverse", WHY, key=None)
    script.do(player, "/spends", {"items": {"gold": script.peek(f"/v1/players/{player}")["items"]["gold"]}})
    script.do(player, paid + "/reverse", key=None, bearer=keys["desk"])
    script.do(player, (supply := script.issue(player, "supply")) + "/hand-in", {"objective_id": "ore", "amount": 2})
    script.do(player, supply + "/void", WHY, key=None)
    script.do(player, (hunt := script.issue(player, "hunt")) + "/objectives/wolves", WHY | {"current": 3}, method="PUT")
    script.do(player, script.issue(player, "retired") + "/force-complete", WHY, key=None)
    script.do(player, "/corrections", WHY | {"items": {"ore": -3, "gem": 1}, "skill_xp": {"combat": 4}})
    script.do(player, "/freeze", WHY)
    script.do(player, "/unfreeze", WHY)

    script.issue("frozen", "hunt")
    script.do("frozen", "/freeze", WHY)
    record = {
        "items": {"gold": 1200},
        "skill_xp": {"trade": 40},
        "standings": {"guild": 55},
        "completions": {"errand": 3},
        "paid_ranks": {"guild": ["hero"]},
        "active_contracts": [{"template_id": "retired", "progress": {"walk": 2}}],
    }
    script.do("moved", "/import", record, key=None)
    script.do("quoted", "/grants", {"items": {"gold": 7}}, key='"in-quotes"')
    script.do("twins", "/grants", {"items": {"gold": 1}}, key='"twin"')
    script.do("twins", "/grants", {"items": {"gold": 2}}, key="twin")
    script.do("twins", "/freeze", WHY)
    script.do("quoted", "/events", {"events": [{"id": "keyed", "type": "walk"}]})
    script.finish("erased", "errand")
    return hunt


def play_second_pack(script, mended_hunt):
    script.clock("2031-03-05T08:00:00Z")
    expired = {"kind": "expire"}
    for player in [*CROWD[3::4], "Zoë 7"]:
        eventually(lambda player=player: script.peek(f"/v1/players/{player}/journal", **expired)["items"])
    script.call("POST", "/v1/pack", content=(FILES / "pack2.yaml").read_text(), params={"reason": "less gold"})
    script.call("POST", "/v1/templates/held/pause", {"reason": "pays too much"})
    script.do("mended", mended_hunt + "/reterm", WHY)
    script.clock("2031-03-05T09:30:00Z")
    for player in ["veteran", "Zoë 7", *CROWD[:6]]:
        script.do(player, "/boards/daily/reroll")
        script.finish(player, board_id="daily")
        script.issue(player, board_id="daily")
        script.issue(player, board_id="weekly")
        script.event(player, "win")
    script.do("Zoë 7", "/reputation", {"faction_id": "guild", "amount": 9, "source_kind": "gift", "source_id": "g1"})
    script.do("Zoë 7", "/contracts", {"template_id": "held"}, refused=True)


def play_with_no_worker(script):
    """These entries are neither queued for webhooks nor tallied."""
    script.clock("2031-03-05T11:45:00Z")
    grants = [{"type": "grant", "player_id": each, "idempotency_key": "gift", "items": {"chip": 1}} for each in CROWD]
    script.call("POST", "/v1/batch", {"commands": grants})
    for player in CROWD[3::8]:
        script.issue(player, "rush")
    for _ in range(3):
        script.event("veteran", "walk")


def import_outcomes(script):
    """Two versions, with a column for each layout of a chunk."""
    columns = {
        "won": lambda n: int(n % 3 == 0),
        "wins_a": lambda n: n % 15,
        "byte": lambda n: n * 5 % 250,
        "signed": lambda n: n % 100 - 50,
        "short": lambda n: n * 900,
        "signed_short": lambda n: n * -300,
        "int": lambda n: n * 100_003,
        "long": lambda n: n * 2**40,
        "price": lambda n: n * 37 / 100,
        "single": lambda n: n / 1024 if n % 7 else "NA",
        "double": lambda n: n / 7,
        "constant": lambda n: 42,
    }

    def table(names, worlds):
        return "\n".join([",".join(names), *(",".join(str(columns[name](n)) for name in names) for n in worlds)])

    for worlds in (range(1, 38), range(11, 62)):
        simulation = {"description": "Ratings", "slots": {"team": ["a"]}, "meta": {"seed": worlds.start}}
        files = {
            "league": ("league.csv", table(columns, worlds)),
            "final": ("final.csv", table(["won", "price"], worlds)),
            "/simulation": ("simulation.json", json.dumps(simulation)),
        }
        script.client.post("/v1/outcomes/seasons/league", files=files).raise_for_status()
    templates = [
        {"outcome_id_template": "wins_{team}", "description": "Games that {team} won", "unit": "games"},
        {"outcome_id_template": "contender_{team}", "expression": "wins_{team} >= 9"},
    ]
    script.call("PUT", "/v1/outcomes/templates", {"templates": templates})


def read_everything(script):
    for player in CROWD + FEATURED:
        home = f"/v1/players/{player}"
        for path in ("", "/journal", "/contracts", "/reputation"):
            script.get(home + path)
        for board in ("daily", "weekly") if player in CROWD[:10] else ():
            script.get(f"{home}/boards/{board}")
    for player in FEATURED[:5]:
        home = f"/v1/players/{player}"
        for path in ("/story", "/export", "/standings/guild", "/standings/bandits"):
            script.get(home + path)
        for board in ("main", "daily", "weekly", "wanted"):
            script.get(f"{home}/boards/{board}", fact=["level:12", "class:monk"])
        script.get(home + "/contracts", status="active")
        script.get(home + "/reputation", faction_id="bandits")
        script.get(home + "/journal", template_id="hunt", order="newest_first")
        for contract in script.peek(home + "/contracts")["items"]:
            script.get(f"{home}/contracts/{contract['contract_instance_id']}")
            script.get(f"{home}/contracts/{contract['contract_instance_id']}/outcomes")
    script.get("/v1/players/veteran/journal", correlation_id="match-1")
    script.get("/v1/players/veteran/journal", since="2031-03-05T00:00:00Z", kind=["issue", "reroll"])
    for path in ("/pack", "/pack/versions", "/pack/odds/chest", "/pauses", "/keys", "/webhooks"):
        script.get("/v1" + path)
    script.get("/v1/pack", version=1)
    script.get("/v1/pack/diff", old=1, new=2)


def ask_outcomes(script):
    for path in ("/versions", "/templates"):
        script.get("/v1/outcomes" + path)
    for version in ({}, {"context_version": 1}, {"context_version": 2}):
        for path in ("/contexts/league", "/contexts/final", "/contexts/league/outcomes", "/seasons/league/simulation"):
            script.get("/v1/outcomes" + path, **version)
        script.get("/v1/outcomes/contexts/league/export", format="csv", **version)
        for query in (
            {"expression": "contender_a"},
            {"expression": "long + signed * short", "bins": 4},
            {"expression": "coalesce(single, double) + price", "given": 'outcome("won", scope="final")'},
        ):
            script.call("POST", "/v1/outcomes/query", {"scope_id": "league"} | query | version)


def paging_cursors(script):
    cursors = []
    for path, params in (
        ("/journal", {}),
        ("/journal", {"order": "newest_first"}),
        ("/journal", {"kind": ["issue", "complete"], "since": "2031-03-04T10:00:00Z", "template_id": "errand"}),
        ("/story", {}),
        ("/contracts", {}),
        ("/contracts", {"status": "active"}),
        ("/reputation", {}),
        ("/reputation", {"faction_id": "guild"}),
        ("/boards/main", {}),
    ):
        path = "/v1/players/veteran" + path
        params |= {"limit": 5, "cursor": script.peek(path, limit=3, **params)["next_cursor"]}
        assert params["cursor"], path
        cursors.append({"path": path, "params": params, "items": read_pages(script.client, path, params)})
    return cursors


def go_on(script):
    """What players do next. The tests send the same requests, and expect the same replies."""
    script.do("frozen", "/grants", {"items": {"gold": 1}}, refused=True)
    script.do("Zoë 7", "/contracts", {"template_id": "hunt"}, refused=True)
    script.do("veteran", "/contracts", {"template_id": "traitor"}, refused=True)
    script.do("Zoë 7", "/reputation", {"faction_id": "guild", "amount": 9, "source_kind": "gift"})
    script.do("moved", "/reputation", {"faction_id": "guild", "amount": 60})
    script.do("mended", "/reputation", {"faction_id": "guild", "amount": 40})
    script.do("frozen", "/unfreeze", WHY)
    for player in (CROWD[0], CROWD[7]):
        script.do(player, "/contracts", {"board_id": "daily"})
    script.do(CROWD[7], "/contracts", {"board_id": "weekly"})
    for player in FEATURED + CROWD[2:]:
        for contract in script.peek(f"/v1/players/{player}/contracts", status="active")["items"]:
            path, template = f"/contracts/{contract['contract_instance_id']}", contract["template_id"]
            if template == "rush":
                continue
            if template == "hunt":
                script.event(player, "kill", 12, **WOLF)
                script.event(player, "score", 100)
                continue
            if template == "retired":
                script.event(player, "walk", 3)
            elif template.startswith("weekly"):
                script.event(player, "win", 20)
            elif template == "supply":
                script.do(player, path + "/hand-in", {"objective_id": "ore", "amount": 1})
            elif template in ("trial", "held"):
                script.do(player, path + "/complete", key=None, refused=True)
            if template == "held":
                script.call("POST", "/v1/templates/held/resume", {})
            script.do(player, path + "/complete", {"facts": FACTS}, key=None)
    first = script.peek("/v1/players/veteran/contracts")["items"][0]["contract_instance_id"]
    script.do("veteran", f"/contracts/{first}/reverse", WHY, key=None)


def features(value, path=""):
    """The shapes in a plain value: the type at each path of field names, and whether it is empty."""
    if isinstance(value, dict):
        path += f"#{value.get('#', '')}{value.get('kind', '')}{value.get('status', '')}{value.get('result', '')}"
        return set().union(*(features(each, f"{path}.{name}") for name, each in value.items()))
    if isinstance(value, list):
        return set().union(*(features(each, path) for each in value))
    return {(path, type(value), bool(value))}


def golden_bytes(database):
    """Of each kind of stored bytes, few enough to read that have every shape between them."""
    queries = {
        "entries": "SELECT body FROM journal ORDER BY position",
        "grants": "SELECT DISTINCT ON (length(granted)) granted FROM contract_outcome",
        "packs": "SELECT convert_to(content::text, 'UTF8') FROM pack",
        "states": "SELECT convert_to(state::text, 'UTF8') FROM player",
        "chunks": "SELECT DISTINCT ON (substring(packed FOR 3)) packed FROM outcome_chunks",
    }
    golden = {}
    for kind, query in queries.items():
        values = {body: plain(DECODERS[kind](body)) for (body,) in database.execute(query)}
        chosen = list(values)
        if kind in ("entries", "states"):
            chosen, left = [], {body: features(value) for body, value in values.items()}
            while left[best := max(left, key=lambda body: len(left[body]))]:
                chosen.append(best)
                left = {body: shapes - left[best] for body, shapes in left.items()}
        golden[kind] = [{"hex": body.hex(), "value": values[body]} for body in chosen]
    entries = [each["value"] for each in golden["entries"]]
    assert {entry["kind"] for entry in entries} == {*KINDS, "erase"}
    assert {change["#"] for entry in entries for change in entry["changes"]} == set(range(1, 15))
    return golden


def lasting_token(database, key_name, key, player):
    """The API mints tokens for an hour of real time at most, so the release's own class signs one for a century."""

    async def named(_):
        return SimpleNamespace(digest=sha256(key.encode()).digest())

    realm = SimpleNamespace(secret=database.execute("SELECT secret FROM realm").fetchone()[0])
    tokens = PlayerTokens(realm, SimpleNamespace(named=named), lambda: datetime.now(UTC))
    return asyncio.run(tokens.mint(key_name, player, 100 * 365 * 86400)).token


def make_overdue(database):
    """The one edit by SQL. These times follow the real clock, and must be past on any machine that runs the tests."""
    for table, column in (("job", "due_at"), ("webhook", "held_until"), ("webhook_message", "due_at")):
        database.execute(f"UPDATE {table} SET {column} = {column} - interval '10 years'")


def save_database(url):
    (backup := FILES / "database.backup").unlink(missing_ok=True)
    questledger("backup", backup, "--database-url", url).check_returncode()
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000", f"--dbname={url}"]
    dump = subprocess.run([postgres_program("pg_dump"), *options], capture_output=True, check=True).stdout
    # Without psql's own commands, any client can load it.
    save("database.sql.gz", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))


def save(name, content):
    (FILES / name).write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def in_lines(sections):
    """JSON with a line for each item of each section."""
    parts = (f'"{name}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]" for name, items in sections.items())
    return ("{\n" + ",\n".join(parts) + "\n}\n").encode()


def write(folder, url, database, receiver, refuser):
    options = ("--database-url", url, "--test-clock", "--workers", 1, "--allow-private-webhooks")
    record = {"receivers": [receiver.url, refuser.url]}

    def count_of(query):
        return database.execute(f"SELECT count(*) FROM {query}").fetchone()[0]

    with Server(folder, *options, "--pack", FILES / "pack1.yaml") as server:
        script, client = Script(server.client, "first"), server.client
        save("openapi.json.gz", json.dumps(script.peek("/openapi.json"), indent=1).encode())
        roles = {"game": "game_server", "desk": "support", "writer": "designer", "viewer": "read_only", "old": "admin"}
        keys = {name: script.call("POST", "/v1/keys", {"name": name, "role": roles[name]})["key"] for name in roles}
        script.call("DELETE", "/v1/keys/old")
        brief_token = script.do("veteran", "/tokens", {"ttl_seconds": 1}, key=None, bearer=keys["game"])
        cursors = {"start": read_feed(client)[1]}
        mended_hunt = play_first_pack(script, keys)
        last, cursors["on an erased entry"] = read_feed(client)
        assert last[-1]["player_id"] == "erased"
        script.do("erased", "/erase", WHY, key=None)
        play_second_pack(script, mended_hunt)
        import_outcomes(script)

        failing = {"veteran", *CROWD[:3]}
        receiver.answer = lambda entry: 500 if entry["player_id"] in failing and entry["seq"] > 2 else 200
        refuser.answer = lambda entry: 500 if entry["player_id"] in CROWD[:5] else 200
        hooks = {
            "waiting": {"url": receiver.url, "start": "beginning", "retry_seconds": [600] * 3},
            "dead": {"url": refuser.url, "start": "beginning", "retry_seconds": [], "deliveries_only": True},
        }
        record["webhooks"] = {name: script.call("POST", "/v1/webhooks", hook) for name, hook in hooks.items()}
        time.sleep(6)
        assert count_of("webhook_message WHERE attempts = 1 AND due_at IS NOT NULL") == len(failing)
        assert count_of("journal WHERE position > (SELECT position FROM tally_place)") == 0

    with Server(folder, *options, "--no-worker") as server:
        script.client = client = server.client
        play_with_no_worker(script)
        assert count_of("player WHERE state_seq < seq AND length(state::text) > 1024 AND player_id = 'veteran'")

        feed, cursors["end"] = read_feed(client)
        cursors["middle"] = script.peek("/v1/feed", limit=len(feed) // 2)["next_cursor"]
        places = {name: {"cursor": cursor} for name, cursor in cursors.items()}
        places["deliveries"] = {"deliveries_only": True}
        places["deliveries"]["cursor"] = script.peek("/v1/feed", limit=20, deliveries_only=True)["next_cursor"]
        record["feed"] = feed
        record["feed_cursors"] = {
            name: {"params": params, "hashes": hashes_by_player(read_feed(client, **params)[0])}
            for name, params in places.items()
        }
        record["paging_cursors"] = paging_cursors(script)
        dead = f"/v1/webhooks/{record['webhooks']['dead']['id']}/dead"
        record["dead"] = without({"position"}, read_pages(client, dead, {}))
        record["dead_cursor"] = script.peek(dead, limit=2)["next_cursor"]
        read_everything(reads := Script(client, "read"))
        ask_outcomes(outcomes := Script(client, "read"))
        record |= {"reads": reads.sent, "outcomes": outcomes.sent, "commands": script.sent, "keys": keys}
        record["tokens"] = {
            "brief": brief_token,
            "lasting": lasting_token(database, "game", keys["game"], "veteran"),
        }
        save("golden.json", in_lines(golden_bytes(database)))
        make_overdue(database)
        save_database(url)

    # Nothing from here on is in the saved database.
    receiver.answer = refuser.answer = lambda entry: 200
    for each in (receiver, refuser):
        each.requests.clear()
    with Server(folder, *options) as server:
        eventually(lambda: count_of("journal WHERE position > (SELECT position FROM tally_place)") == 0)
        eventually(lambda: not any(hook["lag_entries"] for hook in server.client.get("/v1/webhooks").json()["items"]))
        record["tallies"] = read_tallies(server.url)
        for name, each in (("waiting", receiver), ("dead", refuser)):
            backlog = {headers["webhook-id"]: json.loads(body)["hash"] for headers, body in each.requests}
            record["webhooks"][name]["backlog"] = backlog

        for each in script.sent:
            path = each["request"]["path"]
            is_command = path.startswith(("/v1/players/", "/v1/batch")) and not path.endswith(("/tokens", "/erase"))
            if is_command and each["reply"]["status"] == 200:
                each["retry"] = send(server.client, each["request"])
        assert read_feed(server.client, cursor=cursors["end"])[0] == []

        go_on(script := Script(server.client, "next"))
        script.clock("2031-03-11T09:00:00Z")
        eventually(lambda: count_of("contract_instance WHERE status = 'active' AND due_at IS NOT NULL") == 0)
        record["next_commands"] = script.sent
        # The hash of a new entry depends on the format that it is written in.
        record["next_feed"] = without({"hash"}, read_feed(server.client, cursor=cursors["end"])[0])
        record["next_players"] = {player: script.peek(f"/v1/players/{player}") for player in CROWD + FEATURED}
        assert '"by_pity": true' in json.dumps(record["next_feed"])
    save("record.json.gz", json.dumps(record).encode())


def main():
    changed = ["git", "diff", "--quiet", RELEASE, "--", "domain", "adapters", "entrypoints", "migrations"]
    if subprocess.run(changed, check=False).returncode:
        raise SystemExit(f"This checkout's code is not that of {RELEASE}.")
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_postgres(Path(folder, "data")) as url,
        psycopg.connect(url, autocommit=True) as database,
        Receiver() as receiver,
        Receiver() as refuser,
    ):
        write(folder, url, database, receiver, refuser)


if __name__ == "__main__":
    main()

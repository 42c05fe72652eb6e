"""The feed and webhooks of real servers."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import psycopg
import pytest

from questledger.adapters.postgres.backups import back_up, open_backup, restore
from tests.support.delivery import PACK, Receiver
from tests.support.servers import ADMIN_KEY, AUTH, Server, eventually

PAGE = Path(__file__).parents[3] / "docs" / "delivery.md"


def serve(folder, *arguments):
    (folder / "pack.yaml").write_text(PACK)
    return Server(folder, "--pack", "pack.yaml", "--workers", 1, "--allow-private-webhooks", *arguments)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("delivery"), "--memory") as server:
        yield server


def complete_a_contract(client, player):
    client.put(path := f"/v1/players/{player}").raise_for_status()
    contract = client.post(f"{path}/contracts", json={"template_id": "escort"}).json()["contract"]
    client.post(f"{path}/contracts/{contract['contract_instance_id']}/complete").raise_for_status()


def test_the_documented_consumer_applies_each_delivery_once_across_a_restore(
    tmp_path, database_url, empty_database_url
):
    (program,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    file = tmp_path / "inventory.db"

    @contextmanager
    def consuming(server):
        with subprocess.Popen([sys.executable, "-c", program, server.url, ADMIN_KEY, file], env={}) as consumer:
            try:
                yield
            finally:
                consumer.kill()

    def sql(statement):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file, isolation_level=None)) as db:
            return db.execute(statement).fetchall()

    with serve(tmp_path, "--database-url", database_url) as first, consuming(first):
        complete_a_contract(first.client, "p1")
        back_up(database_url, backup := tmp_path / "backup")
        complete_a_contract(first.client, "p1")
        eventually(lambda: sql("SELECT * FROM inventory") == [("p1", "chip", 4)])
    restore(empty_database_url, open_backup(backup))

    with serve(tmp_path, "--database-url", empty_database_url) as second:
        # This delivery has the seq of the one that the restore lost.
        complete_a_contract(second.client, "p1")
        complete_a_contract(second.client, "p2")
        with consuming(second):
            eventually(lambda: sql("SELECT * FROM inventory WHERE player = 'p2'"))

    assert sql("SELECT * FROM inventory") == [("p1", "chip", 6), ("p2", "chip", 2)]


def test_the_feed_carries_inputs_only_when_asked(server):
    cursor = server.client.get("/v1/feed?start=now").json()["next_cursor"]
    complete_a_contract(server.client, "p4")

    plain, asked = (server.client.get(f"/v1/feed?cursor={cursor}{query}").json() for query in ("", "&inputs=true"))

    assert (plain["items"][1].get("inputs"), asked["items"][1]["inputs"]["template_id"]) == (None, "escort")


def test_a_webhook_is_managed_over_http_and_its_secret_is_shown_once(server):
    client = server.client
    with Receiver(lambda entry: 500) as receiver:
        created = client.post("/v1/webhooks", json={"url": f"{receiver.url}?token=hush", "retry_seconds": []}).json()
        path = f"/v1/webhooks/{created['id']}"
        client.put("/v1/players/p3")
        (dead,) = eventually(lambda: client.get(f"{path}/dead").json()["items"])
        receiver.answer = lambda entry: 204
        assert client.post(f"{path}/replay").json() == {"queued": 1}
        eventually(receiver.count)
        shown = [client.get("/v1/webhooks"), client.get(path), client.post(f"{path}/resume")]
        assert [client.delete(path).status_code for _ in range(2)] == [204, 404]

    assert (dead["player_id"], dead["kind"]) == ("p3", "register")
    assert all(created["id"] in reply.text and created["secret"] not in reply.text for reply in shown)
    for action in ("created", "replayed", "resumed", "deleted"):
        assert [(each["webhook_id"], each["actor"]) for each in server.events(f"webhook_{action}")] == [
            (created["id"], "admin")
        ]
    assert server.events("webhook_message_dead")[0]["position"] == dead["position"]
    assert not re.search(f"hush|{re.escape(created['secret'])}", server.log_file.read_text())


@pytest.mark.parametrize(
    ("request_line", "body", "code"),
    [
        ("GET /v1/feed?cursor=1.2.3", None, "invalid_cursor"),
        ("GET /v1/feed?wait=61", None, "invalid_request"),
        ("GET /v1/feed?wait=nan", None, "invalid_request"),
        ("GET /v1/feed?limit=0", None, "invalid_request"),
        ("GET /v1/feed?start=later", None, "invalid_request"),
        ("POST /v1/webhooks", {}, "invalid_request"),
        ("POST /v1/webhooks", {"url": "hook"}, "invalid_webhook_url"),
        ("POST /v1/webhooks", {"url": "hook", "retry_seconds": [-1]}, "invalid_request"),
        ("GET /v1/webhooks/%00", None, "webhook_not_found"),
        ("GET /v1/webhooks/none/dead", None, "webhook_not_found"),
        ("POST /v1/webhooks/none/replay", None, "webhook_not_found"),
        ("POST /v1/webhooks/none/resume", None, "webhook_not_found"),
    ],
)
def test_bad_requests_are_refused_by_name(server, request_line, body, code):
    assert server.client.request(*request_line.split(), json=body).json()["code"] == code


def test_a_killed_worker_loses_nothing_and_a_stopping_one_ends_its_long_polls(tmp_path, database_url):
    players = [f"p{n}" for n in range(10)]
    with Receiver() as receiver:
        receiver.answer = lambda entry: (
            200 if entry["seq"] < 2 or receiver.released.is_set() else receiver.hang(0) + 300
        )
        with serve(tmp_path, "--database-url", database_url) as first:
            first.client.post("/v1/webhooks", json={"url": receiver.url}).raise_for_status()
            for player in players:
                complete_a_contract(first.client, player)
            eventually(lambda: len(receiver.requests) == 20)
            first.kill()
        receiver.released.set()
        with psycopg.connect(database_url) as connection:
            connection.execute("UPDATE webhook_endpoint SET held_until = held_until - interval '10 seconds'")

        with serve(tmp_path, "--database-url", database_url) as second:
            eventually(lambda: second.client.get("/v1/webhooks").json()["items"][0]["lag_entries"] == 0)
            query = {"cursor": second.client.get("/v1/feed?start=now").json()["next_cursor"], "wait": 60}
            poll = HTTPConnection("127.0.0.1", second.port, timeout=30)
            poll.request("GET", f"/v1/feed?{urlencode(query)}", headers=AUTH)
            # A poll that was sent later has been answered, so the server has the first.
            assert second.client.get("/v1/feed", params=query | {"wait": 0.1}).json()["items"] == []

    assert {player: list(dict.fromkeys(seqs)) for player, seqs in receiver.accepted.items()} == {
        player: [1, 2, 3] for player in players
    }
    with closing(poll):
        assert json.load(poll.getresponse()) == {"items": [], "next_cursor": query["cursor"], "has_more": False}
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SELECT held_until <= now() FROM webhook_endpoint").fetchall() == [(True,)]
